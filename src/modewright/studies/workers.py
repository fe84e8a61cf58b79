"""The processes that finish and summarise a study's runs, and the record of what becomes of each.

Runs need processes of their own: mutation holds the GIL, and a game may crash.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from modewright.core.blame import blamed
from modewright.core.files import write_atomically, writing
from modewright.core.processes import (
    Child,
    ChildDied,
    Send,
    available_cores,
    end_all,
    map_on_threads,
)
from modewright.runs.evolve import resume_run
from modewright.studies.folder import FAILURE, Study
from modewright.studies.plan import Job
from modewright.studies.summary import summarise

log = logging.getLogger("modewright")

# A second try goes on from the checkpoint, which is all that a killed process needs.
_TRIES = 2


class Order(NamedTuple):
    """A run's folder, where to load its game and method from, and the cores that it may use."""

    path: Path
    game: str
    method: str
    workers: int


class Answer(NamedTuple):
    summary: str = ""  # as JSON
    failure: str = ""


class StudyUpdate(NamedTuple):
    runs: int
    finished: int
    failed: int
    running: list[str]
    done: float  # from 0 to 1


OnStudyUpdate = Callable[[StudyUpdate], None]


class Progress:
    """Saves each run's answer, and tells `on_update`. Any thread may call the methods."""

    def __init__(self, study: Study, on_update: OnStudyUpdate | None) -> None:
        self._study, self._on_update = study, on_update
        self._finished, self._failed = len(study.plan.jobs) - len(study.unfinished), 0
        self._shares: dict[str, float] = {}
        self._lock = threading.Lock()

    def advance(self, job: Job, share: float) -> None:
        with self._lock:
            # The last hundredth is for the champion and the summary.
            self._shares[job.name] = 0.99 * share
            self._announce()

    def record(self, job: Job, answer: Answer) -> None:
        failure = self._study.run_path(job) / FAILURE
        if answer.summary:
            write_atomically(self._study.summary_path(job), answer.summary)
            with writing(failure):
                failure.unlink(missing_ok=True)
        else:
            write_atomically(failure, answer.failure.encode(errors="replace") + b"\n")
            log.warning("%s failed, and the study goes on: %s", job.name, answer.failure)
        with self._lock:
            self._shares.pop(job.name, None)
            self._finished += bool(answer.summary)
            self._failed += not answer.summary
            self._announce()

    def _announce(self) -> None:
        runs = len(self._study.plan.jobs)
        done = (self._finished + self._failed + sum(self._shares.values())) / runs
        if self._on_update:
            self._on_update(StudyUpdate(runs, self._finished, self._failed, [*self._shares], done))


class Workers:
    """As many processes as there are threads calling `finish`."""

    def __init__(self) -> None:
        self._idle: list[Child] = []
        self._all: set[Child] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def finish(self, order: Order, on_share: Callable[[float], None] = lambda _: None) -> Answer:
        """`on_share` is told, after each generation, how much of the run is done."""
        for _ in range(_TRIES):
            with self._lock:
                if self._is_closed:
                    raise InterruptedError
                child = self._idle.pop() if self._idle else Child(f"{__name__}:serve")
                self._all.add(child)
            try:
                child.send(order)
                answer: Answer = child.answer(on_share)
            except ChildDied as how:
                if self._is_closed:  # Its death was `close`'s doing, and is no failure of the run.
                    raise InterruptedError from None
                answer = Answer(failure=f"its process died {how}")
                self._end([child])
            else:
                with self._lock:
                    self._idle.append(child)
                break
        return answer

    def dismiss_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        self._end(idle)

    def close(self) -> None:
        """End all. A run that is cut short keeps its last checkpoint."""
        with self._lock:
            self._is_closed = True
        self._end(list(self._all))

    def _end(self, children: list[Child]) -> None:
        self._all.difference_update(children)
        end_all(children)


def serve(orders: Iterator[Order], reply: Send) -> None:
    """What a worker process runs."""
    for order in orders:
        try:
            run = resume_run(**order._asdict(), on_update=lambda update: reply(update.done))
            answer = Answer(summarise(run, run.game(), order.workers).as_json())
        except Exception as error:
            answer = Answer(failure=blamed(error))
        reply(answer)


def run_locally(orders: Mapping[Job, Order], progress: Progress, workers: int | None) -> None:
    """A run for each core, which wastes less than sharing the cores within a run."""
    cores, pool = workers or available_cores(), Workers()

    def finish(job: Job) -> None:
        order = orders[job]._replace(workers=max(1, cores // len(orders)))
        progress.record(job, pool.finish(order, partial(progress.advance, job)))

    try:
        map_on_threads([finish] * cores, list(orders))
    finally:
        pool.close()
