"""The old home of two functions of `core.processes`, until their callers have switched."""

from collections.abc import Callable, Sequence
from typing import Any

from modewright.core import processes

available_cores = processes.available_cores


def map_on_threads(work: Callable[[Any], Any], items: Sequence[Any], workers: int) -> list[Any]:
    return processes.map_on_threads([work] * workers, items)
