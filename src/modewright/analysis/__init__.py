"""Every analysis of Schrum and Miikkulainen (2008, 2012), on runs' summaries.

- `fronts`: Pareto fronts, the epsilon indicators and success, on plain arrays.
- `statistics`: Mann-Whitney, median and Fisher tests, and Holm's correction.
- `comparison.Comparison`: the runs of one game side by side, with each run's metrics and the tests.
- `history`: means over the course of runs, and who passed a curriculum's stages when.
- `behaviour`: modes, sensors and preference neurons.
"""
