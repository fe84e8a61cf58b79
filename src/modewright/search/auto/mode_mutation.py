"""Mode Mutation, and the other large changes to linear modes, for many mutants at once.

A strategy's small steps seldom turn a mode that is well trained into another. Here a new mode is a
changed copy, a mode of another brain, or a few random links. It takes over beyond some value of
one source.

A mode is a matrix `[neuron, source]`, whose last neuron is the preference. The sources are the
sensors, any neurons that it reads, and last its own preference, by which it can stay on.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from modewright.backends.batch import MAXIMUM, MEAN, MEAN_SQUARE, MINIMUM
from modewright.brain import Interface
from modewright.contract.objectives import Floats
from modewright.search.auto.encoding import standardisation
from modewright.search.auto.symmetry import analogies, planes
from modewright.search.auto.topology import BIAS, Network

RANGE = [MINIMUM, MEAN, MAXIMUM]
_SWAPS, _MAGNITUDE_GAIN = 32, 1.5
_LINK_SIZES, _LINKS_AN_OUTPUT = (1.3, 4.0), 0.7
# Shares of new links: from the bias, in a pair on a plane, and in a pair to opposite choices.
_FROM_BIAS, _IN_A_PLANE, _OPPOSED = 0.25, 0.6, 0.6
# A new preference's height, as a multiple of the most that its rivals reach, and its limits.
_HEIGHTS, _HEIGHT_LIMITS = (0.1, 0.4, 2.0, 2.0, 2.0), (3.0, 1e4)
# How likely a source is to decide a mode, where 1 is usual. One with a sign more often steers.
_FLAG, _MAGNITUDE, _SIGNED = 3.0, 1.5, 0.5
# It is so much likelier where a brain's mean lies its whole range from the usual.
_UNUSUAL = 50
# Shares of new conditions: those that latch, and those met only near their source's least value.
_LATCHING, _NEAR = 0.12, 0.3
_SWAPPED_CONDITION, _SECOND_CHANGE = 0.25, 0.1

Rows = NDArray[np.intp]
Change = Callable[[Rows], Floats]


def drawn(weights: ArrayLike, random: Generator) -> Rows:
    """An index for each row of `weights`, in proportion to them."""
    totals = np.cumsum(weights, axis=-1)
    return np.asarray((totals > random.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=-1))


def sampled(weights: Floats, count: int, random: Generator) -> Rows:
    """`count` indices into one row of `weights`, in proportion to them."""
    return random.choice(len(weights), count, p=weights / weights.sum())


def magnitude_gains(interface: Interface, seen: Floats) -> dict[tuple[int, ...], float]:
    """For the sensors that have a sign: first in pairs, where they are a plane's axes."""
    offsets, scales = interface.scalings.T
    lows, highs = np.sort((seen[[MINIMUM, MAXIMUM]] - offsets) * scales, axis=0)
    signed = np.flatnonzero(np.minimum(-lows, highs) > (highs - lows) / 10).tolist()
    pairs = {sensor: p for _, own in planes(interface) for p in own for sensor in p}
    groups = sorted({pairs.get(s, (s,)) for s in signed}, key=lambda group: (-len(group), group))
    squares = seen[MEAN_SQUARE] - 2 * offsets * seen[MEAN] + offsets * offsets
    sizes = np.sqrt(np.maximum(squares, 0)) * abs(scales)
    return {group: _MAGNITUDE_GAIN / max(sizes[list(group)].mean(), 1e-6) for group in groups}


class Mutator:
    """For modes that read the sensors, whose statistics are `seen`, and `network`'s `neurons`.

    Its methods may overwrite the modes that they are given. `ranges[mode, RANGE, sensor]` says
    what each mode's brain senses.
    """

    def __init__(
        self, network: Network, neurons: Sequence[int], seen: Floats, random: Generator
    ) -> None:
        self._interface, self._random = network.interface, random
        self._neuron_ranges = network.ranges()[:, neurons]
        self._lows, self._centres, self._highs = self._as_read(seen[RANGE])
        self._is_signed = (self._lows < 0) & (self._highs > 0)
        sensors, moves = len(self._interface.sensors), self._highs > self._lows
        self._moving = np.flatnonzero(moves) if moves.any() else np.array([BIAS])
        self._deviations = np.where(moves, 0.4 * (self._highs - self._lows), 1)
        self._deviations[:sensors] = standardisation(self._interface, seen)[1]
        # Only a sensor with two values has all the variance that its range allows.
        most = (seen[MAXIMUM] - seen[MEAN]) * (seen[MEAN] - seen[MINIMUM])
        is_flag = seen[MEAN_SQUARE] - seen[MEAN] ** 2 >= 0.99 * most
        self._is_flag = np.pad(is_flag, (0, len(neurons)))
        groups = network.magnitudes()
        self._magnitudes = {groups[n]: sensors + at for at, n in enumerate(neurons) if n in groups}
        self._chances = np.where(self._is_flag, _FLAG, np.where(self._is_signed, _SIGNED, 1))
        self._chances[list(self._magnitudes.values())] = _MAGNITUDE
        pairs = [(*to, *pair) for to, pairs in planes(self._interface) for pair in pairs]
        self._planes = np.array(pairs, np.intp)
        # By output: where its action's outputs start, and their number.
        sizes = [action.neuron_count for action in self._interface.actions]
        self._starts, self._sizes = np.repeat([np.cumsum(sizes) - sizes, sizes], sizes, axis=1)

    def random_modes(self, count: int) -> Floats:
        outputs = len(self._starts)
        links = 1 + self._random.binomial(2 * outputs, _LINKS_AN_OUTPUT / 2, count)
        modes = np.zeros((count, outputs + 1, len(self._centres) + 1))
        return self._linked(modes, np.arange(count).repeat(links))

    def new_modes(
        self, modes: Floats, ranges: Floats, donors: Floats, rivals: Floats, within: float
    ) -> Floats:
        """One from each of `modes`, or of `donors`, to compete with `rivals[mode, rival, source]`.

        A share of them act only `within` their parent's place.
        """
        random, rows, parents = self._random, np.arange(len(modes)), modes[:, -1].copy()
        is_swapped = np.zeros(len(modes), np.bool_)

        def swapped(own: Rows) -> Floats:
            new = self._swapped(modes[own])
            is_swapped[own] = (new[:, -1] != parents[own]).any(axis=1)
            return new

        changes: list[tuple[int, Change]] = [
            (21, lambda own: donors[own]),
            (14, lambda own: self._with_an_action_of(donors[own], modes[own])),
            (30, swapped),
            (15, lambda own: self.random_modes(len(own))),
            (15, lambda own: self._overruled(modes[own])),
            (8, lambda own: self._rechosen(modes[own])),
            (5, lambda own: -modes[own]),
        ]
        for own in (rows, rows[random.random(len(rows)) < _SECOND_CHANGE]):
            self._apply(changes, modes, own)
        ends = self._as_read(ranges)[:, None, ::2] * rivals[:, :, None, :-1]
        heights = ends.max(axis=2).sum(axis=2).max(axis=1) * random.choice(_HEIGHTS, len(rows))
        conditions = self._conditions(ranges) * np.clip(heights, *_HEIGHT_LIMITS)[:, None]
        conditions += (random.random((len(rows), 1)) < within) * parents
        # What is done for one thing may be done for another on the like condition.
        is_kept = is_swapped & (random.random(len(rows)) < _SWAPPED_CONDITION)
        modes[~is_kept, -1] = conditions[~is_kept]
        return modes

    def changed(self, modes: Floats, ranges: Floats) -> Floats:
        changes: list[tuple[int, Change]] = [
            (20, lambda own: self._linked(modes[own], np.arange(len(own)))),
            (15, lambda own: self._rescaled(modes[own])),
            (8, lambda own: self._unlinked(modes[own])),
            (3, lambda own: self._rechosen(modes[own])),
            (2, lambda own: self._swapped(modes[own])),
            (9, lambda own: self._reconditioned(modes[own], ranges[own])),
        ]
        self._apply(changes, modes, np.arange(len(modes)))
        return modes

    def _apply(self, changes: list[tuple[int, Change]], modes: Floats, rows: Rows) -> None:
        """One change to each of `rows`, in proportion to the changes' numbers."""
        kinds = drawn(np.tile([chance for chance, _ in changes], (len(rows), 1)), self._random)
        for kind, (_, change) in enumerate(changes):
            if len(own := rows[kinds == kind]):
                modes[own] = change(own)

    def _as_read(self, ranges: Floats) -> Floats:
        offsets, scales = self._interface.scalings.T
        neurons = np.broadcast_to(
            self._neuron_ranges, (*ranges.shape[:-1], len(self._neuron_ranges.T))
        )
        return np.concatenate([np.sort((ranges - offsets) * scales, axis=-2), neurons], axis=-1)

    def _conditions(self, ranges: Floats) -> Floats:
        """Some turn a mode on by one source and off by another, and leave it as it is between."""
        random, ranges = self._random, self._as_read(ranges)
        conditions = self._thresholds(ranges)
        latches = np.flatnonzero(random.random(len(ranges)) < _LATCHING)
        conditions[latches] -= self._thresholds(ranges[latches])
        conditions[latches, -1] = random.uniform(0.2, 1, len(latches))
        return conditions

    def _thresholds(self, ranges: Floats) -> Floats:
        random, rows = self._random, np.arange(len(ranges))
        # A brain most needs a new mode where it dwells and others do not.
        unusual = (ranges[:, 1] - self._centres) / np.maximum(self._highs - self._lows, 1e-9)
        chances = self._chances * (1 + _UNUSUAL * unusual * unusual)
        sources = drawn((ranges[:, 2] > ranges[:, 0]) * chances, random)
        signs = np.where(random.uniform(-0.5, 0.5, len(rows)) < unusual[rows, sources], 1, -1)
        low, mean, high = ranges[rows, :, sources].T
        span = np.where(high > low, high - low, 1)
        reach = span * random.uniform(-0.45, 0.45, len(rows))
        thresholds = np.clip(mean + reach, low + span / 10, high - span / 10)
        is_magnitude = np.isin(sources, list(self._magnitudes.values()))
        is_near = (random.random(len(rows)) < _NEAR * (1 + is_magnitude)) & ~self._is_flag[sources]
        room = span * np.square(random.uniform(0.15, 0.55, len(rows)))
        slopes = np.where(is_near, -1 / room, 3 * signs / span)
        conditions = np.zeros((len(rows), len(self._centres) + 1))
        conditions[:, BIAS] = -slopes * np.where(is_near, low + room, thresholds)
        conditions[rows, sources] += slopes
        return conditions

    def _reconditioned(self, modes: Floats, ranges: Floats) -> Floats:
        """Its threshold or its latch shifts, or a new condition joins the old or replaces it."""
        random, count = self._random, len(modes)
        old, new = modes[:, -1], self._conditions(ranges)
        steepness, kinds = self._strongest(old), random.choice(3, count, p=(0.56, 0.22, 0.22))
        new *= (steepness / self._strongest(new))[:, None]
        shifted, joined = old.copy(), old.copy()
        sources = np.where(random.random(count) < 0.3, -1, BIAS)
        shifted[np.arange(count), sources] += steepness * random.standard_normal(count) / 2
        joined += new * random.uniform(0.3, 1.2, (count, 1))
        joined[:, BIAS] -= steepness * random.random(count)
        modes[:, -1] = np.choose(kinds[:, None], [shifted, joined, new])
        return modes

    def _strongest(self, neurons: Floats) -> Floats:
        return np.asarray(abs(neurons[..., 1:-1] * self._deviations[1:]).max(axis=-1, initial=1))

    def _linked(self, modes: Floats, rows: Rows, sizes: Floats | None = None) -> Floats:
        """With a new link, or a pair of them, in each of `rows`."""
        random, count = self._random, len(rows)
        weights = random.standard_normal(count)
        weights *= random.choice(_LINK_SIZES, count) if sizes is None else sizes
        neurons = random.integers(len(self._starts), size=count)
        sources = random.choice(self._moving, count) * (random.random(count) > _FROM_BIAS)
        # The second link is to a neighbouring choice, as from west to east, or to the other axis.
        starts, choices = self._starts[neurons], self._sizes[neurons]
        others = starts + (neurons - starts + random.choice((1, -1), count)) % choices
        is_opposed = (choices > 2) & self._is_signed[sources] & (random.random(count) < _OPPOSED)
        partners, signs = sources.copy(), -1 * is_opposed
        anywhere = random.uniform(self._lows[sources], self._highs[sources])
        zeros = np.where(random.random(count) < 0.5, self._centres[sources], anywhere)
        zeros *= (sources != BIAS) & ~self._is_signed[sources]
        if len(self._planes):
            own = np.flatnonzero(random.random(count) < _IN_A_PLANE)
            neurons[own], others[own], x, y = random.choice(self._planes, len(own)).T
            is_around = random.random(len(own)) < 0.25
            sources[own], partners[own] = np.where(is_around, [y, x], [x, y])
            signs[own], zeros[own] = 1 - 2 * is_around, 0
        weights /= self._deviations[sources]
        np.add.at(modes, (rows, neurons, sources), weights)
        np.add.at(modes, (rows, others, partners), signs * weights)
        np.add.at(modes[..., BIAS], (rows, neurons), -weights * zeros)
        return modes

    def _overruled(self, modes: Floats) -> Floats:
        sizes = 3 + 1.3 * self._strongest(modes[:, :-1]).max(axis=1)
        return self._linked(modes, np.arange(len(modes)), sizes)

    def _with_an_action_of(self, donors: Floats, modes: Floats) -> Floats:
        starts = self._random.choice(np.unique(self._starts), (len(modes), 1))
        return np.where((np.append(self._starts, -1) == starts)[..., None], donors, modes)

    def _swapped(self, modes: Floats) -> Floats:
        orders = np.tile(np.arange(modes.shape[-1]), (_SWAPS, 1))
        swaps = analogies(self._interface, _SWAPS, self._random)
        orders[:, : swaps.shape[1]] = swaps
        for group, source in self._magnitudes.items():
            others = np.sort(swaps[:, group]).tolist()
            orders[:, source] = [self._magnitudes.get(tuple(each), source) for each in others]
        return np.take_along_axis(modes, self._random.choice(orders, len(modes))[:, None], axis=-1)

    def _rechosen(self, modes: Floats) -> Floats:
        """Two choices of a discrete action change places, or a continuous action its sign."""
        random, rows = self._random, np.arange(len(modes))
        one = random.integers(len(self._starts), size=len(modes))
        starts, choices = self._starts[one], self._sizes[one]
        other = starts + (one - starts + random.integers(1, np.maximum(choices, 2))) % choices
        signs = np.where(one == other, -1, 1)[:, None]
        modes[rows, one], modes[rows, other] = signs * modes[rows, other], signs * modes[rows, one]
        return modes

    def _rescaled(self, modes: Floats) -> Floats:
        """Each weight by a factor of its own, or by its source's, or all by one."""
        noise = 0.45 * self._random.standard_normal(modes[:, :-1].shape)
        kinds = self._random.choice(3, (len(modes), 1, 1), p=(0.4, 0.3, 0.3))
        noise = np.choose(kinds, [noise, noise[:, :1], 1.5 * noise[:, :1, :1]])
        # Nearly `exp`, whose last bit is not portable.
        modes[:, :-1] *= noise + np.sqrt(1 + noise * noise)
        return modes

    def _unlinked(self, modes: Floats) -> Floats:
        """Without one source, and its partner in a plane."""
        partners = np.arange(modes.shape[-1])
        for *_, x, y in self._planes:
            partners[[x, y]] = y, x
        rows, sources = np.arange(len(modes)), drawn(modes[:, :-1].any(axis=1), self._random)
        modes[rows, :-1, sources] = modes[rows, :-1, partners[sources]] = 0
        return modes
