"""Backpropagation through time in any network, for many windows of steps at once."""

from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from modewright.brain.ports import ZEROS
from modewright.contract.objectives import Floats
from modewright.jit.approximations import tanh
from modewright.jit.kernel import Kernel
from modewright.jit.lanes import float_at, integer_at, load, store
from modewright.search.state import FloatArray, State

# Windows are computed so many at a time, and their number must be a multiple of it.
LANES = 16
_ZERO, _ONE = np.float32(0), np.float32(1)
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

    def forward(self, weights: Floats, table: NDArray[np.float32], rows: NDArray[np.intp]) -> None:
        """The inputs in each step and window are `table[rows[step, window]]`."""
        self._weights = weights.astype(np.float32)
        network = self._firsts[0], self._places[0], self._weights
        _kernels()[0](table, np.ascontiguousarray(rows), *network, self.values, self.sums)

    def gradient(self) -> NDArray[Any]:
        """It leaves `errors` at 0."""
        gradient, scratch = np.empty_like(self._weights), np.empty(LANES, np.float32)
        network = self._inputs, self._firsts, self._places, self._weights[self._outgoing]
        _kernels()[1](*network, self.values, self.errors, gradient, scratch)
        self.errors[self._inputs :] = 0
        return np.asarray(gradient)


@cache
def _kernels() -> tuple[Kernel, Kernel]:
    return Kernel(_forward, "learning by gradient"), Kernel(_backward, "learning by gradient")


def _weighted(array: Any, at: int, node: int, firsts: Any, places: Any, weights: Any) -> Any:
    total = load(ZEROS, 0, LANES)
    for link in range(integer_at(firsts, node), integer_at(firsts, node + 1)):
        total += load(array, at + integer_at(places, link), LANES) * float_at(weights, link)
    return total


def _forward(
    table: Any, rows: Any, firsts: Any, places: Any, weights: Any, values: Any, sums: Any
) -> None:
    (nodes, steps, windows), inputs = values.shape, table.shape[1]
    for step in range(1, steps - 1):
        for window in range(windows):
            row = table[rows[step - 1, window]]
            for node in range(inputs):
                store(values, (node * steps + step) * windows + window, float_at(row, node))
    for at in range(windows, (steps - 1) * windows, LANES):
        for node in range(inputs, nodes):
            total = _weighted(values, at, node, firsts, places, weights)
            store(sums, node * steps * windows + at, total)
            store(values, node * steps * windows + at, tanh(total))


def _backward(
    inputs: int,
    firsts: Any,
    places: Any,
    weights: Any,
    values: Any,
    errors: Any,
    gradient: Any,
    scratch: Any,
) -> None:
    nodes, steps, windows = values.shape
    stride, outgoing, targets = steps * windows, firsts[1], places[1]
    for at in range(stride - windows - LANES, windows - 1, -LANES):
        for node in range(nodes - 1, inputs - 1, -1):
            own, total = node * stride + at, _weighted(errors, at, node, outgoing, targets, weights)
            value = load(values, own, LANES)
            store(errors, own, load(errors, own, LANES) + total * (_ONE - value * value))
    for node in range(inputs, nodes):
        for link in range(firsts[0, node], firsts[0, node + 1]):
            total, source = load(ZEROS, 0, LANES), places[0, link]
            for at in range(windows, stride - windows, LANES):
                total += load(errors, node * stride + at, LANES) * load(values, source + at, LANES)
            store(scratch, 0, total)
            added = _ZERO
            for lane in range(LANES):
                added += float_at(scratch, lane)
            gradient[link] = added
