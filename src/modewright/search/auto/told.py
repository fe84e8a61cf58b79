"""`auto`: a race of evolution strategies on each task, and an archive of what they find."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Outcome
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError
from modewright.search.auto.archive import Archive, Ledger
from modewright.search.auto.memory import flattened, rebuilt
from modewright.search.auto.racing import Racing
from modewright.search.auto.track import Field
from modewright.search.matches import Stages, results_of
from modewright.search.old_auto import Pool, Progress, Round, Verdict
from modewright.search.settings import SearchSettings

# A smaller archive could not keep what scouts find, so their trials go to the winner.
_PLACES_FOR_A_RANGE = 16
_PLACES_A_SPECIALIST = 20


class State(NamedTuple):
    fields: list[Field]
    ledgers: list[Ledger]
    spent: int = 0
    stage: int = 0


class Auto(Racing):
    def __init__(self, game: GameSpec, settings: SearchSettings) -> None:
        usual = settings.population if len(game.trial_tasks) == 1 else _PLACES_A_SPECIALIST
        self._capacity = settings.places or usual
        has_room = self._capacity >= _PLACES_FOR_A_RANGE
        self._rungs = self._capacity // 3 if has_room else 0
        super().__init__(game, settings, sends_scouts=has_room)

    def seeded(self, pools: Sequence[Pool]) -> Progress:
        found = [track.field_from(pool.brains[0]) for track, pool in zip(self.tracks, pools)]
        fields = [field for field in found if field]
        if not len(fields) == len(pools) == len(self.tracks):
            raise ModewrightError("auto can only start from another run of auto.")
        return Progress((), flattened("auto", State(fields, [])))

    def plan(self, progress: Progress, stages: Stages, random: Generator) -> Round:
        state, archives = self._resumed(progress, stages[-1] or 0)
        playing, share = self.unsolved(state.fields), state.spent / self.horizon
        heats = [t.heat(state.fields[t.task], stages[-1], share, random) for t in playing]
        dues = [archives[track.task].due(self.replays) for track in playing]
        matches = [
            self.matches([*heat.brains, *due.values()], [track.task], stages, random)
            for track, heat, due in zip(playing, heats, dues)
        ]

        def conclude(outcomes: Sequence[Outcome]) -> Verdict:
            fields, kept = list(state.fields), list(archives)
            means = [np.tile(each.pool.scores[:1], (len(stages), 1)) for each in archives]
            for track, heat, due, results in zip(
                playing, heats, dues, results_of(matches, outcomes)
            ):
                sampled, replayed = np.split(results.scores, [len(heat.brains)])
                fields[track.task] = heat.conclude(sampled)
                archive = archives[track.task].replayed(list(due), replayed)
                kept[track.task] = archive.joined_by(
                    heat.brains, sampled, self._capacity, self._rungs
                )
                means[track.task] = results.by_stage[:, 0]
            spent = state.spent + sum(outcome.steps.size for outcome in outcomes)
            after = State(fields, [each.ledger for each in kept], spent, stages[-1] or 0)
            progress = Progress([each.pool for each in kept], flattened("auto", after))
            return Verdict(progress, np.fmax.reduce(means))

        return Round([batch for each in matches for batch in each.batches], conclude)

    def _resumed(self, progress: Progress, stage: int) -> tuple[State, list[Archive]]:
        board = self.game.scoreboard
        tasks = [track.task for track in self.tracks] if len(self.tracks) > 1 else [None]
        empty = [Archive.empty(board, task) for task in tasks]
        if not progress.memory:
            return State([track.first_field() for track in self.tracks], []), empty
        state = rebuilt(State, "auto", progress.memory)
        if state.stage != stage or not progress.pools:
            return state._replace(fields=[field.refreshed() for field in state.fields]), empty
        return state, [Archive(board, *each) for each in zip(progress.pools, state.ledgers)]
