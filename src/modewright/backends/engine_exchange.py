"""A batch as requests to an engine, and its answers as an outcome."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import Batch, Outcome, Trace
from modewright.backends.engine_brains import sent_lineups
from modewright.brain import Discrete
from modewright.contract.game import Conditions, GameSpec
from modewright.contract.roles import role_games
from modewright.core import limits
from modewright.core.errors import quoted
from modewright.engines.connection import Connection
from modewright.engines.game import EngineGame

Numbers = NDArray[np.float64]

# The columns of a recorded step, before its sensors.
_TASK, _IS_FRESH = _HEADINGS = range(2)


class Layout:
    """What all of a game's requests and answers have in common."""

    def __init__(self, game: EngineGame) -> None:
        self.game, roles, names = game, role_games(game), game.interface.sensor_names
        own_roles = [group.role for group in game.groups for _ in group.npcs]
        self.roles = [[*roles].index(role) for role in own_roles] or [0]
        # By NPC: the game as its role sees it, and where its sensors stand in a recorded step.
        views: list[GameSpec] = [roles[role] for role in own_roles] or [game] * game.team_size
        places = {name: _IS_FRESH + index for index, name in enumerate(names)}
        self.columns = [
            [*_HEADINGS, *map(places.__getitem__, view.interface.sensor_names[1:])]
            for view in views
        ]
        self.width = len(_HEADINGS) + len(names) - 1
        # A noisy step goes on with its tick, the team's scores, and a flag for each of `choices`.
        actions = game.interface.actions
        is_discrete = [isinstance(each, Discrete) for each in actions]
        self.choices = np.flatnonzero(np.repeat(is_discrete, [a.neuron_count for a in actions]))
        count = 1 + len(game.scoreboard.fields) + len(self.choices)
        self.noisy_columns = [*range(self.width, self.width + count)]
        # The scores that must be set, by [task, npc, field].
        fields = game.scoreboard.fields
        self.needed = np.zeros((len(game.tasks), game.team_size, len(fields)), np.bool_)
        for task, (npc, view) in product(game.trial_tasks, enumerate(views)):
            own = view.scoreboard
            for field in own.column_fields[own.columns_of(task)]:
                self.needed[task, npc, fields.index(own.fields[field])] = True
        self.heading = cache(self._heading)

    def _heading(self, task: int, stage: Conditions, modes: int, **flags: bool) -> str:
        """A request's text, up to its trials."""
        rules = {name: float(rule.number) for name, rule in self.game.at_stage(stage).rules.items()}
        table = {"task": int(task), "rules": rules, "scores": self.game.scoreboard.fields}
        table |= {"modes": modes, **flags}
        return json.dumps(table, ensure_ascii=False).removesuffix("}")


class Exchange:
    """One batch's requests and answers. Trials are counted row by row."""

    def __init__(self, layout: Layout, batch: Batch, shown: bool = False) -> None:
        self._layout, self._game = layout, (game := layout.game)
        self.batch, self._outcome = batch, Outcome.blank(game, batch)
        self.is_recorded = batch.traced or batch.observed
        self.is_noisy = game.plays_noise and batch.noise.size > 0
        self._lineups = sent_lineups(batch.lineups, game, layout.roles)
        self._fields = len(game.scoreboard.fields)
        self._counts = self._fields + self._outcome.usage[0, 0].size
        self._table = np.zeros((batch.seeds.size, game.team_size, self._counts))
        self._traces: dict[int, Trace] = {}
        self._has_early_scores = False  # set before a noisy trial's last step
        modes = self._outcome.usage.shape[-1]
        flags = {"record": self.is_recorded, "noisy": self.is_noisy, "shown": shown}
        self._heading = layout.heading(batch.task, batch.stage, modes, **flags)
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
        return text, self.batch.noise if self.is_noisy else weights[first:end]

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
                self._traces[trial] = self._noisy_trace(own) if self.is_noisy else _trace(own)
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
        for _, trace in sorted(self._traces.items()):
            outcome.traces.append(trace if self._has_early_scores else trace._replace(scores=None))
        return outcome

    def _without_records(self, npcs: int, numbers: Numbers) -> tuple[Numbers, list[Numbers]]:
        """Each NPC's counts are followed by a row for each step that they count."""
        layout, counts, records = self._layout, [], []
        extras = layout.noisy_columns if self.is_noisy else []
        for own_columns in islice(cycle(layout.columns), npcs):
            columns = own_columns + extras
            own, numbers = numbers[: self._counts], numbers[self._counts :]
            _require_whole(own[self._fields :], limits.TRIAL_STEPS + 1, "counts of steps")
            size = int(own[self._fields :].sum()) * len(columns)
            if size > len(numbers):
                raise ValueError("sent too few recorded steps")
            record = np.zeros((size // len(columns), layout.width + len(extras)))
            record[:, columns], numbers = numbers[:size].reshape(-1, len(columns)), numbers[size:]
            _require_whole(record[:, _TASK], len(self._game.tasks), "tasks")
            counts.append(own)
            records.append(record)
        return np.concatenate([*counts, numbers]), records

    def _noisy_trace(self, records: Sequence[Numbers]) -> Trace:
        layout, joined = self._layout, np.concatenate(records)
        _require_whole(joined[:, layout.width], len(joined), "ticks")
        ticks = [each[:, layout.width].astype(np.intp) for each in records]
        trace = _trace([each[:, : layout.width] for each in records], ticks)
        allowed = np.ones((len(trace.tasks), self._game.interface.output_count, len(ticks)), bool)
        tasks = np.zeros(trace.alive.shape, np.int64)
        # A step sees the scores that the tick before left.
        scores = np.full((len(trace.tasks), self._fields), np.nan)
        for npc in reversed(range(len(records))):
            own, record = ticks[npc], records[npc]
            totals, flags = np.hsplit(record[:, layout.width + 1 :], [self._fields])
            scores[own - 1], allowed[own[:, None], layout.choices, npc] = totals, flags
            tasks[own, npc] = record[:, _TASK]
        self._has_early_scores |= not np.isnan(scores).all()
        scores[np.isnan(scores)] = 0
        return trace._replace(tasks=tasks, allowed=allowed, scores=scores)


def _require_whole(numbers: Numbers, end: int, what: str) -> None:
    if (np.minimum(np.floor(abs(numbers)), end - 1) != numbers).any():
        raise ValueError(f"sent impossible {what}")


def _trace(records: Sequence[Numbers], ticks: Sequence[NDArray[np.intp]] = ()) -> Trace:
    """An engine records each NPC apart. Without their `ticks`, a step is each NPC's so-manyth."""
    ticks = ticks or [np.arange(len(record)) for record in records]
    steps = 1 + np.concatenate(ticks).max(initial=-1)
    rows = np.zeros((steps, records[0].shape[1], len(records)))
    alive = np.zeros((steps, len(records)), np.bool_)
    for npc, (record, own) in enumerate(zip(records, ticks)):
        rows[own, :, npc], alive[own, npc] = record, True
    forgetting, tasks = rows[:, _IS_FRESH] != 0, rows[:, _TASK, alive.sum(axis=0).argmax()]
    rows[:, _IS_FRESH] = 1  # now the bias
    with np.errstate(all="ignore"):
        sensors = rows[:, _IS_FRESH:].astype(np.float32)
    return Trace(sensors, alive, forgetting, tasks.astype(np.int64))


def _statistics(trace: Trace) -> Any:
    """As `tally_sensors` gives them."""
    readings = trace.sensors.swapaxes(1, 2)[trace.alive]
    readings = np.where(abs(readings) <= limits.SENSOR_MAGNITUDE, readings, 0).astype(np.float64)
    last = readings[-trace.alive[-1].sum() :]
    squares = readings * readings
    return readings.mean(0), squares.mean(0), readings.min(0), readings.max(0), last.mean(0)
