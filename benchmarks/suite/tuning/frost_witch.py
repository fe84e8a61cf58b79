"""Outrun ghouls in a stone circle. A spell roots you to the spot, and mana returns as you rest."""

from modewright import contract as mw

GHOULS, SEEN, STEPS, RING, HEALTH = 5, 3, 600, 14.0, 5
PACE, BITE, BOLT_RANGE, FROST_RANGE = 0.5, 1.1, 7.0, 4.0
BOLT_COST, FROST_COST, MANA_RATE, CASTING, FREEZE = 0.15, 0.45, 0.014, 3, 20
SPELL = mw.Discrete("spell", ["none", "bolt", "frost"], masked=True)
NONE, BOLT, FROST = range(3)


def raise_ghoul(state, ghoul):
    # Rising on the far side keeps a new ghoul from biting before it can be seen.
    far_side = mw.angle_of(-state.x, -state.y) + mw.random_between(state, -1.5, 1.5)
    cos, sin = mw.direction(far_side)
    depth = RING + mw.random_between(state, 0, 8)
    state.ghoul_x[ghoul], state.ghoul_y[ghoul] = depth * cos, depth * sin
    quick = mw.random(state) < 0.3
    state.speed[ghoul], state.life[ghoul] = (0.42, 1) if quick else (0.22, 3)
    state.frozen[ghoul] = 0


def start(state, rules):
    state.x, state.y = mw.random_between(state, -4, 4), mw.random_between(state, -4, 4)
    state.health, state.mana = HEALTH, 1.0
    for ghoul in range(GHOULS):
        raise_ghoul(state, ghoul)


def way_to(state, ghoul):
    dx, dy = state.ghoul_x[ghoul] - state.x, state.ghoul_y[ghoul] - state.y
    return dx, dy, max(mw.distance(dx, dy), 0.01)


def by_gap(state):
    return [pair[1] for pair in sorted([(way_to(state, g)[2], g) for g in range(GHOULS)])]


def sense(state, rules, sensors):
    order = by_gap(state)
    for rank in range(SEEN):
        ghoul = order[rank]
        dx, dy, gap = way_to(state, ghoul)
        sensors.east[rank, 0], sensors.south[rank, 0], sensors.gap[rank, 0] = dx, dy, gap
        sensors.speed[rank, 0] = 0.0 if state.frozen[ghoul] > 0 else state.speed[ghoul]
        sensors.life[rank, 0] = state.life[ghoul]
    sensors.x[0], sensors.y[0], sensors.health[0] = state.x, state.y, state.health
    sensors.mana[0], sensors.casting[0] = state.mana, state.casting
    in_range = way_to(state, order[0])[2] < BOLT_RANGE
    state.allowed.spell[BOLT, 0] = state.casting == 0 and state.mana >= BOLT_COST and in_range
    state.allowed.spell[FROST, 0] = state.casting == 0 and state.mana >= FROST_COST


def script(state):
    """Back away round the ring, freeze a crowd, and throw bolts when there is time to cast."""
    east, south, crowd, safe = 0.0, 0.0, 0, True
    for ghoul in by_gap(state)[:SEEN]:
        dx, dy, gap = way_to(state, ghoul)
        east, south = east - dx / gap**3, south - dy / gap**3
        speed = 0.0 if state.frozen[ghoul] > 0 else state.speed[ghoul]
        crowd += int(speed > 0 and gap < FROST_RANGE)
        safe = safe and gap > BITE + (CASTING + 1) * speed
    length = max(mw.distance(east, south), 1e-6)
    east, south = east / length, south / length
    if mw.distance(state.x, state.y) > RING - 4:
        way = 1 if state.x * south > state.y * east else -1
        east, south = east - (way * state.y + state.x) / 10, south + (way * state.x - state.y) / 10
    spell = BOLT if safe and state.allowed.spell[BOLT, 0] else NONE
    if (crowd >= 2 or not safe) and state.allowed.spell[FROST, 0]:
        spell = FROST
    length = max(mw.distance(east, south), 1e-6)
    return east / length, south / length, spell


def step(state, rules, actions):
    east, south, spell = actions.run_east[0], actions.run_south[0], actions.spell[0]
    if rules.scripted:
        east, south, spell = script(state)
    if spell != NONE:
        state.mana -= BOLT_COST if spell == BOLT else FROST_COST
        state.casting, state.spell = CASTING, spell
    if spell == BOLT:
        target = by_gap(state)[0]
        state.life[target] -= 2 if state.frozen[target] > 0 else 1
    if state.casting > 0:
        state.casting -= 1
    else:
        pace = PACE / max(mw.distance(east, south), 1.0)
        x, y = state.x + pace * east, state.y + pace * south
        inside = RING / max(mw.distance(x, y), RING)
        state.x, state.y, state.mana = inside * x, inside * y, min(state.mana + MANA_RATE, 1.0)
    for ghoul in range(GHOULS):
        dx, dy, gap = way_to(state, ghoul)
        if state.life[ghoul] <= 0:
            state.slain += 2 if state.speed[ghoul] < 0.3 else 1
            raise_ghoul(state, ghoul)
        elif spell == FROST and gap < FROST_RANGE:
            state.frozen[ghoul] = FREEZE
        elif state.frozen[ghoul] > 0:
            state.frozen[ghoul] -= 1
        elif gap < BITE:
            state.health -= 1
            raise_ghoul(state, ghoul)
        else:
            state.ghoul_x[ghoul] -= state.speed[ghoul] * dx / gap
            state.ghoul_y[ghoul] -= state.speed[ghoul] * dy / gap
    state.done = state.health <= 0 or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.slain


def draw(state, rules):
    yield mw.Circle(0, 0, RING, "#2c3a36")
    if state.casting > 0 and state.spell == FROST:
        yield mw.Circle(state.x, state.y, FROST_RANGE, "#88ccff55")
    for x, y, life, frozen in zip(state.ghoul_x, state.ghoul_y, state.life, state.frozen):
        yield mw.Body(x, y, 0.6, colour="skyblue" if frozen else "olive", health=life / 3)
    yield mw.Body(state.x, state.y, 0.5, npc=0, health=max(state.health, 0) / HEALTH)


GAME = mw.Game(
    name="frost_witch",
    about="Metres east and south. A bolt hits the nearest ghoul, twice as hard if it is frozen.",
    sensors=[
        *[mw.SensorGroup(name, SEEN, scale=0.1) for name in ("east", "south", "gap")],
        mw.SensorGroup("speed", SEEN, "of ghoul {} by nearness; 0 if frozen", scale=1 / PACE),
        mw.SensorGroup("life", SEEN, "bolts that ghoul {} can take", scale=1 / 3),
        *[mw.Sensor(name, "from the middle of the ring", scale=1 / RING) for name in ("x", "y")],
        mw.Sensor("health", scale=1 / HEALTH),
        "mana",
        mw.Sensor("casting", "steps until we can move again", scale=1 / CASTING),
    ],
    actions=[mw.Continuous("run_east"), mw.Continuous("run_south"), SPELL],
    objectives=[mw.Maximise("score", "ghouls slain; a slow, tough one counts 2")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "mana"), float),
        **dict.fromkeys(("health", "casting", "spell", "slain"), int),
        **dict.fromkeys(("ghoul_x", "ghoul_y", "speed"), (float, GHOULS)),
        **dict.fromkeys(("life", "frozen"), (int, GHOULS)),
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
