"""The part of a blind brain that works out which task it is in, and lets that task's modes act.

A small recurrent network gives a verdict for each task, as half the log-odds. Around it is fixed
wiring. The NPC waits, with every action at its middle or first choice, until a verdict is sure or
its patience runs out: the world is easiest to read while keeping still. Where a trial has only one
task, the first sure verdict is then locked until the memory is cleared.
"""

from itertools import zip_longest
from math import tanh

import numpy as np
from numpy.random import Generator

from modewright.brain import Brain, Interface, Mode
from modewright.brain.network import LINK
from modewright.brain.program import LockingBrain
from modewright.contract.objectives import Floats
from modewright.search.construction import laid_end_to_end

_FEATURES, _LATCHES = 8, 4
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

Link = tuple[int, int, float]


class Gate:
    """Features read the sensors and the latches, latches read the features, and verdicts them.

    `links` is that network alone, in the order of its targets; its last neurons are the verdicts.
    """

    def __init__(self, interface: Interface, locks: bool) -> None:
        self.interface, self.locks = interface, locks
        sensors = len(interface.sensors)
        features, latches = range(_FEATURES), range(_FEATURES, _FEATURES + _LATCHES)
        self.verdicts = range(latches.stop, latches.stop + len(interface.tasks))
        reads = {
            **{n: [*range(sensors), *(sensors + each for each in latches)] for n in features},
            **{n: [sensors + each for each in (*features, n)] for n in latches},
            **{n: [sensors + each for each in latches] for n in self.verdicts},
        }
        # After the clock, the wish to wait and the output that keeps still.
        self._lock_neurons = range(
            self.verdicts.stop + 3, self.verdicts.stop + 3 + len(self.verdicts)
        )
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
        links, (_, start, end) = laid_end_to_end([gate, told])
        tasks = [mode.task if task is None else task for mode in told.modes]
        own = [mode.renumbered(range(start, end)) for mode in told.modes]
        idle = [(Mode(m.outputs), t) for t, m in enumerate(gate.modes) if t not in tasks]
        sensors, modes, added = gate.sensor_count, [], list[Link]()
        places, copies = list[float](range(end)), list[Link]()
        copied = [links[len(gate.links) :][each].tolist() for each in preference_links(told)]
        for (mode, verdict), own_links in zip_longest([*zip(own, tasks), *idle], copied):
            assert verdict is not None
            preference = gate.modes[verdict].preference
            assert preference is not None
            if told.has_preferences:
                # A sure gate's terms add up to 0, and a copy of the mode's own sum follows them.
                # Reading that neuron would not do, since tanh makes false ties.
                reads = [(sensors + preference, _FIRM), (_BIAS, -_FIRM * (1 + self.locks))]
                if self.locks and verdict < len(self.verdicts):
                    reads.append((sensors + self._lock_neurons[verdict], _FIRM))
                elif self.locks:
                    reads[-1] = _BIAS, -3 * _FIRM
                copies += [(source, end, weight) for source, _, weight in own_links or ()]
                # Just before the original, it reads the same steps' values.
                places.append(end if mode.preference is None else mode.preference - 0.5)
                added += [(source, end, weight) for source, weight in reads]
                preference, end = end, end + 1
            modes.append(Mode(mode.outputs, None, preference))
        links = np.concatenate([links, np.array(added + copies, LINK)])
        order = sorted(range(end), key=places.__getitem__)
        return Brain(gate.interface, end, links, tuple(modes)).keeping(order)

    def taken_from(self, brain: Brain) -> tuple[Brain, Floats | None]:
        """A brain that is told its task; and the weights of its gate, if it had one."""
        if brain.is_told_task:
            return brain, None
        fixed, ends = self.brain(np.zeros(len(self.links))), ["source", "target"]
        tasks, neurons = range(len(self.verdicts)), range(brain.neuron_count)
        if np.array_equal(brain.links[ends][: len(fixed.links)], fixed.links[ends]):
            modes = [mode for each in brain.modes for mode in _as_told(each, brain, fixed)]
            if {mode.task for mode in modes} == set(tasks):
                weights = brain.links["weight"][: len(self.links)].astype(np.float64)
                return brain.keeping(neurons, modes).pruned(), weights
        modes = [mode._replace(task=task) for task in tasks for mode in brain.modes]
        return brain.keeping(neurons, modes), None

    def for_training(self, gate: Brain, gated: Brain) -> Brain:
        """`gated`, which is behind `gate`, but quicker to play. It must not be edited."""
        verdicts = np.isin(gate.links["target"], self.verdicts)
        # A lock outweighs any verdict that training has been seen to give.
        if not self.locks or abs(gate.links["weight"][verdicts]).sum() > _FIRM:
            return gated
        parts = gated.interface, gated.neuron_count, gated.links, gated.modes
        return LockingBrain(*parts, gate_neurons=gate.neuron_count, locks=self._lock_neurons)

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


def preference_links(told: Brain) -> list[list[int]]:
    """For each mode, the links to its preference. Behind a gate, their copies come last."""
    return [np.flatnonzero(told.links["target"] == mode.preference).tolist() for mode in told.modes]


def _as_told(mode: Mode, brain: Brain, gate: Brain) -> list[Mode]:
    """What `mode` was before it went behind `gate`, unless it waits or has been cut off from it."""
    place, (sources, targets) = mode.preference or 0, (brain.links[n] for n in ("source", "target"))
    reads, copied = (sources[targets == each].tolist() for each in (place, place + 1))
    is_copy = place >= gate.neuron_count and 0 < len(copied) < len(reads)
    is_copy = is_copy and place + 1 not in [each.preference for each in brain.modes]
    own = place + 1 if is_copy and reads[-len(copied) :] == copied else None
    near = [place, *(each - brain.sensor_count for each in reads)]
    verdicts = enumerate(gate.modes[:-1])
    return [Mode(mode.outputs, task, own) for task, each in verdicts if each.preference in near]
