"""`engine:DIR` as a game, from what its engine declares when it starts."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

from pydantic import BeforeValidator, Field, JsonValue, StrictBool

from modewright.brain import Action, Continuous, Discrete, Sensor
from modewright.brain.file import Name, Number, Text
from modewright.contract.objectives import Maximise, Minimise, Record
from modewright.contract.parts import Role, Rule, Stage
from modewright.contract.world import HostedGame
from modewright.core import limits
from modewright.core.errors import GameChanged, GameError, ModewrightError, quoted
from modewright.core.files import naming
from modewright.core.schema import Schema, validated
from modewright.engines.connection import Connection, EngineFault
from modewright.engines.project import Project

ENGINE, PROTOCOL = "engine:", 1

_GOALS = {"maximise": Maximise, "minimise": Minimise, "record": Record}


def _or_only(key: str) -> BeforeValidator:
    return BeforeValidator(lambda given: given if isinstance(given, dict) else {key: given})


class _Named(Schema):
    name: Name
    about: Text = ""


class _Sensor(_Named):
    offset: Number = 0.0
    scale: Number = 1.0


class _Action(_Named):
    low: Number = -1.0
    high: Number = 1.0
    choices: list[Name] | None = Field(None, min_length=1, max_length=limits.ACTION_NEURONS)
    masked: StrictBool = False

    def action(self) -> Action:
        if self.masked and not self.choices:
            raise GameError(f"the action {quoted(self.name)} is masked, so it needs `choices`.")
        if not self.choices:
            return Continuous(self.name, self.about, self.low, self.high)
        if self.model_fields_set & {"low", "high"}:
            raise GameError(f"the action {quoted(self.name)} has both choices and a range.")
        if len(set(self.choices)) < len(self.choices):
            raise GameError(f"the choices of {quoted(self.name)} each need a name of their own.")
        return Discrete(self.name, self.choices, self.about, self.masked)


class _Objective(_Named):
    goal: Literal["maximise", "minimise", "record"]
    worst: Number | None = None
    best: Number | None = None
    weight: Number = 1.0


class _Rule(Schema):
    value: StrictBool | Number | Name
    about: Text = ""
    low: Number = -limits.MAGNITUDE
    high: Number = limits.MAGNITUDE
    choices: list[Name] = []
    # JSON does not tell 3 from 3.0.
    whole: bool = False

    def rule(self, name: str, is_team: bool) -> Rule:
        if isinstance(self.value, str) and not self.choices:
            raise GameError(f"the rule {quoted(name)} is a text, so it needs `choices`.")
        kind = 0 if self.whole or is_team else self.value
        rule = Rule(kind, self.about, self.low, self.high, tuple(self.choices))
        return rule.set_to(name, self.value)


class _Stage(Schema):
    name: Name
    rules: dict[Name, JsonValue]
    goals: list[Text] = Field(max_length=limits.DECLARED)


class _Team(Schema):
    """What a game and each of its roles may declare."""

    sensors: list[Annotated[_Sensor, _or_only("name")]] = Field([], max_length=limits.SENSORS)
    actions: list[_Action] = Field([], max_length=limits.ACTION_NEURONS)
    objectives: list[_Objective] = Field([], max_length=limits.DECLARED)
    team: int | Name = 1

    def parts(self) -> dict[str, Any]:
        return dict(self) | {
            "sensors": [Sensor(**dict(each)) for each in self.sensors],
            "actions": [each.action() for each in self.actions],
            "objectives": [
                _GOALS[each.goal](**each.model_dump(exclude={"goal"})) for each in self.objectives
            ],
        }


class _Role(_Team):
    name: Name
    side: Name | list[Name] = "team"

    def role(self) -> Role:
        # An engine's library does not look for them in the game's own lists.
        if not (self.sensors and self.actions):
            raise GameError(f"the role {quoted(self.name)} must list its `sensors` and `actions`.")
        return Role(**self.parts())


class _Game(_Named, _Team):
    roles: list[_Role] = Field([], max_length=limits.TEAM)
    tasks: list[Name] = Field(["main"], max_length=limits.TASKS)
    task_changes: bool = False
    mixed: bool = False
    rules: dict[Name, Annotated[_Rule, _or_only("value")]] = Field({}, max_length=limits.DECLARED)
    stages: list[_Stage] = Field([], max_length=limits.DECLARED)
    steps_per_second: Number = 30.0
    settings: dict[Name, JsonValue] = {}
    varied: dict[Name, JsonValue] = {}
    unseen: dict[Name, dict[Name, JsonValue]] = {}


class _Hello(Schema):
    protocol: int
    bits: Literal[32, 64] = 32
    noise: StrictBool = False
    game: _Game


@dataclass(frozen=True, kw_only=True, eq=False)
class EngineGame(HostedGame):
    """Its `version` is a checksum of its declaration and its sources. Brains compute in `bits`."""

    project: Project
    bits: int
    plays_noise: bool

    def open(self) -> NoReturn:
        raise ModewrightError(
            f"{self.name} plays whole trials in its engine, so Python cannot follow its steps."
        )

    def connect(self, shown: bool = False) -> Connection:
        connection = Connection.to(self.project, shown)
        if _version(self.project, connection.hello) != self.version:
            connection.close()
            raise GameChanged(f"{self.project.folder} has changed since it was loaded.")
        return connection


def is_engine(source: object) -> bool:
    return isinstance(source, str) and source.startswith(ENGINE)


def folder_of(source: str) -> Path:
    return Path(source.removeprefix(ENGINE))


def load_engine(source: str) -> EngineGame:
    """This builds and starts the game."""
    project = Project(folder_of(source).expanduser().resolve())
    if not project.settings.editor:
        project.build()
    with naming(project.folder):
        try:
            connection = Connection.to(project)
        except EngineFault as fault:
            raise GameError(f"the engine {fault}") from None
        connection.release()
        with naming("the game's declaration"):
            return declared_game(connection.hello, project)


def declared_game(message: dict[str, Any], project: Project) -> EngineGame:
    if (spoken := message.get("protocol")) != PROTOCOL:
        raise ModewrightError(
            f"the engine speaks protocol {quoted(spoken)}, and this Modewright {PROTOCOL}. "
            "Upgrade the older of the two."
        )
    hello = validated(_Hello, message)
    game = hello.game
    if not (game.actions or game.roles):
        raise GameError("a game needs at least one action.")
    parts, teams = game.parts(), [game.team, *(role.team for role in game.roles)]
    parts |= {
        "roles": [each.role() for each in game.roles],
        "rules": {name: each.rule(name, name in teams) for name, each in game.rules.items()},
        "stages": [Stage(**dict(each)) for each in game.stages],
    }
    source, version = f"{ENGINE}{project.folder}", _version(project, message)
    parts |= {"bits": hello.bits, "plays_noise": hello.noise}
    return EngineGame(**parts, project=project, source=source, version=version)


def _version(project: Project, hello: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps([hello, project.digest()], sort_keys=True).encode())
