"""Every step of the compiled games, against the plain twin started from the same state."""

from collections import Counter

import numpy as np
import pytest
from naive_arena import Arena, wrap

from modewright import load_game
from modewright.contract.world import open_world

STEPS = 700
CASES = {
    "front": ("ramming", 0),
    "back": ("ramming", 1),
    "predator": ("predator-prey", 0),
    "prey": ("predator-prey", 1),
    "spinning": ("battle", 0),
    "alternating": ("battle", 0),
    "chasing": ("battle", 0),
}


def is_near(body, twin):
    counts = ("health", "knockback", "dealt", "received", "assist_bonus")
    return (
        max(abs(body.x - twin.x), abs(body.y - twin.y), abs(wrap(body.heading - twin.heading)))
        < 2e-3
    ) and all(getattr(body, name) == getattr(twin, name) for name in counts)


def wrong_sensors(world, twin):
    for slot, npc in enumerate(twin.npcs):
        if npc.health > 0:
            expected = twin.sensors(npc)
            assert expected.keys() == set(world.game.interface.sensor_names)
            for name, value in zip(
                world.game.interface.sensor_names, world.sensors[:, slot].tolist()
            ):
                if abs(wrap(value - expected[name])) > 1e-3 or abs(value) > np.pi + 1e-6:
                    yield name


def steer_at_enemy(world, task, random):
    bearing = world.sensors[world.game.interface.sensor_names.index("enemy_bearing")]
    thrust, turn = (-0.8, -np.sign(bearing)) if task == "back" else (0.8, 2 * bearing)
    noise = random.normal(0, 0.4, world.actions.shape)
    world.actions[:] = np.clip([thrust + noise[0], turn + noise[1]], -1, 1)


@pytest.mark.parametrize("task", CASES)
def test_each_step_and_sensor_follows_the_written_rules(task):
    name, index = CASES[task]
    world = open_world(load_game(name, {"opponent": task} if name == "battle" else {}))
    random, faults, events = np.random.default_rng(1), Counter(), Counter()
    for step in range(STEPS):
        if world.done:
            world.start(index, seed=step)
        twin = Arena(world.state, task)
        faults.update(wrong_sensors(world, twin))
        steer_at_enemy(world, task, random)
        twin.step(world.actions.T.tolist())
        world.step()
        events["hits"] += sum(npc.dealt + npc.received for npc in twin.npcs)
        faults["end"] += world.done != (twin.has_ended() or world.state.clock == world.rules.steps)
        after = Arena(world.state, task)
        faults["alive"] += world.alive.tolist() != [npc.health > 0 for npc in twin.npcs]
        if twin.enemy.health <= 0 and not world.done:
            faults["respawn"] += after.enemy.health != world.rules.enemy_health
            continue
        faults["enemy"] += not is_near(after.enemy, twin.enemy)
        faults["npcs"] += any(
            npc.health > 0 and not is_near(npc, other) for npc, other in zip(after.npcs, twin.npcs)
        )
    assert events["hits"] >= 10
    # Rounding may tip a rare comparison the other way. A wrong rule shows in many steps.
    assert faults.total() <= 2, faults
