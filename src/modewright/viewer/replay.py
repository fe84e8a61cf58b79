"""One trial, played for real and kept: what was seen, and what went on in each NPC's brain."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from modewright.backends.batch import Lineup
from modewright.backends.faults import trial_fault
from modewright.backends.stepwise import controller_for, steps_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import JITTER
from modewright.contract.world import World
from modewright.core.blame import blamed
from modewright.viewer.frames import Frame, frames_of

_LARGEST_PICTURE = (640, 480)


class Pictures:
    """A world's own images, as WebP. When they outgrow `most_bytes`, every other one goes."""

    def __init__(self, most_bytes: int) -> None:
        self.images: list[bytes] = []
        self.stride = 1
        self._most_bytes = most_bytes

    def offer(self, frame: int, paint: Callable[[], NDArray[np.uint8] | None]) -> None:
        """Frames must come in order. Painting is slow, so only those that are kept are painted."""
        pixels = None if frame % self.stride else paint()
        if pixels is None:
            return
        image, file = Image.fromarray(pixels), BytesIO()
        image.thumbnail(_LARGEST_PICTURE)
        image.save(file, "WEBP", quality=70, method=1)
        self.images.append(file.getvalue())
        if sum(map(len, self.images)) > self._most_bytes and len(self.images) > 1:
            self.images, self.stride = self.images[::2], self.stride * 2

    def at(self, frame: int) -> Image.Image:
        return Image.open(BytesIO(self.images[min(frame // self.stride, len(self.images) - 1)]))


class Replay:
    """Frame t shows the world after t steps, and the choices that the NPCs then made.

    A trial longer than `most_frames` is played to its end for the scores, unless it is not
    `scored`. `sensors`, `actions`, `alive` and `allowed[action]` are the world's, and `sums[npc]`
    the controller's, each with the frame as first index.
    """

    def __init__(
        self,
        world: World,
        lineup: Lineup,
        task: int,
        seed: int,
        most_frames: int,
        most_bytes: int,
        scored: bool = True,
    ) -> None:
        controller, team = controller_for(world, lineup), range(len(world.alive))
        frames, history = frames_of(world, controller), []
        # Views of the brains' memory, which each step fills in place.
        watched = [world.sensors, world.actions, world.alive, world.allowed]
        watched += map(controller.sums, team)
        self.frames: list[Frame] = []
        self.pictures, self.steps = Pictures(most_bytes), 0

        def keep() -> None:
            if len(self.frames) < most_frames:
                self.pictures.offer(len(self.frames), world.picture)
                self.frames.append(next(frames))
                history.append([array.copy() for array in watched])

        with faults_explained(world.game, task, seed):
            for _ in steps_of(world, controller, task, seed):
                keep()
                if not scored and len(self.frames) == most_frames:
                    break
                self.steps += 1
            keep()
            self.scores = scores_of(world, task) if scored else {}
        self.sensors, self.actions, self.alive, allowed, *self.sums = map(np.array, zip(*history))
        interface = world.game.interface
        if not interface.mask_rows:
            allowed = np.broadcast_to(True, (len(history), interface.output_count, len(team)))
        self.allowed = [allowed[:, outputs] for outputs in interface.output_slices]


def scores_of(world: World, task: int, npc: int = 0) -> dict[str, float]:
    """The team's scores so far, under the names that `evaluate` gives them, as `npc` sees them."""
    board, means = world.game.scoreboard, world.game.column_scores(world.scores(), npc)
    return {
        board.names[column]: float(means[column])
        for column in board.columns_of(task)
        if board.measures[column].about != JITTER.about  # which no world measures
    }


@contextmanager
def faults_explained(game: GameSpec, task: int, seed: int) -> Iterator[None]:
    """Show a fault in this trial at the game's own lines."""
    try:
        yield
    except Exception as error:
        raise trial_fault(game, task, seed, None, None, blamed(error)) from error
