"""Brains and trials in, scores out.

- `Batch` asks for trials and `Outcome` answers; `Backend` plays them on all cores.
- `loop` is the compiled loop; `stepwise` plays any `World` from Python.
- `fresh` scores brains on trials that no run has trained on, and `seeds` keeps those apart.
- `workers` and `crew` run plain-Python games in processes, and `threads` compiled ones. A `spare`
  worker starts along with the command.
- `checker` tries a game as plain Python (`probation`, `rehearsal`), and `faults` and `tracing`
  explain at the user's line what went wrong.
- `catalogue.load_game` finds a game by its name.
"""
