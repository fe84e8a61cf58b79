"""Examples of play as a CSV file: a row for each step, a column for each sensor and action."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modewright.brain import Action, Discrete, Interface
from modewright.core import limits
from modewright.core.errors import ModewrightError, choose, quoted
from modewright.core.files import csv_text, naming, read_text
from modewright.search.cloning import ANY_TASK, Examples

TASK, _ACTION = "task", "action."
_DELIMITERS = ",;\t|"
_LINES_BEFORE_THE_HEADER = 20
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


class _Cell(NamedTuple):
    line: int
    column: str
    text: str

    def fault(self, reason: str) -> ModewrightError:
        return ModewrightError(f"line {self.line}, column {quoted(self.column)}: {reason}")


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
    wanted = _columns(interface)
    delimiter, rows = _table(text, wanted, [TASK] * _has_task_column(interface))
    sensor_count, columns = len(interface.sensors) - 1, list(zip(*rows))
    if not rows:
        raise ModewrightError("it has no rows below its header.")
    actions = dict(enumerate(interface.actions, sensor_count))
    numeric = [i for i in range(len(wanted)) if not isinstance(actions.get(i), Discrete)]
    values = np.zeros((len(wanted), len(rows)))
    cells = [cell for index in numeric for cell in columns[index]]
    values[numeric] = np.reshape(_numbers(cells, delimiter), (len(numeric), len(rows)))
    for index, action in actions.items():
        values[index] = [_action(action, *each) for each in zip(columns[index], values[index])]
    tasks = np.full(len(rows), ANY_TASK)
    for column in columns[len(wanted) :]:
        tasks[:] = [_index("task", interface.tasks, cell) for cell in column]
    table = np.vstack([np.ones(len(rows)), values]).T.astype(np.float32)
    return Examples(table[:, : 1 + sensor_count], table[:, 1 + sensor_count :], tasks)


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
    return ((reader.line_num, row) for row in reader if any(cell.strip() for cell in row))


def _table(text: str, wanted: list[str], optional: list[str]) -> tuple[str, list[list[_Cell]]]:
    """The cells under the named columns. The header is the row that has most of their names."""
    keys = set(map(_key, wanted))
    starts = [
        (delimiter, line, row)
        for delimiter in _DELIMITERS
        for _, (line, row) in zip(range(_LINES_BEFORE_THE_HEADER), _rows(text, delimiter))
    ]
    delimiter, start, header = max(
        starts, key=lambda each: len(keys & set(map(_key, each[2]))), default=(",", 0, [])
    )
    names, places = list(map(_key, header)), {}
    for name in wanted + optional:
        found = [index for index, key in enumerate(names) if key == _key(name)]
        if len(found) > 1:
            found = [index for index in found if header[index].strip() == name] or found
        if len(found) > 1:
            raise ModewrightError(f"line {start}: more than one column is called {quoted(name)}.")
        if found:
            places[name] = found[0]
    if missing := [name for name in wanted if name not in places]:
        raise ModewrightError(
            f"it has no column for {quoted(', '.join(missing))}. Its header must name every sensor "
            "and action, as `modewright games GAME` lists them."
        )
    rows = []
    for line, row in _rows(text, delimiter):
        if line <= start or row == header:
            continue
        if any(cell.strip() for cell in row[len(header) :]):
            raise ModewrightError(
                f"line {line} has more cells than the header. A number with a decimal comma needs "
                "quotes, or semicolons between the cells."
            )
        row += [""] * (len(header) - len(row))
        rows.append([_Cell(line, name, row[index].strip()) for name, index in places.items()])
    return delimiter, rows


def _numbers(cells: Sequence[_Cell], delimiter: str) -> list[float]:
    """A file has one decimal mark throughout: the one with which all of it can be read."""
    texts = {cell.text for cell in cells}
    point, comma = ({text: _number(text, mark) for text in texts} for mark in ".,")
    read = min(point, comma, key=lambda numbers: [*numbers.values()].count(None))
    is_in_doubt = None not in comma.values() and read is point
    for cell in cells:
        if (value := read[cell.text]) is None or not abs(value) <= limits.SENSOR_MAGNITUDE:
            got = quoted(cell.text) if cell.text else "an empty cell"
            mark = "point" if read is point else "comma"
            raise cell.fault(f"should be a number, with a decimal {mark} if any; got {got}.")
        if is_in_doubt and value != comma[cell.text] and ("," in cell.text or delimiter == ";"):
            raise cell.fault(
                f"{cell.text} could be {value:g} or {comma[cell.text]:g}. Save the numbers with "
                "no thousands separator, and with other than three decimals."
            )
    return [read[cell.text] or 0.0 for cell in cells]


def _number(text: str, mark: str) -> float | None:
    text = _tidy(text).lower()
    if not _NUMBERS[mark].fullmatch(text := _SWITCHES.get(text, text)):
        return None
    return float(re.sub(rf"[^-+\de{mark}]", "", text).replace(mark, "."))


def _action(action: Action, cell: _Cell, value: float) -> float:
    if isinstance(action, Discrete):
        return _index("choice", action.choices, cell)
    slack = _SLACK * (action.high - action.low)
    if not action.low - slack <= value <= action.high + slack:
        raise cell.fault(f"should be from {action.low:g} to {action.high:g}; got {cell.text}.")
    return min(max(value, action.low), action.high)


def _index(kind: str, names: Sequence[str], cell: _Cell) -> int:
    """By name, or else by number, from 0."""
    text = cell.text if cell.text in names else re.sub(r"(?<=\d)[.,]0*$", "", _tidy(cell.text))
    if text not in names and text in map(str, range(len(names))):
        return int(text)
    try:
        return names.index(choose(kind, text, names))
    except ModewrightError as error:
        raise cell.fault(str(error)) from None
