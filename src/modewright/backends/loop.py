"""The compiled trial loop: a game and the brains that play it, as one kernel.

A team that shares a brain plays several trials in lockstep, so that the forward pass has enough
lanes to hide the wait for each neuron. Those trials must share a topology: they are one lineup's,
or any of a batch of `Variants`. So does a game with roles, with one NPC of each trial at a time.
A mixed team plays one trial at a time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import (
    Batch,
    Chunk,
    Outcome,
    RoleVariants,
    Variants,
    brains_of,
    players_of,
    tally_sensors,
)
from modewright.backends.jitter import tally_reversals
from modewright.brain.forward import VECTOR, Ports, Shape, forward_pass
from modewright.brain.program import HEADER, INPUTS, MODES_AT, Programs
from modewright.contract.game import Conditions, Game
from modewright.contract.records import Layout
from modewright.contract.trial import (
    RANDOM_PLAY_SALT,
    TrialArrays,
    act_at_random,
    act_without_brains,
    action_ranges,
    trial_functions,
)
from modewright.jit.kernel import Kernel
from modewright.jit.lanes import float_at, store

_LOCKSTEP_LANES = 16
# The trial that a slot is playing. `readings` is for statistics, and the last two for random play.
_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("busy", "lineup", "trial", "readings", "seed", "draws")]
)


class _Job(NamedTuple):
    """A batch and its outcome, as the kernel takes them."""

    rules: Any
    task: int
    programs: Programs  # by lineup, and then by brain in it
    is_random: NDArray[np.bool_]  # [lineup]
    players: NDArray[np.int64]  # [lineup, npc], in a game with roles
    observed_npcs: tuple[int, int]
    action_ranges: NDArray[np.float64]
    seeds: NDArray[np.int64]
    scores: Any
    steps: NDArray[np.int64]
    statistics: NDArray[np.float64]
    reversals: NDArray[np.int32]


class _Brains(NamedTuple):
    """The forward pass's own arrays, by brain in the lineup."""

    weights: NDArray[Any]
    memory: NDArray[Any]
    modes: NDArray[Any]


class Loop:
    """The compiled loop for one game and one kind of lineup."""

    def __init__(self, game: Game, mixed: bool) -> None:
        self._game, self._layout = game, Layout(game)
        team = game.team_size
        # Three trials is the usual batch; one or two NPCs get a fourth for free.
        slots = VECTOR if team <= 2 else max(1, min(3, _LOCKSTEP_LANES // team))
        self._shape = Shape.of(1, 1) if mixed else Shape.of(slots, team)
        if game.roles:
            self._shape = Shape.of(VECTOR, 1)
        self._members = team if mixed or game.roles else 1
        self._kernel = Kernel(_trial_loop(game, self._shape), game.name, checked=game.bounds_checks)
        self._rules: dict[Conditions, Any] = {}
        self._ranges = action_ranges(game)

    def prepare(self, batch: Batch, outcome: Outcome) -> Callable[[Chunk], NDArray[np.int64]]:
        """A function, safe on any thread, that plays a chunk into `outcome` and gives its usage."""
        lineups, task = batch.lineups, None if self._game.task_changes else batch.task
        is_random = np.zeros(len(lineups), np.bool_)
        if isinstance(lineups, RoleVariants):
            programs = _role_programs(lineups, self._game, task)
        elif isinstance(lineups, Variants):
            programs = Programs.with_weights(lineups.brain, lineups.weights, task)
        else:
            teams = [
                brains_of(each, self._game) * (1 if each else self._members) for each in lineups
            ]
            programs = Programs.of([brain for team in teams for brain in team], task)
            is_random[:] = [not lineup for lineup in lineups]
        players = np.zeros((len(lineups), self._members), np.int64)
        if self._game.roles:
            players[:] = [players_of(each) or [0] * self._members for each in batch.topologies]
        if batch.stage not in self._rules:
            self._rules[batch.stage] = self._layout.rule_record(self._game.at_stage(batch.stage))
        job = _Job(
            self._rules[batch.stage],
            int(batch.task),
            programs,
            is_random,
            players,
            batch.observed_npcs.indices(self._game.team_size)[:2],
            self._ranges,
            np.array(batch.seeds, np.int64, order="C"),
            outcome.scores.reshape(*batch.seeds.shape, -1).view(self._layout.scores)[..., 0],
            outcome.steps,
            outcome.sensors,
            outcome.reversals,
        )
        _, _, width, columns = self._shape
        blank = _Brains(
            np.empty((self._members, programs.most(MODES_AT) * columns), np.float32),
            np.empty((self._members, programs.rows * width), np.float32),
            np.empty(width, np.int32),
        )
        return partial(self._play, job, blank, outcome.usage.shape[2:])

    def _play(self, job: _Job, blank: _Brains, usage_shape: tuple[int, ...], chunk: Chunk) -> Any:
        count, members = self._shape.slots, self._members
        lineups, trials = (range(n)[part] for n, part in zip(job.seeds.shape, chunk[1:]))
        bounds = lineups.start, lineups.stop, trials.start, trials.stop
        arrays, progress = TrialArrays.of(self._layout, count), np.zeros(count, _PROGRESS)
        brains = _Brains(*map(np.zeros_like, blank))
        usage = np.zeros((len(lineups), members, *usage_shape), np.int64)
        npcs = arrays.sensors, arrays.actions, arrays.allowed, arrays.states["alive"]
        ports = Ports(
            *npcs, arrays.forgetting, arrays.states["task"], np.zeros(count, np.int64), usage
        )
        self._kernel(job, bounds, arrays, ports, brains, progress)
        # Random play counts as one brain, as it does in the plain loop.
        for index in np.flatnonzero(job.is_random[chunk.lineups]) if members > 1 else ():
            usage[index, 0], usage[index, 1:] = usage[index].sum(axis=0), 0
        return usage


def _role_programs(lineups: RoleVariants, game: Game, task: int | None) -> Programs:
    """All lineups have the same words, and all but the role's NPCs the same weights."""
    brains, npcs = brains_of(lineups.topology, game), lineups.npcs
    fixed = Programs.of(brains, task)
    own = Programs.with_weights(brains[npcs.start], lineups.weights, task)
    starts = np.tile(fixed.starts, (len(lineups), 1))
    weight_starts = starts.copy()
    weight_starts[:, npcs] = len(fixed.weights) + own.weight_starts[:, None]
    weights = np.concatenate([fixed.weights, own.weights])
    return Programs(fixed.words, weights, starts.ravel(), weight_starts.ravel())


def _trial_loop(game: Game, shape: Shape) -> Callable[..., None]:
    begin, observe, advance, score = trial_functions(game)
    forward, team = forward_pass(shape), game.team_size
    slots, span, _, columns = shape
    members, copies, has_roles = team // span, min(span, columns), bool(game.roles)

    def load_weights(programs: Programs, lineup: int, weights: Any, slot: int) -> None:
        for member in range(members):
            brain = lineup * members + member
            start, words = programs.weight_starts[brain], programs.words[programs.starts[brain] :]
            for at in range(HEADER + 3 * words[INPUTS], words[MODES_AT]):
                weight = float_at(programs.weights, start + at)
                for lane in range(copies):
                    store(weights[member], at * columns + slot * span + lane, weight)

    def play(
        job: _Job, bounds: Any, trials: TrialArrays, ports: Ports, brains: _Brains, progress: Any
    ) -> None:
        first_lineup, end_lineup, first_trial, end_trial = bounds
        rules, programs, starts = job.rules[0], job.programs, job.programs.starts
        for slot in range(slots):
            progress[slot].lineup = -1
        # The next trial to begin, and the first brain of the lineup whose words are being run.
        lineup, trial, running = first_lineup, first_trial, first_lineup * members
        while True:
            # A loop of its own, so that the processor overlaps one trial's step with the next.
            for slot in range(slots):
                current = progress[slot]
                if current.busy:
                    if job.is_random[np.uintp(current.lineup)]:
                        actions, allowed = trials.actions[slot], trials.allowed[slot]
                        act_at_random(job.action_ranges, current, actions, allowed)
                    if has_roles:
                        actions, allowed = trials.actions[slot], trials.allowed[slot]
                        players = job.players[np.uintp(current.lineup)]
                        act_without_brains(players, job.action_ranges, current, actions, allowed)
                    if len(job.reversals):
                        tally = job.reversals[current.lineup, current.trial]
                        tally_reversals(
                            tally, job.action_ranges, trials.actions[slot], ports.alive[slot]
                        )
                    advance(trials, slot, rules)
            busy = 0
            for slot in range(slots):
                state, current = trials.states[slot], progress[slot]
                # A slot whose trial has ended takes the next one at once.
                while not current.busy or state.done:
                    if current.busy:
                        score(state, rules, job.scores[current.lineup, current.trial])
                        job.steps[current.lineup, current.trial] = state.clock
                        current.busy, state.task = False, job.task
                        for npc in range(team):
                            state.alive[npc] = False
                    if lineup == end_lineup or starts[lineup * members] != starts[running]:
                        break
                    if current.lineup != lineup:
                        load_weights(programs, lineup, brains.weights, slot)
                    seed = job.seeds[lineup, trial]
                    current.busy, current.lineup, current.trial = True, lineup, trial
                    current.readings, current.seed, current.draws = 0, seed ^ RANDOM_PLAY_SALT, 0
                    ports.lineups[slot] = lineup - first_lineup
                    begin(trials, slot, rules, job.task, seed)
                    trial += 1
                    if trial == end_trial:
                        lineup, trial = lineup + 1, first_trial
                if current.busy:
                    busy += 1
                    observe(trials, slot, rules)
                    if len(job.statistics):
                        statistics = job.statistics[current.lineup, current.trial]
                        first, end = job.observed_npcs
                        sensors, alive = (
                            trials.sensors[slot][:, first:end],
                            ports.alive[slot][first:end],
                        )
                        current.readings = tally_sensors(
                            statistics, current.readings, sensors, alive
                        )
            if busy:
                for member in range(members):
                    words = programs.words[starts[running + member] :]
                    weights, memory = brains.weights[member], brains.memory[member]
                    forward(words, weights, memory, brains.modes, ports, member)
            elif lineup < end_lineup:
                running = lineup * members
            else:
                return

    return play
