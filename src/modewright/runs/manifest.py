"""`run.json`: what a reader of the run must know of its game, without loading the game."""

import hashlib
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from modewright.contract.game import GameSpec
from modewright.contract.objectives import Maximise, Minimise, Record, Scoreboard
from modewright.core import limits
from modewright.core.errors import ModewrightError
from modewright.core.schema import Schema
from modewright.runs import trust

FORMAT = 1

_KINDS = {1: Maximise, -1: Minimise, 0: Record}


class _Measure(Schema):
    name: str
    about: str
    sign: Literal[1, -1, 0]
    worst: float | None
    best: float | None
    weight: float


class Manifest(Schema):
    format: Literal[1]
    name: str
    tasks: list[str] = Field(min_length=1, max_length=limits.TASKS)
    task_changes: bool
    team_size: int = Field(ge=1, le=limits.TEAM)
    measures: list[_Measure] = Field(min_length=1)
    stages: list[str]
    stage_noun: str
    # The SHA-256 of each file under `game/`; the game's own file is first.
    files: dict[str, str]
    signature: str

    @classmethod
    def of(cls, game: GameSpec, files: Mapping[str, bytes]) -> "Manifest":
        return cls(
            format=1,
            name=game.name,
            tasks=list(game.tasks),
            task_changes=game.task_changes,
            team_size=game.team_size,
            measures=[_Measure(sign=each.sign, **vars(each)) for each in game.objectives],  # type: ignore[arg-type]
            stages=[stage.name for stage in game.stages],
            stage_noun=game.stage_noun,
            files=digests(files),
            signature=trust.signature(repr((game.source, digests(files)))),
        )

    @property
    def scoreboard(self) -> Scoreboard:
        measures = [_KINDS[m.sign](**m.model_dump(exclude={"sign"})) for m in self.measures]
        tasks = () if self.task_changes else self.tasks
        board = Scoreboard(measures, tasks)
        if not all(len(board.objectives_of(task)) for task in range(len(tasks) or 1)):
            raise ModewrightError("each task needs an objective.")
        return board

    def describes(self, game: GameSpec) -> bool:
        """Whether the run's columns and stages mean the same in `game`."""
        ours = (self.name, self.tasks, self.scoreboard.names, self.stages)
        stages = [stage.name for stage in game.stages]
        return ours == (game.name, list(game.tasks), game.scoreboard.names, stages)

    def is_own(self, source: str) -> bool:
        return trust.is_own(repr((source, self.files)), self.signature)


def digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
