"""Runs: a search with its settings and its folder.

- `evolve` starts and resumes a run, and `loop` plays it, within the time that `clock` keeps.
  `ask_tell` lets the caller play instead.
- `settings` checks what the user gave, and `defaults` fills in the rest from the game and method.
- `layout` makes a run's folder and `folder.Run` reads one. `manifest`, `checkpoint`, `history`
  and `result` are its files, and `report_files` knows those of its report.
- `champion` ends a run. `evaluate`, `pick` and `brain_sets` use fresh trials on whatever `subject`
  opens. With roles, `rival` says who else plays, and `roles` ends the run.
"""
