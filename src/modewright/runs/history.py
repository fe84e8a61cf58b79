"""`history.csv`: a row for each generation, the same bytes for the same settings."""

import csv
import io
import os
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from modewright.brain import members_of
from modewright.contract.objectives import Floats, Scoreboard
from modewright.core import limits
from modewright.core.errors import ModewrightError
from modewright.core.files import csv_text, read_text, retried, write_atomically, writing
from modewright.core.numbers import rounded
from modewright.search.search import Search
from modewright.search.selection import hypervolume_of_pools
from modewright.search.state import Pool

Row = dict[str, Any]

_rounded = partial(rounded, digits=7)


def history_row(search: Search, stage: int | None, means: Floats) -> Row:
    """`best` is over the survivors, so luck inflates it; `mean` is not selected on."""
    game, state, board = search.game, search.state, search.game.scoreboard
    row: Row = {"generation": state.generation, "trials": state.trials, "steps": state.steps}
    if stage is not None:
        row[game.stage_noun] = game.stages[stage].name
    best, sizes = _described(board, *state.pools)
    means_by_name = {f"mean.{name}": _rounded(mean) for name, mean in board.named(means).items()}
    progress = {name: _rounded(value) for name, value in (search.progress or {}).items()}
    for name in sorted(progress.keys() & (row | best | means_by_name | sizes)):
        raise ModewrightError(f"a method's progress() cannot give {name!r}: every history has it.")
    return row | best | means_by_name | progress | sizes


# A method whose generations are short gives the same pools for several in a row.
@lru_cache(maxsize=1)
def _described(board: Scoreboard, *pools: Pool) -> tuple[Row, Row]:
    """A population's best scores, and the mean size of its brains."""
    row: Row = {}
    has_roles = any(board.column_roles)
    if not has_roles and (hypervolume := hypervolume_of_pools(board, pools)) is not None:
        row["hypervolume"] = _rounded(hypervolume)
    best = board.natural(np.fmax.reduce(board.gains(np.concatenate([p.scores for p in pools]))))
    row |= {f"best.{name}": _rounded(value) for name, value in zip(board.names, best.tolist())}
    brains = (brain for pool in pools for team in pool.brains for brain in members_of(team))
    sizes = [(brain.neuron_count, len(brain.links), len(brain.modes)) for brain in brains]
    means = (_rounded(sum(each) / len(sizes)) for each in zip(*sizes))
    return row, dict(zip(("neurons", "links", "modes"), means))


def append_history(path: Path, rows: Sequence[Row]) -> None:
    header = [list(row) for row in rows[:1] if row["generation"] == 1]
    with writing(path), retried(lambda: path.open("ab")) as file:
        file.write(csv_text([*header, *(row.values() for row in rows)]).encode())
        file.flush()
        os.fsync(file.fileno())


def cut_history(path: Path, generations: int) -> None:
    """Drop any rows written after the checkpoint, which the run is about to write again."""
    kept = io.StringIO()
    csv.writer(kept, lineterminator="\n").writerows(
        _records(path, generations) if generations else []
    )
    write_atomically(path, kept.getvalue())


def read_history(path: Path, generations: int, text_column: str) -> dict[str, list[Any]]:
    """Each column's values. All are numbers but `text_column`, which names the stage."""
    if not generations:
        return {}
    header, *records = _records(path, generations)
    try:
        return {
            name: list(values if name == text_column else map(float, values))
            for name, *values in zip(header, *records, strict=True)
        }
    except ValueError as error:
        raise ModewrightError(f"{path}: damaged: {error}.") from None


def _records(path: Path, generations: int) -> list[list[str]]:
    lines = read_text(path, limits.CHECKPOINT_BYTES).splitlines(keepends=True)
    try:
        records = [record for record in csv.reader(lines) if record]
    except csv.Error as error:
        raise ModewrightError(f"{path}: damaged: {error}.") from None
    if len(records) <= generations or records[generations][0] != str(generations):
        raise ModewrightError(f"{path}: damaged: it lacks some of the {generations} generations.")
    return records[: generations + 1]
