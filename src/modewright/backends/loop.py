"""The compiled trial loop: a kernel that runs the brains, and calls the game's own kernel.

It knows no more of a game than its team, so an edit to the game leaves it cached.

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
    Trace,
    Variants,
    brains_of,
    noise_row,
    players_of,
    tally_sensors,
)
from modewright.backends.jitter import tally_reversals
from modewright.brain.forward import forward_pass
from modewright.brain.ports import VECTOR, Ports, Shape, link_order
from modewright.brain.program import Programs
from modewright.brain.words import MODES_AT, ROWS, WEIGHT_COUNT
from modewright.contract.game import Conditions, Game
from modewright.contract.records import SLOTS, Layout
from modewright.contract.trial import (
    LOCATE,
    RANDOM_PLAY_SALT,
    SCORE,
    START,
    STEP,
    act_at_random,
    act_without_brains,
    action_ranges,
    call_command,
    command_kernel,
)
from modewright.jit.kernel import Kernel
from modewright.jit.lanes import float_at, integer_at, store
from modewright.jit.mistakes import GuardFailure

_LOCKSTEP_LANES = 16
# The trial that a slot is playing, the turn of the loop in which it began, and its lineup's next.
# `readings` is for statistics, and the last two for random play.
_FIELDS = "busy", "lineup", "trial", "began", "next", "readings", "seed", "draws"
_PROGRESS = np.dtype([(name, np.int64) for name in _FIELDS])


class _Job(NamedTuple):
    """A batch and its outcome, as the kernel takes them."""

    task: int
    horizon: int
    programs: Programs  # by lineup, and then by brain in it
    is_random: NDArray[np.bool_]  # [lineup]
    players: NDArray[np.int64]  # [lineup, npc], in a game with roles
    observed_npcs: tuple[int, int]
    action_ranges: NDArray[np.float64]
    seeds: NDArray[np.int64]
    scores: NDArray[np.float64]  # [lineup, trial, field and npc]
    steps: NDArray[np.int64]
    statistics: NDArray[np.float64]
    reversals: NDArray[np.int32]
    noise: NDArray[np.float32]
    trace: Trace  # all trials' end to end; empty unless they are traced
    trace_starts: NDArray[np.int64]  # by trial, and then where the last ends


class _Trials(NamedTuple):
    """The game's memory, as the kernel sees it."""

    memory: int  # its address
    done: NDArray[np.bool_]  # [slot]; true in an idle one
    scores: NDArray[np.float64]
    progress: NDArray[np.void]
    counted: NDArray[np.bool_]  # [npc]; scratch


class _Brains(NamedTuple):
    """The forward pass's own arrays, by brain in the lineup."""

    weights: NDArray[Any]
    memory: NDArray[Any]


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
        assert self._shape.slots <= SLOTS
        self._members = team if mixed or game.roles else 1
        self._command = command_kernel(self._layout)
        self._recipe = partial(_loop_kernel, self._shape, team, bool(game.roles))
        self._kernel = self._recipe()
        # Memory that no thread is using. Laying it out takes as long as many short trials.
        self._spare: dict[Conditions, list[tuple[_Trials, tuple[Any, ...]]]] = {}
        self._rules: dict[Conditions, Any] = {}
        self._ranges = action_ranges(game)
        self._no_traces = _blank_trace(game, 0), np.zeros(0, np.int64)

    def prepare(
        self, batch: Batch, outcome: Outcome, room: NDArray[np.int64] | None = None
    ) -> Callable[[Chunk], NDArray[np.int64]]:
        """A function, safe on any thread, that plays a chunk into `outcome` and gives its usage.

        A kernel cannot allocate, so each trial's trace is as long as its `room`.
        """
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
            self._spare[batch.stage] = []
        job = _Job(
            int(batch.task),
            int(batch.horizon),
            programs,
            is_random,
            players,
            batch.observed_npcs.indices(self._game.team_size)[:2],
            self._ranges,
            np.array(batch.seeds, np.int64, order="C"),
            outcome.scores.reshape(*batch.seeds.shape, -1),
            outcome.steps,
            outcome.sensors,
            outcome.reversals,
            np.array(batch.noise),
            *(self._no_traces if room is None else self._room_for_traces(outcome, room)),
        )
        order = link_order(len(self._game.interface.sensors), programs.most(MODES_AT))
        sizes = programs.most(WEIGHT_COUNT), programs.most(ROWS), outcome.usage.shape[2:]
        return partial(self._play, batch.stage, job, order, sizes)

    def _room_for_traces(self, outcome: Outcome, room: NDArray[np.int64]) -> tuple[Trace, Any]:
        outcome.traces.append(_blank_trace(self._game, room.sum()))
        return outcome.traces[0], np.append(0, room.cumsum())

    def _new_memory(self, stage: Conditions) -> tuple[_Trials, tuple[Any, ...]]:
        """The trials, and the `Ports` up to `usage`."""
        count, (memory, allowed) = self._shape.slots, self._layout.new_trials(self._rules[stage])
        states, address = memory["states"][:count], memory.base.ctypes.data
        npcs = memory["sensors"], memory["actions"], allowed, states["alive"], memory["forgetting"]
        scratch = np.zeros(count, _PROGRESS), np.zeros(self._game.team_size, np.bool_)
        trials = _Trials(address, states["done"], memory["scores"], *scratch)
        return trials, (*npcs, states["task"], np.zeros(count, np.int64))

    def _play(self, stage: Conditions, job: _Job, order: Any, sizes: Any, chunk: Chunk) -> Any:
        (_, _, width, columns), members = self._shape, self._members
        (links, rows, usage_shape), (lineups, count) = sizes, job.seeds.shape
        first, end, _ = chunk.lineups.indices(lineups)
        bounds = first, end, *chunk.trials.indices(count)[:2]
        try:
            trials, views = self._spare[stage].pop()
        except IndexError:
            trials, views = self._new_memory(stage)
        brains = _Brains(
            np.zeros((members, links * columns), np.float32),
            np.zeros((members, rows * width), np.float32),
        )
        usage = np.zeros((end - first, members, *usage_shape), np.int64)
        noise = np.zeros((self._shape.slots, self._game.team_size, job.noise.shape[1]), np.float32)
        arguments = job, bounds, trials, Ports._make((*views, usage, order.copy(), noise)), brains
        locate = trials.memory, LOCATE, 0, 0, 0, 0
        meanwhile = partial(self._kernel.compiling_elsewhere, self._recipe, arguments)
        self._command.compile(*locate, meanwhile=meanwhile)(*locate)
        try:
            self._kernel.compile(*arguments)(*arguments)
        except GuardFailure as failure:
            raise self._command.explained(failure) from None
        # All its trials have ended. That leaves no NPC alive, whose steps would be counted.
        self._spare[stage].append((trials, views))
        # Random play counts as one brain, as it does in the plain loop.
        for index in np.flatnonzero(job.is_random[chunk.lineups]) if members > 1 else ():
            usage[index, 0], usage[index, 1:] = usage[index].sum(axis=0), 0
        return usage


def _blank_trace(game: Game, steps: int) -> Trace:
    interface, team = game.interface, game.team_size
    sensors = np.zeros((steps, len(interface.sensors), team), np.float32)
    alive, forgetting = np.zeros((2, steps, team), np.bool_)
    allowed = np.zeros((steps, interface.mask_rows, team), np.bool_)
    scores = np.zeros((steps, len(game.scoreboard.fields)))
    return Trace(sensors, alive, forgetting, np.zeros(steps, np.int64), allowed, scores)


def _role_programs(lineups: RoleVariants, game: Game, task: int | None) -> Programs:
    """All lineups have the same words, and all but the varied NPCs the same weights."""
    brains = brains_of(lineups.topology, game)
    fixed = Programs.of(brains, task)
    starts = np.tile(fixed.starts, (len(lineups), 1))
    weights, weight_starts = fixed.weights, starts.copy()
    for npcs, variants in lineups.varied.items():
        own = Programs.with_weights(brains[npcs.start], variants.weights, task).placed_weights()
        weight_starts[:, npcs] = len(weights) + own.shape[1] * np.arange(len(own))[:, None]
        weights = np.concatenate([weights, own.ravel()])
    return Programs(fixed.words, weights, starts.ravel(), weight_starts.ravel())


def _observe(job: _Job, trials: _Trials, ports: Ports, slot: int, team: int, turn: int) -> None:
    sensors, alive, current = ports.sensors[slot], ports.alive[slot], trials.progress[slot]
    if len(job.statistics):
        statistics, (first, end) = job.statistics[current.lineup, current.trial], job.observed_npcs
        for npc in range(team):
            trials.counted[npc] = alive[npc] and first <= npc < end
        count = current.readings
        current.readings = tally_sensors(statistics, count, sensors, trials.counted, team)
    for npc in range(team if len(job.noise) else 0):
        seed = job.seeds[current.lineup, current.trial]
        row = noise_row(job.noise, seed, turn - current.began, npc, team)
        for output in range(job.noise.shape[1]):
            ports.noise[slot, npc, output] = job.noise[row, output]
    if len(job.trace_starts):
        trace: Any = job.trace
        step = _place_in_trace(job, current, turn)
        if step >= 0:
            trace.tasks[step] = ports.tasks[slot]
            for npc in range(len(alive)):
                trace.alive[step, npc] = alive[npc]
                trace.forgetting[step, npc] = ports.forgetting[slot, npc]
                for sensor in range(len(sensors)):
                    trace.sensors[step, sensor, npc] = sensors[sensor, npc]
                for output in range(ports.allowed.shape[1]):
                    trace.allowed[step, output, npc] = ports.allowed[slot, output, npc]


def _trace_scores(job: _Job, trials: _Trials, slot: int, team: int, turn: int) -> None:
    trace: Any = job.trace
    step = _place_in_trace(job, trials.progress[slot], turn - 1)
    call_command(trials.memory, SCORE, slot, slot + 1, 0, 0)
    for index in range(len(trials.scores) if step >= 0 else 0):
        trace.scores[step, index // team] += trials.scores[index]


def _place_in_trace(job: _Job, current: Any, turn: int) -> Any:
    """-1 where the trial has outlasted its room."""
    trial = current.lineup * job.seeds.shape[1] + current.trial
    place = job.trace_starts[trial] + turn - current.began
    return place if place < job.trace_starts[trial + 1] else -1


def _loop_kernel(*form: Any) -> Kernel:
    return Kernel(_trial_loop(*form), "the trial loop")


def _trial_loop(shape: Shape, team: int, has_roles: bool) -> Callable[..., None]:
    forward = forward_pass(shape)
    slots, span, _, columns = shape
    members, copies = team // span, min(span, columns)

    def load_weights(programs: Programs, lineup: int, weights: Any, slot: int) -> None:
        for member in range(members):
            brain = lineup * members + member
            start, words = programs.weight_starts[brain], programs.words[programs.starts[brain] :]
            for at in range(words[WEIGHT_COUNT]):
                place = integer_at(programs.links, at) if len(programs.links) else at
                weight = float_at(programs.weights, start + place)
                for lane in range(copies):
                    store(weights[member], at * columns + slot * span + lane, weight)

    def play(job: _Job, bounds: Any, trials: _Trials, ports: Ports, brains: _Brains) -> None:
        first_lineup, end_lineup, first_trial, end_trial = bounds
        programs, starts, progress = job.programs, job.programs.starts, trials.progress
        for slot in range(slots):
            progress[slot].lineup, trials.done[slot], ports.lineups[slot] = -1, True, 0
            progress[slot].next = end_trial
        # The next lineup to begin, and the first brain of the one whose words are being run.
        lineup, running = first_lineup, first_lineup * members
        # Whether anything comes between the brains' actions and the game's step.
        has_extras = has_roles or len(job.reversals) > 0
        for index in range(first_lineup, end_lineup):
            has_extras |= job.is_random[index]
        is_observed = len(job.statistics) or len(job.trace_starts)
        turn, is_drained = 0, False
        while True:
            turn += 1
            for slot in range(slots if has_extras else 0):
                current = progress[slot]
                if current.busy:
                    if job.is_random[np.uintp(current.lineup)]:
                        actions, allowed = ports.actions[slot], ports.allowed[slot]
                        act_at_random(job.action_ranges, current, actions, allowed)
                    if has_roles:
                        actions, allowed = ports.actions[slot], ports.allowed[slot]
                        players = job.players[np.uintp(current.lineup)]
                        act_without_brains(players, job.action_ranges, current, actions, allowed)
                    if len(job.reversals):
                        tally = job.reversals[current.lineup, current.trial]
                        tally_reversals(
                            tally, job.action_ranges, ports.actions[slot], ports.alive[slot]
                        )
            call_command(trials.memory, STEP, 0, slots, 0, 0)
            busy = 0
            for slot in range(slots):
                current = progress[slot]
                if len(job.noise) and current.busy:
                    _trace_scores(job, trials, slot, team, turn)
                # A slot whose trial has ended takes the next one at once.
                while trials.done[slot] or turn - current.began >= job.horizon:
                    if current.busy:
                        call_command(trials.memory, SCORE, slot, slot + 1, 0, 0)
                        for index in range(len(trials.scores)):
                            job.scores[current.lineup, current.trial, index] = trials.scores[index]
                        job.steps[current.lineup, current.trial] = turn - current.began
                        current.busy, trials.done[slot], ports.tasks[slot] = False, True, job.task
                        for npc in range(team):
                            ports.alive[slot, npc] = False
                    # It keeps to its lineup, whose weights it has; then takes the next that has
                    # the same words; and then helps another slot.
                    owner, loaded = slot, current.lineup
                    if is_drained:
                        break
                    if current.next == end_trial:
                        if lineup < end_lineup and starts[lineup * members] == starts[running]:
                            current.lineup, current.next, lineup = lineup, first_trial, lineup + 1
                        for other in range(slots):
                            if progress[owner].next == end_trial:
                                owner = other
                        if progress[owner].next == end_trial:
                            is_drained = True
                            break
                    current.lineup, current.trial = progress[owner].lineup, progress[owner].next
                    progress[owner].next += 1
                    if current.lineup != loaded:
                        load_weights(programs, current.lineup, brains.weights, slot)
                    seed = job.seeds[current.lineup, current.trial]
                    current.readings, current.seed, current.draws = 0, seed ^ RANDOM_PLAY_SALT, 0
                    current.busy, current.began = True, turn
                    ports.lineups[slot] = current.lineup - first_lineup
                    call_command(trials.memory, START, slot, slot + 1, job.task, seed)
                busy += current.busy
            for slot in range(slots if is_observed else 0):
                if progress[slot].busy:
                    _observe(job, trials, ports, slot, team, turn)
            if busy:
                for member in range(members):
                    words = programs.words[starts[running + member] :]
                    weights, memory = brains.weights[member], brains.memory[member]
                    forward(words, weights, memory, ports, member)
            elif lineup < end_lineup:
                running, is_drained = lineup * members, False
            else:
                return

    return play
