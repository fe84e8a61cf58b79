"""Studies: many runs from one plan, each reduced to a summary that the analysis reads.

- `plan` reads games x methods x variants x seeds; the built-in ones are the files in `plans/`.
- `study` starts and resumes one. Its runs are made by `workers`, on this machine or a `cluster`.
- `folder.Study` reads a study, which holds a `summary` of each finished run.
"""
