"""Playing a `World` from Python, a step at a time. Scores equal the fast loop's."""

from collections.abc import Iterator

import numpy as np

from modewright.backends.batch import Batch, Lineup, Outcome, Trace
from modewright.brain.controller import Controller
from modewright.contract.world import Announcer, SelfPlaying, World


def controller_for(world: World, lineup: Lineup) -> Controller:
    return Controller(lineup, world.sensors, world.actions, world.alive, world.forgetting)


def steps_of(world: World, controller: Controller, task: int, seed: int) -> Iterator[np.ndarray]:
    """Play a trial, pausing in each step after the NPCs have chosen and before the world moves.

    Yields which NPCs began the step with no memory.
    """
    world.start(task, seed)
    while not world.done:
        forgot = world.forgetting.copy()
        controller.step(world.task)
        yield forgot
        world.step()


def play_trial(world: World, controller: Controller, task: int, seed: int) -> int:
    """Play a trial to its end, and count its steps."""
    world.start(task, seed)
    think, move, steps = controller.step, world.step, 0
    while not world.done:
        think(world.task)
        move()
        steps += 1
    return steps


def trace_trial(world: World, controller: Controller, task: int, seed: int) -> Trace:
    rows = [
        (world.sensors.copy(), world.alive.copy(), forgot, world.task)
        for forgot in steps_of(world, controller, task, seed)
    ]
    return Trace(*(np.array([row[column] for row in rows]) for column in range(4)))


def play_batch(world: World, batch: Batch, announce: Announcer | None = None) -> Outcome:
    """Play every trial of a batch. An exception carries the failed trial, for `faults`."""
    outcome, begun = Outcome.blank(world.game, batch), 0

    def begin(seed: int) -> None:
        nonlocal begun
        begun += 1
        if announce:
            announce(seed)

    try:
        if isinstance(world, SelfPlaying) and not batch.traced:
            results = outcome.scores, outcome.steps, outcome.usage
            world.play(
                [brain for [brain] in batch.lineups], batch.task, batch.seeds, results, begin
            )
        else:
            _step_through(world, batch, outcome, begin)
    except (Exception, SystemExit) as error:
        index, trial = divmod(max(begun - 1, 0), batch.seeds.shape[1])
        seed = int(batch.seeds[index, trial])
        raise TrialFailed(batch.lineups[index], batch.task, seed) from error
    return outcome


def _step_through(world: World, batch: Batch, outcome: Outcome, announce: Announcer) -> None:
    for index, lineup in enumerate(batch.lineups):
        controller = controller_for(world, lineup)
        for trial, seed in enumerate(batch.seeds[index].tolist()):
            announce(seed)
            if batch.traced:
                outcome.traces.append(trace_trial(world, controller, batch.task, seed))
                steps = len(outcome.traces[-1].tasks)
            else:
                steps = play_trial(world, controller, batch.task, seed)
            outcome.scores[index, trial], outcome.steps[index, trial] = world.scores(), steps
        usage = controller.usage if len(lineup) > 1 else controller.usage.sum(axis=0)
        outcome.usage[index, ..., : usage.shape[-1]] = usage


class TrialFailed(Exception):
    """A game raised its `__cause__` in this trial."""

    def __init__(self, lineup: Lineup, task: int, seed: int) -> None:
        super().__init__(lineup, task, seed)
        self.lineup, self.task, self.seed = lineup, task, seed
