"""`run.json`: what a reader of the run must know of its game, without loading the game.

It also tells this user's own runs from a stranger's, whose code must not be imported unasked: a run
is signed with a key that never leaves the user's data folder.
"""

import hashlib
import hmac
import json
import secrets
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, Field

from modewright.brain import Discrete
from modewright.contract.game import GameSpec
from modewright.contract.loader import source_files
from modewright.contract.objectives import Maximise, Minimise, Record, Scoreboard
from modewright.core import limits
from modewright.core.errors import ModewrightError
from modewright.core.schema import Schema
from modewright.runs.settings import Settings, function_in

FORMAT = 2

_KINDS = {1: Maximise, -1: Minimise, 0: Record}


def is_inside(name: str) -> bool:
    """Whether a path stays below the folder that it is taken from, on any system."""
    path = PureWindowsPath(name)
    return bool(path.parts) and not (path.anchor or ".." in path.parts or "\0" in name)


def _inside(name: str) -> str:
    if not is_inside(name):
        raise ValueError("should be a path inside the run")
    return name


Digests = dict[Annotated[str, AfterValidator(_inside)], str]


class _Measure(Schema):
    name: str
    about: str
    sign: Literal[1, -1, 0]
    worst: float | None
    best: float | None
    weight: float


class Manifest(Schema):
    format: Literal[1, 2]
    name: str
    tasks: list[str] = Field(min_length=1, max_length=limits.TASKS)
    task_changes: bool
    team_size: int = Field(ge=1, le=limits.TEAM)
    measures: list[_Measure] = Field(min_length=1)
    stages: list[str]
    stage_noun: str
    # The SHA-256 of each file under `game/`; the game's own file is first.
    files: Digests
    signature: str
    # Format 1 has none of the rest. `rules` is all of them, whoever set them.
    version: int = 1
    rules: dict[str, Any] | None = None
    method_files: Digests = {}
    method_signature: str = ""
    roles: list[str] = []
    # The names of each discrete action's choices, which a checkpoint leaves out.
    choices: dict[str, list[str]] = {}
    # Checksums: of what the game declares, and of what the run started from or imitated.
    interface: int | None = None
    start: int | None = None

    @classmethod
    def of(
        cls, game: GameSpec, settings: Settings, method_files: Mapping[str, bytes]
    ) -> "Manifest":
        files, own = digests(source_files(game)), digests(method_files)
        return cls(
            format=2,
            name=game.name,
            tasks=list(game.tasks),
            task_changes=game.task_changes,
            team_size=game.team_size,
            measures=[_Measure(sign=each.sign, **vars(each)) for each in game.objectives],  # type: ignore[arg-type]
            stages=[stage.name for stage in game.stages],
            stage_noun=game.stage_noun,
            files=files,
            signature=_signature(game.source, files),
            version=game.version,
            rules=game.rule_values,
            method_files=own,
            method_signature=_signature(settings.method, own) if own else "",
            roles=[role.name for role in game.roles],
            choices=game.interface.named_choices,
            interface=_checksum_of_declaration(game),
            start=_checksum_of_start(settings),
        )

    @property
    def scoreboard(self) -> Scoreboard:
        measures = [_KINDS[m.sign](**m.model_dump(exclude={"sign"})) for m in self.measures]
        tasks = () if self.task_changes else self.tasks
        board = Scoreboard(measures, tasks, self.roles)
        if not all(len(board.objectives_of(task)) for task in range(len(tasks) or 1)):
            raise ModewrightError("each task needs an objective.")
        return board

    def describes(self, game: GameSpec) -> bool:
        """Whether the run's columns and stages mean the same in `game`."""
        ours = (self.name, self.tasks, self.scoreboard.names, self.stages, self.roles)
        stages, roles = [each.name for each in game.stages], [each.name for each in game.roles]
        return ours == (game.name, list(game.tasks), game.scoreboard.names, stages, roles)

    def declares_as(self, game: GameSpec) -> bool:
        """Whether its brains and their scores also mean the same. It may have no file to tell."""
        signs = [each.sign for each in game.objectives] == [each.sign for each in self.measures]
        is_alike = self.interface in (None, _checksum_of_declaration(game))
        return signs and is_alike and self.team_size == game.team_size

    def change_to(self, now: "Manifest") -> Literal["game", "method", "start"] | None:
        """What would keep a run that began `now` from comparing with this one."""
        if self.files != now.files or (self.format > 1 and self.version != now.version):
            return "game"
        if self.method_files != now.method_files:
            return "method"
        return None if self.start in (None, now.start) else "start"

    def is_own(self, source: str) -> bool:
        return _is_signed(source, self.files, self.signature)

    def is_own_method(self, source: str) -> bool:
        return _is_signed(source, self.method_files, self.method_signature)


def digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _checksum_of_declaration(game: GameSpec) -> int:
    """Scalings are left out, since brains keep their own."""
    own, bounds = game.interface, game.scoreboard.declared
    numbers = [*((float(a.low), float(a.high)) for a in own.actions), *zip(bounds.low, bounds.high)]
    masked = [isinstance(action, Discrete) and bool(action.masked) for action in own.actions]
    varied = game.with_rules(game.varied).rule_values if game.varied else {}
    parts = own.sensor_names, own.action_names, own.named_choices, masked, varied, numbers
    return zlib.crc32(json.dumps(parts, sort_keys=True, default=float).encode())


def _checksum_of_start(settings: Settings) -> int | None:
    source = str(settings.start_from or settings.imitate or "")
    path = Path((function_in(source) or [source])[0])
    # A run's history grows with it, and unlike its checkpoint holds no times.
    path = path / "history.csv" if source and path.is_dir() else path
    return zlib.crc32(path.read_bytes()) if path.is_file() else None


def _signature(source: str, files: dict[str, str]) -> str:
    """Empty if no key can be kept, in which case the user names the code each time."""
    path, message = user_data_path("modewright") / "key", repr((source, files))
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(secrets.token_bytes(32))
        key = path.read_bytes()
    except OSError:
        return ""
    return hmac.new(key, message.encode(errors="replace"), "sha256").hexdigest() if key else ""


def _is_signed(source: str, files: dict[str, str], signed: str) -> bool:
    ours = _signature(source, files)
    return bool(signed) and hmac.compare_digest(ours.encode(), signed.encode(errors="replace"))
