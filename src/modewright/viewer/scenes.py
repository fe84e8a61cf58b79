"""The choices that a viewer has of a game: its tasks, under each of its stages' rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from modewright.backends.faults import trial_fault
from modewright.contract.game import GameSpec
from modewright.contract.world import Worlds
from modewright.core.blame import blamed


@dataclass(frozen=True)
class Scene:
    task: int
    stage: int | None  # None for the game's rules as they stand


class Scenes(Worlds):
    def __init__(self, game: GameSpec) -> None:
        super().__init__(game)
        stages = range(len(game.stages))
        self.own_stage = next((s for s in stages if game.at_stage(s).rules == game.rules), None)
        self.stages: list[int | None] = [*stages] + [None] * (self.own_stage is None)

    def tasks(self, name: str | None = None) -> list[int]:
        """The task of that name, or all that a trial can start in."""
        return [self.game.trial_task(name)] if name else list(self.game.trial_tasks)


@contextmanager
def blaming(game: GameSpec, task: int, seed: int) -> Iterator[None]:
    """Show a fault in this trial at the game's own lines."""
    try:
        yield
    except Exception as error:
        raise trial_fault(game, task, seed, None, None, blamed(error)) from error
