"""The plain trial loop: any `World`, stepped from Python. Outcomes equal the compiled loop's."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import (
    Batch,
    Lineup,
    Outcome,
    RoleVariants,
    Trace,
    Variants,
    brains_of,
    noise_row,
    players_of,
    tally_sensors,
)
from modewright.backends.jitter import tally_reversals
from modewright.brain.controller import Controller
from modewright.brain.program import Programs
from modewright.contract.trial import (
    act_at_random,
    act_without_brains,
    action_ranges,
    random_stream,
)
from modewright.contract.world import World
from modewright.jit.kernel import Kernel


class TrialFailed(Exception):
    """A game raised its `__cause__` in the trial of `batch.seeds[lineup, trial]`."""

    def __init__(self, batch: Batch, lineup: int, trial: int) -> None:
        self.lineup, self.seed = batch.lineups[lineup], int(batch.seeds[lineup, trial])
        self.task, self.stage = batch.task, batch.stage


class _RandomController(Controller):
    """For `RANDOM`, or for a lineup in which some NPCs have no brain."""

    def __init__(self, world: World, lineup: Lineup, seed: int) -> None:
        super().__init__(brains_of(lineup, world.game), *_ports(world))
        run_brains, ranges = self.step, action_ranges(world.game)
        act = partial(act_without_brains, players_of(lineup)) if lineup else act_at_random
        self.start(seed)

        def step(task: int) -> None:
            run_brains(task)
            act(ranges, self._stream, world.actions, world.allowed)

        self.step = step

    def start(self, seed: int) -> None:
        self._stream = random_stream(seed)


def controller_for(world: World, lineup: Lineup, seed: int = 0) -> Controller:
    """Only random play needs the trial's `seed`, and only if it is not played by `steps_of`."""
    if not lineup or any(players_of(lineup)):
        return _RandomController(world, lineup, seed)
    return Controller(brains_of(lineup, world.game), *_ports(world))


def _ports(world: World) -> tuple[Any, Any, Any, Any, Any]:
    return world.sensors, world.actions, world.allowed, world.alive, world.forgetting


def steps_of(
    world: World, controller: Controller, task: int, seed: int
) -> Iterator[NDArray[np.bool_]]:
    """Play a trial, pausing in each step after the NPCs have chosen and before the world moves.

    Yields which NPCs began the step with no memory, always in the same array.
    """
    world.start(task, seed)
    if isinstance(controller, _RandomController):
        controller.start(seed)
    choose, move, forgot = controller.step, world.step, controller.forgot
    while not world.done:
        choose(world.task)
        yield forgot
        move()


def play_batch(
    world: World, batch: Batch, announce: Callable[[int], None] | None = None
) -> Outcome:
    """Play every trial of a batch, and `announce` each one's seed as it begins.

    An exception carries the failed trial, for `faults`.
    """
    outcome = Outcome.blank(world.game, batch)
    for index, controller in enumerate(_controllers(world, batch)):
        for trial, seed in enumerate(batch.seeds[index].tolist()):
            if announce:
                announce(seed)
            try:
                _play_trial(world, controller, batch, outcome, (index, trial))
            except (Exception, SystemExit) as error:
                raise TrialFailed(batch, index, trial) from error
        usage = controller.usage if controller.is_mixed else controller.usage.sum(0, keepdims=True)
        outcome.usage[index, : len(usage), :, : usage.shape[-1]] = usage
    return outcome


def _controllers(world: World, batch: Batch) -> Iterator[Controller]:
    lineups = batch.lineups
    if batch.noise.size:
        yield from (Controller(lineup, *_ports(world), is_noisy=True) for lineup in lineups)
        return
    if isinstance(lineups, RoleVariants) or not isinstance(lineups, Variants):
        yield from (controller_for(world, lineup) for lineup in lineups)
        return
    controller = controller_for(world, lineups.topology)
    programs = Programs.with_weights(lineups.brain, lineups.weights)
    for weights in programs.placed_weights().reshape(len(lineups), -1):
        controller.weights[:], controller.usage[:] = weights, 0
        yield controller


def _play_trial(
    world: World, controller: Controller, batch: Batch, outcome: Outcome, place: tuple[int, int]
) -> None:
    traced, rows, readings, steps = batch.traced, [], 0, 0
    statistics, tally = (
        (outcome.sensors[place], compiled_tally()) if batch.observed else (None, None)
    )
    ranges = action_ranges(world.game) if batch.jitter else None
    is_observed = np.zeros_like(world.alive)
    is_observed[batch.observed_npcs] = True
    seed, noise, scores = int(batch.seeds[place]), batch.noise, []
    npcs = np.arange(len(world.alive))
    if is_noisy := bool(noise.size):
        controller.noise[:] = noise[noise_row(noise, seed, 0, npcs, len(npcs))]
    for forgot in steps_of(world, controller, batch.task, seed):
        steps += 1
        if traced:
            sensed = world.sensors.copy(), world.alive.copy(), forgot.copy()
            rows.append((*sensed, world.task, world.allowed.copy()))
        if is_noisy:
            controller.noise[:] = noise[noise_row(noise, seed, steps, npcs, len(npcs))]
            scores += [world.scores()] if steps > 1 else []
        if tally:
            counted = world.alive & is_observed
            readings = tally(statistics, readings, world.sensors, counted, len(counted))
        if ranges is not None:
            _reversals()(outcome.reversals[place], ranges, world.actions, world.alive)
    outcome.scores[place], outcome.steps[place] = world.scores(), steps
    if traced:
        trace = Trace(*(np.array([row[i] for row in rows]) for i in range(5)))
        if is_noisy:
            trace = trace._replace(scores=np.sum([*scores, outcome.scores[place]], axis=-1)[:steps])
        outcome.traces.append(trace)


@cache
def compiled_tally() -> Kernel:
    return Kernel(tally_sensors, "sensor statistics")


@cache
def _reversals() -> Kernel:
    return Kernel(tally_reversals, "the measure of jitter")
