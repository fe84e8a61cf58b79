"""From a brain, its file or a run to the exported file."""

import re
from pathlib import Path

from modewright.backends.catalogue import is_built_in
from modewright.backends.fresh import lineup_for
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import GameSpec
from modewright.contract.roles import RoleGame
from modewright.core.errors import ModewrightError, choose, quoted, require_library
from modewright.core.files import PathLike, write_atomically
from modewright.exporters.languages import LANGUAGES
from modewright.exporters.model import Model, model_of
from modewright.exporters.source import write_source
from modewright.exporters.trace import write_trace
from modewright.runs.rival import whole_lineup
from modewright.runs.settings import check_settings
from modewright.runs.subject import Target, open_subject

FORMATS = (*LANGUAGES, "onnx")
SUFFIXES = {suffix: to for to, language in LANGUAGES.items() for suffix in language.suffixes}
SUFFIXES[".onnx"] = "onnx"


def export(
    brain: Target,
    out: PathLike,
    to: str | None = None,
    *,
    game: str | GameSpec | None = None,
    trace: PathLike | None = None,
    seed: int = 0,
    prefix: str = "",
    role: str | None = None,
    force: bool = False,
) -> Path:
    """Write a brain, a mixed team, a brain file or a run's champion to `out`, and return that.

    `to` is one of `FORMATS`; left out, it follows from its suffix. `prefix="Goblin"` names
    the class `GoblinBrain`. `trace` is a JSON file to record one trial of each task in, drawn from
    `seed`. Only a trace needs the game; naming `game` also fills in meanings that the brain lacks.
    `role` says whose brain, in a game with several.
    """
    path, trace = Path(out), None if trace is None else Path(trace)
    to = SUFFIXES.get(path.suffix.lower()) if to is None else choose("format", to, FORMATS)
    if to is None:
        raise ModewrightError(
            f"the name {quoted(path.name)} does not tell the format. Pass --to {'|'.join(FORMATS)}."
        )
    if not re.fullmatch("([A-Za-z][A-Za-z0-9]{0,39})?", prefix):
        raise ModewrightError(
            "the prefix should be up to 40 of A-Z, a-z and 0-9, starting with a letter; "
            f"got {quoted(prefix)}."
        )
    check_settings({"seed": seed})
    source = open_subject(brain, game)
    subject = source.of_role(role)
    team, played = subject.team, None
    if game is not None or trace:
        played = subject.game()
        if played.roles:
            played = subject.role_in(played, role)
        lineup_for(team, played)  # refuses a game that does not fit
    elif _lacks_meanings(team) and is_built_in(team.origin.game or ""):
        played = subject.game()
    subject.require_writable([path, trace] if trace else [path], force, played)
    subject.warn_of_untested_tasks()
    model = model_of(team, played)
    files = {path: _content(to, model, prefix)}
    if trace and isinstance(played, RoleGame):
        lineup = whole_lineup(played.whole, source)
        files[trace] = write_trace(lineup, played.npcs, model, played.whole, seed)
    elif trace and played:
        npcs = [*range(played.team_size)]
        files[trace] = write_trace(lineup_for(team, played), npcs, model, played, seed)
    for each, content in files.items():
        write_atomically(each, content)
    return path


def _lacks_meanings(team: Brain | Team) -> bool:
    interfaces = [member.interface for member in members_of(team)]
    return not all(part.about for each in interfaces for part in (*each.sensors, *each.actions))


def _content(to: str, model: Model, prefix: str) -> str | bytes:
    if to in LANGUAGES:
        return write_source(to, model, prefix)
    require_library("onnx", extra="onnx")
    from modewright.exporters.onnx_graph import write_graph

    return write_graph(model)
