"""Playing in the game's own engine: a copy of it for each worker, restarted if it fails."""

import json
import logging
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from itertools import cycle, islice
from math import prod
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import (
    Batch,
    Lineup,
    Outcome,
    RandomBrain,
    RoleVariants,
    Trace,
    Variants,
    joined,
    split,
)
from modewright.backends.faults import trial_fault
from modewright.brain import Brain, Origin
from modewright.brain.file import to_data
from modewright.contract.game import GameSpec
from modewright.contract.roles import role_games
from modewright.core import limits
from modewright.core.errors import GameError, quoted
from modewright.core.processes import available_cores, map_on_threads
from modewright.core.seeds import reported_seed
from modewright.engines.connection import Connection, EngineFault
from modewright.engines.game import EngineGame

log = logging.getLogger("modewright")

Numbers = NDArray[np.float64]

_CHUNK_TRIALS = 1024
# A worker's share comes in up to so many chunks, if each then lasts long enough to repay a request.
_CHUNKS_A_WORKER, _CHUNK_SECONDS = 8, 0.02
# Work that takes less time is done sooner by one engine than by waking several.
_SHARED_SECONDS = 0.004
# Trials that record their sensors give long answers.
_RECORDED_TRIALS = 8
# The columns of a recorded step, before its sensors.
_TASK, _IS_FRESH = _HEADINGS = range(2)

# A parent is played again in every generation.
_files: WeakKeyDictionary[Brain, str] = WeakKeyDictionary()


class EngineBackend(AbstractContextManager["EngineBackend"]):
    def __init__(self, game: EngineGame, workers: int | None = None) -> None:
        self.game = game
        self._size = 1 if game.project.settings.editor else workers or available_cores()
        self._workers: list[_Worker] = []
        self._seconds_a_trial = _CHUNK_SECONDS

    def __exit__(self, *_: object) -> None:
        while self._workers:
            self._workers.pop().close()

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        self._workers = self._workers or [_Worker(self.game) for _ in range(self._size)]
        trials, began = max(1, sum(batch.seeds.size for batch in batches)), time.perf_counter()
        seconds = trials * self._seconds_a_trial
        players = [each.play for each in self._workers[: 1 if seconds < _SHARED_SECONDS else None]]
        chunks = list(split(batches, 1, _chunk_size(trials, seconds, len(players))))
        work = [batches[chunk.batch].part(chunk) for chunk in chunks]
        try:
            parts = map_on_threads(players, work) if players[1:] else [*map(players[0], work)]
        except BaseException:
            self.__exit__()
            raise
        self._seconds_a_trial = (time.perf_counter() - began) / trials
        return joined(self.game, batches, chunks, parts)


def _chunk_size(trials: int, seconds: float, workers: int) -> int:
    turns = min(_CHUNKS_A_WORKER, int(seconds / _CHUNK_SECONDS))
    chunks = workers * max(1, turns) if workers > 1 else 1
    return min(_CHUNK_TRIALS, -(-trials // chunks))


def show(game: EngineGame, lineup: Lineup, seed: int, tasks: Sequence[int], trials: int) -> None:
    """Play `evaluate`'s first trials in the engine's own window, or until that is closed."""
    try:
        with closing(game.connect(shown=True)) as engine:
            for trial in range(trials):
                for task in tasks:
                    batch = Batch([lineup], task, np.array([[reported_seed(seed, task, trial)]]))
                    _Exchange(game, batch).play(engine, range(1), shown=True)
    except EngineFault as fault:
        if not fault.is_goodbye:
            raise GameError(f"the engine of {game.name} {fault}") from None


class _Worker:
    """It starts an engine when it first needs one."""

    def __init__(self, game: EngineGame) -> None:
        self._game, self._is_busy, self._is_closed = game, False, False
        self._engine: Connection | None = None

    def play(self, batch: Batch) -> Outcome:
        exchange, trials = _Exchange(self._game, batch), range(batch.seeds.size)
        size = _RECORDED_TRIALS if exchange.is_recorded else len(trials)
        self._is_busy = True
        try:
            for first in trials[::size]:
                exchange.play(self._started(), trials[first : first + size])
        except EngineFault as fault:
            self._stop()
            if self._is_closed:
                raise
            log.warning("The engine %s. Starting it again.", fault.deed)
            self._replay(exchange, trials[exchange.played :])
        self._is_busy = False
        return exchange.outcome

    def close(self) -> None:
        self._is_closed = True
        if self._engine and not self._is_busy:
            self._engine.release()
        else:
            self._stop()

    def _replay(self, exchange: "_Exchange", trials: range) -> None:
        """One by one, so that a second failure has a known seed."""
        batch = exchange.batch
        for trial in trials:
            try:
                exchange.play(self._started(), range(trial, trial + 1))
            except EngineFault as fault:
                seed, deed = int(batch.seeds.flat[trial]), f"After a restart, the engine {fault}"
                raise trial_fault(self._game, batch.task, seed, batch.stage, None, deed) from None

    def _started(self) -> Connection:
        engine = self._engine = self._engine or self._game.connect()
        if self._is_closed:
            self._stop()
            raise GameError("the engine was closed.")
        return engine

    def _stop(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()


class _Lineups(NamedTuple):
    files: list[str]
    # For each lineup and NPC: its file, and its row of `weights` or else -1.
    places: NDArray[np.int64]
    weights: Numbers


class _Exchange:
    """A batch as requests, and their answers as its outcome. Trials are counted row by row."""

    def __init__(self, game: EngineGame, batch: Batch) -> None:
        self.batch, self.outcome, self.played = batch, Outcome.blank(game, batch), 0
        self.is_recorded = batch.traced or batch.observed
        self._game, self._lineups = game, _lineups_of(batch.lineups, game)
        self._fields = len(game.scoreboard.fields)
        roles, names = role_games(game), game.interface.sensor_names
        # By NPC: the game as its role sees it, and where its sensors stand in a recorded step.
        self._views: list[GameSpec] = [roles[g.role] for g in game.groups for _ in g.npcs]
        self._views = self._views or [game] * game.team_size
        self._columns = [
            [
                *_HEADINGS,
                *(_IS_FRESH + names.index(name) for name in view.interface.sensor_names[1:]),
            ]
            for view in (self._views if self.is_recorded else ())
        ]
        self._needed = np.zeros((game.team_size, self._fields), np.bool_)
        for needed, own in zip(self._needed, (view.scoreboard for view in self._views)):
            for field in own.column_fields[own.columns_of(batch.task)]:
                needed[game.scoreboard.fields.index(own.fields[field])] = True
        self._counts = self._fields + self.outcome.usage[0, 0].size

    def play(self, engine: Connection, trials: range, shown: bool = False) -> None:
        engine.send(*self._request(trials, shown))
        while self.played < trials.stop:
            message, numbers = engine.receive()
            count = message.get("played")
            if type(count) is not int or not 0 < count <= trials.stop - self.played:
                raise engine.fault(f"answered {quoted(message)}")
            try:
                self._take(count, numbers)
            except ValueError as error:
                raise engine.fault(str(error)) from None

    def _request(self, trials: range, shown: bool) -> tuple[str, Numbers]:
        game, batch, (files, places, weights) = self._game, self.batch, self._lineups
        places = places[np.array(trials) // batch.seeds.shape[1]]
        # Only the files and weights that these trials use are sent.
        last = places.max(axis=(0, 1)) + 1
        first = np.where(places < 0, last, places).min(axis=(0, 1))
        places = np.where(places < 0, -1, places - first)
        places[..., 1] *= weights.shape[1]
        rows = np.column_stack([batch.seeds.flat[trials], places.reshape(len(trials), -1)])
        request = {
            "task": int(batch.task),
            "rules": {k: float(r.number) for k, r in game.at_stage(batch.stage).rules.items()},
            "scores": game.scoreboard.fields,
            "modes": self.outcome.usage.shape[-1],
            "record": self.is_recorded,
            "shown": shown,
            "trials": rows.tolist(),
        }
        brains = ", ".join(files[first[0] : last[0]])
        text = json.dumps(request, ensure_ascii=False).removesuffix("}")
        return f'{text}, "brains": [{brains}]}}', weights[first[1] : last[1]]

    def _take(self, count: int, numbers: Numbers) -> None:
        """Take in the next `count` trials, or none of them."""
        game, outcome, team = self._game, self.outcome, self._game.team_size
        records: list[Numbers] = []
        if self.is_recorded:
            numbers, records = self._without_records(count * team, numbers)
        if len(numbers) != count * team * self._counts:
            raise ValueError("sent the wrong number of results")
        table = numbers.reshape(count, team, -1)
        scores, usage = table[..., : self._fields], table[..., self._fields :]
        _require_whole(usage, limits.TRIAL_STEPS + 1, "counts of steps")
        board, finite = game.scoreboard, np.isfinite(scores)
        for trial, npc, field in np.argwhere(~finite & self._needed)[:1]:
            raise ValueError(
                f"left the score {quoted(board.fields[field])} of NPC {npc} unset, or set it "
                f"to {scores[trial, npc, field]}"
            )
        place = np.divmod(np.arange(self.played, self.played + count), outcome.steps.shape[1])
        outcome.scores[place] = np.where(finite, scores, 0).swapaxes(1, 2)
        outcome.steps[place] = usage.sum(axis=2).max(axis=1)
        by_brain = usage.reshape(count, -1, *outcome.usage.shape[1:]).sum(axis=1)
        np.add.at(outcome.usage, place[0], by_brain.astype(np.int64))
        for at, first in zip(zip(*place), range(0, len(records), team)):
            trace = _trace(records[first : first + team])
            if self.batch.traced:
                outcome.traces.append(trace)
            npcs = self.batch.observed_npcs
            if self.batch.observed and trace.alive[:, npcs].any():
                outcome.sensors[at] = _statistics(_trace(records[first : first + team][npcs]))
        self.played += count

    def _without_records(self, npcs: int, numbers: Numbers) -> tuple[Numbers, list[Numbers]]:
        """Each NPC's counts are followed by a row for each step that they count."""
        width, counts, records = len(_HEADINGS) + len(self._game.interface.sensors) - 1, [], []
        for columns in islice(cycle(self._columns), npcs):
            own, numbers = numbers[: self._counts], numbers[self._counts :]
            _require_whole(own[self._fields :], limits.TRIAL_STEPS + 1, "counts of steps")
            size = int(own[self._fields :].sum()) * len(columns)
            if size > len(numbers):
                raise ValueError("sent too few recorded steps")
            record = np.zeros((size // len(columns), width))
            record[:, columns], numbers = numbers[:size].reshape(-1, len(columns)), numbers[size:]
            _require_whole(record[:, _TASK], len(self._game.tasks), "tasks")
            counts.append(own)
            records.append(record)
        return np.concatenate([*counts, numbers]), records


def _require_whole(numbers: Numbers, end: int, what: str) -> None:
    if not ((numbers >= 0) & (numbers < end) & (numbers == np.floor(numbers))).all():
        raise ValueError(f"sent impossible {what}")


def _lineups_of(lineups: Sequence[Lineup], game: EngineGame) -> _Lineups:
    places = np.zeros((len(lineups), game.team_size, 2), np.int64)
    names = [role.name for role in game.roles]
    roles = [names.index(group.role) for group in game.groups for _ in group.npcs] or [0]

    def entries(lineup: Sequence[Brain | None]) -> list[str]:
        """One for each NPC, unless the game has no roles and all share it."""
        return [
            f'{{"role": {role}}}'
            if brain is None or isinstance(brain, RandomBrain)
            else f'{{"role": {role}, "file": {_file(brain)}}}'
            for brain, role in zip(lineup or [None] * len(roles), cycle(roles))
        ]

    if isinstance(lineups, Variants):
        weights: NDArray[Any]
        if isinstance(lineups, RoleVariants):
            files, places[..., 0], places[..., 1] = entries(lineups.topology), range(len(roles)), -1
            # A row for each varied group of each lineup, all as long as the longest.
            widths = [len(each.brain.links) for each in lineups.varied.values()]
            weights = np.zeros((len(lineups), len(widths), max(widths)), np.float32)
            for index, (npcs, each) in enumerate(lineups.varied.items()):
                weights[:, index, : widths[index]] = each.weights[:, _by_target(each.brain)]
                places[:, npcs, 1] = np.arange(len(lineups))[:, None] * len(widths) + index
        else:
            files = entries([lineups.brain])
            weights = lineups.weights[..., _by_target(lineups.brain)]
            places[..., 1] = np.arange(prod(weights.shape[:-1])).reshape(len(lineups), -1)
        weights = weights.reshape(prod(weights.shape[:-1]), -1)
        if game.bits == 64:
            # With the digits that a brain's file and its export would have.
            weights = weights.astype(str)
        return _Lineups(files, places, weights.astype(np.float64))
    files = []
    for index, lineup in enumerate(lineups):
        own = entries(lineup)
        places[index, :, 0], places[index, :, 1] = len(files) + np.arange(len(own)), -1
        files += own
    return _Lineups(files, places, np.zeros((0, 1)))


def _by_target(brain: Brain) -> NDArray[np.intp]:
    return np.argsort(brain.links["target"], kind="stable")


def _file(brain: Brain) -> str:
    if brain not in _files:
        bare = replace(brain, links=brain.links[_by_target(brain)], origin=Origin())
        _files[brain] = json.dumps(to_data(bare, with_meanings=False), ensure_ascii=False)
    return _files[brain]


def _trace(records: Sequence[Numbers]) -> Trace:
    """An engine records each NPC apart, so a step here is each NPC's so-manyth."""
    longest = max(records, key=len)
    rows = np.zeros((*longest.shape, len(records)))
    for npc, record in enumerate(records):
        rows[: len(record), :, npc] = record
    alive = np.arange(len(longest))[:, None] < [len(record) for record in records]
    forgetting = rows[:, _IS_FRESH] != 0
    rows[:, _IS_FRESH] = 1  # now the bias
    with np.errstate(all="ignore"):
        sensors = rows[:, _IS_FRESH:].astype(np.float32)
    return Trace(sensors, alive, forgetting, longest[:, _TASK].astype(np.int64))


def _statistics(trace: Trace) -> Any:
    """As `tally_sensors` gives them."""
    readings = trace.sensors.swapaxes(1, 2)[trace.alive]
    readings = np.where(abs(readings) <= limits.SENSOR_MAGNITUDE, readings, 0).astype(np.float64)
    last = readings[-trace.alive[-1].sum() :]
    squares = readings * readings
    return readings.mean(0), squares.mean(0), readings.min(0), readings.max(0), last.mean(0)
