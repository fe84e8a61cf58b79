"""Which files a command may write, so that it destroys nothing of the user's."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import permutations
from pathlib import Path, PurePosixPath

from modewright.contract.game import GameSpec
from modewright.contract.loader import source_files
from modewright.core.errors import ModewrightError
from modewright.core.files import require_new
from modewright.runs import folder
from modewright.runs.subject import Subject, Target

_PARTS_OF_A_RUN = (*folder.OWN_FILES, folder.GAME_COPY, folder.METHOD_COPY)


def require_writable(
    outputs: Sequence[Path], force: bool, target: Target, subject: Subject, game: GameSpec | None
) -> None:
    """Not even `force` may replace the brain's file, its game's files, or a part of any run."""
    inputs = [Path(target)] if isinstance(target, str | os.PathLike) else []
    inputs += _game_files(subject.origin.game or "")
    if isinstance(subject.named_game, str):
        inputs += _game_files(subject.named_game)
    if subject.home:
        inputs += _game_files(subject.home.settings.game, subject.home.manifest.files)
    if game:
        inputs += _game_files(game.source, source_files(game))
    # Windows and macOS ignore case.
    for one, other in permutations((Path(str(out.resolve()).casefold()) for out in outputs), 2):
        if one.is_relative_to(other):
            raise ModewrightError("each output needs a file of its own.")
    for out in outputs:
        for path in (out.resolve(), *out.resolve().parents):
            if path.name.lower() in _PARTS_OF_A_RUN and folder.is_run(path.parent):
                raise ModewrightError(f"{path} belongs to a run. Choose another name.")
        if out.is_dir():
            raise ModewrightError(f"{out} is a folder. Give a file's name.")
        if out.exists() and any(each.exists() and each.samefile(out) for each in inputs):
            raise ModewrightError(f"{out} is the brain or a part of its game. Choose another name.")
        require_new(out, force)


def _game_files(source: str, names: Collection[str] = ()) -> Iterator[Path]:
    """`names` are the files as a run's copy lays them out, with the game's own file first."""
    if named := re.fullmatch(r"(?:\w\w+:)?(.+\.py)(?::.*)?|\w\w+:(\w+)(?::.*)?", source):
        file = Path(named[1] or f"{named[2]}.py").absolute()
        yield file
        depth = len(PurePosixPath(next(iter(names), "")).parts)
        yield from (top / name for top in file.parents[depth - 1 : depth] for name in names)
