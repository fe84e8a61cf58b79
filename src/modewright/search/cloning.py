"""Behavioural cloning: a brain with no memory, fitted to examples of sensors and actions.

Its modes are a mixture of experts (Jacobs et al., 1991), trained with Adam. Only plain arithmetic
is used, and no linear algebra library, so that a seed gives the same brain on any processor.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.backend import Backend
from modewright.backends.batch import Lineup
from modewright.backends.fresh import is_past, share_of_time
from modewright.backends.recording import Recording, Singles, alike, conduct, record
from modewright.brain import Brain, Discrete, Interface, Limits, Mode
from modewright.brain.network import LINK
from modewright.contract.game import Conditions
from modewright.core.limits import MAGNITUDE
from modewright.core.seeds import Purpose
from modewright.jit.approximations import tanh
from modewright.search.construction import side_by_side

# Modes and hidden neurons, the easiest to explain first. A later shape must do clearly better.
_SHAPES, _CLEARLY = ((1, 0), (4, 0), (8, 0), (1, 16), (4, 16)), 0.02
_MOST_WEIGHTS, FEWEST_EXAMPLES = 3000, 10
_ROUNDS, _STEPS_A_ROUND, _UPDATES_A_ROUND, _HIDDEN = 5, 5000, 400, 16
# Hidden neurons. Copies with several modes and none were far less often as good.
_COPIES = (16, 8)
_UPDATES, _BATCH, _RATE = 1500, 96, 0.08
# How far a continuous action, from -1 to 1, is expected to stray from its mode's.
_DEVIATION = 0.3
# The most length of a neuron's weights on standard scores, in a choice and in a preference.
_FIRMEST_CHOICE, _FIRMEST_PREFERENCE = 0.8, 3.0


class Examples(NamedTuple):
    sensors: Singles  # [example, sensor], in the game's units, the bias first
    actions: Singles  # [example, action]
    tasks: NDArray[np.int64]  # ANY_TASK where it is not known

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts)))

    def only(self, rows: NDArray[Any]) -> "Examples":
        return Examples._make(each[rows] for each in self)

    def by_task(self, interface: Interface) -> list["Examples"]:
        """A task with too few examples of its own learns from all."""
        if len(interface.tasks) == 1 or (self.tasks == ANY_TASK).all():
            return [self] * len(interface.tasks)
        parts = [self.only(self.tasks == task) for task in range(len(interface.tasks))]
        return [part if len(part.tasks) >= FEWEST_EXAMPLES else self for part in parts]


ANY_TASK = -1


def dagger(
    teacher: Callable[[Recording], Singles],
    backend: Backend,
    first: Lineup,
    stages: Sequence[Conditions],
    random: Generator,
    deadline: float | None,
) -> Examples:
    """What a teacher would do where `first` and then its pupils get to (Ross et al., 2011)."""
    interface, lineup, parts = backend.game.interface, first, list[Examples]()
    for round_ in range(_ROUNDS):
        if round_:
            if is_past(deadline) or not len(parts[0].tasks):
                break
            pupils = [
                Learner(interface, own, 1, _HIDDEN, random).fit(own, updates=_UPDATES_A_ROUND)
                for own in Examples.joined(parts).by_task(interface)
            ]
            lineup = (side_by_side(pupils) if pupils[1:] else pupils[0],)
        seed, steps = int(random.integers(2**62)), _STEPS_A_ROUND * len(backend.game.trial_tasks)
        stage, by = stages[round_ % len(stages)], share_of_time(1 / (_ROUNDS - round_), deadline)
        seen = record(backend, lineup, steps, seed, Purpose.TRAIN, stage=stage, deadline=by)
        sensors, tasks = seen.while_alive(seen.sensors), seen.while_alive(seen.tasks)
        parts.append(Examples(sensors, teacher(seen), tasks))
    return Examples.joined(parts)


def agreement(brain: Brain, examples: Examples) -> float:
    """The share of the examples in which the brain acts alike."""
    moments = Recording.of_moments(examples.sensors, np.maximum(examples.tasks, 0))
    actions = conduct(brain.with_limits(Limits()), moments).actions[0]
    return float(alike(brain.interface, actions, examples.actions).mean())


def cloned(
    interface: Interface,
    examples: Examples,
    has_modes: bool,
    random: Generator,
    deadline: float | None = None,
) -> tuple[Brain, float]:
    """The simplest brain that acts like the examples, and its agreement with some held back."""
    # In blocks, since one step of play is much like the next.
    rows = np.arange(len(examples.tasks))
    is_held = rows // max(1, len(rows) // 50) % 5 == 4
    shapes = [s for s in _SHAPES[1:] if _size(interface, *s) <= _MOST_WEIGHTS]
    best, highest = None, -1.0
    for modes, hidden in (s for s in [_SHAPES[0], *shapes] if has_modes or s[0] == 1):
        if highest < 1 - _CLEARLY and not (best and is_past(deadline)):
            learner = Learner(interface, examples, modes, hidden, random)
            brain = learner.fit(examples.only(~is_held))
            if (score := agreement(brain, examples.only(is_held))) > highest + _CLEARLY:
                best, highest = learner, score
    assert best
    return best.fit(examples, _RATE / 4), highest


def can_be_distilled(brain: Brain) -> bool:
    """One with several modes is easier to read than a copy would be."""
    size = _size(brain.interface, 1, _COPIES[0])
    return len(brain.modes) == 1 and size <= min(len(brain.links) // 2, _MOST_WEIGHTS)


def distilled(interface: Interface, examples: Examples, random: Generator) -> Iterator[Brain]:
    """Ever smaller brains that act like the examples."""
    for hidden in _COPIES:
        learner = Learner(interface, examples, 1, hidden, random)
        learner.fit(examples)
        yield learner.fit(examples, _RATE / 4).without_idle_links().pruned()


def _size(interface: Interface, modes: int, hidden: int) -> int:
    sensors = len(interface.sensors)
    return sensors * hidden + (sensors + hidden) * modes * (interface.output_count + (modes > 1))


class Learner:
    """Each mode's outputs and preference read the sensors and the hidden neurons."""

    def __init__(
        self, interface: Interface, examples: Examples, modes: int, hidden: int, random: Generator
    ) -> None:
        self._interface, self._modes, self._random = interface, modes, random
        sensors = examples.sensors.astype(np.float64)
        self._centres = np.append(0, sensors[:, 1:].mean(axis=0))
        # A sensor that seldom moves must not drown the others. One that never does is left unread.
        spreads = np.maximum(sensors.std(axis=0), np.ptp(sensors, axis=0) / 10)
        spreads *= (np.ptp(sensors, axis=0) > 0) & (interface.scalings[:, 1] != 0)
        self._scales = np.append(1, 1 / np.where(spreads > 0, spreads, np.inf)[1:])
        count, columns = len(interface.sensors), modes * (interface.output_count + 1)
        self._weights = [
            random.standard_normal(shape, np.float32) * np.float32(size / np.sqrt(shape[0]))
            for shape, size in (((count, hidden), 1), ((count + hidden, columns), 0.3))
        ]

    def fit(self, examples: Examples, rate: float = _RATE, updates: int = _UPDATES) -> Brain:
        inputs = ((examples.sensors - self._centres) * self._scales).astype(np.float32)
        slopes = [np.zeros_like(each) for each in self._weights]
        squares = [np.ones_like(each) * np.float32(0.01) for each in self._weights]
        for update, rows in enumerate(self._random.integers(len(inputs), size=(updates, _BATCH))):
            gradients = self._gradients(inputs[rows], examples.actions[rows])
            for weights, gradient, slope, square in zip(self._weights, gradients, slopes, squares):
                slope += 0.1 * (gradient - slope)
                square += 0.01 * (gradient * gradient - square)
                weights -= rate * (1 - update / updates) * slope / (np.sqrt(square) + 1e-4)
        return self._brain()

    def _gradients(self, inputs: Singles, wanted: Singles) -> list[Singles]:
        lower, upper = self._weights
        hidden = tanh(_product(inputs, lower))
        features = np.concatenate([inputs, hidden], axis=1)
        sums = _product(features, upper).reshape(len(inputs), self._modes, -1)
        errors, misfit = np.empty_like(sums), np.zeros(sums.shape[:2], np.float32)
        chosen = _softmax(sums[..., -1])
        likelihood = chosen + 1e-6
        for action, part, value in zip(
            self._interface.actions, self._interface.output_slices, wanted.T[..., None, None]
        ):
            if isinstance(action, Discrete):
                chances, is_wanted = _softmax(sums[..., part]), value == range(action.neuron_count)
                errors[..., part] = chances - is_wanted
                likelihood *= (chances * is_wanted).sum(axis=-1) + 1e-3
                likelihood /= likelihood.max(axis=1, keepdims=True)
            else:
                target = (value - action.centre) / (action.half_range or 1)
                errors[..., part] = error = tanh(sums[..., part]) - target
                misfit += (error * error)[..., 0] / (2 * _DEVIATION**2)
        # Each mode learns from an example, and is preferred for it, as far as it explains it.
        shares = likelihood * (_softmax(-misfit) + 1e-12)
        shares /= shares.sum(axis=1, keepdims=True)
        errors[..., -1] = 0
        errors *= shares[..., None]
        errors[..., -1] = chosen - shares
        flat = errors.reshape(len(inputs), -1) / np.float32(len(inputs))
        blame = _product(flat, upper[len(lower) :].T) * (1 - hidden * hidden)
        return [_product(inputs.T, blame), _product(features.T, flat)]

    def _brain(self) -> Brain:
        (lower, upper), interface = self._weights, self._interface
        sensors, hidden = lower.shape
        size = interface.output_count + (self._modes > 1)
        upper = upper.reshape(len(upper), self._modes, -1).copy()
        _soften(upper[..., -1], _FIRMEST_PREFERENCE)
        for action, part in zip(interface.actions, interface.output_slices):
            for mode in range(self._modes if isinstance(action, Discrete) else 0):
                _soften(upper[:, mode, part], _FIRMEST_CHOICE)
        upper = upper[..., :size].reshape(len(upper), -1)
        weights = np.concatenate([np.pad(lower, ((0, hidden), (0, 0))), upper], 1, dtype=np.float64)
        # From standard scores back to the sensors as the game scales them.
        offsets, scales = interface.scalings.T
        weights[:sensors] *= self._scales[:, None]
        weights[0] += (weights[:sensors] * (offsets - self._centres)[:, None]).sum(axis=0)
        weights[:sensors] /= np.where(scales, scales, 1)[:, None]
        links = [
            (source, target, np.clip(weights[source, target], -MAGNITUDE, MAGNITUDE))
            for target in range(weights.shape[1])
            for source in range(sensors + hidden * (target >= hidden))
        ]
        neurons = np.arange(hidden, weights.shape[1]).reshape(self._modes, size).tolist()
        outputs = interface.output_count
        modes = tuple(
            Mode(tuple(own[:outputs]), None, own[-1] if self._modes > 1 else None)
            for own in neurons
        )
        return Brain(interface, weights.shape[1], np.array(links, LINK), modes)


def _soften(rivals: Singles, most: float) -> None:
    """Shrink `[input, rival]` in place. The same rival wins, but a mutation can now change that."""
    rivals -= rivals.mean(axis=1, keepdims=True)
    rivals /= max(1, np.sqrt((rivals * rivals).sum(axis=0).mean()) / most)


def _product(left: Singles, right: Singles) -> Singles:
    return np.asarray((np.ascontiguousarray(left.T)[..., None] * right[:, None]).sum(axis=0))


def _softmax(sums: Singles) -> Singles:
    """With (1 + x/64)^64 for the exponential, whose last bit differs between maths libraries."""
    powers = np.maximum(1 + (sums - sums.max(axis=-1, keepdims=True)) / 64, 0.5)
    for _ in range(6):
        powers *= powers
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
