"""Small pieces of arithmetic that several layers need."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def rounded(value: float, digits: int) -> float:
    """To that many significant digits, and never -0."""
    return float(f"{value:.{digits}g}") + 0.0


def margin(values: ArrayLike) -> NDArray[np.float64]:
    """Half the width of Student's 95% interval of each column's mean. NaN for a single row."""
    from scipy.special import stdtrit

    array = np.asarray(values, np.float64)
    count = len(array)
    if count < 2:
        return array.mean(axis=0) * np.nan
    return stdtrit(count - 1, 0.975) * array.std(axis=0, ddof=1) / np.sqrt(count)


def intervals(names: Sequence[str], values: NDArray[np.float64]) -> dict[str, tuple[float, float]]:
    """That interval for each column of `values[sample, name]` that has one."""
    spans = zip(names, values.mean(axis=0).tolist(), margin(values).tolist())
    return {name: (mean - half, mean + half) for name, mean, half in spans if half >= 0}
