"""From a brain, its file or a run to the exported file."""

import re
from pathlib import Path

from modewright.backends.catalogue import is_built_in
from modewright.backends.fresh import lineup_for
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError, choose, quoted, require_library
from modewright.core.files import PathLike, require_new, write_atomically
from modewright.exporters import languages
from modewright.exporters.description import Description, describe
from modewright.exporters.meanings import explained_by
from modewright.exporters.source import write_source
from modewright.exporters.trace import write_trace
from modewright.runs.subject import Target, open_subject

LANGUAGES = {
    "c": languages.C,
    "csharp": languages.CSHARP,
    "gdscript": languages.GDSCRIPT,
    "js": languages.JAVASCRIPT,
    "python": languages.PYTHON,
}
FORMATS = (*LANGUAGES, "onnx")
SUFFIXES = {
    ".h": "c",
    ".cs": "csharp",
    ".gd": "gdscript",
    ".js": "js",
    ".mjs": "js",
    ".py": "python",
    ".onnx": "onnx",
}


def export(
    brain: Target,
    out: PathLike,
    to: str | None = None,
    *,
    game: str | GameSpec | None = None,
    trace: PathLike | None = None,
    seed: int = 0,
    prefix: str = "",
    force: bool = False,
) -> Path:
    """Write a brain, a mixed team, a brain file or a run's champion to `out`, and return that.

    `to` is one of `FORMATS`; left out, it follows from its suffix. `prefix="Goblin"` names
    the class `GoblinBrain`. `trace` is a JSON file to record one trial of each task in, drawn from
    `seed`. Only a trace needs the game; naming `game` also fills in meanings that the brain lacks.
    """
    path, trace = Path(out), None if trace is None else Path(trace)
    to = _format_of(path) if to is None else choose("format", to, FORMATS)
    _require_valid(prefix, seed)
    if trace and trace.resolve() == path.resolve():
        raise ModewrightError("the trace needs another file than the export.")
    for each in filter(None, (path, trace)):
        require_new(each, force)
    subject = open_subject(brain, game)
    team, played = subject.team, None
    if game is not None or trace:
        played = subject.game()
        lineup_for(team, played)
        team = explained_by(team, played)
    elif _lacks_meanings(team) and is_built_in(team.origin.game or ""):
        team = explained_by(team, subject.game())
    description = describe(team)
    files = {path: _content(to, description, prefix)}
    if trace and played:
        files[trace] = write_trace(team, description, played, seed)
    for each, content in files.items():
        write_atomically(each, content)
    return path


def _format_of(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise ModewrightError(
            f"the name {quoted(path.name)} does not tell the format. Pass --to {'|'.join(FORMATS)}."
        )
    return SUFFIXES[path.suffix.lower()]


def _require_valid(prefix: str, seed: int) -> None:
    if not re.fullmatch("([A-Za-z][A-Za-z0-9]{0,39})?", prefix):
        raise ModewrightError(
            "the prefix should be up to 40 of A-Z, a-z and 0-9, starting with a letter; "
            f"got {quoted(prefix)}."
        )
    if seed < 0:
        raise ModewrightError(f"the seed should be 0 or more; got {seed}.")


def _lacks_meanings(team: Brain | Team) -> bool:
    interfaces = [member.interface for member in members_of(team)]
    return not all(part.about for each in interfaces for part in (*each.sensors, *each.actions))


def _content(to: str, description: Description, prefix: str) -> str | bytes:
    if to in LANGUAGES:
        return write_source(LANGUAGES[to], description, prefix)
    require_library("onnx", extra="onnx")
    from modewright.exporters.graph import write_graph

    return write_graph(description)
