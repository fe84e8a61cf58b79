"""Seeing brains act: replays, GIFs, and live play. The game always runs in Python.

- `frames` turns a world into what is shown, and `replay` keeps a whole trial of them.
- `watch` writes a `gif`, or a `page` of compressed `series`, each brain's `diagram` and a `front`.
- `play` serves frames to the browser. `web/` holds both pages, which only paint, in one `theme`.
"""
