"""MM(R) in `predator-prey`, written a second time from section IV of the 2012 paper, as a check.

    python results/second_implementation.py > results/second-implementation.csv

The genome, network step, mutations, use counts and NSGA-II are its own. It takes the game's rules,
the compiler and the fresh trials' seeds from Modewright, and makes the choices of docs/methods.md
where the paper is silent. It also counts how many children of each kind survive selection.
"""

import csv
import sys
from collections import Counter, defaultdict, namedtuple
from copy import copy
from functools import cached_property
from itertools import accumulate, count
from random import Random

import moocore
import numpy as np

import modewright
from modewright.contract.records import Layout
from modewright.contract.trial import SCORE, START, STEP, trial_command
from modewright.core.seeds import Purpose, fresh_seeds
from modewright.jit.kernel import Kernel
from modewright.jit.lanes import float_at, integer_at, load, maximum, minimum, store, where

MU, FRESH_TRIALS = 52, 100
# The last seed that is measured after each number of generations.
SEEDS = {200: 60, 500: 20}
SENSORS, NPCS, TRIALS = 31, 4, 3
# The three trials of a task are played side by side.
LANES = TRIALS * NPCS
KINDS = ("clone", "actions", "other", "new_idle", "new_acts", "lost_idle", "lost_used")
ZERO, LIMIT = np.float32(0), np.float32(4.97)
A0, A1, A2, B1, B2, B3 = np.float32([135135, 17325, 378, 62370, 3150, 28])
_names = count(SENSORS)
# `ends` says where each neuron's links end in `sources` and `weights`.
Network = namedtuple("Network", "sensors is_read ends sources weights")


class Genome:
    """A node is a sensor's index or a neuron's name. A mode is thrust, turn and preference."""

    def __init__(self, random):
        self.hidden, self.modes, self.weights = [], [], {}
        self.add_mode(random)

    @property
    def neurons(self):
        return self.hidden + [neuron for mode in self.modes for neuron in mode]

    def child(self, random):
        child = copy(self)
        child.hidden, child.modes, child.weights = map(
            copy, (self.hidden, self.modes, self.weights)
        )
        child.kind = "clone"
        if random.random() < 0.1 and len(self.modes) > 1:
            child.delete_mode(self.uses.index(min(self.uses)))
            child.kind = "lost_used" if min(self.uses) else "lost_idle"
        if random.random() < 0.1:
            child.add_mode(random)
            child.kind = "new"
        for rate, mutate in ((0.4, child.perturb), (0.2, child.add_link), (0.1, child.splice)):
            if random.random() < rate and child.weights:
                mutate(random)
                child.kind = "other" if child.kind == "clone" else child.kind
        if child.kind == "other" and hasattr(self, "uses"):
            acting = [n for mode, uses in zip(self.modes, self.uses) if uses for n in mode[:2]]
            if child.links_to(acting) != self.links_to(acting):
                child.kind = "actions"
        if child.kind != "clone":
            vars(child).pop("network", None)
        return child

    def add_mode(self, random):
        self.modes.append([next(_names) for _ in range(3)])
        for neuron in self.modes[-1]:
            source = random.choice([*range(SENSORS), *self.hidden])
            self.weights[source, neuron] = random.uniform(-1, 1)

    def delete_mode(self, index):
        gone = set(self.modes.pop(index))
        self.weights = {link: w for link, w in self.weights.items() if gone.isdisjoint(link)}

    def perturb(self, random):
        self.weights[random.choice(list(self.weights))] += random.gauss(0, 1)

    def add_link(self, random):
        target = random.choice(self.neurons)
        free = [n for n in (*range(SENSORS), *self.neurons) if (n, target) not in self.weights]
        if free:
            self.weights[random.choice(free), target] = random.uniform(-1, 1)

    def splice(self, random):
        (source, target), new = random.choice(list(self.weights)), next(_names)
        self.weights[source, new] = 1.0
        self.weights[new, target] = self.weights.pop((source, target))
        if source in self.hidden:
            self.hidden.insert(self.hidden.index(source) + 1, new)
        else:
            self.hidden.insert(0 if source < SENSORS else len(self.hidden), new)

    def links_to(self, neurons):
        """For these neurons and every node that reaches them, each input's weight by its source."""
        inputs, found, waiting = defaultdict(dict), {}, list(neurons)
        for (source, target), weight in self.weights.items():
            inputs[target][source] = weight
        while waiting:
            if (node := waiting.pop()) not in found:
                found[node] = inputs[node]
                waiting += inputs[node]
        return found

    @cached_property
    def network(self):
        """Flat arrays, in updating order, of the neurons that reach an output."""
        outputs = self.neurons[len(self.hidden) :]
        # The preference of a lone mode decides nothing.
        found = self.links_to(outputs[:2] if len(self.modes) == 1 else outputs)
        read = {source for each in found.values() for source in each}
        neurons = [neuron for neuron in self.hidden if neuron in read] + outputs
        inputs = {neuron: found.get(neuron, {}).items() for neuron in neurons}
        row = {node: at for at, node in enumerate((*range(SENSORS), *neurons))}
        links = [link for neuron in neurons for link in inputs[neuron]]
        return Network(
            np.int32([node for node in read if node < SENSORS]),
            np.int32([neuron in read for neuron in neurons]),
            np.int32(list(accumulate(len(inputs[neuron]) for neuron in neurons))),
            np.int32([row[source] * LANES for source, _ in links]),
            np.float32([weight for _, weight in links]),
        )


def squash(total):
    """tanh, by Lambert's continued fraction."""
    x = minimum(maximum(total, -LIMIT), LIMIT)
    s = x * x
    return x * (A0 + s * (A1 + s * (A2 + s))) / (A0 + s * (B1 + s * (B2 + s * B3)))


def think(network, modes, values, chosen):
    """Update `values[node, lane]`. `chosen` gets each lane's mode, thrust and turn."""
    _, is_read, ends, sources, weights = network
    link, zeros = 0, load(values, 0, LANES) * ZERO
    for neuron in range(len(ends)):
        total = zeros
        while link != integer_at(ends, neuron):
            total += load(values, integer_at(sources, link), LANES) * float_at(weights, link)
            link += 1
        # Only a neuron that another reads needs its value. The modes are chosen by their sums.
        store(chosen, neuron * LANES, total)
        if integer_at(is_read, neuron):
            store(values, (SENSORS + neuron) * LANES, squash(total))
    at = (len(ends) - 3 * modes) * LANES
    mode, thrust, turn = zeros, load(chosen, at, LANES), load(chosen, at + LANES, LANES)
    highest = load(chosen, at + 2 * LANES, LANES)
    for rival in range(1, modes):
        at += 3 * LANES
        preference = load(chosen, at + 2 * LANES, LANES)
        wins = preference > highest
        highest, mode = where(wins, preference, highest), where(wins, np.float32(rival), mode)
        thrust = where(wins, load(chosen, at, LANES), thrust)
        turn = where(wins, load(chosen, at + LANES, LANES), turn)
    store(chosen, 0, mode)
    store(chosen, LANES, squash(thrust))
    store(chosen, 2 * LANES, squash(turn))


def player(layout):
    command = trial_command(layout)

    def play(network, trials, seeds, totals, uses, values, chosen):
        address, done, alive, forgetting, sensors, actions, scores = trials
        for task in range(2):
            for first in range(0, seeds.shape[1], TRIALS):
                slots = min(TRIALS, seeds.shape[1] - first)
                for slot in range(slots):
                    command(address, START, slot, slot + 1, task, seeds[task, first + slot])
                while True:
                    playing = 0
                    for slot in range(slots):
                        playing += not done[slot]
                        for npc in range(NPCS):
                            if forgetting[slot, npc]:
                                forgetting[slot, npc] = False
                                for node in range(SENSORS, len(values)):
                                    values[node, slot * NPCS + npc] = 0
                    if not playing:
                        break
                    for sensor in network.sensors:
                        for slot in range(TRIALS):
                            reading = load(sensors, (slot * SENSORS + sensor) * NPCS, NPCS)
                            store(values, sensor * LANES + slot * NPCS, reading)
                    think(network, len(uses), values, chosen)
                    for slot in range(slots):
                        for npc in range(0 if done[slot] else NPCS):
                            uses[np.uintp(float_at(chosen, slot * NPCS + npc))] += alive[slot, npc]
                        for action in range(2):
                            value = load(chosen, (1 + action) * LANES + slot * NPCS, NPCS)
                            store(actions, (2 * slot + action) * NPCS, value)
                    command(address, STEP, 0, slots, 0, 0)
                for slot in range(slots):
                    command(address, SCORE, slot, slot + 1, 0, 0)
                    for index in range(len(scores)):
                        totals[task, index] += scores[index]

    return play


def evaluator(game):
    """A function from a genome and `seeds[task, trial]` to scaled scores. It sets `genome.uses`."""
    layout = Layout(game)
    play = Kernel(player(layout), "the second implementation")
    memory, _ = layout.new_trials(layout.rule_record(game))
    trials = (
        memory.base.ctypes.data,
        *(memory["states"][name] for name in ("done", "alive")),
        *(memory[name] for name in ("forgetting", "sensors", "actions", "scores")),
    )

    def evaluate(genome, seeds):
        totals, uses = np.zeros((2, len(memory["scores"]))), np.zeros(len(genome.modes), np.int64)
        values = np.zeros((SENSORS + len(genome.network.ends), LANES), np.float32)
        play(genome.network, trials, seeds, totals, uses, values, values.copy())
        genome.uses, scores = uses.tolist(), totals.view(layout.scores)
        share = 1 / (NPCS * seeds.shape[1])
        return (
            scores["damage_dealt"][0].sum() * share / 600,
            1 - scores["damage_received"][1].sum() * share / 50,
            scores["time_alive"][1].sum() * share / 600,
        )

    return evaluate


def survivors(scores):
    """NSGA-II's best `MU` rows, best first."""
    as_good = (scores[:, None] >= scores[None]).all(axis=2)
    dominates, left, kept = as_good & ~as_good.T, np.ones(len(scores), bool), []
    while len(kept) < MU:
        front = np.flatnonzero(left & ~dominates[left].any(axis=0))
        distance = np.zeros(len(front))
        for values in scores[front].T:
            if spread := values.max() - values.min():
                order = values.argsort(kind="stable")
                distance[order[1:-1]] += (values[order[2:]] - values[order[:-2]]) / spread
                distance[order[[0, -1]]] = np.inf
        kept += front[np.argsort(-distance, kind="stable")].tolist()
        left[front] = False
    return kept[:MU]


def run(evaluate, seed):
    """After each generation, the parents, and the children born and surviving so far by kind."""
    random, born, survived = Random(seed), Counter(), Counter()
    draw = np.random.default_rng(seed).integers
    parents = [Genome(random) for _ in range(MU)]
    while True:
        winners = (min(random.randrange(MU), random.randrange(MU)) for _ in range(MU))
        children = [parents[place].child(random) for place in winners]
        family = random.sample(parents + children, 2 * MU)
        scores = list(map(evaluate, family, draw(2**29, size=(2 * MU, 2, TRIALS))))
        parents = [family[row] for row in survivors(np.array(scores))]
        for child in children:
            if child.kind == "new":
                child.kind += "_acts" if child.uses[-1] else "_idle"
            born[child.kind] += 1
            survived[child.kind] += child in parents
        yield parents, born, survived


def measure(evaluate, parents, born, survived):
    seeds = np.array([fresh_seeds(0, Purpose.REPORT, task, FRESH_TRIALS) for task in range(2)])
    parents = list(map(copy, parents))  # so that the run keeps its own use counts
    fresh = [evaluate(parent, seeds) for parent in parents]
    return {
        "score": round(moocore.hypervolume(fresh, ref=[0, 0, 0], maximise=True), 5),
        "modes": round(np.mean([len(parent.modes) for parent in parents]), 2),
        "modes_used": round(np.mean([np.count_nonzero(parent.uses) for parent in parents]), 2),
        **{f"born.{kind}": born[kind] for kind in KINDS},
        **{f"survived.{kind}": survived[kind] for kind in KINDS},
    }


def main(seeds):
    evaluate = evaluator(modewright.load_game("predator-prey"))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for seed in seeds or range(1, max(SEEDS.values()) + 1):
        stops = [generations for generations, last in SEEDS.items() if seed <= last]
        for generation, state in zip(range(1, max(stops) + 1), run(evaluate, seed)):
            if generation in stops:
                row = {"seed": seed, "generations": generation, **measure(evaluate, *state)}
                is_first = (seed, generation) == (1, min(SEEDS))
                writer.writerows([row.keys(), row.values()] if is_first else [row.values()])
                sys.stdout.flush()


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])))
