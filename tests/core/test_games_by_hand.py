"""Scenes small enough to work out on paper. Places are (x, y, heading); y runs south."""

from math import atan2, degrees, pi

import numpy as np
import pytest

from modewright import load_game
from modewright.contract.world import open_world
from modewright.games import arena

FROZEN = {"speed": 0, "turn_rate": 0}
AWAY = (5000, 5000, 0)


def scene(game, task, enemy_heading, places, **rules):
    """The enemy is at the origin, and NPCs without a place are far away."""
    world = open_world(load_game(game, rules))
    world.start(task, seed=0)
    state = world.state
    places = [*places, *[AWAY] * (world.game.team_size - len(places))]
    state.x[:], state.y[:], state.heading[:] = np.array(places).T
    state.cos[:], state.sin[:] = np.cos(state.heading[:]), np.sin(state.heading[:])
    enemy = state.enemy
    enemy.heading, enemy.cos, enemy.sin = (
        enemy_heading,
        np.cos(enemy_heading),
        np.sin(enemy_heading),
    )
    arena.locate_npcs(state)
    arena.look_from_enemy(state)
    return world


def sensed(world, npc):
    """The sensors that are not 0."""
    values = zip(world.game.interface.sensor_names, world.sensors[:, npc].tolist())
    return {name: value for name, value in values if abs(value) > 1e-4}


def scores(world):
    return dict(zip(world.game.scoreboard.fields, world.scores().tolist()))


def bat_degrees(world):
    bat = world.state.bat
    return round(degrees(atan2(bat.sin, bat.cos)), 1) if bat.is_out else None


def test_the_games_have_the_papers_sensors():
    counts = {name: len(load_game(name).interface.sensors) for name in ("ramming", "battle")}
    assert counts == {"ramming": 31, "battle": 21}


def test_every_angle_and_ray():
    places = [(-50, 0, 0), (-20, 30, pi / 2), (-50, -100, -3), (-150, 0, 3)]
    world = scene("ramming", 0, 1, places, **FROZEN)
    world.step()
    assert sensed(world, 0) == pytest.approx(
        {
            "bias": 1,
            "enemy_heading": 1,
            "enemy_ray_2": 1,
            "mate_heading_1": pi / 2,
            "mate_heading_2": -3,
            "mate_heading_3": 3,
            "mate_bearing_1": pi / 4,
            "mate_bearing_2": -pi / 2,
            "mate_bearing_3": pi,
            "mate_ray_4": 1,
        },
        abs=1e-3,
    )
    assert sensed(world, 2)["mate_heading_3"] == pytest.approx(6 - 2 * pi, abs=1e-3)
    assert sensed(world, 2)["enemy_heading"] == pytest.approx(4 - 2 * pi, abs=1e-3)
    assert sensed(world, 1)["enemy_bearing"] == pytest.approx(atan2(-30, 20) - pi / 2, abs=1e-3)
    assert [npc for npc in range(4) if "in_front_of_enemy" in sensed(world, npc)] == [1]


@pytest.mark.parametrize(("distance", "seen"), [(79.9, True), (80.1, False)])
def test_a_ray_reaches_70_and_a_body_10_more(distance, seen):
    world = scene("ramming", 0, 0, [(-distance, 0, 0)], **FROZEN)
    world.step()
    assert ("enemy_ray_2" in sensed(world, 0)) == seen


def test_a_ram_throws_the_enemy_back_for_five_steps():
    world = scene("ramming", 0, 2, [AWAY, (-23, 0, 0)], **FROZEN)
    world.step()
    flags = {"dealt_damage", "any_dealt_damage", "mate_dealt_damage_1", "enemy_knockback"}
    assert flags <= sensed(world, 1).keys()
    assert flags - sensed(world, 0).keys() == {"dealt_damage"}
    path = [world.state.enemy.x]
    for _ in range(5):
        world.step()
        path.append(world.state.enemy.x)
    assert path == pytest.approx([4, 8, 12, 16, 20, 20], abs=1e-3)
    assert not flags & sensed(world, 1).keys()
    assert scores(world)["damage_dealt"] == [10] * 4


def test_a_back_ram_does_not_hit_from_the_front_and_the_body_is_hurt():
    world = scene("ramming", 1, 0, [(-19, 0, 0.5)], **FROZEN)
    world.step()
    assert (scores(world)["damage_dealt"][0], scores(world)["damage_received"][0]) == (0, 10)
    assert (world.state.x[0], world.state.heading[0]) == pytest.approx((-23, 0), abs=1e-3)
    assert {"received_damage", "any_received_damage"} <= sensed(world, 0).keys()


def test_the_dead_vanish_once_their_last_flags_are_read():
    world = scene("predator-prey", 1, 0, [(15, 0, 0), (15, -50, pi / 2)], health=10, **FROZEN)
    world.step()
    assert world.alive.tolist() == [False, True, True, True]
    assert "any_received_damage" in sensed(world, 1)
    assert not {"mate_heading_0", "mate_bearing_0", "mate_ray_2"} & sensed(world, 1).keys()
    world.step()
    assert "any_received_damage" not in sensed(world, 1)
    assert scores(world)["time_alive"] == [1, 600, 600, 600]


def test_a_kill_restarts_places_and_memory_but_not_health_or_the_clock():
    world = scene("ramming", 0, 0, [(-23, 0, 0), (4, 19, pi / 2)], enemy_health=10, **FROZEN)
    world.forgetting[:] = False
    world.step()
    state = world.state
    places = np.array([state.x[:], state.y[:]]).T
    assert places == pytest.approx(np.array([(60, 0), (0, 60), (-60, 0), (0, -60)]), abs=1e-3)
    assert (state.enemy.x, state.enemy.health, state.enemy.knockback, state.clock) == (0, 10, 0, 1)
    assert list(state.health) == [50, 40, 50, 50]
    assert world.forgetting.all()
    assert not {"any_dealt_damage", "any_received_damage"} & sensed(world, 0).keys()


@pytest.mark.parametrize(("west_edge", "ended"), [(19.9, False), (20, True)])
def test_the_prey_is_free_20_outside_the_predators_box(west_edge, ended):
    world = scene("predator-prey", 0, 0, [(west_edge, -90, 0)], **FROZEN)
    world.step()
    assert world.done == ended


@pytest.mark.parametrize(
    ("places", "remembered", "target"),
    [
        # Gaps 30 and 30.5 wide: the wider, unless the other was the last target.
        ([(-50, -30), (-50, 0), (-50, 30.5), (100, 0)], (999, 999), (-50, 15.25)),
        ([(-50, -30), (-50, 0), (-50, 30.5), (100, 0)], (-50, -10), (-50, -15)),
        # A gap seen almost end on is passed squarely, on the side away from the enemy.
        ([(-20, 10), (-80, 10), (100, -5), (100, 5)], (999, 999), (-50, 110)),
        ([(-20, -10), (-80, -10), (100, -5), (100, 5)], (999, 999), (-50, -110)),
        # With no gap behind it, the target stays.
        ([(50, -30), (50, 0), (50, 30), (100, 5)], (1, 2), (1, 2)),
    ],
)
def test_where_an_enemy_facing_east_flees_to(places, remembered, target):
    world = scene("predator-prey", 0, 0, [(x, y, 0) for x, y in places], **FROZEN)
    enemy = world.state.enemy
    enemy.target_x, enemy.target_y = remembered
    world.step()
    assert (enemy.target_x, enemy.target_y) == pytest.approx(target, abs=1e-3)


def test_the_bat_sweeps_from_right_to_left_and_rests():
    world = scene("battle", 0, 0, [], **FROZEN)
    angles = []
    for _ in range(16):
        world.step()
        angles.append(bat_degrees(world))
    sweep = [70, 54.4, 38.9, 23.3, 7.8, -7.8, -23.3, -38.9, -54.4, -70]
    assert angles == [*sweep, None, None, None, None, None, 70]


def test_the_bat_hits_a_monster_when_it_comes_within_10():
    # 45 ahead. The tip passes 17.9 away at 23.3 degrees, and 7.6 away at 7.8: the fifth step.
    world = scene("battle", 0, 0, [(45, 0, pi), (51, 0, pi), (-30, 0, 0)], bat_length=40, **FROZEN)
    received = []
    for _ in range(10):
        world.step()
        received.append(scores(world)["damage_received"][:3])
    assert received == [[0, 0, 0]] * 4 + [[10, 0, 0]] * 6


def test_bat_sensors():
    # The first tip is at (13.7, 37.6). From (-20, 21) the bat spans -46 to 26 degrees.
    world = scene(
        "battle", 0, 0, [(-20, 21, 0), (-48, 0, pi), (-96, 0, pi)], bat_length=40, **FROZEN
    )
    world.step()
    bat = [{name for name in sensed(world, npc) if name.startswith("bat")} for npc in range(3)]
    rays = {f"bat_ray_{ray}" for ray in range(4)}
    assert bat[0] == {"bat_close", "bat_very_close", *rays}
    assert bat[1:] == [{"bat_close"}, set()]


def test_a_hit_cancels_the_swing_which_starts_again_after_the_knockback():
    world = scene("battle", 0, 0, [], **FROZEN)
    for _ in range(3):
        world.step()
    world.state.x[0], world.state.y[0] = 0, -19
    arena.locate_npcs(world.state)
    arena.look_from_enemy(world.state)
    angles = []
    for _ in range(7):
        world.step()
        angles.append(bat_degrees(world))
    # The bot now faces north, at -90 degrees.
    assert angles == [None] * 5 + [-20, -35.6]


def test_monsters_near_a_hit_earn_10_and_the_hitter_1_more():
    places = [(-19, 0, 0), (0, -18, 0), (-59, 0, 0), (-61, 0, 0)]
    world = scene("battle", 0, 0, places, **FROZEN)
    world.step()
    assert scores(world)["assist_bonus"] == [10, 11, 10] + [0] * 12
    assert scores(world)["damage_dealt"] == [10] * 15
    assert scores(world)["damage_received"] == [0] * 15


def test_alternating_spins_for_60_steps_and_advances_for_40():
    world = scene("battle", 0, 0, [], opponent="alternating")
    enemy, seen = world.state.enemy, {}
    for step in range(1, 102):
        world.step()
        seen[step] = (np.hypot(enemy.x, enemy.y), enemy.heading % (2 * pi))
    assert seen[60] == pytest.approx((0, 60 * pi / 48), abs=1e-2)
    assert seen[100] == pytest.approx((80, 60 * pi / 48), abs=1e-2)
    assert seen[101] == pytest.approx((80, 61 * pi / 48), abs=1e-2)
