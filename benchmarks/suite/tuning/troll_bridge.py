"""Fight one troll after another on a bridge, minding your stamina and three potions."""

from modewright import contract as mw

BRIDGE, STEPS = 20.0, 500
HEALTH, STAMINA, POTIONS, DRAUGHT = 100.0, 100.0, 3, 45.0
SPEED, SWORD, CUT, CUT_COST, BLOCK_COST = 0.5, 2.5, 10.0, 20.0, 30.0
TROLL_HEALTH, TROLL_SPEED, WIND_UP, STAGGER = 80.0, 0.25, 5, 8
WAIT, ADVANCE, RETREAT, STRIKE, BLOCK, DRINK = 0, 1, 2, 3, 4, 5


def summon(state):
    state.troll_x, state.troll_health = BRIDGE + 3, TROLL_HEALTH
    state.club, state.might = mw.random_between(state, 3, 5), mw.random_between(state, 20, 35)
    state.wind_up, state.stagger = 0, 0


def start(state, rules):
    state.x, state.health = mw.random_between(state, 4, 16), mw.random_between(state, 60, HEALTH)
    state.stamina, state.potions = STAMINA, POTIONS
    summon(state)


def sense(state, rules, sensors):
    sensors.gap[0], sensors.room[0] = state.troll_x - state.x, state.x
    sensors.health[0], sensors.stamina[0] = state.health, state.stamina
    sensors.potions[0], sensors.busy[0] = state.potions, state.busy
    sensors.troll_health[0], sensors.club[0] = state.troll_health, state.club
    sensors.wind_up[0], sensors.stagger[0] = state.wind_up, state.stagger


def script(state):
    """Block each blow, or back out of it; strike in between, with enough left for a block."""
    gap = state.troll_x - state.x
    if state.wind_up > 0 and gap < state.club:
        return BLOCK if state.stamina >= BLOCK_COST else RETREAT
    if state.health < 50 and state.potions > 0:
        return DRINK if state.stagger > 4 or gap > state.club + 1 else RETREAT
    if state.stamina < CUT_COST + BLOCK_COST or state.wind_up > 0:
        return WAIT
    return STRIKE if gap < SWORD else ADVANCE


def move_troll(state, blocking):
    gap = state.troll_x - state.x
    if state.stagger > 0:
        state.stagger -= 1
    elif state.wind_up == WIND_UP:
        state.wind_up, state.stagger = 0, STAGGER - mw.random_below(state, 4)
        if gap < state.club and blocking and state.stamina >= BLOCK_COST:
            state.stamina -= BLOCK_COST
            state.health -= 0.2 * state.might
        elif gap < state.club:
            state.health -= state.might
    elif state.wind_up > 0 or gap < state.club - 0.7:
        state.wind_up += 1
    else:
        state.troll_x -= TROLL_SPEED


def step(state, rules, actions):
    move = script(state) if rules.scripted else actions.move[0]
    if state.busy > 0:
        state.busy, move = state.busy - 1, WAIT
    if move == ADVANCE:
        state.x = min(state.x + SPEED, state.troll_x - 1, BRIDGE)
    elif move == RETREAT:
        state.x = max(state.x - SPEED, 0.0)
    elif move == STRIKE and state.stamina >= CUT_COST:
        state.stamina, state.busy = state.stamina - CUT_COST, 2
        if state.troll_x - state.x < SWORD:
            cut = min(CUT * (2 if state.stagger > 0 else 1), state.troll_health)
            state.troll_health -= cut
            state.dealt += cut
    elif move == DRINK and state.potions > 0:
        state.potions, state.busy = state.potions - 1, 7
        state.health = min(state.health + DRAUGHT, HEALTH)
    rest = 6.0 if move == WAIT and state.busy == 0 else 1.0
    state.stamina = min(state.stamina + rest, STAMINA)
    if state.troll_health <= 0:
        state.slain += 1
        summon(state)
    move_troll(state, move == BLOCK)
    state.done = state.clock >= STEPS or state.health <= 0


def score(state, rules, scores):
    scores.score[0] = state.dealt / TROLL_HEALTH + state.slain


def draw(state, rules):
    yield mw.Rectangle(-1, 1, BRIDGE + 6, 0.5, "sienna")
    yield mw.Body(state.x, 0.5, 0.5, npc=0, health=max(state.health, 0) / HEALTH)
    health = state.troll_health / TROLL_HEALTH
    yield mw.Body(state.troll_x, 0.2, 0.8, colour="olivedrab", health=health)
    if state.wind_up:
        yield mw.Line(state.troll_x, 0, state.troll_x - state.club, state.wind_up - WIND_UP, 0.2)
    yield mw.Text(f"Stamina: {state.stamina:.0f}")


GAME = mw.Game(
    name="troll_bridge",
    about="Metres along the bridge. A troll takes double damage while it staggers after a blow.",
    sensors=[
        mw.Sensor("gap", "to the troll", offset=3, scale=0.2),
        mw.Sensor("room", "bridge left behind us", scale=1 / BRIDGE),
        mw.Sensor("health", scale=1 / HEALTH),
        mw.Sensor("stamina", scale=1 / STAMINA),
        mw.Sensor("potions", scale=1 / POTIONS),
        mw.Sensor("busy", "steps until we can act", scale=1 / 7),
        mw.Sensor("troll_health", scale=1 / TROLL_HEALTH),
        mw.Sensor("club", "the troll's reach", offset=4),
        mw.Sensor("wind_up", "the blow falls at 5", scale=1 / WIND_UP),
        mw.Sensor("stagger", "steps until the troll recovers", scale=1 / STAGGER),
    ],
    actions=[mw.Discrete("move", ["wait", "advance", "retreat", "strike", "block", "drink"])],
    objectives=[mw.Maximise("score", "trolls' worth of damage dealt, and 1 for each slain")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "health", "stamina", "dealt"), float),
        **dict.fromkeys(("troll_x", "troll_health", "club", "might"), float),
        **dict.fromkeys(("potions", "busy", "wind_up", "stagger", "slain"), int),
    },
    steps_per_second=10,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
