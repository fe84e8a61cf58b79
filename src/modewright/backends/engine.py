"""Playing in the game's own engine: a copy of it for each worker, restarted if it fails."""

import json
import logging
import time
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import cache, lru_cache
from itertools import cycle, islice, product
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
)
from modewright.backends.faults import trial_fault
from modewright.brain import Brain, Origin
from modewright.brain.file import to_data
from modewright.contract.game import Conditions, GameSpec
from modewright.contract.roles import role_games
from modewright.core import limits
from modewright.core.errors import GameError, quoted
from modewright.core.processes import available_cores, map_on_threads
from modewright.core.seeds import reported_seed
from modewright.engines.connection import Connection, EngineFault, answering
from modewright.engines.game import EngineGame

log = logging.getLogger("modewright")

Numbers = NDArray[np.float64]

# A free worker takes the next share of the trials. There are up to so many for each worker, if
# each then lasts long enough to repay a request.
_SHARE_TRIALS, _SHARES_A_WORKER, _SHARE_SECONDS = 1024, 8, 0.02
# Each further engine needs this much work to repay waking it.
_LEAST_SECONDS = 0.0003
# Trials that record their sensors give long answers.
_RECORDED_TRIALS = 8
# The columns of a recorded step, before its sensors.
_TASK, _IS_FRESH = _HEADINGS = range(2)

# A parent is played again in every generation.
_files: WeakKeyDictionary[Brain, str] = WeakKeyDictionary()


class EngineBackend(AbstractContextManager["EngineBackend"]):
    """One thread serves all engines: handing work to others takes as long as a cheap generation."""

    def __init__(self, game: EngineGame, workers: int | None = None) -> None:
        self.game, self._layout = game, _Layout(game)
        self._size = 1 if game.project.settings.editor else workers or available_cores()
        self._workers: list[_Worker] = []
        self._seconds_a_trial = _SHARE_SECONDS

    def __exit__(self, *_: object) -> None:
        while self._workers:
            self._workers.pop().close()

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        self._workers = self._workers or [_Worker(self.game) for _ in range(self._size)]
        trials, began = max(1, sum(batch.seeds.size for batch in batches)), time.perf_counter()
        exchanges = [_Exchange(self._layout, batch) for batch in batches]
        size = _share_size(trials, trials * self._seconds_a_trial, self._size)
        try:
            self._serve(_shares(exchanges, size))
        except BaseException:
            self.__exit__()
            raise
        self._seconds_a_trial = (time.perf_counter() - began) / trials
        return [exchange.outcome() for exchange in exchanges]

    def _serve(self, shares: "deque[deque[_Request]]") -> None:
        busy = self._workers[: len(shares)]
        if all(worker.engine for worker in busy):
            for worker in busy:
                worker.ask(shares)
        else:
            # Engines take long to start.
            map_on_threads([lambda worker: worker.ask(shares)] * len(busy), busy)
        while busy := [worker for worker in busy if worker.requests]:
            ready = [worker.started() for worker in busy]
            # The order of answers matters only while some engine has more to be sent.
            if busy[1:] and (shares or any(len(worker.requests) > 1 for worker in busy)):
                ready = answering(ready)
            for worker in busy:
                if not ready or worker.engine in ready:
                    worker.listen(bool(ready), shares)


def _share_size(trials: int, seconds: float, workers: int) -> int:
    workers = min(workers, int(seconds / _LEAST_SECONDS))
    turns = min(_SHARES_A_WORKER, int(seconds / _SHARE_SECONDS))
    return min(_SHARE_TRIALS, -(-trials // (workers * max(1, turns) if workers > 1 else 1)))


def _shares(exchanges: Sequence["_Exchange"], size: int) -> "deque[deque[_Request]]":
    """All the trials, `size` at a time, though they be of several batches."""
    shares, room = deque[deque[_Request]](), 0
    for exchange in exchanges:
        trials = range(exchange.batch.seeds.size)
        while trials:
            if not room:
                shares.append(deque())
                room = size
            own = trials[: min(room, _RECORDED_TRIALS) if exchange.is_recorded else room]
            shares[-1].append(_Request(exchange, own))
            trials, room = trials[len(own) :], room - len(own)
    return shares


def show(game: EngineGame, lineup: Lineup, seed: int, tasks: Sequence[int], trials: int) -> None:
    """Play `evaluate`'s first trials in the engine's own window, or until that is closed."""
    try:
        with closing(game.connect(shown=True)) as engine:
            for trial in range(trials):
                for task in tasks:
                    batch = Batch([lineup], task, np.array([[reported_seed(seed, task, trial)]]))
                    _Exchange(_Layout(game), batch, shown=True).play(engine, 0)
    except EngineFault as fault:
        if not fault.is_goodbye:
            raise GameError(f"the engine of {game.name} {fault}") from None


class _Request(NamedTuple):
    exchange: "_Exchange"
    trials: range


class _Worker:
    """It starts an engine when it first needs one. That is playing the first of its `requests`."""

    def __init__(self, game: EngineGame) -> None:
        self._game, self._is_closed = game, False
        self.engine: Connection | None = None
        self.requests = deque[_Request]()

    def ask(self, shares: deque[deque[_Request]]) -> None:
        """Send the next request, if there is one, from its own share or else from a new one."""
        while True:
            try:
                self.requests = self.requests or shares.popleft()
            except IndexError:
                return
            exchange, trials = self.requests[0]
            try:
                self.started().send(*exchange.request(trials))
                return
            except EngineFault as fault:
                self._replay(fault)

    def listen(self, has_answered: bool, shares: deque[deque[_Request]]) -> None:
        exchange, trials = self.requests[0]
        try:
            if not has_answered:
                self.started().require_answer()
                return
            if rest := trials[exchange.hear(self.started(), trials) :]:
                self.requests[0] = _Request(exchange, rest)
                return
            self.requests.popleft()
        except EngineFault as fault:
            self._replay(fault)
        self.ask(shares)

    def started(self) -> Connection:
        engine = self.engine = self.engine or self._game.connect()
        if self._is_closed:
            self._stop()
            raise GameError("the engine was closed.")
        return engine

    def close(self) -> None:
        self._is_closed = True
        if self.engine and not self.requests:
            self.engine.release()
        else:
            self._stop()

    def _replay(self, fault: EngineFault) -> None:
        """The request that failed, a trial at a time, so that a second failure has a known seed."""
        self._stop()
        if self._is_closed:
            raise fault
        log.warning("The engine %s. Starting it again.", fault.deed)
        exchange, trials = self.requests[0]
        for trial in trials:
            try:
                exchange.play(self.started(), trial)
            except EngineFault as again:
                batch, deed = exchange.batch, f"After a restart, the engine {again}"
                seed = int(batch.seeds.flat[trial])
                raise trial_fault(self._game, batch.task, seed, batch.stage, None, deed) from None
        self.requests.popleft()

    def _stop(self) -> None:
        engine, self.engine = self.engine, None
        if engine:
            engine.close()


class _Layout:
    """What all of a game's requests and answers have in common."""

    def __init__(self, game: EngineGame) -> None:
        self.game, roles, names = game, role_games(game), game.interface.sensor_names
        self.roles = [[*roles].index(group.role) for group in game.groups for _ in group.npcs] or [
            0
        ]
        # By NPC: the game as its role sees it, and where its sensors stand in a recorded step.
        views: list[GameSpec] = [roles[group.role] for group in game.groups for _ in group.npcs]
        views = views or [game] * game.team_size
        places = {name: _IS_FRESH + index for index, name in enumerate(names)}
        self.columns = [
            [*_HEADINGS, *map(places.__getitem__, view.interface.sensor_names[1:])]
            for view in views
        ]
        # The scores that must be set, by [task, npc, field].
        fields = game.scoreboard.fields
        self.needed = np.zeros((len(game.tasks), game.team_size, len(fields)), np.bool_)
        for task, (npc, view) in product(game.trial_tasks, enumerate(views)):
            own = view.scoreboard
            for field in own.column_fields[own.columns_of(task)]:
                self.needed[task, npc, fields.index(own.fields[field])] = True
        self.heading = cache(self._heading)

    def _heading(self, task: int, stage: Conditions, modes: int, record: bool, shown: bool) -> str:
        """A request's text, up to its trials."""
        rules = {name: float(rule.number) for name, rule in self.game.at_stage(stage).rules.items()}
        table = {"task": int(task), "rules": rules, "scores": self.game.scoreboard.fields}
        table |= {"modes": modes, "record": record, "shown": shown}
        return json.dumps(table, ensure_ascii=False).removesuffix("}")


class _Lineups(NamedTuple):
    files: list[str]
    # Where each lineup's files start, and the last's end. With none, all lineups share all files.
    starts: list[int]
    # For each lineup and NPC: its file, and where its weights start or else -1.
    places: NDArray[np.int64]
    weights: NDArray[Any]  # a row for each lineup


class _Exchange:
    """A batch as requests, and their answers as its outcome. Trials are counted row by row."""

    def __init__(self, layout: _Layout, batch: Batch, shown: bool = False) -> None:
        self._layout, self._game = layout, (game := layout.game)
        self.batch, self._outcome = batch, Outcome.blank(game, batch)
        self.is_recorded = batch.traced or batch.observed
        self._lineups = _lineups_of(batch.lineups, layout)
        self._fields = len(game.scoreboard.fields)
        self._counts = self._fields + self._outcome.usage[0, 0].size
        self._table = np.zeros((batch.seeds.size, game.team_size, self._counts))
        self._traces: dict[int, Trace] = {}
        modes = self._outcome.usage.shape[-1]
        self._heading = layout.heading(batch.task, batch.stage, modes, self.is_recorded, shown)
        places = self._lineups.places.reshape(len(batch.seeds), -1).repeat(batch.seeds.shape[1], 0)
        self._rows = np.concatenate([batch.seeds.reshape(-1, 1), places], axis=1)

    def play(self, engine: Connection, trial: int) -> None:
        engine.send(*self.request(range(trial, trial + 1)))
        self.hear(engine, range(trial, trial + 1))

    def request(self, trials: range) -> tuple[str, NDArray[Any]]:
        """Only the files and weights that these trials use are sent."""
        (files, starts, _, weights), count = self._lineups, self.batch.seeds.shape[1]
        first, end = trials[0] // count, trials[-1] // count + 1
        rows = self._rows[trials.start : trials.stop].copy()
        if starts:
            files = files[starts[first] : starts[end]]
            rows[:, 1::2] -= starts[first]
        elif first:
            rows[:, 2::2] -= first * weights.shape[1]
        # `json` takes far longer over so many short lists.
        row = f"[{'%d,' * (rows.shape[1] - 1)}%d]"
        text = ",".join([row] * len(rows)) % tuple(rows.ravel().tolist())
        text = f'{self._heading}, "trials": [{text}], "brains": [{", ".join(files)}]}}'
        return text, weights[first:end]

    def hear(self, engine: Connection, trials: range) -> int:
        """Take in an answer, for the first so many of `trials`."""
        message, numbers = engine.receive()
        count = message.get("played")
        if type(count) is not int or not 0 < count <= len(trials):
            raise engine.fault(f"answered {quoted(message)}")
        try:
            self.take(trials[:count], numbers)
        except ValueError as error:
            raise engine.fault(str(error)) from None
        return count

    def take(self, trials: range, numbers: Numbers) -> None:
        """Take in all of these trials, or none of them."""
        game, team, count = self._game, self._game.team_size, len(trials)
        records: list[Numbers] = []
        if self.is_recorded:
            numbers, records = self._without_records(count * team, numbers)
        if len(numbers) != count * team * self._counts:
            raise ValueError("sent the wrong number of results")
        table = numbers.reshape(count, team, -1)
        _require_whole(table[..., self._fields :], limits.TRIAL_STEPS + 1, "counts of steps")
        if not np.isfinite(numbers).all():
            finite = np.isfinite(table)
            unset = ~finite[..., : self._fields] & self._layout.needed[self.batch.task]
            for trial, npc, field in np.argwhere(unset):
                raise ValueError(
                    f"left the score {quoted(game.scoreboard.fields[field])} of NPC {npc} unset, "
                    f"or set it to {table[trial, npc, field]}"
                )
            table = np.where(finite, table, 0)
        self._table[trials.start : trials.stop] = table
        for trial, first in zip(trials, range(0, len(records), team)):
            own = records[first : first + team]
            if self.batch.traced:
                self._traces[trial] = _trace(own)
            if self.batch.observed and any(map(len, own := own[self.batch.observed_npcs])):
                place = divmod(trial, self.batch.seeds.shape[1])
                self._outcome.sensors[place] = _statistics(_trace(own))

    def outcome(self) -> Outcome:
        outcome = self._outcome
        table = self._table.reshape(*outcome.steps.shape, -1, self._counts)
        scores, usage = table[..., : self._fields], table[..., self._fields :]
        outcome.scores[:] = scores.swapaxes(2, 3)
        outcome.steps[:] = usage.sum(axis=3).max(axis=2)
        outcome.usage[:] = usage.reshape(len(usage), -1, *outcome.usage.shape[1:]).sum(axis=1)
        outcome.traces[:] = map(self._traces.__getitem__, sorted(self._traces))
        return outcome

    def _without_records(self, npcs: int, numbers: Numbers) -> tuple[Numbers, list[Numbers]]:
        """Each NPC's counts are followed by a row for each step that they count."""
        width, counts, records = len(_HEADINGS) + len(self._game.interface.sensors) - 1, [], []
        for columns in islice(cycle(self._layout.columns), npcs):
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
    if (np.minimum(np.floor(abs(numbers)), end - 1) != numbers).any():
        raise ValueError(f"sent impossible {what}")


def _lineups_of(lineups: Sequence[Lineup], layout: _Layout) -> _Lineups:
    count, roles = len(lineups), layout.roles
    places = np.zeros((count, layout.game.team_size, 2), np.int64)
    if not isinstance(lineups, Variants):
        files, starts = [], [0]
        for index, lineup in enumerate(lineups):
            files += (own := _entries(lineup, roles))
            places[index, :, 0], places[index, :, 1] = starts[-1] + np.arange(len(own)), -1
            starts.append(len(files))
        return _Lineups(files, starts, places, np.zeros((count, 0)))
    weights: NDArray[Any]
    if isinstance(lineups, RoleVariants):
        files, places[..., 0] = _entries(lineups.topology, roles), range(len(roles))
        parts = [each.weights.take(_by_target(each.brain), 1) for each in lineups.varied.values()]
        weights, start, places[..., 1] = np.hstack([each[:count] for each in parts]), 0, -1
        for npcs, part in zip(lineups.varied, parts):
            places[:, npcs, 1] = start + weights.shape[1] * np.arange(count)[:, None]
            start += part.shape[1]
    else:
        files = _entries([lineups.brain], roles)
        weights = lineups.weights.take(_by_target(lineups.brain), -1).reshape(count, -1)
        members = np.arange(count * len(lineups.topology)).reshape(count, -1)
        places[..., 1] = members * len(lineups.brain.links)
    if layout.game.bits == 64:
        # With the digits that a brain's file and its export would have.
        weights = weights.astype(str).astype(np.float64)
    return _Lineups(files, [], places, weights)


def _entries(lineup: Sequence[Brain | None], roles: Sequence[int]) -> list[str]:
    """One for each NPC, unless the game has no roles and all share it."""
    return [
        f'{{"role": {role}}}'
        if brain is None or isinstance(brain, RandomBrain)
        else f'{{"role": {role}, "file": {_file(brain)}}}'
        for brain, role in zip(lineup or [None] * len(roles), cycle(roles))
    ]


@lru_cache(maxsize=64)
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
