"""A brain's flat form, which `words` describes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain import words as w
from modewright.brain.assembler import PLACE, SCRATCH_ROWS, SECTION, assemble
from modewright.brain.network import Brain
from modewright.jit.kernel import Kernel

# With fewer modes, copying weights at each change of mode can cost more than it saves.
_LEAST_SWITCHED = 3


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LockingBrain(Brain):
    """Its first `gate_neurons` have a say only in the choice of the mode.

    Its maker promises that once one of its `locks` is near 1 and the rest near -1, neither that nor
    their say can change until the memory is cleared. The gate then need not run.
    """

    gate_neurons: int
    locks: range


class Programs(NamedTuple):
    """Programs end to end, with where each one's words and weights start.

    If there are `links`, the weights are still in the brain's own order: each place's is at that
    index. The trial loop has to copy them anyway, and puts them in place as it does.
    """

    words: NDArray[np.int32]
    weights: NDArray[np.float32]
    starts: NDArray[np.int64]
    weight_starts: NDArray[np.int64]
    links: NDArray[np.int32] = np.zeros(0, np.int32)

    @classmethod
    def of(cls, brains: Sequence[Brain], task: int | None = None) -> "Programs":
        programs = [program_of(brain, task) for brain in brains]
        starts = np.cumsum([0] + [each.shape[1] for each in programs[:-1]], dtype=np.int64)
        joined = np.concatenate(programs, axis=1)
        return cls(joined[w.WORDS], joined[w.WEIGHTS].view(np.float32), starts, starts)

    @classmethod
    def with_weights(
        cls, brain: Brain, weights: NDArray[np.float32], task: int | None = None
    ) -> "Programs":
        """A program for each of `weights[..., link]`, all with the words of `brain`."""
        program = program_of(brain, task)
        if not len(brain.links):
            weights = np.zeros((*weights.shape[:-1], 1), np.float32)
        starts = np.arange(0, weights.size, weights.shape[-1], dtype=np.int64)
        return cls(program[w.WORDS], weights.ravel(), 0 * starts, starts, program[w.LINKS])

    def placed_weights(self) -> NDArray[np.float32]:
        """By [program, place], for those that have `links`."""
        return self.weights.reshape(len(self.starts), -1).take(self.links, axis=1)

    def most(self, header_word: int) -> int:
        if not self.starts[-1]:  # They all have the same words.
            return int(self.words[header_word])
        return int(self.words[self.starts + header_word].max())


def program_of(brain: Brain, task: int | None = None) -> NDArray[np.int32]:
    """The flat form. Given the `task` of a whole trial, it leaves out the other tasks' modes."""
    if not brain.is_told_task:
        task = None
    if task not in brain.programs:
        brain.programs[task] = _build(brain, task)
    return brain.programs[task]


def _build(brain: Brain, task: int | None) -> NDArray[np.int32]:
    by_task, interface = brain.is_told_task and task is None, brain.interface
    tasks = range(len(interface.tasks)) if by_task else [task or 0]
    groups = [brain.modes_for(each) for each in tasks]
    modes = np.array([_mode_words(brain, index) for group in groups for index in group], np.int32)
    bounds = [0, *accumulate(map(len, groups))]
    tail = [*bounds, *interface.action_words]
    sensors, nodes = brain.sensor_count, brain.sensor_count + brain.neuron_count
    size = w.HEADER + w.BLOCK_WORDS * nodes + len(brain.links) * 4 // 3 + modes.size + len(tail)
    program = np.zeros((3, size), np.int32)
    words = program[w.WORDS]
    links = np.ascontiguousarray(brain.links).view(np.int32).reshape(-1, 3).T.copy()
    scratch = np.zeros((SCRATCH_ROWS, nodes), np.int32)
    if isinstance(brain, LockingBrain):
        scratch[SECTION, sensors + brain.gate_neurons :] = brain.gate_neurons
    if switched := _switched_links(brain, modes):
        scratch[SECTION, sensors + modes[:, 2:]], words[w.SWITCHED_LINKS] = nodes - 1, switched
    after = np.empty(len(brain.links) + nodes, np.int32)
    end = _assembler()(links, modes, interface.scalings.view(np.int32), scratch, after, program)
    words[w.CHOOSER] = w.ONLY_MODE if len(modes) == 1 else w.BY_TASK if by_task else w.BY_PREFERENCE
    words[w.TASKS_AT], words[w.ACTIONS_AT] = end, end + len(bounds)
    words[w.SCALES] = interface.is_scaled
    inputs, rows = int(words[w.INPUTS]), int(words[w.OWN_ROWS_AT]) + w.LOADED_WEIGHTS
    rows += switched * interface.output_count
    if any(limits := interface.limits):
        words[w.LIMITS_AT], words[w.REACTION], words[w.HOLD] = rows, limits.reaction, limits.hold
        words[w.SMOOTHING] = np.float32(limits.smoothing).view(np.int32)
        # The list of inputs that are not 0 is made before they are delayed.
        words[w.HAS_DENSE_BLOCK] *= not limits.reaction
        rows += w.HELD_ACTIONS + 2 * len(interface.actions) + limits.reaction * inputs
    if isinstance(brain, LockingBrain):
        words[w.LOCKS] = len(brain.locks)
        words[w.FIRST_LOCK] = scratch[PLACE, sensors + brain.locks.start]
    words[w.ROWS], words[end : end + len(tail)] = rows, tail
    return program[:, : max(end + len(tail), words[w.WEIGHT_COUNT])]


def _mode_words(brain: Brain, index: int) -> tuple[int, ...]:
    outputs, _, preference, _ = brain.modes[index]
    return index, outputs[0] if preference is None else preference, *outputs


def _switched_links(brain: Brain, modes: NDArray[np.int32]) -> int:
    """How many links each output has, if those of the modes that do not act can be left out."""
    if len(modes) < _LEAST_SWITCHED or (np.diff(outputs := modes[:, 2:].ravel()) <= 0).any():
        return 0
    sensors, sources, targets = brain.sensor_count, brain.links["source"], brain.links["target"]
    is_output = np.zeros(sensors + brain.neuron_count, np.bool_)
    is_output[sensors + outputs] = True
    counts = np.bincount(targets, minlength=brain.neuron_count)[outputs]
    if is_output[sources].any() or is_output[sensors + modes[:, 1]].any() or np.ptp(counts):
        return 0
    own = np.flatnonzero(is_output[sensors + targets])
    read = sources[own[np.argsort(targets[own], kind="stable")]].reshape(len(outputs), -1)
    # They are summed last, when a later neuron's past value is gone.
    return int(counts[0]) if ((read == read[0]) & (read < sensors + outputs[0])).all() else 0


@cache
def _assembler() -> Kernel:
    return Kernel(assemble, "the brain loader")
