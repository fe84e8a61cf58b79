"""Battle (Schrum and Miikkulainen, 2008): a mixed team of monsters against a bot with a bat."""

from collections.abc import Iterator
from math import pi, radians

import numpy as np

from modewright.contract import (
    TEAM,
    Actions,
    Game,
    Line,
    Maximise,
    Minimise,
    Numbers,
    Record,
    Rule,
    Rules,
    Scores,
    Sensor,
    SensorGroup,
    Sensors,
    Shape,
    Stage,
    State,
    Status,
    any_of,
    direction,
    lanes,
    random_between,
    segment_touches,
    segments_cross,
    where,
)
from modewright.games import arena, enemy
from modewright.games.arena import RAYS, length_rule
from modewright.games.enemy import HALF, ONE, ZERO
from modewright.games.player import duel, player
from modewright.games.scene import draw_arena
from modewright.games.sensors import ENEMY_RAYS, ENEMY_SENSORS, seen_by_npcs, sense_enemy

OPPONENTS = ("spinning", "alternating", "chasing")
SPINNING, ALTERNATING, CHASING = range(3)
GOALS = ("damage_dealt>100", "damage_received<20", "time_alive>850")


def start(state: State, rules: Rules) -> None:
    arena.start(state, rules)
    _spawn(state, rules)


def _spawn(state: State, rules: Rules) -> None:
    for npc in range(len(state.x)):
        cos, sin = direction(np.float32(random_between(state, -pi, pi)))
        radius = np.float32(random_between(state, rules.start_nearest, rules.start_farthest))
        state.x[npc], state.y[npc] = radius * cos, radius * sin
    state.bat.swing, state.bat.is_out = 0, False
    arena.spawn(state, rules)


def sense(state: State, rules: Rules, sensors: Sensors) -> None:
    sense_enemy(state, rules, sensors)
    distance_squared = lanes(state.distance_squared)
    sensors.bat_close[:] = distance_squared <= rules.bat_close * rules.bat_close
    sensors.bat_very_close[:] = distance_squared <= rules.bat_very_close * rules.bat_very_close
    tip_x, tip_y = _bat_tip(state, rules)
    x0, y0 = seen_by_npcs(state, state.enemy.x, state.enemy.y)
    x1, y1 = seen_by_npcs(state, tip_x, tip_y)
    for ray in range(RAYS):
        cos, sin = state.ray_cos[ray], state.ray_sin[ray]
        crosses = segments_cross(cos, sin, rules.ray_length, x0, y0, x1, y1)
        sensors.bat_ray[ray][:] = crosses & state.bat.is_out


def step(state: State, rules: Rules, actions: Actions) -> None:
    thrust, turn = _opponent_action(state, rules)
    thrust, turn = enemy.carried_out(state, rules, thrust, turn)
    x, y = lanes(state.x), lanes(state.y)
    if arena.strike_enemy(state, rules, x, y, rules.body_radius + rules.body_radius):
        near = lanes(state.distance_squared) < rules.assist_range * rules.assist_range
        bonus = where(near, rules.assist_bonus, ZERO) + lanes(state.dealt) * rules.hitter_bonus
        state.assist_bonus[:] = lanes(state.assist_bonus) + bonus
        state.bat.swing = 0
    thrown = state.enemy.knockback > 0
    arena.move_enemy(state, rules, thrust, turn)
    _swing(state, rules, thrown)
    bat, dx, dy = state.bat, x - state.enemy.x, y - state.enemy.y
    batted = segment_touches(bat.cos, bat.sin, rules.bat_length, dx, dy, rules.body_radius)
    arena.strike_npcs(state, rules, batted & bat.is_out)
    arena.move_npcs(state, rules, actions)
    state.done = arena.is_over(state, rules)
    if state.enemy.health <= 0 and not state.done:
        _spawn(state, rules)


def _opponent_action(state: State, rules: Rules) -> tuple[Numbers, Numbers]:
    if rules.opponent == CHASING:
        anyone_ahead = any_of(enemy.in_view(state, rules))
        return ONE, where(anyone_ahead, enemy.chase_turn(state, rules), -ONE)
    phase = state.enemy.age % (rules.spin_steps + rules.advance_steps)
    if rules.opponent == ALTERNATING and phase >= rules.spin_steps:
        return ONE, ZERO
    return ZERO, rules.spin_turn


def _swing(state: State, rules: Rules, thrown: bool) -> None:
    bat = state.bat
    bat.is_out = not thrown and bat.swing < rules.swing_steps
    if bat.is_out:
        swept = np.float32(bat.swing) / np.float32(rules.swing_steps - 1)
        bat.cos, bat.sin = direction(state.enemy.heading + rules.swing_arc * (HALF - swept))
    if not thrown:
        bat.swing = (bat.swing + 1) % (rules.swing_steps + rules.rest_steps)


def _bat_tip(state: State, rules: Rules) -> tuple[Numbers, Numbers]:
    length = rules.bat_length
    return state.enemy.x + length * state.bat.cos, state.enemy.y + length * state.bat.sin


def score(state: State, rules: Rules, scores: Scores) -> None:
    arena.score(state, rules, scores)
    for npc in range(len(state.x)):
        scores.assist_bonus[npc] = state.assist_bonus[npc]


def draw(state: State, rules: Rules) -> Iterator[Shape]:
    if state.bat.is_out:
        yield Line(state.enemy.x, state.enemy.y, *_bat_tip(state, rules), width=4, colour="#e9c46a")
    yield from draw_arena(state, rules)


def status(state: State, rules: Rules) -> Status:
    aim = "Your bat swings by itself. Hit the monsters with it before they touch you."
    return duel(state, rules, aim, "a monster's touch")


GAME = Game(
    name="battle",
    version=1,
    about="Monsters, each with its own brain, hit a bot and keep clear of its bat. " + arena.ABOUT,
    tasks=("battle",),
    team="team_size",
    mixed=True,
    sensors=(
        *ENEMY_SENSORS,
        ENEMY_RAYS,
        SensorGroup("bat_ray", RAYS, "1 if the ray of enemy_ray_{} crosses the last step's bat"),
        Sensor("bat_close", "1 if the bot's centre is within the rule `bat_close`, else 0"),
        Sensor("bat_very_close", "1 if it is within the rule `bat_very_close`, else 0"),
    ),
    actions=arena.ACTIONS,
    objectives=(
        Maximise("assist_bonus", "for being near when the bot is hit", 0, 1000, weight=2),
        Minimise("damage_received", "from the bat", worst=50, best=0, weight=1),
        Maximise("time_alive", "steps", worst=0, best=900, weight=0.5),
        Record("damage_dealt", "the whole team's total"),
    ),
    rules={
        "opponent": Rule("chasing", "the bot's script", choices=OPPONENTS),
        **arena.shared_rules(team_size=15, steps=900, enemy_health=100),
        "start_nearest": length_rule(80, "least distance at which a monster starts"),
        "start_farthest": length_rule(120, "greatest distance at which a monster starts"),
        "bat_length": length_rule(25, "from the bot's centre"),
        "swing_arc": Rule(radians(140), "radians that the bat sweeps, right to left", 0, 2 * pi),
        "swing_steps": Rule(10, "steps that a sweep takes", 2, 10_000),
        "rest_steps": Rule(5, "steps without a bat between sweeps", 0, 10_000),
        "bat_close": length_rule(95, "range of the sensor bat_close"),
        "bat_very_close": length_rule(47.5, "range of the sensor bat_very_close"),
        "assist_range": length_rule(60, "monsters closer than this to the bot share in a hit"),
        "assist_bonus": Rule(10.0, "what each of them earns", 0, 1e6),
        "hitter_bonus": Rule(1.0, "what the hitter earns on top", 0, 1e6),
        "spin_turn": Rule(0.25, "a spinning bot's turn, as a share of `turn_rate`", -1, 1),
        "spin_steps": Rule(60, "steps that `alternating` spins", 1, 100_000),
        "advance_steps": Rule(40, "steps that it then advances", 0, 100_000),
    },
    stages=[Stage(name, {"opponent": name}, GOALS) for name in OPPONENTS],
    stage_noun="opponent",
    settings={
        "population": 45,
        "trials": 5,
        "generations": 300,
        "selection": "priority",
        "reproduction": "clone",
    },
    varied=enemy.VARIED,
    unseen=enemy.UNSEEN,
    player=player(status),
    state={
        **arena.STATE,
        "assist_bonus": (float, TEAM),
        "bat": {"swing": int, "is_out": bool, "cos": float, "sin": float},
    },
    precision=np.float32,
    bounds_checks=False,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
