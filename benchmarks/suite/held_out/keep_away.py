"""Three children throw a ball about a schoolyard, and keep it from the bully in the middle."""

from modewright import contract as mw

STEPS, TEAM, YARD, LIVES = 400, 3, 8.0, 4
RUN, BULLY, THROW, GRAB, WIND_UP, LONG = 0.25, 0.33, 0.9, 1.0, 4, 5.0


def kick_off(state):
    angle = mw.random_between(state, 0.0, 6.28)
    for npc in range(TEAM):
        cos, sin = mw.direction(mw.wrap(angle + 2.1 * npc + mw.random_between(state, -0.7, 0.7)))
        far = mw.random_between(state, 3.0, 6.0)
        state.x[npc], state.y[npc] = far * cos, far * sin
    state.owner, state.flying, state.held = mw.random_below(state, TEAM), False, 0
    state.ball_x, state.ball_y = state.x[state.owner], state.y[state.owner]
    state.bully_x, state.bully_y = 0.0, 0.0


def start(state, rules):
    kick_off(state)


def clearance(state, npc, mate):
    """How far the bully stands from the line between two children."""
    dx, dy = state.x[mate] - state.x[npc], state.y[mate] - state.y[npc]
    bx, by = state.bully_x - state.x[npc], state.bully_y - state.y[npc]
    along = min(max((bx * dx + by * dy) / (dx * dx + dy * dy + 0.01), 0.0), 1.0)
    return mw.distance(bx - along * dx, by - along * dy)


def sense(state, rules, sensors):
    for npc in range(TEAM):
        x, y = state.x[npc], state.y[npc]
        sensors.x[npc], sensors.y[npc] = x, y
        sensors.ball_east[npc], sensors.ball_south[npc] = state.ball_x - x, state.ball_y - y
        sensors.bully_east[npc], sensors.bully_south[npc] = state.bully_x - x, state.bully_y - y
        sensors.holding[npc] = state.owner == npc and not state.flying
        sensors.incoming[npc] = state.owner == npc and state.flying
        for k in range(2):
            mate = (npc + 1 + k) % TEAM
            sensors.mate_east[k, npc] = state.x[mate] - x
            sensors.mate_south[k, npc] = state.y[mate] - y
            sensors.lane[k, npc] = clearance(state, npc, mate)


def script(state, npc):
    x, y = state.x[npc], state.y[npc]
    bx, by = x - state.bully_x, y - state.bully_y
    near = bx * bx + by * by + 0.1
    east, south = 2 * bx / near - 0.15 * x, 2 * by / near - 0.15 * y
    throw, best = 0, -9.0
    for k in range(2):
        mate = (npc + 1 + k) % TEAM
        dx, dy = x - state.x[mate], y - state.y[mate]
        gap = mw.distance(dx, dy) + 0.1
        east, south = east + 3 * dx / gap**2, south + 3 * dy / gap**2
        lane = clearance(state, npc, mate)
        if lane > best:
            throw, best = k + 1, lane
    if best < 3 and near > 9:  # Nobody is open, and there is time to wait.
        throw = 0
    return 3 * east, 3 * south, throw


def step(state, rules, actions):
    for npc in range(TEAM):
        if rules.scripted:
            state.east[npc], state.south[npc], state.throw[npc] = script(state, npc)
        else:
            state.east[npc], state.south[npc] = actions.east[npc], actions.south[npc]
            state.throw[npc] = actions.throw[npc]
    for npc in range(TEAM):
        if npc != state.owner or state.flying:  # No running with the ball.
            pace = RUN / max(mw.distance(state.east[npc], state.south[npc]), 1.0)
            state.x[npc] = min(max(state.x[npc] + pace * state.east[npc], -YARD), YARD)
            state.y[npc] = min(max(state.y[npc] + pace * state.south[npc], -YARD), YARD)
    state.held += 1
    if state.flying:
        dx, dy = state.x[state.owner] - state.ball_x, state.y[state.owner] - state.ball_y
        far = max(mw.distance(dx, dy), THROW)
        state.ball_x += THROW * dx / far
        state.ball_y += THROW * dy / far
        if far <= THROW:
            state.passes += state.held * THROW >= LONG
            state.flying, state.held = False, 0
    elif state.held >= WIND_UP and state.throw[state.owner] > 0:
        state.owner = (state.owner + state.throw[state.owner]) % TEAM
        state.flying, state.held = True, 0
    dx, dy = state.ball_x - state.bully_x, state.ball_y - state.bully_y
    far = max(mw.distance(dx, dy), BULLY)
    pace = BULLY * mw.random_between(state, 0.7, 1.3) * (1 + 0.5 * state.clock / STEPS)
    state.bully_x += pace * dx / far
    state.bully_y += pace * dy / far
    if far < GRAB + pace:
        state.lost += 1
        kick_off(state)
    state.done = state.clock >= STEPS or state.lost == LIVES


def score(state, rules, scores):
    for npc in range(TEAM):
        scores.score[npc] = state.passes


def draw(state, rules):
    yield mw.Rectangle(-YARD, -YARD, 2 * YARD, 2 * YARD, colour="#33373d")
    for npc in range(TEAM):
        yield mw.Body(state.x[npc], state.y[npc], 0.45, npc=npc)
    yield mw.Body(state.bully_x, state.bully_y, 0.6, colour="tomato")
    yield mw.Circle(state.ball_x, state.ball_y, 0.25, "white")
    yield mw.Text(f"Passes: {state.passes}, lost: {state.lost}")


PLACES = ["x", "y", "ball_east", "ball_south", "bully_east", "bully_south"]
GAME = mw.Game(
    name="keep_away",
    about="Metres east and south of the yard's centre. Mates are listed as next, then previous.",
    sensors=[
        *[mw.Sensor(name, scale=1 / YARD) for name in PLACES],
        *[mw.SensorGroup(name, 2, scale=1 / YARD) for name in ["mate_east", "mate_south"]],
        mw.SensorGroup("lane", 2, "the bully's distance from a throw to that mate", scale=0.2),
        "holding",
        "incoming",
    ],
    actions=[
        mw.Continuous("east"),
        mw.Continuous("south"),
        mw.Discrete("throw", ["hold", "next", "previous"]),
    ],
    objectives=[mw.Maximise("score", "long throws caught")],
    team=TEAM,
    rules={"scripted": False},
    state={
        **dict.fromkeys(["x", "y", "east", "south"], (float, TEAM)),
        **dict.fromkeys(["ball_x", "ball_y", "bully_x", "bully_y"], float),
        **dict.fromkeys(["owner", "held", "passes", "lost"], int),
        "throw": (int, TEAM),
        "flying": bool,
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
