"""Turning an exception from a trial into the user's own traceback, task and trial seed."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from modewright.backends.batch import Batch, Chunk, Lineup, Outcome
from modewright.backends.loop import Loop
from modewright.backends.replay import STEP, Replay, moves_of
from modewright.backends.stepwise import TrialFailed, controller_for
from modewright.backends.threads import map_on_threads
from modewright.contract.game import Game, GameSpec
from modewright.core.blame import blamed, users_frames
from modewright.core.errors import GameError
from modewright.jit.mistakes import CannotCompile


class _Failure(NamedTuple):
    lineup: Lineup
    task: int
    seed: int
    stage: int | None


def explained(game: GameSpec, batches: Sequence[Batch], error: BaseException) -> GameError:
    """The error to raise in place of one that came from playing `batches`."""
    cause = (error.__cause__ or error) if isinstance(error, TrialFailed) else error
    if isinstance(cause, CannotCompile):
        return cause
    failure = None
    if isinstance(error, TrialFailed):
        stages = (each.stage for each in batches if error.seed in each.seeds)
        failure = _Failure(error.lineup, error.task, error.seed, next(stages, None))
    elif isinstance(game, Game) and game.compiled:
        failure = _first_failure(game, batches)
    if failure is None:
        return GameError(f"{game.name} failed:\n{blamed(cause)}")
    # An outside environment may not repeat itself, and has its own traceback anyway.
    replayed = (
        None if users_frames(cause) and not isinstance(game, Game) else _replay(game, failure)
    )
    step, explanation = replayed or (None, blamed(cause))
    return trial_fault(game, failure.task, failure.seed, failure.stage, step, explanation)


def require_finite(game: GameSpec, batch: Batch, outcome: Outcome) -> None:
    """One NaN would make selection misrank other brains, so stop before it."""
    finite = np.isfinite(outcome.scores)
    if finite.all():
        return
    lineup, trial, field, npc = place = tuple(np.argwhere(~finite)[0])
    seed = int(batch.seeds[lineup, trial])
    failure = _Failure(batch.lineups[lineup], batch.task, seed, batch.stage)
    step, lines = (isinstance(game, Game) and _replay(game, failure)) or (None, "")
    fact = (
        f"Brain {lineup} got the score {game.scoreboard.fields[field]!r} as "
        f"{outcome.scores[place]} for NPC {npc}."
    )
    raise trial_fault(game, batch.task, seed, batch.stage, step, f"{lines}\n{fact}".lstrip("\n"))


def trial_fault(
    game: GameSpec, task: int, seed: int, stage: int | None, step: int | None, explanation: str
) -> GameError:
    when = "" if step is None else f" at step {step:,}"
    level = "" if stage is None else f", {game.stage_noun} {game.stages[stage].name!r},"
    return GameError(
        f"{game.name} failed{when} in task {game.tasks[task]!r}{level} with trial seed {seed}:\n"
        + explanation
    )


def _first_failure(game: Game, batches: Sequence[Batch]) -> _Failure | None:
    """Play the trials one by one. Compiled code says what went wrong, but not where."""
    for batch in batches:
        outcome = Outcome.blank(game, batch)
        play = Loop(game, mixed=max(map(len, batch.topologies)) > 1).prepare(batch, outcome)
        for (lineup, trial), seed in np.ndenumerate(batch.seeds):
            one = Chunk(0, slice(lineup, lineup + 1), slice(trial, trial + 1))
            try:
                map_on_threads(play, [one], workers=1)
            except Exception:
                return _Failure(batch.lineups[lineup], batch.task, int(seed), batch.stage)
    return None


def _replay(game: GameSpec, failure: _Failure) -> tuple[int, str] | None:
    """The step at which the trial fails again, and why."""
    with closing(game.at_stage(failure.stage).open()) as world:
        replay, controller = Replay(world), controller_for(world, failure.lineup, failure.seed)
        try:
            for move in moves_of(world, failure.task, failure.seed):
                if move is STEP:
                    controller.step(world.task)
                replay.make(move)
        except Exception as error:
            return replay.steps, replay.explain(error)
    return None
