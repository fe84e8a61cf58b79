"""Our own methods, `auto` and `auto-blind`. docs/methods.md explains them on one page.

- `method.Auto` has a `subproblem` for each task, with its `aims`, a `plan` for each generation, a
  `portfolio` of ES `instance`s, and an `archive` of their best brains.
- An instance tunes the weights of one `topology`, or explores by `novelty` while no score moves.
  Where trials are long, its samples may play only each one's `opening`.
- `mode_mutation` makes the mutants of an instance's `race`, and of the sparse `elites`.
- `learning` shares a task's work with a `policy_gradient`, which trains an `actor_critic` on its
  `experience`, by `backprop`.
- In a game with roles, `self_play.SelfPlay` has a `league` for each task. Its `standing` holds each
  role's `learner`s, which begin as `starters`, and an archive. Its `matchmaker` plans the trials.
- `blind.AutoBlind` puts a `gate` in front, which learns to tell the tasks apart by `bptt`.
"""
