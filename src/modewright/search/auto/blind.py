"""`auto-blind`: `auto` behind a gate that tells the task from what the NPC senses.

The specialists evolve with the gate in place, so they learn to live with its delays.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome, Variants
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core.seeds import Purpose, draw_seeds
from modewright.search.auto.backprop import Adam
from modewright.search.auto.bptt import Life, lives_in, trained
from modewright.search.auto.gate import PATIENCE, Gate
from modewright.search.auto.method import Auto
from modewright.search.choices import assembled, best_first, combinations, taken, team_of
from modewright.search.method import Generation, Method
from modewright.search.state import Pool

# The gate trains alone at first, for this many generations or this share of the run.
_ALONE_GENERATIONS, _ALONE_SHARE = 250, 0.05
# Later training is rarer and gentler, and ends in time for the specialists to adapt.
_LATER_PERIOD, _LAST_SHARE = 5, 0.6
# Faster training, or fewer trials, often gives a gate that is sure and wrong.
_FIRST_RATE, _LATER_RATE = 0.005, 0.0005
# This drops the sensors that the gate can do without, which mislead it once teammates move or die.
# It comes in as the rate falls, so that the cues are found first.
_LASSO = 0.03
_TRACED_TRIALS = 16
_CAPACITY = 12
# Of `auto`'s default steps in a compiled game, where playing and training the gate take the rest.
_STEPS_SHARE = 0.75


class AutoBlind(Auto):
    """With one task there is nothing to be blind to, and this is `auto`."""

    stay_near = Method.stay_near

    class State(Auto.State):
        gate: Adam | None = None

    def __init__(self, game: GameSpec, settings: Any) -> None:
        self._is_gated = len(game.tasks) > 1
        super().__init__(game, settings)
        self._gate = Gate(game.interface, locks=not game.task_changes)
        self._built: tuple[Adam, Brain] | None = None
        self._listed: tuple[list[object], Pool] | None = None
        # Most of the listed combinations outlast a change to the archives.
        self._gated = lru_cache(2 * _CAPACITY)(self._behind)

    @classmethod
    def default_limits(cls, game: GameSpec, settings: Any) -> dict[str, Any]:
        limits = super().default_limits(game, settings)
        if limits and game.runs_compiled and len(game.tasks) > 1:
            limits["total_steps"] = round(_STEPS_SHARE * limits["total_steps"])
        return limits

    @classmethod
    def needs_plain_rules(cls, game: GameSpec) -> bool:
        """Other rules blur a gate's cues, and specialists would be judged by its mistakes."""
        return len(game.tasks) > 1

    def start(self, pools: Sequence[Pool], random: Generator) -> Any:
        if not self._is_gated:
            return super().start(pools, random)
        weights = self._gate.first_weights(random)
        told = []
        for pool in pools:
            teams = [[self._gate.taken_from(b) for b in members_of(t)] for t in pool.brains]
            told.append(
                Pool([team_of([b for b, _ in team]) for team in teams], pool.scores, pool.task)
            )
            weights = weights if teams[0][0][1] is None else teams[0][0][1]
        return super().start(told, random).replace(gate=Adam.around(weights))

    def ask(self, generation: Generation) -> list[Batch]:
        self._generation = generation
        # The first generation is everyone's, so that there is a population from the start.
        alone = max(generation.number / _ALONE_GENERATIONS, self.share_used / _ALONE_SHARE)
        has_begun = all(own.generation for own in self.state.tasks)
        self._is_alone = self._is_gated and has_begun and alone < 1
        batches = [] if self._is_alone else super().ask(generation)
        if self._is_alone:
            self._rate = _FIRST_RATE * (1 - alone)
        elif generation.number % _LATER_PERIOD != 1:
            self._rate = 0
        else:
            self._rate = _LATER_RATE * (1 - self.share_used / _LAST_SHARE)
        if self._is_gated and self._rate > 0:
            random, stage = generation.random, generation.stages[-1]
            seeds = draw_seeds(random, Purpose.TRAIN, (_TRACED_TRIALS, 1))
            for task, own in enumerate(self.state.tasks):
                # Samples, since the gate must not be misled by teammates that have begun to move.
                leader = own.instances[0]
                lineups = leader.encoding.variants(leader.strategy.ask(_TRACED_TRIALS, random))
                batches.append(
                    Batch(self.as_played(lineups, task), task, seeds, stage, traced=True)
                )
        return batches

    def tell(self, outcomes: Sequence[Outcome]) -> Floats | None:
        if not self._is_alone:
            super().tell(outcomes)
        lives = lives_in([trace for outcome in outcomes for trace in outcome.traces])
        if self._gate.locks and self._is_alone:
            # Late cues, such as being hit, are easy, and would crowd out the early ones.
            lives = [Life(sensors[:PATIENCE], tasks[:PATIENCE]) for sensors, tasks in lives]
        if lives and (self._is_alone or not self._has_done_well(outcomes, len(lives))):
            lasso, random = _LASSO * (1 - self._rate / _FIRST_RATE), self._generation.random
            gate = trained(self._gate, self.state.gate, lives, self._rate, lasso, random)
            self.state = self.state.replace(gate=gate)
        return None

    def _has_done_well(self, outcomes: Sequence[Outcome], lives: int) -> bool:
        """A gate that locks early and rightly is left alone: specialists rely on its timing."""
        if not self._gate.locks:
            return False
        # A specialist's own modes are followed by one for each wrong verdict, and one that waits.
        last = [each.usage[..., -len(self.game.tasks) :] for each in outcomes if each.traces]
        *wrong, waited = np.concatenate(last).sum(axis=(0, 1, 2))
        return bool(waited < lives * PATIENCE / 2) and not any(wrong)

    def stage_scores(self) -> Floats | None:
        if self._is_alone:
            return np.full((len(self._generation.stages), len(self.game.scoreboard.names)), np.nan)
        return super().stage_scores()

    def as_played(self, lineups: Variants, task: int) -> Variants:
        if not self._is_gated:
            return lineups
        return self._gate.before_each(self._gate_brain(), lineups, task)

    def population(self) -> Sequence[Pool]:
        """The best-balanced combinations of specialists, each behind the gate."""
        pools, board = list(super().population()), self.game.scoreboard
        if not self._is_gated:
            return pools
        key = [*pools, self._gate_brain()]
        if not self._listed or self._listed[0] != key:
            choices = combinations(pools, board)
            rows = best_first(board, choices.scores)[: min(_CAPACITY, self.settings.population)]
            parts = (taken(pools, own) for own in choices.rows[rows, 0])
            brains = [self._gated(self._gate_brain(), *each) for each in parts]
            self._listed = key, Pool(brains, choices.scores[rows])
        return [self._listed[1]]

    def _behind(self, gate: Brain, *specialists: Brain | Team) -> Brain | Team:
        told = members_of(assembled(specialists))
        return team_of([self._gate.before(gate, each) for each in told])

    def _gate_brain(self) -> Brain:
        if not self._built or self._built[0] is not self.state.gate:
            self._built = self.state.gate, self._gate.brain(self.state.gate.weights)
        return self._built[1]
