"""Our own methods, `auto` and `auto-blind`. docs/methods.md explains them on one page.

- `method.Auto` has a `subproblem` for each task, with its `aims`, a `portfolio` of ES `instance`s,
  and an `archive` of their best brains.
- An instance tunes the weights of one `topology`, or explores by `novelty` while no score moves.
- `blind.AutoBlind` puts a `gate` in front, which learns to tell the tasks apart by `bptt`.
"""
