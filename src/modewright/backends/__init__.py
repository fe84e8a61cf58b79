"""Brains and trials in, scores out.

- A `Batch` asks for trials and an `Outcome` answers. `open_backend` chooses the `Backend` that
  plays them: threads for a compiled game, `processes` for one in plain Python, or its `engine`.
- `engine_exchange` writes an engine's requests, with `engine_brains`, and reads its answers.
- `loop` is the compiled trial loop, and `stepwise` the plain one, for any `World`.
- `fresh` scores brains on trials that no run has trained on.
- `checker` tries a game before a run, through `dry_run` and `parity`. `faults` explains
  a failure at the user's line, and `recovery` finds those behind it, with `patches`.
- `catalogue.load_game` finds a game by its name.
"""
