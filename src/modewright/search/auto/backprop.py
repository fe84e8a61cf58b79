"""Backpropagation through time in any network, for many windows of steps at once."""

from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from modewright.brain.ports import ZEROS
from modewright.contract.objectives import Floats
from modewright.jit.approximations import tanh
from modewright.jit.kernel import Kernel
from modewright.jit.lanes import float_at, fma, integer_at, load, store, total_of
from modewright.search.state import FloatArray, State

# Windows are computed so many at a time, and their number must be a multiple of it.
LANES = 16
_ONE = np.float32(1)
_INCOMING, _OUTGOING = range(2)
_MOMENTUM, _SQUARES_KEPT = 0.9, 0.99


class Adam(State):
    """Weights, and Adam's running means of their gradients and squared gradients."""

    weights: FloatArray
    slope: FloatArray
    squares: FloatArray

    @classmethod
    def around(cls, weights: Floats) -> Self:
        return cls(weights=weights, slope=weights * 0, squares=weights * 0)

    def after(self, gradient: Floats, rate: float, lasso: Floats | float = 0) -> Self:
        """Each weight also moves towards 0, by `lasso` times the rate."""
        slope = _MOMENTUM * self.slope + (1 - _MOMENTUM) * gradient
        squares = _SQUARES_KEPT * self.squares + (1 - _SQUARES_KEPT) * gradient * gradient
        weights = self.weights - rate * slope / (np.sqrt(squares) + 1e-6)
        weights -= np.minimum(np.maximum(weights, -rate * lasso), rate * lasso)
        return type(self)(weights=weights, slope=slope, squares=squares)


class Unrolled:
    """A network over `steps` steps, in each of `windows`. Its `links` are in their targets' order.

    `memory[neuron, window]` holds the values before the first step. `forward` fills `values` and
    `sums` by [node, step, window], where the nodes are the inputs and then the neurons. Put the
    loss's derivatives by the sums in `errors`, and `gradient` gives those by the weights. All three
    have a spare step at either end.
    """

    def __init__(self, links: NDArray[Any], inputs: int, steps: int, windows: int) -> None:
        sources, targets = links["source"], inputs + links["target"]
        nodes, stride = targets[-1] + 1, (steps + 2) * windows
        self.values, self.sums, self.errors = np.zeros((3, nodes, steps + 2, windows), np.float32)
        self.memory = self.values[inputs:, 0]
        delays, self._outgoing = windows * (sources >= targets), np.argsort(sources, kind="stable")
        ends = (targets, sources[self._outgoing])
        self._firsts = np.array([np.searchsorted(e, np.arange(nodes + 1)) for e in ends], np.int32)
        places = (sources * stride - delays, (targets * stride + delays)[self._outgoing])
        self._places, self._inputs = np.array(places, np.int32), inputs
        self._sizes = np.zeros((2, nodes), np.int32)
        _kernel(_find_blocks)(inputs, self._firsts, self._places, self._sizes)

    def forward(self, weights: Floats, table: NDArray[np.float32], rows: NDArray[np.intp]) -> None:
        """The inputs in each step and window are `table[rows[step, window]]`."""
        self._weights = weights.astype(np.float32)
        network = *self._links(_INCOMING), self._weights
        _kernel(_forward)(table, np.ascontiguousarray(rows), *network, self.values, self.sums)

    def gradient(self) -> NDArray[Any]:
        """It leaves `errors` at 0."""
        gradient, weights = np.empty_like(self._weights), self._weights[self._outgoing]
        arrays = self.values, self.errors
        _kernel(_backward)(self._inputs, *self._links(_OUTGOING), weights, *arrays)
        _kernel(_gradient)(self._inputs, *self._links(_INCOMING), *arrays, gradient)
        self.errors[self._inputs :] = 0
        return np.asarray(gradient)

    def _links(self, way: int) -> tuple[Any, ...]:
        return self._sizes[way], self._firsts[way], self._places[way]


@cache
def _kernel(entry: Callable[..., None]) -> Kernel:
    return Kernel(entry, "learning by gradient")


def _is_block(node: int, firsts: Any, places: Any) -> bool:
    """Whether four nodes from `node` on have links to the same places.

    None of them then waits for another, which would be a link to itself in the same step.
    """
    if node + 4 >= len(firsts):
        return False
    first, count, is_alike = firsts[node], firsts[node + 1] - firsts[node], True
    for other in range(2, 5):
        is_alike &= firsts[node + other] == first + other * count
    for link in range(first, first + 3 * count * is_alike):
        is_alike &= places[link] == places[link + count]
    return is_alike


def _find_blocks(inputs: int, firsts: Any, places: Any, sizes: Any) -> None:
    """Put each block's size, 4 or 1, at its first node and at its last."""
    for way in range(len(sizes)):
        node = inputs
        while node < sizes.shape[1]:
            size = 4 if _is_block(node, firsts[way], places[way]) else 1
            sizes[way, node] = sizes[way, node + size - 1] = size
            node += size


def _weighted(array: Any, at: int, node: int, firsts: Any, places: Any, weights: Any) -> Any:
    total = load(ZEROS, 0, LANES)
    for link in range(integer_at(firsts, node), integer_at(firsts, node + 1)):
        value = load(array, at + integer_at(places, link), LANES)
        total = fma(value, float_at(weights, link), total)
    return total


def _four_weighted(array: Any, at: int, node: int, firsts: Any, places: Any, weights: Any) -> Any:
    """Each value is loaded once for the four nodes of a block."""
    first, end = integer_at(firsts, node), integer_at(firsts, node + 1)
    a = b = c = d = load(ZEROS, 0, LANES)
    for link in range(first, end):
        value, count = load(array, at + integer_at(places, link), LANES), end - first
        a = fma(value, float_at(weights, link), a)
        b = fma(value, float_at(weights, link + count), b)
        c = fma(value, float_at(weights, link + 2 * count), c)
        d = fma(value, float_at(weights, link + 3 * count), d)
    return a, b, c, d


def _activate(values: Any, sums: Any, own: int, total: Any) -> None:
    store(sums, own, total)
    store(values, own, tanh(total))


def _forward(
    table: Any,
    rows: Any,
    sizes: Any,
    firsts: Any,
    places: Any,
    weights: Any,
    values: Any,
    sums: Any,
) -> None:
    (nodes, steps, windows), inputs = values.shape, table.shape[1]
    stride = steps * windows
    for step in range(1, steps - 1):
        for window in range(windows):
            row = table[rows[step - 1, window]]
            for node in range(inputs):
                store(values, node * stride + step * windows + window, float_at(row, node))
    for at in range(windows, stride - windows, LANES):
        node = inputs
        while node < nodes:
            own, size = node * stride + at, integer_at(sizes, node)
            if size == 1:
                _activate(values, sums, own, _weighted(values, at, node, firsts, places, weights))
            else:
                a, b, c, d = _four_weighted(values, at, node, firsts, places, weights)
                _activate(values, sums, own, a)
                _activate(values, sums, own + stride, b)
                _activate(values, sums, own + 2 * stride, c)
                _activate(values, sums, own + 3 * stride, d)
            node += size


def _blame(values: Any, errors: Any, own: int, total: Any) -> None:
    value = load(values, own, LANES)
    store(errors, own, fma(total, fma(-value, value, _ONE), load(errors, own, LANES)))


def _backward(
    inputs: int, sizes: Any, firsts: Any, places: Any, weights: Any, values: Any, errors: Any
) -> None:
    """The links are by their sources."""
    nodes, steps, windows = values.shape
    stride = steps * windows
    for at in range(stride - windows - LANES, windows - 1, -LANES):
        node = nodes
        while node > inputs:
            size = integer_at(sizes, node - 1)
            node -= size
            own = node * stride + at
            if size == 1:
                _blame(values, errors, own, _weighted(errors, at, node, firsts, places, weights))
            else:
                a, b, c, d = _four_weighted(errors, at, node, firsts, places, weights)
                _blame(values, errors, own, a)
                _blame(values, errors, own + stride, b)
                _blame(values, errors, own + 2 * stride, c)
                _blame(values, errors, own + 3 * stride, d)


def _gradient(
    inputs: int, sizes: Any, firsts: Any, places: Any, values: Any, errors: Any, gradient: Any
) -> None:
    nodes, steps, windows = values.shape
    stride, node = steps * windows, inputs
    while node < nodes:
        size, own = integer_at(sizes, node), node * stride
        first, end = integer_at(firsts, node), integer_at(firsts, node + 1)
        for link in range(first, end):
            source, count = integer_at(places, link), end - first
            a = b = c = d = load(ZEROS, 0, LANES)
            if size == 1:
                for at in range(windows, stride - windows, LANES):
                    a = fma(load(values, source + at, LANES), load(errors, own + at, LANES), a)
            else:
                for at in range(windows, stride - windows, LANES):
                    value = load(values, source + at, LANES)
                    a = fma(value, load(errors, own + at, LANES), a)
                    b = fma(value, load(errors, own + stride + at, LANES), b)
                    c = fma(value, load(errors, own + 2 * stride + at, LANES), c)
                    d = fma(value, load(errors, own + 3 * stride + at, LANES), d)
                store(gradient, link + count, total_of(b))
                store(gradient, link + 2 * count, total_of(c))
                store(gradient, link + 3 * count, total_of(d))
            store(gradient, link, total_of(a))
        node += size
