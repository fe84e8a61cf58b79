"""What NPCs sensed in many trials, side by side, and what any brain would do on sensing that."""

import logging
from collections.abc import Sequence
from time import monotonic
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from modewright.backends.backend import Backend
from modewright.backends.batch import Batch, Lineup, Trace
from modewright.backends.fresh import is_past, slices_in_time
from modewright.brain import Brain, Discrete, Interface
from modewright.brain.controller import Controller
from modewright.contract.game import Conditions
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.core.seeds import Purpose, fresh_seeds

log = logging.getLogger("modewright")

Singles = NDArray[np.float32]

_MOST_TRIALS, _MOST_STEPS, _MOST_READINGS = 400, 2000, 2_000_000
_SECONDS_OF_SILENCE = 1.5
# Two values of a continuous action are alike if they are within this share of its range.
TOLERANCE = 0.1


class Recording(NamedTuple):
    """A lane is one NPC in one trial. Past its trial's end, it is not alive."""

    sensors: Singles  # [step, lane, sensor]
    alive: NDArray[np.bool_]  # [step, lane], as are the rest
    forgetting: NDArray[np.bool_]
    tasks: NDArray[np.int64]
    allowed: NDArray[np.bool_]  # [step, lane, output], with no outputs if nothing is masked

    @classmethod
    def of(cls, traces: Sequence[Trace], npcs: Sequence[int], interface: Interface) -> Self:
        shape = min(_MOST_STEPS, max(len(each.tasks) for each in traces)), len(traces) * len(npcs)
        alive, forgetting = np.zeros((2, *shape), np.bool_)
        sensors = np.zeros((*shape, len(interface.sensors)), np.float32)
        tasks, allowed = np.zeros(shape, np.int64), np.ones((*shape, interface.mask_rows), np.bool_)
        for index, trace in enumerate(each for each in traces if len(each.tasks)):
            steps = slice(min(_MOST_STEPS, len(trace.tasks)))
            place = steps, slice(index * len(npcs), (index + 1) * len(npcs))
            sensors[place] = trace.sensors[steps].swapaxes(1, 2)[:, npcs]
            alive[place], forgetting[place] = (
                trace.alive[steps, npcs],
                trace.forgetting[steps, npcs],
            )
            tasks[place] = trace.tasks[steps, None]
            if trace.allowed is not None:
                allowed[place] = trace.allowed[steps].swapaxes(1, 2)[:, npcs]
        sensors[~(abs(sensors) <= SENSOR_MAGNITUDE)] = 0
        return cls(sensors, alive, forgetting, tasks, allowed)

    @classmethod
    def of_moments(cls, sensors: Singles, tasks: NDArray[np.int64]) -> Self:
        """Each row of `sensors` as the first step of a life."""
        everyone = np.ones((1, len(sensors)), np.bool_)
        no_mask = np.ones((*everyone.shape, 0), np.bool_)
        return cls(sensors[None], everyone, everyone, tasks[None], no_mask)

    def seen_by(self, own: Interface, whole: Interface) -> Self:
        """With only one role's sensors and outputs, of those of the `whole` game."""
        if not own.role:
            return self
        sensors = [*map(whole.sensor_names.index, own.sensor_names)]
        parts = [whole.output_slices[whole.action_names.index(name)] for name in own.action_names]
        outputs = [output for part in parts for output in range(part.start, part.stop)]
        allowed = self.allowed[..., outputs if own.mask_rows else []]
        return self._replace(sensors=self.sensors[..., sensors], allowed=allowed)

    def while_alive(self, values: NDArray[Any]) -> NDArray[Any]:
        """The rows of `values[step, lane]` for living NPCs, with the lanes end to end."""
        return values.swapaxes(0, 1)[self.alive.T]

    def first_lanes(self, steps: int) -> "Recording":
        """As few as have about that many steps between them."""
        count = np.searchsorted(self.alive.sum(axis=0).cumsum(), steps) + 1
        return Recording._make(each[:, :count].copy() for each in self)


class Conduct(NamedTuple):
    modes: NDArray[np.int32]  # [step, lane]
    actions: Singles  # [step, lane, action]


def record(
    backend: Backend,
    lineup: Lineup,
    steps: int,
    seed: int,
    purpose: Purpose,
    npcs: Sequence[int] | None = None,
    stage: Conditions = None,
    deadline: float | None = None,
) -> Recording:
    """Play fresh trials, as many of each task, until `npcs` have taken about `steps` in all."""
    game, traces = backend.game, list[Trace]()
    npcs, sensor_count = list(npcs or range(game.team_size)), len(game.interface.sensors)
    series = [fresh_seeds(seed, purpose, task, _MOST_TRIALS) for task in game.trial_tasks]
    steps, played, more = min(steps, _MOST_READINGS // sensor_count), 0, 2
    while more > 0 and not (played and is_past(deadline)):
        began = monotonic()
        for part in slices_in_time(game, range(played, played + more), deadline):
            batches = [
                Batch([lineup], task, seeds[None, part.start : part.stop], stage, traced=True)
                for task, seeds in enumerate(series)
            ]
            by_task = [outcome.traces for outcome in backend.play(batches)]
            traces += [trace for trial in zip(*by_task) for trace in trial]
            played = part.stop
        taken = sum(int(t.alive[:_MOST_STEPS, npcs].sum()) for t in traces if len(t.tasks))
        if monotonic() - began > _SECONDS_OF_SILENCE:
            log.info("Recorded %d of about %d steps.", taken, steps)
        more = min(played, _MOST_TRIALS - played, played * (steps - taken) // max(taken, 1))
    return Recording.of(traces, npcs, game.interface)


def conduct(brain: Brain, recording: Recording) -> Conduct:
    """Run `brain`, which is fitted to the game, on what was sensed. The world does not respond."""
    steps, lanes, sensor_count = recording.sensors.shape
    sensors = np.zeros((sensor_count, lanes), np.float32)
    actions = np.zeros((len(brain.interface.actions), lanes), np.float32)
    alive, forgetting = np.zeros((2, lanes), np.bool_)
    allowed = np.ones((recording.allowed.shape[2], lanes), np.bool_)
    controller = Controller([brain], sensors, actions, allowed, alive, forgetting)
    done = Conduct(np.zeros((steps, lanes), np.int32), np.zeros((steps, *actions.T.shape), "f4"))
    tasks = np.unique(recording.tasks) if brain.is_told_task else [0]
    for step in range(steps):
        sensors[:], allowed[:] = recording.sensors[step].T, recording.allowed[step].T
        # A controller takes one task at a time, so the lanes in the others sit each turn out.
        for task in tasks:
            alive[:], forgetting[:] = recording.alive[step], recording.forgetting[step]
            if len(tasks) > 1:
                alive &= recording.tasks[step] == task
            controller.step(int(task))
        done.modes[step], done.actions[step] = controller.modes, actions.T
    return done


def alike(interface: Interface, ours: Singles, theirs: Singles) -> NDArray[np.bool_]:
    """Whether two rows of actions make the same choices, and give numbers that are close."""
    slack = [
        0 if isinstance(action, Discrete) else TOLERANCE * (action.high - action.low)
        for action in interface.actions
    ]
    return np.asarray((abs(ours - theirs) <= slack).all(axis=-1))
