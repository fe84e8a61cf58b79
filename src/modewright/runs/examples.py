"""Examples of play as a CSV file: a row for each step, a column for each sensor and action."""

import csv
import io
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from modewright.brain import Action, Discrete, Interface
from modewright.contract.objectives import Floats
from modewright.core import limits
from modewright.core.errors import ModewrightError, index_of, quoted
from modewright.core.files import csv_text, naming, read_text
from modewright.search.cloning import ANY_TASK, Examples

TASK, _ACTION = "task", "action."
_DELIMITERS = ",;\t|"
_LINES_TO_THE_HEADER, _CHARACTERS_TO_THE_HEADER = 20, 2**20
_MARKS = re.compile("[.,]")
_SWITCHES = {"true": "1", "false": "0"}
# A number, by its decimal mark. Thousands may be set apart by the other mark, a space or a '.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
# Spreadsheets round what they show, and save that.
_SLACK = 0.005


def examples_text(interface: Interface, examples: Examples) -> str:
    header, rows = _columns(interface), []
    has_task = _has_task_column(interface)
    for sensors, values, task in zip(*examples):
        actions = [
            action.choices[int(value)] if isinstance(action, Discrete) else value
            for action, value in zip(interface.actions, values)
        ]
        rows.append([*sensors[1:], *actions, *[interface.tasks[task]] * has_task])
    return csv_text([header + [TASK] * has_task, *rows])


def read_examples(path: Path, interface: Interface) -> Examples:
    text = read_text(path, limits.EXAMPLES_BYTES)
    with naming(path):
        try:
            return _examples(text, interface)
        except csv.Error as error:
            raise ModewrightError(f"not valid CSV: {error}.") from None


def _examples(text: str, interface: Interface) -> Examples:
    wanted, first_action = _columns(interface), len(interface.sensors) - 1
    table = _Table(text, wanted, [TASK] * _has_task_column(interface))
    actions = dict(zip(wanted[first_action:], interface.actions))
    indexers = {
        name: cache(partial(_index, "choice", action.choices))
        for name, action in actions.items()
        if isinstance(action, Discrete)
    }
    if has_tasks := table.names != wanted:
        indexers[TASK] = cache(partial(_index, "task", interface.tasks))
    numeric = [name for name in wanted if name not in indexers]
    mark, rule = _decimal_mark(table, numeric)
    numbers, indices, lines = array("d"), array("d"), array("q")
    for line, cells in table.rows([*numeric, *indexers]):
        numbers.extend(_numbers(line, numeric, cells[: len(numeric)], mark, rule))
        for (name, indexer), cell in zip(indexers.items(), cells[len(numeric) :]):
            try:
                indices.append(indexer(cell.strip()))
            except ModewrightError as error:
                raise _fault(line, name, str(error)) from None
        lines.append(line)
    if not lines:
        raise ModewrightError("it has no rows below its header.")
    columns = dict(zip(numeric, np.reshape(numbers, (len(lines), -1)).T))
    for name, values in columns.items():
        _clip_to_range(name, values, actions.get(name), lines)
    columns |= zip(indexers, np.reshape(indices, (len(lines), -1)).T)
    read = np.stack([np.ones(len(lines)), *(columns[name] for name in wanted)], 1, dtype=np.float32)
    tasks = columns[TASK] if has_tasks else np.full(len(lines), ANY_TASK)
    sensors, taken = np.hsplit(read, [1 + first_action])
    return Examples(sensors, taken, tasks.astype(np.int64))


def _columns(interface: Interface) -> list[str]:
    sensors = interface.sensor_names[1:]
    taken = set(map(_key, sensors))
    return sensors + [_ACTION * (_key(name) in taken) + name for name in interface.action_names]


def _has_task_column(interface: Interface) -> bool:
    return len(interface.tasks) > 1 and TASK not in map(_key, _columns(interface))


def _tidy(text: str) -> str:
    # A leading apostrophe is how a spreadsheet is told that a cell is no formula.
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip().lstrip("'")


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", "_", _tidy(name).casefold())


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if "".join(row).strip())


class _Table:
    """The header is the row that has most of the `wanted` names. `names` are those that it has."""

    def __init__(self, text: str, wanted: list[str], optional: list[str]) -> None:
        keys, starts = set(map(_key, wanted)), [(",", 0, list[str]())]
        for delimiter in _DELIMITERS:
            # With the wrong delimiter a whole line is one cell, which may be too long for `csv`.
            with suppress(csv.Error):
                rows = _rows(text[:_CHARACTERS_TO_THE_HEADER], delimiter)
                starts.extend((delimiter, *row) for row in islice(rows, _LINES_TO_THE_HEADER))
        self.delimiter, self._start, self._header = max(
            starts, key=lambda each: len(keys.intersection(map(_key, set(each[2]))))
        )
        self._text, self._places, by_key = text, {}, defaultdict(list)
        for index, cell in enumerate(self._header):
            by_key[_key(cell)].append(index)
        for name in wanted + optional:
            alike = by_key[_key(name)]
            found = [index for index in alike if self._header[index].strip() == name] or alike
            if len(found) > 1:
                raise ModewrightError(
                    f"line {self._start}: more than one column is called {quoted(name)}."
                )
            if found:
                self._places[name] = found[0]
        if missing := [name for name in wanted if name not in self._places]:
            raise ModewrightError(
                f"it has no column for {quoted(', '.join(missing))}. Its header must name every "
                "sensor and action, as `modewright games GAME` lists them."
            )
        self.names = list(self._places)

    def rows(self, names: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Each line's number, and its cells under `names`."""
        places, width = [self._places[name] for name in names], len(self._header)
        for line, row in _rows(self._text, self.delimiter):
            if line <= self._start or row == self._header:
                continue
            if "".join(row[width:]).strip():
                raise ModewrightError(
                    f"line {line} has more cells than the header. A number with a decimal comma "
                    "needs quotes, or semicolons between the cells."
                )
            count = len(row)
            yield line, [row[place] if place < count else "" for place in places]


def _fault(line: int, column: str, reason: str) -> ModewrightError:
    return ModewrightError(f"line {line}, column {quoted(column)}: {reason}")


def _decimal_mark(table: _Table, names: Sequence[str]) -> tuple[str, str]:
    """The mark of the first number that can be read only one way, and words that say so."""
    doubt = None
    for line, cells in table.rows(names):
        for name, cell in zip(names, cells) if _MARKS.search("".join(cells)) else ():
            point, comma = _number(cell, "."), _number(cell, ",")
            if comma is None:
                return ".", f", with a decimal point as on line {line}" * (point is not None)
            if point is None:
                return ",", f", with a decimal comma as on line {line}"
            if not doubt and point != comma and ("," in cell or table.delimiter == ";"):
                ways = f"{cell.strip()} could be {point:g} or {comma:g}"
                cure = "with no thousands separator, and with other than three decimals"
                doubt = _fault(line, name, f"{ways}. Save the numbers {cure}.")
    if doubt:
        raise doubt
    return ".", ""


def _numbers(line: int, names: list[str], cells: list[str], mark: str, rule: str) -> list[Any]:
    # Many times quicker, and `float` reads these characters as `_number` does.
    if not "".join(cells).strip(f"0123456789+-eE{mark}"):
        with suppress(ValueError):
            return [float(cell.replace(",", ".")) for cell in cells]
    values = [_number(cell, mark) for cell in cells]
    if None in values:
        name, cell = names[values.index(None)], cells[values.index(None)].strip()
        got = quoted(cell) if cell else "an empty cell"
        raise _fault(line, name, f"should be a number{rule}; got {got}.")
    return values


@lru_cache(maxsize=1000)
def _number(text: str, mark: str) -> float | None:
    text = _tidy(text).lower()
    if not _NUMBERS[mark].fullmatch(text := _SWITCHES.get(text, text)):
        return None
    return float(re.sub(rf"[^-+\de{mark}]", "", text).replace(mark, "."))


def _clip_to_range(name: str, values: Floats, action: Action | None, lines: Sequence[int]) -> None:
    most = limits.SENSOR_MAGNITUDE
    low, high = (action.low, action.high) if action else (-most, most)
    slack = _SLACK * (high - low)
    for row in np.flatnonzero((values < low - slack) | (values > high + slack)).tolist():
        raise _fault(lines[row], name, f"should be from {low:g} to {high:g}; got {values[row]:g}.")
    np.clip(values, low, high, out=values)


def _index(kind: str, names: Sequence[str], cell: str) -> int:
    text = cell if cell in names else re.sub(r"(?<=\d)[.,]0*$", "", _tidy(cell))
    return index_of(kind, text, names)
