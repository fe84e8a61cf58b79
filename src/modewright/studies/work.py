"""A study's unfinished runs, and the record of what becomes of each."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from modewright.backends.threads import available_cores, map_on_threads
from modewright.core.files import write_atomically, writing
from modewright.studies.folder import FAILURE, Study
from modewright.studies.plan import Job
from modewright.studies.runner import Answer, Order, Runners

log = logging.getLogger("modewright")


@dataclass(frozen=True)
class StudyUpdate:
    """How a study stands."""

    runs: int
    finished: int
    failed: int
    running: list[str]
    done: float  # from 0 to 1


OnStudyUpdate = Callable[[StudyUpdate], None]


class Work:
    """`games` says where to load each of the plan's from. Any thread may call the methods."""

    def __init__(
        self, study: Study, games: dict[str, str], on_update: OnStudyUpdate | None
    ) -> None:
        self.jobs = study.unfinished
        self._study, self.games, self._on_update = study, games, on_update
        self._finished, self._failed = len(study.plan.jobs) - len(self.jobs), 0
        self._shares: dict[str, float] = {}
        self._lock = threading.Lock()

    def path(self, job: Job) -> Path:
        return self._study.run_path(job)

    def advance(self, job: Job, share: float) -> None:
        with self._lock:
            # The last hundredth is for the champion and the summary.
            self._shares[job.name] = 0.99 * share
            self._announce()

    def record(self, job: Job, answer: Answer) -> None:
        failure = self.path(job) / FAILURE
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


def work_locally(work: Work, workers: int | None) -> None:
    """A run for each core, which wastes less than sharing the cores within a run."""
    cores, runners = workers or available_cores(), Runners()

    def finish(job: Job) -> None:
        order = Order(
            str(work.path(job)), work.games[job.arm.source], max(1, cores // len(work.jobs))
        )
        work.record(job, runners.finish(order, lambda share: work.advance(job, share)))

    try:
        map_on_threads(finish, work.jobs, cores)
    finally:
        runners.close()
