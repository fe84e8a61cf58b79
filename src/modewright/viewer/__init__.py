"""Seeing brains act: replays, GIFs, and live play. The game always runs in Python.

- `frames` turns a world into what is shown, and `replay` keeps a whole trial of them.
- `watch` writes a `gif`, or a `page` of compressed `series`, each brain's `diagram` and a `front`.
- `play` and `live` each run a `server`: for a fight, and for a run's curves and `snapshot`s.
- `web/` holds the pages, which only paint, in one `theme`.
"""
