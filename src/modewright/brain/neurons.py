"""The forward pass's sums: blocks, single neurons, and switched outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from modewright.brain import words as w
from modewright.brain.network import END
from modewright.brain.ports import VECTOR, ZEROS, Shape, own_row
from modewright.jit.approximations import tanh
from modewright.jit.lanes import float_at, integer_at, load, prefetch, store

_AHEAD = 256  # floats


def neuron_updater(shape: Shape, keeps_sums: bool) -> Callable[..., None]:
    _, _, width, columns = shape
    add_two, add_four = _block_adder(shape, 2), _block_adder(shape, 4)

    def update_neurons(
        words: Any,
        at: int,
        end: int,
        weights: Any,
        weight: int,
        memory: Any,
        order: Any,
        sensors: int,
        listed: int,
    ) -> None:
        """Run the words from `at` up to `end`, with the weights from `weight` on."""
        neurons = integer_at(words, w.NEURONS)
        while at < end:
            flags = integer_at(words, at)
            if flags & (w.PAIR | w.FOUR):
                shared = integer_at(words, at + 1)
                passed = integer_at(words, w.INPUTS) if flags & w.DENSE and listed else 0
                turns = sensors - listed if passed else sensors, sensors + shared - passed
                if flags & w.PAIR:
                    add_two(words, at, weights, weight, memory, order, turns, passed)
                else:
                    add_four(words, at, weights, weight, memory, order, turns, passed)
                at += w.BLOCK_WORDS + shared
                weight += shared * (2 if flags & w.PAIR else 4)
                continue
            # From 0, as in the exports: a sum that began with its first term could end as -0.
            row, total = integer_at(words, at + 1), load(ZEROS, 0, width)
            if flags & w.IN_BLOCK:
                total = load(memory, (row + neurons) * width, width)
            at += w.NEURON_WORDS
            # Given a count, LLVM unrolls this loop, which is slower for the usual few links.
            while integer_at(words, at) != END:
                source = load(memory, integer_at(words, at) * width, width)
                total += source * load(weights, weight * columns, columns)
                at += 1
                weight += 1
            at += 1
            if flags & w.BY_MODE or keeps_sums:
                store(memory, (row + neurons) * width, total)
            # Actions and preferences are taken from the sums, so most outputs need no squashing.
            if flags & w.BY_LINK:
                store(memory, row * width, tanh(total))

    return update_neurons


def _block_adder(shape: Shape, size: int) -> Callable[..., None]:
    _, _, width, columns = shape

    def add_block(
        words: Any,
        at: int,
        weights: Any,
        first: int,
        memory: Any,
        order: Any,
        turns: Any,
        base: int,
    ) -> None:
        """Sum the block at `at`, for the links that lie `order[turn:end]` past link `base`.

        Each source is loaded once, and the sums do not wait for one another.
        """
        (turn, end), sources = turns, at + w.BLOCK_WORDS + base
        first += size * base
        a = b = c = d = load(ZEROS, 0, width)
        # Tested at its foot: given a way around the loop, LLVM splits the sums into single numbers.
        while True:
            link = integer_at(order, turn)
            source = load(memory, integer_at(words, sources + link) * width, width)
            place = (first + size * link) * columns
            a += source * load(weights, place, columns)
            b += source * load(weights, place + columns, columns)
            if size == 4:
                c += source * load(weights, place + 2 * columns, columns)
                d += source * load(weights, place + 3 * columns, columns)
                # A large brain outgrows the nearest cache. Wider lanes have time to wait for it.
                if columns == VECTOR:
                    prefetch(weights, place + _AHEAD)
            turn += 1
            if turn == end:
                break
        rows, sums = at + 2, integer_at(words, w.NEURONS) * width
        store(memory, integer_at(words, rows) * width + sums, a)
        store(memory, integer_at(words, rows + 1) * width + sums, b)
        if size == 4:
            store(memory, integer_at(words, rows + 2) * width + sums, c)
            store(memory, integer_at(words, rows + 3) * width + sums, d)
        if integer_at(words, at) & w.BY_LINK:
            store(memory, integer_at(words, rows) * width, tanh(a))
            store(memory, integer_at(words, rows + 1) * width, tanh(b))
            if size == 4:
                store(memory, integer_at(words, rows + 2) * width, tanh(c))
                store(memory, integer_at(words, rows + 3) * width, tanh(d))

    return add_block


def output_switcher(shape: Shape) -> Callable[..., None]:
    slots, span, width, columns = shape

    def switch_outputs(words: Any, weights: Any, memory: Any) -> None:
        """Sum one mode's outputs, with the weights of the mode that acts in each lane.

        Modes seldom change, so a lane's are copied only then.
        """
        links, outputs = integer_at(words, w.SWITCHED_LINKS), integer_at(words, w.MODE_WORDS) - 2
        modes, loaded = own_row(words, w.MODE, width), own_row(words, w.LOADED_MODE, width)
        copies = own_row(words, w.LOADED_WEIGHTS, width)
        for lane in range(slots * span):
            mode = float_at(memory, modes + lane)
            if mode != float_at(memory, loaded + lane):
                store(memory, loaded + lane, mode)
                first = integer_at(words, w.SWITCHED_WEIGHTS) + np.int64(mode) * outputs * links
                for link in range(outputs * links):
                    weight = float_at(weights, (first + link) * columns + lane % columns)
                    store(memory, copies + link * width + lane, weight)
        for output in range(outputs):
            at, total = integer_at(words, w.SWITCHED_AT) + w.NEURON_WORDS, load(ZEROS, 0, width)
            while integer_at(words, at) != END:
                source = load(memory, integer_at(words, at) * width, width)
                total += source * load(memory, copies, width)
                at += 1
                copies += width
            row = integer_at(words, integer_at(words, w.MODES_AT) + 2 + output)
            store(memory, row * width, total)

    return switch_outputs
