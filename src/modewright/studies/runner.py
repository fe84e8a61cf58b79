"""Processes that finish and summarise runs, one after another.

Runs need processes of their own: mutation holds the GIL, and a game may crash.
"""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from modewright.core.blame import blamed
from modewright.core.processes import Child, ChildDied, Send, end_all
from modewright.runs.evolve import resume_run
from modewright.studies.summarising import summarise

# A second try goes on from the checkpoint, which is all that a killed process needs.
_TRIES = 2


class Order(NamedTuple):
    """A run's folder, the game to load for it, and the cores that it may use."""

    path: str
    game: str
    workers: int


class Answer(NamedTuple):
    """The summary's JSON, or else why there is none."""

    summary: str = ""
    failure: str = ""


class Runners:
    """As many processes as there are threads calling `finish`."""

    def __init__(self) -> None:
        self._idle: list[Child] = []
        self._busy: set[Child] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def finish(self, order: Order, on_share: Callable[[float], None] = lambda _: None) -> Answer:
        """`on_share` is told, after each generation, how much of the run is done."""
        for _ in range(_TRIES):
            child = self._take()
            try:
                child.send(order)
                answer: Answer = child.answer(on_share)
            except ChildDied as how:
                answer = Answer(failure=f"its process died {how}")
                self._give_back(child, is_alive=False)
            else:
                self._give_back(child, is_alive=True)
                break
        return answer

    def dismiss_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        end_all(idle)

    def close(self) -> None:
        """End all. A run that is cut short keeps its last checkpoint."""
        with self._lock:
            self._is_closed, busy, self._busy = True, list(self._busy), set()
        end_all(busy)
        self.dismiss_idle()

    def _take(self) -> Child:
        with self._lock:
            if self._is_closed:
                raise InterruptedError
            child = self._idle.pop() if self._idle else Child(f"{__name__}:finish_runs")
            self._busy.add(child)
        return child

    def _give_back(self, child: Child, is_alive: bool) -> None:
        with self._lock:
            # Its death was `close`'s doing, and is no failure of the run.
            if self._is_closed:
                raise InterruptedError
            self._busy.remove(child)
            if is_alive:
                self._idle.append(child)
                return
        end_all([child])


def finish_runs(orders: Iterator[Order], reply: Send) -> None:
    """A runner's life."""
    for path, game, workers in orders:
        try:
            run = resume_run(path, game=game, workers=workers, on_update=lambda u: reply(u.done))
            answer = Answer(summarise(run, run.game(), workers).as_json())
        except Exception as error:
            answer = Answer(failure=blamed(error))
        reply(answer)
