"""Writing a program's inputs, neurons and modes. It is compiled, and so allocates nothing."""

from typing import Any

from modewright.brain import words as w
from modewright.brain.network import END, mark_reachable, prepend

# Each row of scratch has a number for each node. The caller fills the first with their sections:
# the earliest wave that each may be in. That is 0 in a gate, and the last in a switched output.
# The second ends with their rows in memory, which leaves out those that are not needed.
SECTION, PLACE, _WAVE, _FLAGS, _FIRST, _ORDER = range(SCRATCH_ROWS := 6)
# Fewer shared links than this do not repay a block's overhead, nor fewer inputs a list of them.
_LEAST_SHARED, _LEAST_LISTED = 4, 12
# A flag of a neuron whose block does all its work.
_WRITTEN = 64


def assemble(links: Any, modes: Any, scaling: Any, scratch: Any, after: Any, program: Any) -> int:
    """Give where the words end. `links` has rows of sources, targets and weights."""
    sensors, words, sources, targets = len(scaling), program[w.WORDS], links[0], links[1]
    # A node's place is first whether it is needed, and later its row.
    place, wave, flags = scratch[PLACE], scratch[_WAVE], scratch[_FLAGS]
    first, order = scratch[_FIRST], scratch[_ORDER]
    for link in range(len(targets)):
        targets[link] += sensors
    for mode in range(len(modes)):
        for word in range(1, modes.shape[1]):
            place[sensors + modes[mode, word]] = flags[sensors + modes[mode, word]] = w.BY_MODE
    mark_reachable(place, targets, sources, first, after, order)
    for node in range(len(place)):
        wave[node] = scratch[SECTION, node]
    _number_waves(wave, sources, targets, place, sensors, first, after)

    at, rows, inputs = w.HEADER, 0, 0
    for node in range(len(place)):
        first[node] = END
        place[node] = rows if place[node] else -1
        rows += place[node] >= 0
        if place[node] >= 0 and node < sensors:
            words[at], words[at + 1], words[at + 2] = node, scaling[node, 0], scaling[node, 1]
            at += 3
            inputs += 1
    words[w.INPUTS], words[w.NEURONS], words[w.OWN_ROWS_AT] = (
        inputs,
        rows - inputs,
        2 * rows - inputs,
    )

    for node in range(len(place) - 1, sensors - 1, -1):
        if place[node] >= 0:
            prepend(first, after, wave[node], node)
    count = 0
    for each in range(len(first)):
        node, first[each] = first[each], END
        while node != END:
            order[count], node = node, after[node]
            count += 1
    for link in range(len(targets) - 1, -1, -1):
        if place[targets[link]] >= 0:
            prepend(first, after, targets[link], link)
            flags[sources[link]] |= w.BY_LINK
    at = _write_neurons(program, at, order[:count], scratch, links, after)

    words[w.MODES], words[w.MODE_WORDS], words[w.MODES_AT] = len(modes), modes.shape[1], at
    for mode in range(len(modes)):
        words[at] = modes[mode, 0]
        for word in range(1, modes.shape[1]):
            words[at + word] = place[sensors + modes[mode, word]] + rows - inputs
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


def _write_neurons(program: Any, at: int, order: Any, scratch: Any, links: Any, after: Any) -> int:
    """Each neuron's links that are still to be written are a list in `_FIRST` and `after`."""
    words, section = program[w.WORDS], scratch[SECTION]
    place, flags, first = scratch[PLACE], scratch[_FLAGS], scratch[_FIRST]
    for turn in range(len(order)):
        node = order[turn]
        is_switched = section[node] == len(section) - 1 and words[w.SWITCHED_LINKS] > 0
        if not (is_switched or flags[node] & w.IN_BLOCK):
            at = _write_block(program, at, order[turn:], scratch, links, after)
        if not flags[node] & _WRITTEN:
            words[at], words[at + 1] = flags[node], place[node]
            at += w.NEURON_WORDS
            while first[node] != END:
                words[at] = place[links[0, first[node]]]
                _write_weight(program, links, first[node])
                at, first[node] = at + 1, after[first[node]]
            words[at] = END
            at += 1
        if not section[node]:
            words[w.GATE_END], words[w.GATE_WEIGHTS] = at, words[w.WEIGHT_COUNT]
        if not is_switched:
            words[w.SWITCHED_AT], words[w.SWITCHED_WEIGHTS] = at, words[w.WEIGHT_COUNT]
    return at


def _write_block(program: Any, at: int, order: Any, scratch: Any, links: Any, after: Any) -> int:
    """The block that shares most links among the first few of `order`, if one is worth having."""
    words, place, first = program[w.WORDS], scratch[PLACE], scratch[_FIRST]
    size, shared, common = 1, 0, len(after)
    for last in range(1, len(order) if len(order) < 4 else 4):
        if scratch[SECTION, order[last]] != scratch[SECTION, order[0]]:
            break
        own, other, most, common = first[order[0]], first[order[last]], common, 0
        while common < most and own != END and other != END:
            source = links[0, own]
            if source != links[0, other] or source == order[0] or source == order[last]:
                break
            own, other, common = after[own], after[other], common + 1
        if common >= _LEAST_SHARED and (last + 1) * common > size * shared:
            size, shared = last + 1, common
    if not shared:
        return at
    inputs, leading = words[w.INPUTS], 0
    for link in range(shared):
        words[at + w.BLOCK_WORDS + link] = source = place[links[0, first[order[0]]]]
        leading += source == link == leading
        for member in range(2 if size == 2 else 4):
            _write_weight(program, links, first[order[member if member < size else size - 1]])
        for member in range(size):
            first[order[member]] = after[first[order[member]]]
    is_dense, is_all = leading >= inputs >= _LEAST_LISTED, True
    for member in range(size):
        is_all &= first[order[member]] == END
    words[at], words[at + 1] = (w.PAIR if size == 2 else w.FOUR) + w.DENSE * is_dense, shared
    words[w.HAS_DENSE_BLOCK] |= is_dense
    for member in range(4):
        node = order[member if member < size else size - 1]
        words[at + 2 + member] = place[node]
        words[at] |= scratch[_FLAGS, node] & w.BY_LINK if is_all else 0
        scratch[_FLAGS, node] |= w.IN_BLOCK + _WRITTEN * is_all
    return at + w.BLOCK_WORDS + shared


def _write_weight(program: Any, links: Any, link: int) -> None:
    place = program[w.WORDS, w.WEIGHT_COUNT]
    program[w.WEIGHTS, place], program[w.LINKS, place] = links[2, link], link
    program[w.WORDS, w.WEIGHT_COUNT] += 1
