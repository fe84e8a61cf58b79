"""A brain's flat form: one row of 32-bit words that the forward pass runs from start to end.

It holds only the sensors and neurons that can change an action. After the header come:

- each input: its sensor, offset and scale;
- each neuron: where the next stands, its row, what reads it, how many of its first
  links it adds as one of a block, what kind of block it begins, each link's source row, and `END`;
- each mode: the brain's own index of it, its preference neuron and its output neurons;
- each task: where its modes start, and then where the last task's end;
- each action: its number of choices (0 if continuous), centre and half range;
- each action again: whether it is exempt from `hold` and `smoothing`.

Rows count the inputs first and then the neurons. Neurons are listed in waves that do not wait for
one another. That gives the same values as the brain's own order, and a processor can overlap them.
A block is two to four neurons in a row whose first links have the same sources. It is dense if
those begin with all the inputs, in order; it can then pass over the inputs that are 0.

The weights stand apart, each at the index of its link's word, so that brains of one topology can
share their words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain.network import END, Brain, mark_reachable, prepend
from modewright.jit.kernel import Kernel

# The rows of a program: its words, and for each word of a link, the link's weight and index.
WORDS, WEIGHTS, LINKS = range(3)
# The header.
INPUTS, NEURONS, MODES, MODE_WORDS, CHOOSER, SCALES, MODES_AT, TASKS_AT, ACTIONS_AT = range(9)
# Human limits follow: `LIMIT_ROWS` is the memory that they need, and 0 in a brain that has none.
LIMIT_ROWS, REACTION, HOLD, SMOOTHING = range(9, 13)
# A `LockingBrain`'s locks and the first one's row; its gate's neurons and where their words end.
LOCKS, FIRST_LOCK, GATE_NEURONS, GATE_END = range(13, 17)
HAS_DENSE_BLOCK, HEADER = 17, 18
# The limits' rows: whether a step has been made, the delay line's oldest place, and the mode that
# is held with its steps left. Then come two such rows for each action, and the delay line.
BEGUN, OLDEST, HELD_MODE = range(3)
HELD_ACTIONS = 4
# The words before a neuron's links.
NEXT, ROW, USES, SHARED, BLOCK = range(5)
NEURON_WORDS = 5
# The bits of `USES`. A link reads a neuron's value, and a mode its sum.
BY_LINK, BY_MODE = 1, 2
# The bits of `BLOCK`, which is 0 in all but a block's first neuron.
PAIR, FOUR, DENSE = 1, 2, 4
# How the mode that acts is chosen.
ONLY_MODE, BY_TASK, BY_PREFERENCE = range(3)

# Fewer shared links than this do not repay a block's overhead, nor fewer inputs a list of them.
_LEAST_SHARED, _LEAST_LISTED = 4, 12
# The row of `_assemble`'s scratch that holds each node's earliest wave.
_WAVE = 2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LockingBrain(Brain):
    """Its first `gate_neurons` only choose the mode, and no other neuron reads them.

    Its maker promises that once one of its `locks` is near 1 and the rest near -1, neither that nor
    the mode can change until the memory is cleared. The gate then need not run.
    """

    gate_neurons: int
    locks: range


class Programs(NamedTuple):
    """Programs end to end, with where each one's words and weights start.

    If there are `links`, the weights are still in the brain's own order: each word's is at that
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
        return cls(joined[WORDS], joined[WEIGHTS].view(np.float32), starts, starts)

    @classmethod
    def with_weights(
        cls, brain: Brain, weights: NDArray[np.float32], task: int | None = None
    ) -> "Programs":
        """A program for each of `weights[..., link]`, all with the words of `brain`."""
        program = program_of(brain, task)
        if not len(brain.links):
            weights = np.zeros((*weights.shape[:-1], 1), np.float32)
        starts = np.arange(0, weights.size, weights.shape[-1], dtype=np.int64)
        return cls(program[WORDS], weights.ravel(), 0 * starts, starts, program[LINKS])

    def placed_weights(self) -> NDArray[np.float32]:
        """By [program, word], for those that have `links`."""
        return self.weights.reshape(len(self.starts), -1).take(self.links, axis=1)

    def most(self, header_word: int) -> int:
        if not self.starts[-1]:  # They all have the same words.
            return int(self.words[header_word])
        return int(self.words[self.starts + header_word].max())

    @property
    def rows(self) -> int:
        """Enough rows of memory for the forward pass of any of them."""
        return self.most(INPUTS) + 2 * self.most(NEURONS) + 1 + self.most(LIMIT_ROWS)


def program_of(brain: Brain, task: int | None = None) -> NDArray[np.int32]:
    """The flat form. Given the `task` of a whole trial, it leaves out the other tasks' modes."""
    if not brain.is_told_task:
        task = None
    if task not in brain.programs:
        brain.programs[task] = _build(brain, task)
    return brain.programs[task]


def _build(brain: Brain, task: int | None) -> NDArray[np.int32]:
    by_task = brain.is_told_task and task is None
    tasks = range(len(brain.interface.tasks)) if by_task else [task or 0]
    groups = [brain.modes_for(each) for each in tasks]
    modes = [_mode_words(brain, index) for group in groups for index in group]
    chooser = ONLY_MODE if len(modes) == 1 else BY_TASK if by_task else BY_PREFERENCE
    bounds = [0, *accumulate(map(len, groups))]
    scaling = brain.interface.scalings.view(np.int32)
    tail = [*bounds, *brain.interface.action_words]
    nodes = brain.sensor_count + brain.neuron_count
    size = HEADER + (NEURON_WORDS + 1) * nodes + len(brain.links) + len(modes) * len(modes[0])
    program = np.zeros((3, size + len(tail)), np.int32)
    links = np.ascontiguousarray(brain.links).view(np.int32).reshape(-1, 3).T.copy()
    scratch, after = np.zeros((5, nodes), np.int32), np.empty(nodes + len(brain.links), np.int32)
    if isinstance(brain, LockingBrain):
        # The other neurons' waves come after all of the gate's.
        scratch[_WAVE, brain.sensor_count + brain.gate_neurons :] = brain.gate_neurons
    end = _assembler()(links, np.array(modes, np.int32), scaling, scratch, after, program)
    words = program[WORDS]
    words[CHOOSER], words[TASKS_AT], words[ACTIONS_AT] = chooser, end, end + len(bounds)
    words[SCALES] = brain.interface.is_scaled
    if any(limits := brain.interface.limits):
        held = HELD_ACTIONS + 2 * len(brain.interface.actions)
        words[LIMIT_ROWS] = held + limits.reaction * words[INPUTS]
        words[REACTION], words[HOLD] = limits.reaction, limits.hold
        # The list of inputs that are not 0 is made before they are delayed.
        words[HAS_DENSE_BLOCK] *= not limits.reaction
        words[SMOOTHING] = np.float32(limits.smoothing).view(np.int32)
    if isinstance(brain, LockingBrain):
        _mark_gate(words, brain)
    words[end : end + len(tail)] = tail
    return program[:, : end + len(tail)]


def _mark_gate(words: NDArray[np.int32], brain: LockingBrain) -> None:
    inputs = int(words[INPUTS])
    at = HEADER + 3 * inputs
    for _ in range(brain.gate_neurons):
        assert words[at + ROW] < inputs + brain.gate_neurons
        at = words[at + NEXT]
    # A block must be summed from its first neuron.
    if words[at + BLOCK] or not words[at + SHARED]:
        words[LOCKS], words[FIRST_LOCK] = len(brain.locks), inputs + brain.locks.start
        words[GATE_NEURONS], words[GATE_END] = brain.gate_neurons, at


def _mode_words(brain: Brain, index: int) -> tuple[int, ...]:
    outputs, _, preference, _ = brain.modes[index]
    return index, outputs[0] if preference is None else preference, *outputs


@cache
def _assembler() -> Kernel:
    return Kernel(_assemble, "the brain loader")


def _assemble(links: Any, modes: Any, scaling: Any, scratch: Any, after: Any, program: Any) -> int:
    """Write the inputs, neurons and modes, and return where they end."""
    sensors, words = len(scaling), program[WORDS]
    sources, targets, weights = links[0], links[1], links[2]
    # For each node: whether it is needed and later its row, and where its next link goes.
    place, cursor, first, stack = scratch[0], scratch[1], scratch[3], scratch[4]
    wave = scratch[_WAVE]
    for link in range(len(targets)):
        targets[link] += sensors
        cursor[targets[link]] += 1
    for mode in range(len(modes)):
        for word in range(1, modes.shape[1]):
            place[sensors + modes[mode, word]] = 1
    mark_reachable(place, targets, sources, first, after, stack)
    _number_waves(wave, sources, targets, place, sensors, first, after)

    at, rows, inputs = HEADER, 0, 0
    for node in range(len(place)):
        first[node] = END
        if not place[node]:
            place[node] = -1
            continue
        place[node] = rows
        rows += 1
        if node < sensors:
            words[at], words[at + 1], words[at + 2] = node, scaling[node, 0], scaling[node, 1]
            at += 3
            inputs += 1

    for node in range(len(place) - 1, sensors - 1, -1):
        if place[node] >= 0:
            prepend(first, after, wave[node], node)
    neuron_at = stack
    for node in first:
        while node != END:
            following = at + NEURON_WORDS + cursor[node] + 1
            words[at + NEXT], words[at + ROW] = following, place[node]
            neuron_at[node], cursor[node], at = at, at + NEURON_WORDS, following
            words[at - 1] = END
            node = after[node]
    for link in range(len(targets)):
        source, target = sources[link], targets[link]
        if place[target] >= 0:
            word = cursor[target]
            words[word], cursor[target] = place[source], word + 1
            program[WEIGHTS, word], program[LINKS, word] = weights[link], link
            if source >= sensors:
                words[neuron_at[source] + USES] = BY_LINK

    words[INPUTS], words[NEURONS] = inputs, rows - inputs
    words[MODES], words[MODE_WORDS], words[MODES_AT] = len(modes), modes.shape[1], at
    _find_blocks(words)
    for mode in range(len(modes)):
        words[at] = modes[mode, 0]
        for word in range(1, modes.shape[1]):
            node = sensors + modes[mode, word]
            words[at + word] = place[node] - inputs
            words[neuron_at[node] + USES] |= BY_MODE
        at += modes.shape[1]
    return at


def _number_waves(
    wave: Any, sources: Any, targets: Any, needed: Any, sensors: int, first: Any, after: Any
) -> None:
    """Put each neuron after those that it reads, and no earlier than those that read its past.

    Either way a link holds back the later of its two ends, so one pass in order settles all.
    """
    for node in range(len(first)):
        first[node] = END
    for link in range(len(sources)):
        source, target = sources[link], targets[link]
        if source >= sensors and needed[target]:
            prepend(first, after, target if source < target else source, link)
    for node in range(sensors, len(wave)):
        link = first[node]
        while link != END:
            source, target = sources[link], targets[link]
            least = wave[source] + 1 if source < target else wave[target]
            wave[node] = least if least > wave[node] else wave[node]
            link = after[link]


def _find_blocks(words: Any) -> None:
    """The last neuron is made its own next, so that a block of three can be added as four."""
    a, end, inputs = HEADER + 3 * words[INPUTS], words[MODES_AT], words[INPUTS]
    while words[a + NEXT] != end:
        a = words[a + NEXT]
    last, words[a + NEXT], a = a, a, HEADER + 3 * inputs
    while a != last:
        b = words[a + NEXT]
        c = words[b + NEXT]
        d = words[c + NEXT]
        by_four, by_two = _shared(words, a, d), _shared(words, a, b)
        if b == last or 2 * by_four <= by_two:
            c = d = b
        shared = by_two if c == b else by_four
        if shared < _LEAST_SHARED:
            a = b
            continue
        words[a + SHARED] = words[b + SHARED] = words[c + SHARED] = words[d + SHARED] = shared
        words[a + BLOCK], link = PAIR if c == b else FOUR, 0
        while link < shared and words[a + NEURON_WORDS + link] == link:
            link += 1
        if link >= inputs >= _LEAST_LISTED:
            words[a + BLOCK] |= DENSE
            words[HAS_DENSE_BLOCK] = 1
        a = words[d + NEXT]


def _shared(words: Any, first: int, last: int) -> int:
    """How many first links of these neurons have the same source, which is none of them."""
    at, link = first, NEURON_WORDS
    while True:
        source = words[at + link]
        if source == END or source == words[at + ROW] or source != words[first + link]:
            return link - NEURON_WORDS
        link += at == last
        at = first if at == last else words[at + NEXT]
