"""A built-in game may play differently only under a new version, or resumed runs would change."""

import hashlib
import random

import pytest

from modewright.contract.world import open_world
from modewright.games import BUILT_IN

# Never edit an entry: raise the game's `version`, and add one.
FINGERPRINTS = {
    ("ramming", 1): "b540b8b17d47b7d8",
    ("predator-prey", 1): "53325fcf447c1f7a",
    ("battle", 1): "11008750f2217802",
}


def fingerprint(game):
    """Of the numbers declared, and all that is sensed and scored in each task and condition."""
    board = game.scoreboard
    declared = (game.rule_values, game.varied, game.unseen, game.stages, board.names)
    digest = hashlib.sha256(repr((declared, board.signs.tolist())).encode())
    digest.update(board.declared.low.tobytes() + board.declared.high.tobytes())
    for rules in ({}, game.varied, *game.unseen.values(), *(stage.rules for stage in game.stages)):
        world = open_world(game.with_rules(rules))
        bearing = world.sensors[game.interface.sensor_names.index("enemy_bearing")]
        for task in game.trial_tasks:
            for seed, thrust in enumerate((1, 0.3, -1)):
                chance = random.Random(seed)
                world.start(task, seed)
                while not world.done:
                    digest.update(world.sensors[:, world.alive].tobytes())
                    world.actions[0], world.actions[1] = thrust, bearing * thrust
                    world.actions[1, int(chance.random() * game.team_size)] = chance.random()
                    world.step()
                digest.update(world.scores().tobytes())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_game_plays_as_its_version_always_has(name):
    game = BUILT_IN[name]
    assert fingerprint(game) == FINGERPRINTS[name, game.version]
