"""The fast loop: a game and the brains that play it, compiled into one function.

A team that shares a brain plays several trials in lockstep, so that the network runs on enough
lanes to hide the wait for each neuron. A mixed team plays one trial at a time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from modewright.backends.batch import Batch, Chunk, Outcome
from modewright.brain.forward import forward
from modewright.brain.program import packed, program_of
from modewright.contract import trial
from modewright.contract.game import Game
from modewright.contract.records import Layout, Slots
from modewright.jit.kernel import Kernel

# Filled in for each kernel, with the placeholders of `trial` and `thinking`.
SLOTS = MINDS = TEAM_SIZE = 1

_IDLE = -1
_VECTOR = 4
_LOCKSTEP_LANES = 16


class Loop:
    """The compiled loop for one game and one kind of lineup."""

    def __init__(self, game: Game, mixed: bool) -> None:
        self._game, self._layout = game, Layout(game)
        team = game.team_size
        span = 1 if mixed else team
        # Three trials is the usual batch; a lone NPC gets a fourth for free.
        self._slots = 1 if mixed else 4 if team == 1 else max(1, min(3, _LOCKSTEP_LANES // team))
        self._minds = team // span
        self._width = 1 if mixed else -(-self._slots * span // _VECTOR) * _VECTOR
        sizes = {"SLOTS": self._slots, "SPAN": span, "WIDTH": self._width, "MINDS": self._minds}
        self._kernel = Kernel(_play, game.name, trial.constants(game) | sizes, game.bounds_checks)
        self._rules: dict[int | None, Any] = {}

    def prepare(self, batch: Batch, outcome: Outcome) -> Callable[[Chunk], Any]:
        """A function, safe on any thread, that plays a chunk into `outcome` and gives its usage."""
        task = None if self._game.task_changes else batch.task
        programs = [program_of(brain, task) for lineup in batch.lineups for brain in lineup]
        words, starts, rows = packed(programs)
        starts = starts.reshape(len(batch.lineups), -1)
        if batch.stage not in self._rules:
            self._rules[batch.stage] = self._layout.rule_record(self._game.at_stage(batch.stage))
        scores = outcome.scores.reshape(*batch.seeds.shape, -1).view(self._layout.scores)[..., 0]
        seeds = np.ascontiguousarray(batch.seeds, np.int64)
        shared = (self._rules[batch.stage], batch.task, words, starts, seeds, scores, outcome.steps)
        return partial(self._play, shared, rows, outcome)

    def _play(self, shared: tuple[Any, ...], rows: int, outcome: Outcome, chunk: Chunk) -> Any:
        slots = Slots(self._layout, self._slots)
        usage = np.zeros_like(outcome.usage[chunk.lineups])
        self._kernel(
            *shared,
            usage,
            chunk.lineups.start,
            chunk.trials.start,
            min(chunk.trials.stop, outcome.steps.shape[1]),
            slots.states,
            slots.state_bytes,
            slots.alive,
            slots.forgetting,
            slots.states["task"],
            slots.sensor_records,
            slots.sensors,
            slots.action_records,
            slots.actions,
            slots.choices,
            np.zeros((self._minds, rows * self._width), np.float32),
            np.zeros(self._width, np.int32),
            np.full(self._slots, _IDLE),
        )
        return usage


def _play(
    rule_records: Any,
    task: int,
    programs: Any,
    starts: Any,
    seeds: Any,
    score_records: Any,
    steps: Any,
    usage: Any,
    first_lineup: int,
    first_trial: int,
    end_trial: int,
    states: Any,
    state_bytes: Any,
    alive: Any,
    forgetting: Any,
    tasks: Any,
    sensor_records: Any,
    sensors: Any,
    action_records: Any,
    actions: Any,
    choices: Any,
    memories: Any,
    lane_modes: Any,
    playing: Any,
) -> None:
    rules = rule_records[0]
    for job in range(len(usage)):
        lineup, next_trial = first_lineup + job, first_trial
        while True:
            running = 0
            # A loop of its own, so that the processor overlaps one trial's step with the next.
            for slot in range(SLOTS):
                if playing[slot] != _IDLE:
                    record = action_records[slot]
                    trial.advance(states[slot], rules, record, actions[slot], choices[slot])
            for slot in range(SLOTS):
                state = states[slot]
                # A slot whose trial has ended takes the next one at once.
                while playing[slot] == _IDLE or state.done:
                    if playing[slot] != _IDLE:
                        trial.finish(state, rules, score_records[lineup, playing[slot]])
                        steps[lineup, playing[slot]] = state.clock
                        playing[slot], state.task = _IDLE, task
                        for npc in range(TEAM_SIZE):
                            state.alive[npc] = False
                    if next_trial == end_trial:
                        break
                    seed = seeds[lineup, next_trial]
                    trial.begin(state, state_bytes[slot], sensors[slot], rules, task, seed)
                    playing[slot] = next_trial
                    next_trial += 1
                if playing[slot] != _IDLE:
                    trial.observe(state, rules, sensor_records[slot], sensors[slot])
                    running += 1
            if not running:
                break
            for mind in range(MINDS):
                program, memory = programs[starts[lineup, mind] :], memories[mind]
                forward(
                    program,
                    memory,
                    lane_modes,
                    sensors,
                    actions,
                    alive,
                    forgetting,
                    tasks,
                    usage[job, mind],
                    mind,
                )
