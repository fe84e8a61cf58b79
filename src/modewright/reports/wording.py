"""Numbers and lists as they read in a sentence or a table."""

from collections.abc import Iterable

import numpy as np

from modewright.analysis.statistics import mean_and_margin
from modewright.contract.objectives import Floats
from modewright.core.numbers import rounded


def number(value: float) -> str:
    """Three significant digits, or all before the point."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(round(value, 9) + 0.0, 3, fractional=False, trim="-")


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def with_margin(values: Floats) -> str:
    mean, margin = map(float, mean_and_margin(values))
    return f"{number(mean)} ± {number(rounded(margin, 2))}" if margin >= 0 else number(mean)


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
