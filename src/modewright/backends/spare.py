"""A worker that starts while the command itself is still starting.

Each takes a quarter of a second, mostly to import, and a short run would be over before a worker
that started any later could help. This module must stay quick to import.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from modewright.backends.threads import available_cores
from modewright.core.processes import Child, end_all
from modewright.envs.sources import is_environment

_SERVICE = "modewright.backends.workers:play_batches"

_spares: list[Child] = []


@contextmanager
def spare_worker(source: str | None, workers: int | None) -> Iterator[None]:
    """Start one if this game will need it, and end it if nobody has taken it."""
    if is_environment(source) and (workers or available_cores()) > 1:
        _spares.append(Child(_SERVICE, ahead=["modewright.envs.environment"]))
    try:
        yield
    finally:
        end_all(_spares)
        _spares.clear()


def has_spare() -> bool:
    return bool(_spares)


def worker_process() -> Child:
    return _spares.pop() if _spares else Child(_SERVICE)
