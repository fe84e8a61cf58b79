"""Our own methods, `auto` and `auto-blind`. docs/methods.md explains them on one page.

- `strategy` tunes the weights of a `blueprint` by `merit`; a `race` of them runs on each task's
  `track`, and `racing` sizes those to the budget.
- `scouts` set out from the winner, and `archive` keeps the trade-offs that hold up on replay.
- `told` puts those together as `auto`; `blind` adds a `gate`, which `lessons` teach to tell
  the tasks apart. `memory` puts their state in a checkpoint.
"""
