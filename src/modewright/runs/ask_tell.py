"""`ask()` and `tell()`, for people who play the trials themselves."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from pathlib import Path
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from modewright.backends.batch import RANDOM, Batch, Lineup, Outcome, Trace, brains_of
from modewright.backends.stepwise import compiled_tally
from modewright.brain import Brain, Origin, Team, members_of
from modewright.brain.npc import Npc
from modewright.contract.game import GameSpec
from modewright.contract.trial import act_at_random, action_ranges, random_stream
from modewright.core.errors import ModewrightError, quoted
from modewright.core.files import PathLike
from modewright.runs.champion import varies_later
from modewright.runs.evolve import prepare, restored
from modewright.runs.folder import HISTORY, Run
from modewright.runs.history import append_history, cut_history, history_row
from modewright.runs.layout import lay_out, locked, require_room, require_unused, save_checkpoint
from modewright.runs.mode_names import save_champion
from modewright.runs.settings import Settings, has_limit
from modewright.runs.vector_trials import Played, VectorTrials
from modewright.search.choices import best_first, combinations, holds_teams
from modewright.search.search import Search

log = logging.getLogger("modewright")


class _RecordedNpc(Npc):
    """An NPC that also notes what a method may ask about: its modes, and what it sensed."""

    def __init__(self, brain: Brain, task: str, keeps_steps: bool) -> None:
        super().__init__(brain, task)
        self.usage = self._controller.usage[0]
        self._keeps_steps, self._fresh = keeps_steps, True
        self.steps: list[tuple[Any, bool, int]] = []

    def reset(self) -> None:
        super().reset()
        self._fresh = True

    def _act(self, task: int) -> None:
        super()._act(task)
        if self._keeps_steps:
            self.steps.append((self._sensors.copy(), self._fresh, task))
        self._fresh = False


class _RandomNpc(_RecordedNpc):
    """Takes the actions that a backend would draw for this `member` of the team."""

    def __init__(
        self, game: GameSpec, member: int, seed: int, task: str, keeps_steps: bool
    ) -> None:
        super().__init__(brains_of(RANDOM, game)[0], task, keeps_steps)
        self._ranges, self._member = action_ranges(game), member
        self._stream = random_stream(seed)
        self._drawn = np.zeros((len(game.actions), game.team_size), np.float32)

    def _act(self, task: int) -> None:
        super()._act(task)
        allowed = self._controller.allowed.repeat(self._drawn.shape[1], axis=1)
        act_at_random(self._ranges, self._stream, self._drawn, allowed)
        self._actions[:] = self._drawn[:, self._member]


@dataclass(frozen=True)
class Trial:
    """One play of `task` for you to make, under `rules`, with one of `npcs` for each of the team.

    Take all of the trial's randomness from `seed`.
    """

    task: str
    seed: int
    rules: Mapping[str, Any]
    npcs: Sequence[_RecordedNpc] = field(repr=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class OutsideGame(GameSpec):
    """A game that only declares its sensors, actions and objectives, since you play it."""


class Evolution:
    """A search whose trials you play. `settings` are those of `evolve`.

    With `out`, each `tell` is saved in that run's folder, which stays locked until `close`.
    """

    def __init__(
        self,
        game: str | GameSpec,
        out: PathLike | None = None,
        force: bool = False,
        **settings: Any,
    ) -> None:
        with ExitStack() as held:
            search, checked = prepare(game, None, settings)
            if search.game.roles:
                raise ModewrightError(
                    "ask() and tell() cannot play a game with roles. Use evolve()."
                )
            has_phases = checked.method == "auto-blind" or varies_later(search.game, checked)
            if has_phases and not has_limit(settings):
                log.warning(
                    "%s plans for a long run, and would spend a short one on its first phase. "
                    "Pass generations= with the number that you mean to play.",
                    checked.method,
                )
            if (path := None if out is None else Path(out)) is not None:
                require_unused(path, force)
                require_room(path, search)
                held.enter_context(locked(path))
                lay_out(path, search, checked)
            self._begin(search, checked, path, held.pop_all(), 0)

    @classmethod
    def resume(
        cls, path: PathLike, game: str | GameSpec | None = None, method: Any = None
    ) -> "Evolution":
        """Go on from the last `tell` that a run's folder holds. Pass an `OutsideGame` again."""
        Run(path)
        with ExitStack() as held:
            held.enter_context(locked(Path(path)))
            run, evolution = Run(path, game), cls.__new__(cls)
            if run.result or run.manifest.roles:
                raise ModewrightError(f"{path} is a run of evolve(). Go on with resume().")
            search = restored(run, run.settings, method)
            cut_history(run.path / HISTORY, search.state.generation)
            evolution._begin(search, run.settings, run.path, held.pop_all(), run.checkpoint.seconds)
        return evolution

    def _begin(
        self, search: Search, settings: Settings, path: Path | None, held: ExitStack, seconds: float
    ) -> None:
        self._search, self.settings, self.path = search, settings, path
        self._held, self._began = held, monotonic() - seconds
        self._asked: list[Trial] | VectorTrials | None = None
        self._is_closed = False

    def close(self) -> None:
        """Let another process, or `resume`, use the folder."""
        self._held.close()
        self._is_closed = self.path is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def generation(self) -> int:
        return self._search.state.generation

    def ask(self) -> list[Trial]:
        """The next generation's trials."""
        self._asked = [trial for batch in self._search.ask() for trial in self._trials(batch)]
        return list(self._asked)

    def ask_together(self) -> VectorTrials:
        """The same trials, with all their NPCs behind one `step`."""
        self._asked = VectorTrials(self._search.game, self._search.ask())
        return self._asked

    def tell(self, scores: Iterable[Mapping[str, ArrayLike]] | Mapping[str, Any]) -> None:
        """For each trial in order, its task's scores by name: one number, or one for each NPC.

        Or one table, in which each score has an entry for each trial.
        """
        search, asked = self._search, self._asked
        if asked is None:
            raise ModewrightError("call ask() before tell().")
        if self._is_closed:
            raise ModewrightError(f"it is closed. Go on with Evolution.resume({str(self.path)!r}).")
        told = _by_trial(scores) if isinstance(scores, Mapping) else list(scores)
        if len(told) != (expected := search.cost()):
            raise ModewrightError(f"tell() needs scores for {expected} trials; got {len(told)}.")
        played = (
            asked.played() if isinstance(asked, VectorTrials) else [_played(t.npcs) for t in asked]
        )
        waiting, stage = zip(told, played), search.stages[-1]
        means = search.tell([self._outcome(batch, waiting) for batch in search.ask()])
        self._asked = None
        if path := self.path:
            append_history(path / HISTORY, [history_row(search, stage, means)])
            save_checkpoint(path, search, monotonic() - self._began)
            save_champion(self._champion(), path)

    def population(self, most: int | None = None) -> list[Brain | Team]:
        """The brains, or mixed teams, so far: the best-balanced by training scores first."""
        game, pools = self._search.game, self._search.state.pools
        if not self.generation:
            raise ModewrightError("there is no population before the first tell().")
        choices = combinations(pools, game.scoreboard)
        most = most or getattr(self.settings, "population", max(len(pool.brains) for pool in pools))
        teams: list[Brain | Team] = []
        for index in best_first(game.scoreboard, choices.scores)[:most]:
            scores = game.scoreboard.named(choices.scores[index])
            origin = Origin(about=game.about, team_size=game.team_size, scores=scores)
            first, *others = (brain.pruned() for brain in members_of(choices[index]))
            teams.append(
                Team((first, *others), origin) if others else replace(first, origin=origin)
            )
        return teams

    def _champion(self) -> Brain | Team:
        """The papers' methods deal mixed teams from single brains, which have no score alone."""
        game = self._search.game
        # A file's scores are taken for those of fresh trials, and none have been played.
        origin = Origin(about=game.about, team_size=game.team_size)
        if not self.settings.mixed or holds_teams(self._search.state.pools):
            return replace(self.population(1)[0], origin=origin)
        members = cycle(members_of(each)[0] for each in self.population(game.team_size))
        return Team(tuple(islice(members, game.team_size)), origin)

    def _trials(self, batch: Batch) -> list[Trial]:
        game = self._search.game.at_stage(batch.stage)
        task, keeps_steps = game.tasks[batch.task], batch.traced or batch.observed

        def npc(lineup: Lineup, member: int, seed: int) -> _RecordedNpc:
            if not lineup:
                return _RandomNpc(game, member, seed, task, keeps_steps)
            return _RecordedNpc(lineup[member % len(lineup)], task, keeps_steps)

        return [
            Trial(
                task, seed, game.rule_values, [npc(lineup, i, seed) for i in range(game.team_size)]
            )
            for lineup, seeds in zip(batch.lineups, batch.seeds.tolist())
            for seed in seeds
        ]

    def _outcome(self, batch: Batch, waiting: Iterator[tuple[Any, Played]]) -> Outcome:
        game, board = self._search.game, self._search.game.scoreboard
        outcome = Outcome.blank(game, batch)
        for place, (told, (usage, trace)) in zip(np.ndindex(batch.seeds.shape), waiting):
            for column in board.columns_of(batch.task):
                score = board.column_fields[column]
                values = outcome.scores[(*place, score)]
                try:
                    values[:] = told.get(board.names[column], told.get(board.fields[score]))
                except (AttributeError, TypeError, ValueError):
                    values[:] = np.nan
                if not np.isfinite(values).all():
                    raise ModewrightError(
                        f"the trial of {game.tasks[batch.task]!r} with seed {batch.seeds[place]} "
                        f"needs a table with a finite {board.fields[score]!r}, for the team or for "
                        f"each NPC; got {quoted(told)}."
                    )
            _, brains, _, modes = outcome.usage.shape
            for member, own in enumerate(usage):
                outcome.usage[place[0], member % brains, :, : own.shape[1]] += own[:, :modes]
            outcome.steps[place] = max(own.sum() for own in usage)
            trace, readings = trace or _trace([], len(game.interface.sensors)), 0
            if batch.traced:
                outcome.traces.append(trace)
            if batch.observed:
                sensed = map(np.ascontiguousarray, (trace.sensors, trace.alive))
                for sensors, alive in zip(*sensed):
                    seen = sensors, alive, len(alive)
                    readings = compiled_tally()(outcome.sensors[place], readings, *seen)
        return outcome


def _by_trial(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    try:
        return [dict(zip(table, row)) for row in zip(*table.values(), strict=True)]
    except (TypeError, ValueError):
        raise ModewrightError("each score in the table needs an entry for each trial.") from None


def _played(npcs: Sequence[_RecordedNpc]) -> Played:
    sensed = next((npc.steps[0][0] for npc in npcs if npc.steps), None)
    return [npc.usage for npc in npcs], None if sensed is None else _trace(npcs, len(sensed))


def _trace(npcs: Sequence[_RecordedNpc], sensor_count: int) -> Trace:
    steps = max((len(npc.steps) for npc in npcs), default=0)
    alive, forgetting = np.zeros((2, steps, len(npcs)), np.bool_)
    sensors = np.zeros((steps, sensor_count, len(npcs)), np.float32)
    tasks = np.zeros(steps, np.int64)
    for index, npc in enumerate(npcs):
        for step, noted in enumerate(npc.steps):
            sensors[step, :, index], forgetting[step, index], tasks[step] = noted
            alive[step, index] = True
    return Trace(sensors, alive, forgetting, tasks)
