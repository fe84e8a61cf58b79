"""Symmetries that the names of sensors and actions suggest: a plane's two axes, and like things.

What `food_x` should do to `move_x`, `food_y` should probably do to `move_y`. Few weights are then
left to find. Only some samples are made so, since a game may have gravity along one axis.
Likewise for numbered slots, which may be sorted, or stand for unlike things.
"""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.brain import Brain, Continuous, Interface

Pair = tuple[int, int]
_MOST_SLOTS = 8


@lru_cache(maxsize=16)
def planes(interface: Interface) -> list[tuple[Pair, list[Pair]]]:
    """Neighbouring outputs, each pair with the pairs of sensors whose names differ as theirs do."""
    places = {name.lower(): place for place, name in enumerate(interface.sensor_names)}
    found: list[tuple[Pair, list[Pair]]] = []
    for (one, part), (other, _) in pairwise(zip(interface.actions, interface.output_slices)):
        is_taken = bool(found) and part.start in found[-1][0]
        if is_taken or not (isinstance(one, Continuous) and isinstance(other, Continuous)):
            continue
        x, y = _difference(one.name.lower(), other.name.lower())
        sensors = [
            (place, places[partner])
            for name, place in places.items()
            for at in range(len(name))
            if name.startswith(x, at) and (partner := name[:at] + y + name[at + len(x) :]) in places
        ]
        if sensors:
            found.append(((part.start, part.stop), sensors))
    return found


def ties(brain: Brain) -> NDArray[np.int64]:
    """By link: the link whose noise it takes, and a factor of 1, -1 or 0. Empty without planes.

    Such noise moves towards or around what is sensed, and no other neuron reads a lone axis.
    """
    found, links = planes(brain.interface), brain.links
    if not found:
        return np.zeros((2, 0), np.int64)
    pairs = zip(links["source"].tolist(), links["target"].tolist())
    places = {pair: place for place, pair in enumerate(pairs)}
    axes = [sensor for _, sensors in found for pair in sensors for sensor in pair]
    moves = [mode.outputs[output] for mode in brain.modes for pair, _ in found for output in pair]
    is_move = np.isin(links["target"], moves) & (links["source"] < brain.sensor_count)
    factors = 1 - (is_move | np.isin(links["source"], axes))
    tied = np.array([np.arange(len(links)), factors], np.int64)
    for mode in brain.modes:
        for outputs, sensors in found:
            to_x, to_y = (mode.outputs[output] for output in outputs)
            for x, y in sensors:
                for one, other, sign in (((x, to_x), (y, to_y), 1), ((x, to_y), (y, to_x), -1)):
                    if one in places and other in places:
                        tied[:, places[one]] = places[one], 1
                        tied[:, places[other]] = places[one], sign
    return tied


@lru_cache(maxsize=16)
def slots(interface: Interface) -> NDArray[np.intp]:
    """By [slot, kind]: the largest table of sensors whose names differ only in a number.

    It is empty for one kind alone, which is more likely a row of rays or a one-hot code, and where
    the game is mostly about other sensors.
    """
    kinds: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for sensor, name in enumerate(interface.sensor_names):
        if number := re.search(r"\d+", name):
            kinds[name[: number.start()], name[number.end() :]][number[0]] = sensor
    tables = defaultdict(list)
    for kind in kinds.values():
        if 1 < len(kind) <= _MOST_SLOTS:
            tables[frozenset(kind)].append([kind[number] for number in sorted(kind)])
    table = max(tables.values(), key=lambda each: (len(each), len(each[0])), default=[])
    is_most = 2 * np.size(table) >= len(interface.sensors)
    return np.array(table, np.intp).T if len(table) > 1 and is_most else np.zeros((0, 0), np.intp)


def slot_ties(brain: Brain) -> NDArray[np.intp]:
    """By link: the like link of the first slot that has one. Empty if no two are alike."""
    table, sensors = slots(brain.interface), brain.sensor_count
    sources, targets = brain.links["source"], brain.links["target"] + sensors
    nodes = sensors + brain.neuron_count
    reads = np.zeros((nodes, len(table)), np.bool_)
    reads[table, np.arange(len(table))[:, None]] = True
    np.logical_or.at(reads, targets, reads[sources])
    # A magnitude reads its sensors only through other neurons.
    is_indirect = ~reads[targets].any(axis=1)
    np.logical_or.at(reads, targets[is_indirect], reads[sources[is_indirect]])
    # Each of a slot's nodes is known by its place among them, and any other by its own number.
    reads &= reads.sum(axis=1, keepdims=True) == 1
    places = np.where(reads.any(axis=1), -(reads.cumsum(axis=0) * reads).sum(axis=1), range(nodes))
    ends = np.array([places[sources], places[targets]]).T
    _, firsts, likes = np.unique(ends, axis=0, return_index=True, return_inverse=True)
    tied = np.where(places[targets] < 0, firsts[likes], range(len(sources)))
    return tied if len(np.unique(tied)) < len(tied) else tied[:0]


def analogies(interface: Interface, count: int, random: Generator) -> NDArray[np.intp]:
    """`count` orders of the sensors, each with two words exchanged in all names.

    A mode that steers by `food_x` and `food_y` then steers by `wolf_x` and `wolf_y`.
    """
    groups = _alike(interface)
    orders = np.tile(np.arange(len(interface.sensors)), (count, 1))
    # A group is drawn as often as it has words.
    choices = [list(group) for group in groups for _ in group]
    for order in orders if groups else ():
        words = choices[random.integers(len(choices))]
        one, other = (words[index] for index in random.permutation(len(words))[:2])
        for group in groups:
            if one in group and other in group:
                order[[group[one], group[other]]] = order[[group[other], group[one]]]
    return orders


@lru_cache(maxsize=16)
def _alike(interface: Interface) -> list[dict[str, int]]:
    """Groups of sensors whose names differ in one word, by that word."""
    alike: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for sensor, name in enumerate(interface.sensor_names[1:], 1):
        words = [word.lower() for word in re.findall(r"[A-Z]*[^\W\d_A-Z]+|[A-Z]+|\d+", name)]
        for place, word in enumerate(words):
            alike[*words[:place], "", *words[place + 1 :]][word] = sensor
    return [group for group in alike.values() if len(group) > 1]


def _difference(one: str, other: str) -> tuple[str, str]:
    """The names without the start and the end that they share."""
    while one and one[0] == other[:1]:
        one, other = one[1:], other[1:]
    while one and one[-1] == other[-1:]:
        one, other = one[:-1], other[:-1]
    return one, other
