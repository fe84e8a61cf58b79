"""Running compiled work on several cores."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_threads(work: Callable[[T], R], items: Sequence[T], workers: int) -> list[R]:
    """`work` for each item, on daemon threads.

    The caller only waits, and nothing is joined at exit, so Ctrl-C works even while a game's step
    loops for ever. `ThreadPoolExecutor` would hang there.
    """
    results: list[Any] = [None] * len(items)
    errors: dict[int, BaseException] = {}
    waiting = list(reversed(range(len(items))))
    lock = threading.Lock()

    def drain() -> None:
        while not errors:
            with lock:
                if not waiting:
                    return
                index = waiting.pop()
            try:
                results[index] = work(items[index])
            except BaseException as error:
                errors[index] = error

    threads = [threading.Thread(target=drain, daemon=True) for _ in range(min(workers, len(items)))]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            # With a timeout, because an untimed wait cannot be interrupted on Windows.
            while thread.is_alive():
                thread.join(0.1)
    finally:
        with lock:
            waiting.clear()
    if errors:
        raise errors[min(errors)]
    return results
