"""One trial, played for real and kept: what was seen, and what each NPC sensed and thought."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import Lineup
from modewright.backends.stepwise import controller_for, steps_of
from modewright.contract.world import World
from modewright.core.seeds import reported_seed
from modewright.viewer.director import Director, Frame
from modewright.viewer.pictures import Pictures
from modewright.viewer.scenes import blaming

# A longer trial is played to its end for the scores, but only this much of it is kept.
MOST_FRAMES = 3000


@dataclass(frozen=True)
class Recording:
    """Frame t shows the world after t steps, and the choices that the NPCs then made."""

    frames: list[Frame]
    pictures: Pictures
    sensors: NDArray[np.float32]  # [frame, sensor, npc]
    actions: NDArray[np.float32]  # [frame, action, npc]
    alive: NDArray[np.bool_]  # [frame, npc]
    sums: list[NDArray[np.float32]]  # by NPC: [frame, neuron of the pruned brain]
    steps: int
    scores: dict[str, float]


def record(
    world: World,
    lineup: Lineup,
    task: int,
    seed: int,
    trial: int,
    most_frames: int,
    picture_bytes: int,
) -> Recording:
    """Play what `evaluate --seed SEED` plays as its trial number `trial`, counting from 0."""
    controller, pictures = controller_for(world, lineup), Pictures(picture_bytes)
    director, team = Director(world, controller), range(len(world.alive))
    # Views of the brains' memory, which each step fills in place.
    watched = [world.sensors, world.actions, world.alive, *map(controller.sums, team)]
    frames: list[Frame] = []
    copies: list[list[np.ndarray]] = [[] for _ in watched]

    def keep() -> None:
        if len(frames) < most_frames:
            pictures.offer(len(frames), world.picture)
            frames.append(director.frame())
            for kept, array in zip(copies, watched):
                kept.append(array.copy())

    steps = 0
    trial_seed = reported_seed(seed, task, trial)
    with blaming(world.game, task, trial_seed):
        for _ in steps_of(world, controller, task, trial_seed):
            keep()
            steps += 1
        keep()
        scores = scores_of(world, task)
    sensors, actions, alive, *sums = map(np.array, copies)
    return Recording(frames, pictures, sensors, actions, alive, sums, steps, scores)


def scores_of(world: World, task: int) -> dict[str, float]:
    """The team's scores so far, under the names that `evaluate` gives them."""
    board, means = world.game.scoreboard, world.scores().mean(axis=1)
    return {
        board.names[column]: float(means[board.column_fields[column]])
        for column in board.columns_of(task)
    }
