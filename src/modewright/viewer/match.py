"""A person against a team, a few steps at a time."""

from collections.abc import Collection
from typing import Any

from modewright.backends.batch import Lineup
from modewright.backends.stepwise import controller_for
from modewright.contract.game import Player
from modewright.contract.world import GameWorld
from modewright.viewer.director import Director
from modewright.viewer.recording import scores_of
from modewright.viewer.scenes import blaming


class Match:
    """One trial in which keys take the player's part. `opening` is its first frame."""

    def __init__(
        self, world: GameWorld, player: Player, lineup: Lineup, task: int, seed: int
    ) -> None:
        self._world, self._player, self._task, self._seed = world, player, task, seed
        self._controller = controller_for(world, lineup)
        self._director = Director(world, self._controller)
        self._steps = 0
        self._press(())
        with blaming(world.game, task, seed):
            world.start(task, seed)
            self.opening = self._frame()

    def advance(self, keys: Collection[str], steps: int) -> list[dict[str, Any]]:
        """Hold `keys` down for `steps`, or until the trial ends. Gives each step's frame."""
        frames: list[dict[str, Any]] = []
        self._press(keys)
        with blaming(self._world.game, self._task, self._seed):
            while len(frames) < steps and not self._world.done:
                self._world.step()
                self._steps += 1
                frames.append(self._frame())
        return frames

    def _frame(self) -> dict[str, Any]:
        """Let the NPCs choose their next move, and show the world."""
        world = self._world
        if not world.done:
            self._controller.step(world.task)
        frame = self._director.frame()
        return {
            "shapes": [
                {"kind": type(shape).__name__, "id": hash(key) % 2**48, **vars(shape)}
                for key, shape in frame.shapes.items()
                if getattr(shape, "of_npc", None) is None
            ],
            "view": frame.view,
            "cut": frame.cut,
            "task": frame.task,
            "modes": frame.modes,
            "step": self._steps,
            "done": world.done,
            "scores": scores_of(world, self._task),
        }

    def _press(self, keys: Collection[str]) -> None:
        self._world.control(
            {
                name: any(key in keys for key in plus) - any(key in keys for key in minus)
                for name, (minus, plus) in self._player.controls.items()
            }
        )
