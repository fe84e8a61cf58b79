"""The part of a blind brain that works out which task it is in, and lets that task's modes act.

A small recurrent network gives a verdict for each task, as half the log-odds. Around it is fixed
wiring. The NPC waits, with every action at its middle or first choice, until a verdict is sure or
its patience runs out: the world is easiest to read while keeping still. Where a trial has only one
task, the first sure verdict is then locked until the memory is cleared.
"""

from functools import lru_cache
from itertools import combinations
from math import tanh

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import Variants
from modewright.brain import Brain, Interface, Mode
from modewright.brain.network import LINK
from modewright.brain.program import LockingBrain
from modewright.contract.objectives import Floats
from modewright.search.construction import laid_end_to_end

# With half the features, a gate often locks a step or more later, which costs the specialists much.
_FEATURES, _LATCHES = 16, 4
_FORMAT_1_FEATURES = 8
# Above 1, a neuron that reads itself holds its sign.
_LATCH_WEIGHT = 1.5
# A probability of 0.999. One NPC in the wrong mode can undo a whole team, again at each respawn.
SURE = 3.5
# Steps in which a clock wears the wish to wait down to nothing.
PATIENCE = 16
_CLOCK_RATE = 0.01
# Far beyond the point at which tanh is flat.
_FIRM = 1000.0
_BIAS = 0
_TOPOLOGIES_KEPT = 32

Link = tuple[int, int, float]
# A gated brain, and each link's place in the brain behind the gate: negative if it is not there.
Joined = tuple[Brain, NDArray[np.intp]]


class Gate:
    """Features read the sensors and the latches, latches read the features, and verdicts them.

    `links` is that network alone, in the order of its targets; its last neurons are the verdicts.
    """

    def __init__(self, interface: Interface, locks: bool, features: int = _FEATURES) -> None:
        self.interface, self.locks, self.features = interface, locks, features
        sensors = len(interface.sensors)
        first, latches = range(features), range(features, features + _LATCHES)
        self.verdicts = range(latches.stop, latches.stop + len(interface.tasks))
        reads = {
            **{n: [*range(sensors), *(sensors + each for each in latches)] for n in first},
            **{n: [sensors + each for each in (*first, n)] for n in latches},
            **{n: [sensors + each for each in latches] for n in self.verdicts},
        }
        # After the clock, the wish to wait and the output that keeps still.
        self._lock_neurons = range(
            self.verdicts.stop + 3, self.verdicts.stop + 3 + len(self.verdicts)
        )
        # One topology is played for many generations, and its program is then built only once.
        self._to_train = lru_cache(_TOPOLOGIES_KEPT)(self._joined_for_training)
        self.links = np.array([(s, n, 0) for n, sources in reads.items() for s in sources], LINK)

    def first_weights(self, random: Generator) -> Floats:
        sources, sensors = self.links["source"], len(self.interface.sensors)
        weights = random.normal(0, np.where(sources < sensors, 0.1, 0.3))
        weights[sources == self.links["target"] + sensors] = _LATCH_WEIGHT
        return weights

    def brain(self, weights: Floats) -> Brain:
        """The gate with its fixed wiring. Each mode has a preference, and as yet only waits."""
        sensors, tasks = len(self.interface.sensors), len(self.verdicts)
        learnt = self.links.copy()
        learnt["weight"] = weights
        clock, waiting, still = range(self.verdicts.stop, self.verdicts.stop + 3)
        # With locks, nothing but a lock or the clock should end the wait.
        wish = _FIRM / 10 if self.locks else SURE
        fixed: list[Link] = [
            (_BIAS, clock, _CLOCK_RATE),
            (sensors + clock, clock, 1),
            (_BIAS, waiting, wish),
            (sensors + clock, waiting, -wish / (_CLOCK_RATE * PATIENCE)),
        ]
        preferences, end = self.verdicts, still + 1
        if self.locks:
            locks = self._lock_neurons
            preferences = range(locks.stop + 2, locks.stop + 2 + tasks)
            fixed += self._locks(locks)
            for verdict, lock, preference in zip(self.verdicts, locks, preferences):
                inputs = learnt[learnt["target"] == verdict].tolist()
                fixed += [(source, preference, weight) for source, _, weight in inputs]
                fixed += [(_BIAS, preference, _FIRM), (sensors + lock, preference, _FIRM)]
            end = preferences.stop
        outputs = (still,) * self.interface.output_count
        modes = tuple(Mode(outputs, None, preference) for preference in (*preferences, waiting))
        return Brain(self.interface, end, np.concatenate([learnt, np.array(fixed, LINK)]), modes)

    def before(self, gate: Brain, told: Brain, task: int | None = None) -> Brain:
        """`told`, with `gate` to say the task. Its modes keep their places, and the last waits.

        With `task`, `told` is that task's specialist, and any other verdict leaves the NPC waiting.
        """
        return self._joined(_deciding(gate, told), told, task)[0]

    def before_each(self, gate: Brain, lineups: Variants, task: int) -> Variants:
        """For training in `task`. A wrong verdict must cost something, or it would be provoked."""
        gated, origins = self._to_train(gate, lineups.brain, task if self.locks else None)
        own = lineups.weights[..., origins.clip(0)]
        return Variants(gated, np.where(origins < 0, gated.links["weight"], own))

    def taken_from(self, brain: Brain) -> tuple[Brain, Floats | None]:
        """A brain that is told its task; and the weights of its gate, if it had one."""
        if brain.is_told_task:
            return brain, None
        tasks, neurons = range(len(self.verdicts)), range(brain.neuron_count)
        for gate in (self, Gate(self.interface, self.locks, _FORMAT_1_FEATURES)):
            fixed, ends = gate.brain(np.zeros(len(gate.links))), ["source", "target"]
            if np.array_equal(brain.links[ends][: len(fixed.links)], fixed.links[ends]):
                modes = [mode for each in brain.modes for mode in _as_told(each, brain, fixed)]
                if {mode.task for mode in modes} == set(tasks):
                    weights = np.zeros(len(self.links))
                    weights[self._shared_with(gate)] = brain.links["weight"][: len(gate.links)]
                    return brain.keeping(neurons, modes).pruned(), weights
        modes = [mode._replace(task=task) for task in tasks for mode in brain.modes]
        return brain.keeping(neurons, modes), None

    def _shared_with(self, smaller: "Gate") -> NDArray[np.bool_]:
        """The links that a gate with fewer features has too, in the same order."""
        extra, sensors = range(smaller.features, self.features), len(self.interface.sensors)
        ends = self.links["target"], self.links["source"] - sensors
        return np.asarray(~np.isin(ends, extra).any(axis=0))

    def _joined_for_training(self, gate: Brain, told: Brain, task: int | None) -> Joined:
        """Quicker to play, where the gate need not run once it has locked."""
        verdicts = gate.links["weight"][np.isin(gate.links["target"], self.verdicts)]
        gated, origins = self._joined(gate := _deciding(gate, told), told, task)
        # A lock outweighs any verdict that training has been seen to give.
        if self.locks and abs(verdicts).sum() <= _FIRM:
            parts = gated.interface, gated.neuron_count, gated.links, gated.modes
            gated = LockingBrain(*parts, gate_neurons=gate.neuron_count, locks=self._lock_neurons)
        return gated, origins

    def _joined(self, gate: Brain, told: Brain, task: int | None) -> Joined:
        links, (_, start, end) = laid_end_to_end([gate, told])
        origins = np.arange(len(links)) - len(gate.links)
        modes = [mode.renumbered(range(start, end)) for mode in told.modes]
        verdicts = [(mode.task or 0) if task is None else task for mode in modes]
        idle = [verdict for verdict in range(len(gate.modes)) if verdict not in verdicts]
        modes, verdicts = modes + [Mode(gate.modes[each].outputs) for each in idle], verdicts + idle
        if not told.has_preferences:
            gated = (gate.modes[v]._replace(outputs=m.outputs) for m, v in zip(modes, verdicts))
            return Brain(gate.interface, end, links, tuple(gated)), origins

        # Each mode gets a new preference: the gate's vote, and then a copy of its own sum. Reading
        # its own neuron would not do, since tanh makes false ties.
        new = range(end, end + len(modes))
        first = gate.neuron_count - len(_pairs(gate))
        votes = [link for each in zip(verdicts, new) for link in _vote(gate, first, *each)]
        own = [np.flatnonzero(links["target"] == mode.preference) for mode in modes]
        copied = np.concatenate(own)
        copies = links[copied]
        copies["target"] = np.repeat(new, [*map(len, own)])
        links = np.concatenate([links, np.array(votes, LINK), copies])
        origins = np.concatenate([origins, np.full(len(votes), -1), origins[copied]])
        # Just before its original, a copy reads the same steps' values.
        places = [n if m.preference is None else m.preference - 0.5 for m, n in zip(modes, new)]
        order = np.argsort([*range(end), *places]).tolist()
        gated = (Mode(mode.outputs, None, neuron) for mode, neuron in zip(modes, new))
        return Brain(gate.interface, new.stop, links, tuple(gated)).keeping(order), origins

    def _locks(self, locks: range) -> list[Link]:
        """A lock is -1 until its verdict is the first to be sure, and 1 from then on.

        Memory starts at 0, not -1, so a lock reads its own past and `decided` together with
        `begun`, which is 0 in the first step and 1 after. Each such pair is 0 for no and 2 for yes.
        """
        sensors, decided, begun = len(self.interface.sensors), locks.stop, locks.stop + 1
        links: list[Link] = [(_BIAS, begun, _FIRM), (_BIAS, decided, _FIRM * (len(locks) - 1))]
        for verdict, lock in zip(self.verdicts, locks):
            links += [
                (sensors + verdict, lock, _FIRM),
                (_BIAS, lock, -_FIRM * tanh(SURE)),
                (sensors + lock, lock, 4 * _FIRM),
                (sensors + decided, lock, -2 * _FIRM),
                (sensors + begun, lock, 2 * _FIRM),
                (sensors + lock, decided, _FIRM),
            ]
        return links


def _pairs(gate: Brain) -> list[tuple[int, int]]:
    return [*combinations(range(len(gate.modes)), 2)]


def _deciding(gate: Brain, told: Brain) -> Brain:
    """If `told` has preferences, with a last neuron for each pair of the gate's modes.

    That is 1 if the gate prefers the first, and -1 if the second. A vote that is any less firm
    would either be outvoted by a mode's own preference, or drown it in rounding.
    """
    if not told.has_preferences:
        return gate
    parts, pairs = [gate.links], _pairs(gate)
    for neuron, pair in enumerate(pairs, gate.neuron_count):
        for mode, sign in zip(pair, (1, -1)):
            parts.append(own := gate.links[gate.links["target"] == gate.modes[mode].preference])
            own["target"], own["weight"] = neuron, sign * _FIRM * own["weight"]
    return Brain(gate.interface, gate.neuron_count + len(pairs), np.concatenate(parts), gate.modes)


def _vote(gate: Brain, first: int, verdict: int, target: int) -> list[Link]:
    """Links that add up to 0 if `verdict` wins all its pairs, whose neurons begin at `first`."""
    pairs = enumerate(_pairs(gate), gate.sensor_count + first)
    wins = [
        (n, target, _FIRM if verdict == a else -_FIRM) for n, (a, b) in pairs if verdict in (a, b)
    ]
    return [*wins, (_BIAS, target, -_FIRM * len(wins))]


def _as_told(mode: Mode, brain: Brain, gate: Brain) -> list[Mode]:
    """What `mode` was before it went behind `gate`, unless it waits or has been cut off from it."""
    neuron = mode.preference or 0
    reads = _sources(brain, neuron)
    tasks = [
        task
        for task, each in enumerate(gate.modes[:-1])
        if each.preference == neuron
        or {source for source, *_ in _vote(gate, gate.neuron_count, task, 0)} <= {*reads}
    ]
    has_own = neuron >= gate.neuron_count and _is_copy_of_next(brain, neuron)
    return [Mode(mode.outputs, task, neuron + 1 if has_own else None) for task in tasks]


def _is_copy_of_next(brain: Brain, neuron: int) -> bool:
    """Whether its links end with those of the next neuron, which is no mode's preference."""
    own, original = _sources(brain, neuron), _sources(brain, neuron + 1)
    if any(mode.preference == neuron + 1 for mode in brain.modes):
        return False
    return 0 < len(original) < len(own) and own[-len(original) :] == original


def _sources(brain: Brain, neuron: int) -> list[int]:
    return [*map(int, brain.links["source"][brain.links["target"] == neuron])]
