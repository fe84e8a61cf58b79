"""Scoring a champion beside its baselines, none of which may cost a run its champion."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Lineup
from modewright.backends.fresh import FreshScores, score_fresh
from modewright.contract.game import GameSpec
from modewright.contract.objectives import JITTER, Floats
from modewright.core.errors import GameError
from modewright.runs.settings import Settings

log = logging.getLogger("modewright")


@contextmanager
def going_on_after_a_fault(consequence: str) -> Iterator[None]:
    """For trials of other players than the champion, who may meet a fault that it never does."""
    try:
        yield
    except GameError as error:
        log.warning("%s: %s", consequence, error)


def scored_beside(
    baselines: Mapping[str, Lineup], score: Callable[[Sequence[Lineup]], FreshScores]
) -> tuple[FreshScores, dict[str, Floats]]:
    """`score` plays the champion and then those given. A baseline that fails is left out."""
    try:
        fresh = score([*baselines.values()])
    except GameError:
        score([])  # A fault that the champion itself meets does stop the run.
        tried, baselines = baselines, {}
        for name, lineup in tried.items():
            with going_on_after_a_fault(f"The {name} baseline is not scored"):
                score([lineup])
                baselines[name] = lineup
        fresh = score([*baselines.values()])
    return fresh, dict(zip(baselines, fresh.trials[1:]))


def script_scores(
    scripted: GameSpec, settings: Settings, trials: int, deadline: float | None
) -> Floats:
    with open_backend(scripted, settings.workers) as backend:
        fresh = score_fresh(backend, [RANDOM], trials, settings.seed, deadline=deadline)
    # Jitter would be that of the random actions, which the script ignores.
    is_jitter = [measure.about == JITTER.about for measure in scripted.scoreboard.measures]
    return np.where(is_jitter, np.nan, fresh.trials[0])
