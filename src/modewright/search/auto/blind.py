"""`auto-blind`: the races of `auto`, run behind a gate that picks a mode from what the NPC senses.

The specialists evolve with the gate in place, so they learn to live with its delays and mistakes.
"""

from collections.abc import Sequence
from typing import NamedTuple

from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError
from modewright.core.seeds import Purpose, draw_seeds
from modewright.search.auto.archive import Archive, Ledger
from modewright.search.auto.gate import PATIENCE, GatePlan, behind_gate
from modewright.search.auto.lessons import Life, Pupil, lives_in, taught
from modewright.search.auto.memory import flattened, rebuilt
from modewright.search.auto.racing import Racing
from modewright.search.auto.told import Auto
from modewright.search.auto.track import Field
from modewright.search.construction import side_by_side
from modewright.search.matches import Stages, results_of
from modewright.search.old_auto import Method, Pool, Progress, Round, Verdict
from modewright.search.settings import SearchSettings

# The gate learns alone at first, for this many trials a task or this share of the budget.
_HEAD_START_TRIALS, _HEAD_START_SHARE = 1500, 0.05
# Later lessons are rarer and gentler, and they end in time for the specialists to settle.
_LATER_CHANCE, _LAST_LESSON_SHARE = 0.25, 0.75
_FIRST_RATE, _LATER_RATE = 0.02, 0.005
_TRACED_TRIALS = 4
_REPLAYS, _CAPACITY = 2, 12


class State(NamedTuple):
    fields: list[Field]
    pupil: Pupil
    ledger: Ledger
    spent: int = 0
    stage: int = 0


class AutoBlind(Racing):
    def __init__(self, game: GameSpec, settings: SearchSettings) -> None:
        super().__init__(game, settings)
        self._plan = GatePlan(game.interface, locks=not game.task_changes)
        self._head_start = min(
            _HEAD_START_TRIALS * len(self.tracks), _HEAD_START_SHARE * self.horizon
        )

    @classmethod
    def for_game(cls, game: GameSpec, settings: SearchSettings) -> Method:
        """With one task, there is nothing to be blind to."""
        return cls(game, settings) if len(game.tasks) > 1 else Auto(game, settings)

    def seeded(self, pools: Sequence[Pool]) -> Progress:
        raise ModewrightError("auto-blind cannot start from another run.")

    def plan(self, progress: Progress, stages: Stages, random: Generator) -> Round:
        state, archive = self._resumed(progress, stages[-1] or 0, random)
        share, gate = state.spent / self.horizon, self._plan.brain(state.pupil.weights)
        leaders = [track.leader(field) for track, field in zip(self.tracks, state.fields)]

        def blinded(specialist: Brain, task: int) -> Brain:
            parts = [*leaders[:task], specialist, *leaders[task + 1 :]]
            return behind_gate(gate, side_by_side(parts) if len(parts) > 1 else specialist)

        playing = self.unsolved(state.fields) if state.spent >= self._head_start else []
        heats = [t.heat(state.fields[t.task], stages[-1], share, random) for t in playing]
        matches = [
            self.matches([blinded(each, t.task) for each in heat.brains], [t.task], stages, random)
            for t, heat in zip(playing, heats)
        ]
        whole, due = blinded(leaders[0], 0), archive.due(_REPLAYS)
        matches.append(self.matches([whole, *due.values()], self.game.trial_tasks, stages, random))
        rate = (_LATER_RATE if playing else _FIRST_RATE) * (1 - share / _LAST_LESSON_SHARE)
        learns = rate > 0 and (not playing or random.random() < _LATER_CHANCE)
        seeds = draw_seeds(random, Purpose.TRAIN, (1, _TRACED_TRIALS))
        lessons = [
            Batch([(whole,)], t.task, seeds, stages[-1], True) for t in self.tracks if learns
        ]

        def conclude(outcomes: Sequence[Outcome]) -> Verdict:
            *sampled, tried = results_of(matches, outcomes)
            fields = list(state.fields)
            for track, heat, results in zip(playing, heats, sampled):
                fields[track.task] = heat.conclude(results.scores)
            lives = lives_in([trace for outcome in outcomes for trace in outcome.traces])
            if self._plan.locks and not playing:
                # Late cues, such as being hit, are easy, and would crowd out the early ones.
                lives = [Life(sensors[:PATIENCE], tasks[:PATIENCE]) for sensors, tasks in lives]
            pupil = taught(self._plan, state.pupil, lives, rate, random) if lives else state.pupil
            kept = archive.replayed(list(due), tried.scores[1:])
            kept = kept.joined_by(
                [whole], tried.scores[:1], min(self.settings.population, _CAPACITY)
            )
            spent = state.spent + sum(outcome.steps.size for outcome in outcomes)
            after = State(fields, pupil, kept.ledger, spent, stages[-1] or 0)
            return Verdict(Progress([kept.pool], flattened("blind", after)), tried.by_stage[:, 0])

        return Round([*(batch for each in matches for batch in each.batches), *lessons], conclude)

    def _resumed(self, progress: Progress, stage: int, random: Generator) -> tuple[State, Archive]:
        empty = Archive.empty(self.game.scoreboard, None)
        if not progress.memory:
            weights = self._plan.first_weights(random)
            fields = [track.first_field() for track in self.tracks]
            return State(fields, Pupil(weights, weights * 0, weights * 0), empty.ledger), empty
        state = rebuilt(State, "blind", progress.memory)
        if state.stage != stage:
            return state._replace(fields=[field.refreshed() for field in state.fields]), empty
        return state, Archive(empty.board, progress.pools[0], state.ledger)
