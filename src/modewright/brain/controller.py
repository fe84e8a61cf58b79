"""A running team, stepped from Python one tick at a time."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.brain import words as w
from modewright.brain.forward import forward_pass
from modewright.brain.network import Brain
from modewright.brain.ports import Ports, Shape, link_order
from modewright.brain.program import Programs
from modewright.jit.approximations import tanh
from modewright.jit.kernel import Kernel


class Controller:
    """The brains of a team, each NPC with its own memory.

    `step(task)` reads `sensors[sensor, npc]` and writes `actions[action, npc]`, for the NPCs that
    are `alive[npc]`. It takes only choices that are `allowed[output, npc]`, if that has any rows.
    It first clears the memory of those marked in `forgetting[npc]` and of those back from the
    dead, and notes them in `forgot[npc]`. `brains` is one brain for all, or one for each NPC.
    `usage` counts the steps so far by [npc, task, mode]. `weights` is laid out as in `Programs`,
    and may be overwritten. If it `is_noisy`, `noise[npc, output]` is added to the outputs' sums.
    """

    step: Callable[[int], None]

    def __init__(
        self,
        brains: Sequence[Brain],
        sensors: NDArray[np.float32],
        actions: NDArray[np.float32],
        allowed: NDArray[np.bool_],
        alive: NDArray[np.bool_],
        forgetting: NDArray[np.bool_],
        is_noisy: bool = False,
    ) -> None:
        team, programs = len(alive), Programs.of(brains)
        self._words, self.weights, self.is_mixed = programs.words, programs.weights, len(brains) > 1
        self._starts = programs.starts.repeat(team // len(brains))
        self._memory = np.zeros((team, programs.most(w.ROWS)), np.float32)
        tasks = max(1, len(brains[0].interface.tasks))
        self.usage = np.zeros((team, tasks, max(len(brain.modes) for brain in brains)), np.int64)
        self.allowed, self.forgot = allowed, np.zeros(team, np.bool_)
        one_slot = sensors[None], actions[None], allowed[None], alive[None], forgetting[None]
        counts = np.zeros(1, np.int64), np.zeros(1, np.int64), self.usage[None]
        self.noise = np.zeros((team, brains[0].interface.output_count * is_noisy), np.float32)
        order = link_order(len(sensors), programs.most(w.MODES_AT))
        ports = Ports(*one_slot, *counts, order, self.noise[None])
        arguments = self._words, self.weights, self._starts, self._memory, ports, self.forgot
        self.step = partial(_kernel().compile(*arguments, 0), *arguments)

    @classmethod
    def of(
        cls, brain: Brain, masked: bool = False
    ) -> tuple["Controller", NDArray[np.float32], NDArray[np.float32]]:
        """One NPC outside any game, with the sensors to fill and the actions to read."""
        sensors = np.zeros((brain.sensor_count, 1), np.float32)
        actions = np.zeros((len(brain.interface.actions), 1), np.float32)
        allowed = np.ones((brain.interface.output_count * masked, 1), np.bool_)
        alive, forgetting = np.ones(1, np.bool_), np.zeros(1, np.bool_)
        controller = cls([brain], sensors, actions, allowed, alive, forgetting)
        return controller, sensors[:, 0], actions[:, 0]

    def reset(self) -> None:
        """Clear every NPC's memory."""
        self._memory[:] = 0

    @property
    def modes(self) -> NDArray[np.int32]:
        """The mode that each NPC last acted in."""
        words, starts = self._words, self._starts
        acting = self._memory[np.arange(len(starts)), words[starts + w.OWN_ROWS_AT] + w.MODE]
        places = words[starts + w.MODES_AT] + acting.astype(int) * words[starts + w.MODE_WORDS]
        modes: NDArray[np.int32] = words[starts + places]
        return modes

    def sums(self, npc: int) -> NDArray[np.float32]:
        """Each neuron's sum in the last step, in the order of `brain.pruned()`."""
        header = self._words[self._starts[npc] :]
        return self._memory[npc, header[w.INPUTS] + header[w.NEURONS] : header[w.OWN_ROWS_AT]]

    def values(self, npc: int) -> NDArray[np.float32]:
        """Each neuron's value after the last step, in the same order."""
        return tanh(self.sums(npc))


_forward = forward_pass(Shape.of(slots=1, span=1), keeps_sums=True)


@cache
def _kernel() -> Kernel:
    return Kernel(_step, "the brain")


def _step(
    words: Any, weights: Any, starts: Any, memory: Any, ports: Ports, forgot: Any, task: int
) -> None:
    if not 0 <= task < ports.usage.shape[2]:
        raise IndexError("no such task")
    ports.tasks[0] = task
    for npc in range(len(starts)):
        forgot[npc] = ports.forgetting[0, npc]
        _forward(words[starts[npc] :], weights[starts[npc] :], memory[npc], ports, npc)
