"""A healer and two fighters against a scripted ogre: roles that are allies.

The ogre goes for whoever is nearest. Fighters hurt it from close by. The healer is frail, and mends
one fighter in each step, if that one is within reach.
"""

import math

from modewright import contract as mw

HEALER, FIGHTERS = 0, 2
ARENA, SPEED, OGRE_SPEED = 12.0, 0.5, 0.3
SWORD, CLUB, SPELL = 3.0, 3.0, 6.0
BLOW, MENDING = 0.04, 0.035


def start(state, rules):
    for npc in range(1 + FIGHTERS):
        state.x[npc] = mw.random_between(state, -ARENA, ARENA)
        state.y[npc] = mw.random_between(state, -ARENA, ARENA)
        state.health[npc] = 0.3 if npc == HEALER else 1.0


def sense(state, rules, sensors):
    for npc in range(1 + FIGHTERS):
        dx, dy = state.ogre_x - state.x[npc], state.ogre_y - state.y[npc]
        gap = max(math.hypot(dx, dy), 0.1)
        sensors.ogre_east[npc], sensors.ogre_south[npc] = dx / gap, dy / gap
        sensors.ogre_gap[npc], sensors.health[npc] = gap, state.health[npc]
        for fighter in range(FIGHTERS):
            sensors.fighter_east[fighter, npc] = state.x[1 + fighter] - state.x[npc]
            sensors.fighter_south[fighter, npc] = state.y[1 + fighter] - state.y[npc]
            sensors.fighter_health[fighter, npc] = state.health[1 + fighter]


def step(state, rules, actions):
    victim, least = 0, math.inf
    for npc in range(1 + FIGHTERS):
        if state.alive[npc]:
            state.x[npc] = min(max(state.x[npc] + SPEED * actions.east[npc], -ARENA), ARENA)
            state.y[npc] = min(max(state.y[npc] + SPEED * actions.south[npc], -ARENA), ARENA)
            gap = math.hypot(state.x[npc] - state.ogre_x, state.y[npc] - state.ogre_y)
            state.damage += npc != HEALER and gap < SWORD
            if gap < least:
                victim, least = npc, gap
    patient = 1 + actions.mend[HEALER]
    gap = math.hypot(state.x[patient] - state.x[HEALER], state.y[patient] - state.y[HEALER])
    if state.alive[HEALER] and state.alive[patient] and gap < SPELL:
        state.health[patient] = min(1.0, state.health[patient] + MENDING)
    if least < CLUB:
        state.health[victim] = max(0.0, state.health[victim] - BLOW)
        state.alive[victim] = state.health[victim] > 0
    else:
        state.ogre_x += OGRE_SPEED * (state.x[victim] - state.ogre_x) / least
        state.ogre_y += OGRE_SPEED * (state.y[victim] - state.ogre_y) / least
    state.done = state.clock >= rules.steps or not (state.alive[1] or state.alive[2])


def score(state, rules, scores):
    for npc in range(1 + FIGHTERS):
        scores.damage[npc] = state.damage


def draw(state, rules):
    yield mw.Rectangle(-ARENA, -ARENA, 2 * ARENA, 2 * ARENA, "#22303c")
    yield mw.Body(state.ogre_x, state.ogre_y, 1.2, colour="#ff5a6e")
    for npc in range(1 + FIGHTERS):
        if state.alive[npc]:
            label = "healer" if npc == HEALER else ""
            yield mw.Body(
                state.x[npc], state.y[npc], 0.6, npc=npc, health=state.health[npc], label=label
            )
    yield mw.Text(f"Damage: {state.damage}")


MOVES = [mw.Continuous("east"), mw.Continuous("south")]
MEND = mw.Discrete("mend", ["first", "second"], "which fighter")

GAME = mw.Game(
    name="party",
    about="A healer and two fighters wear down an ogre, in a square arena.",
    # What a role leaves out, it takes from the game.
    roles=[mw.Role("healer", actions=[*MOVES, MEND]), mw.Role("fighter", team=FIGHTERS)],
    sensors=[
        *("ogre_east", "ogre_south", "ogre_gap", "health"),
        *(mw.SensorGroup(f"fighter_{part}", FIGHTERS) for part in ("east", "south", "health")),
    ],
    actions=MOVES,
    objectives=[mw.Maximise("damage", "dealt by the whole party", worst=0, best=600)],
    rules={"steps": 300},
    state={
        "x": (float, mw.TEAM),
        "y": (float, mw.TEAM),
        "health": (float, mw.TEAM),
        "ogre_x": float,
        "ogre_y": float,
        "damage": int,
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
