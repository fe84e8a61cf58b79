"""A running team, stepped from Python one tick at a time."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.brain import program as layout
from modewright.brain.forward import forward
from modewright.brain.network import Brain
from modewright.brain.program import packed, program_of
from modewright.jit.approximations import tanh
from modewright.jit.kernel import Kernel


class Controller:
    """The brains of a team, each NPC with its own memory.

    `step(task)` reads `sensors[sensor, npc]` and writes `actions[action, npc]`, for the NPCs that
    are `alive[npc]`. It first clears the memory of those marked in `forgetting[npc]` and of those
    back from the dead. `brains` is one brain for all, or one for each NPC. `usage` counts the
    steps so far by [npc, task, mode].
    """

    step: Callable[[int], None]

    def __init__(
        self,
        brains: Sequence[Brain],
        sensors: NDArray[np.float32],
        actions: NDArray[np.float32],
        alive: NDArray[np.bool_],
        forgetting: NDArray[np.bool_],
    ) -> None:
        team = len(alive)
        self._brains = list(brains) * (team // len(brains))
        self._programs, starts, rows = packed([program_of(brain) for brain in brains])
        self._starts = starts.repeat(team // len(brains))
        self._memory = np.zeros((team, rows), np.float32)
        self._lane_modes = self._programs[self._starts + layout.MODES_AT]
        tasks = max(1, len(brains[0].interface.tasks))
        self.usage = np.zeros((team, tasks, max(len(brain.modes) for brain in brains)), np.int64)
        arguments = (
            self._programs,
            self._starts,
            self._memory,
            self._lane_modes,
            sensors[np.newaxis],
            actions[np.newaxis],
            alive[np.newaxis],
            forgetting[np.newaxis],
            np.zeros(1, np.int64),
            self.usage,
        )
        self.step = partial(_kernel().compile(*arguments, 0), *arguments)

    @classmethod
    def of(cls, brain: Brain) -> tuple["Controller", NDArray[np.float32], NDArray[np.float32]]:
        """One NPC outside any game, with the sensors to fill and the actions to read."""
        sensors = np.zeros((brain.sensor_count, 1), np.float32)
        actions = np.zeros((len(brain.interface.actions), 1), np.float32)
        controller = cls([brain], sensors, actions, np.ones(1, np.bool_), np.zeros(1, np.bool_))
        return controller, sensors[:, 0], actions[:, 0]

    def reset(self) -> None:
        """Clear every NPC's memory."""
        self._memory[:] = 0

    @property
    def modes(self) -> NDArray[np.int32]:
        """The mode that each NPC last acted in."""
        return self._programs[self._starts + self._lane_modes]

    def sums(self, npc: int) -> NDArray[np.float32]:
        """Each neuron's sum in the last step, in the order of `brain.pruned()`."""
        program = program_of(self._brains[npc])
        start = program[layout.INPUTS] + program[layout.NEURONS]
        return self._memory[npc, start : start + program[layout.NEURONS]]

    def values(self, npc: int) -> NDArray[np.float32]:
        """Each neuron's value after the last step, in the same order."""
        return tanh(self.sums(npc))


@cache
def _kernel() -> Kernel:
    return Kernel(_step, "the brain")


def _step(
    programs: Any,
    starts: Any,
    memories: Any,
    lane_modes: Any,
    sensors: Any,
    actions: Any,
    alive: Any,
    forgetting: Any,
    tasks: Any,
    usage: Any,
    task: int,
) -> None:
    if not 0 <= task < usage.shape[1]:
        raise IndexError("no such task")
    tasks[0] = task
    for npc in range(len(starts)):
        program, mode = programs[starts[npc] :], lane_modes[npc:]
        forward(
            program,
            memories[npc],
            mode,
            sensors,
            actions,
            alive,
            forgetting,
            tasks,
            usage[npc],
            npc,
        )
