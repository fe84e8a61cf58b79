"""A run's or a study's report: one page, with its figures and tables beside it.

- `report` writes the files. `sections.html` says what the page holds, and `findings` how it opens.
- `figures` and `network` draw the figures, in the style of `charts`.
- `tables` has the page's tables and the CSV files.
"""
