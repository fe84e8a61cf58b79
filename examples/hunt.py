"""Predator/Prey with both sides learning: the built-in game, with a brain in the enemy's place.

The paper's scripted enemy stays on as one of the pack's opponents, and as the enemy's baseline.
"""

import math

import numpy as np

from modewright import contract as mw
from modewright.games import arena, predator_prey, scene
from modewright.games import enemy as scripts
from modewright.games.sensors import TEAM_SENSORS, sense_team

PAPER = predator_prey.GAME
# The pack's NPCs come first. The arena keeps the enemy apart, in `state.enemy`, so to the arena the
# enemy's NPC is a fifth member of the pack that is always dead.
PACK = ENEMY = 4


def start(state, rules):
    arena.start(state, rules)
    scripts.prepare_to_flee(state, rules)
    state.health[ENEMY] = 0
    spawn(state, rules)


def spawn(state, rules):
    for npc in range(PACK):
        cos, sin = mw.direction(np.float32(npc * 2 * math.pi / PACK))
        state.x[npc], state.y[npc] = cos * rules.start_distance, sin * rules.start_distance
    arena.spawn(state, rules)


def sense(state, rules, sensors):
    state.alive[ENEMY] = False
    sense_team(state, rules, sensors)
    state.alive[ENEMY] = True
    for npc in range(PACK):
        describe(state, rules, sensors, npc, npc)
    describe(state, rules, sensors, PACK, scripts.nearest_npc(state))


def describe(state, rules, sensors, index, npc):
    nearness = rules.ray_length / (rules.ray_length + math.sqrt(state.distance_squared[npc]))
    cos, sin = mw.direction(state.bearing[npc])
    sensors.pack_ahead[index, ENEMY] = cos * nearness
    sensors.pack_right[index, ENEMY] = sin * nearness
    sensors.pack_near[index, ENEMY] = nearness


def step(state, rules, actions):
    hunting = state.task == predator_prey.PREDATOR
    reach = mw.where(hunting, rules.body_radius + rules.body_radius, scripts.ZERO)
    arena.strike_enemy(state, rules, mw.lanes(state.x), mw.lanes(state.y), reach)
    arena.move_enemy(state, rules, actions.thrust[ENEMY], actions.turn[ENEMY])
    arena.strike_npcs(state, rules, arena.touching_enemy(state, rules) & (not hunting))
    arena.move_npcs(state, rules, actions)
    # Where it adds nothing to the box around the pack.
    state.x[ENEMY], state.y[ENEMY], state.alive[ENEMY] = state.x[0], state.y[0], True
    is_free = hunting and not predator_prey.is_surrounded(state, rules)
    state.done = arena.is_over(state, rules) or is_free
    if state.enemy.health <= 0 and not state.done:
        spawn(state, rules)


def chase_or_flee(state, rules, actions, npc):
    is_hunted = state.task == predator_prey.PREDATOR
    actions.thrust[npc], actions.turn[npc] = scripts.chase_or_flee(state, rules, is_hunted)


def score(state, rules, scores):
    arena.score(state, rules, scores)
    received = 0.0
    for npc in range(PACK):
        received += scores.damage_received[npc]
    scores.damage_received[ENEMY] = received / PACK


def draw(state, rules):
    if state.task == predator_prey.PREDATOR:
        yield from scene.draw_fence(state, rules.escape_margin)
    for npc in np.flatnonzero(state.health):
        place = state.x[npc], state.y[npc], rules.body_radius, state.heading[npc]
        health, hurt = state.health[npc] / rules.health, state.knockback[npc] > 0
        yield mw.Body(*place, int(npc), health=health, hurt=hurt)
    enemy = state.enemy
    place = enemy.x, enemy.y, rules.body_radius, enemy.heading
    yield mw.Circle(enemy.x, enemy.y, 1.3 * rules.body_radius, "#ff5a6e")
    yield mw.Body(*place, ENEMY, health=enemy.health / rules.enemy_health, hurt=enemy.knockback > 0)
    yield mw.Text(f"Pack dealt: {state.damage_dealt:.0f}")
    yield mw.Text(f"Enemy dealt: {(rules.health - state.health[:PACK]).sum():.0f}")


SEEN = "NPC {} of the pack (4 is the nearest)"
GAME = mw.Game(
    name="hunt",
    about=PAPER.about,
    tasks=PAPER.tasks,
    roles=[
        mw.Role("pack", PACK, "pack", TEAM_SENSORS, objectives=PAPER.objectives),
        mw.Role(
            "enemy",
            side="enemy",
            sensors=[
                mw.SensorGroup("pack_ahead", PACK + 1, f"{SEEN}: nearness times cos(bearing)"),
                mw.SensorGroup("pack_right", PACK + 1, f"{SEEN}: nearness times sin(bearing)"),
                mw.SensorGroup("pack_near", PACK + 1, f"{SEEN}: 1 when on me, 0.5 a ray away"),
            ],
            objectives=[
                mw.Minimise("predator.damage_dealt", "by the pack", worst=600, best=0),
                mw.Maximise("prey.damage_received", "mean over the pack", worst=0, best=50),
            ],
            script=chase_or_flee,
        ),
    ],
    actions=PAPER.actions,
    rules={name: rule for name, rule in PAPER.rules.items() if name != "team_size"},
    player=mw.Player(PAPER.player.controls),  # The script reads these.
    state=PAPER.state,
    precision=np.float32,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
