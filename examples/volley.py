"""Slime volleyball, learnt by self-play alone: one role, on both sides of the fence.

The game is David Ha's (the `slimevolleygym` package, Apache-2.0), written again from its rules.
docs/roles.md walks through this file.
"""

import math

from modewright import contract as mw

LEFT, RIGHT = 0, 1
STAY, FORWARD, BACK = range(3)
# By player: the way from the fence into its own half.
HOMEWARD = (-1.0, 1.0)

TICK, GRAVITY = 1 / 30, 29.4
WALL, GROUND, CEILING = 24.0, 1.5, 48.0
FENCE_HEIGHT, FENCE_RADIUS = 3.5, 0.5
PLAYER_RADIUS, RUN_SPEED, JUMP_SPEED = 1.5, 17.5, 13.5
NEAREST, FARTHEST = FENCE_RADIUS + PLAYER_RADIUS, WALL - PLAYER_RADIUS
BALL_RADIUS, TOP_SPEED = 0.5, 22.5
SERVE_HEIGHT, SERVE_TICKS = 12.0, 30
# An overlapping ball is pushed out in such steps, and one at an edge is set this far from it.
PUSH, CLEARANCE = 0.1, 0.1 * TICK
SENSOR_UNIT = 10


def start(state, rules):
    for npc in range(2):
        state.x[npc], state.y[npc] = HOMEWARD[npc] * WALL / 2, GROUND
    serve(state)


def serve(state):
    ball = state.ball
    ball.x, ball.y, ball.hangs = 0.0, SERVE_HEIGHT, SERVE_TICKS
    ball.vx, ball.vy = mw.random_between(state, -20, 20), mw.random_between(state, 10, 25)


def sense(state, rules, sensors):
    ball = state.ball
    for npc in range(2):
        rival, across = 1 - npc, HOMEWARD[npc] / SENSOR_UNIT
        sensors.x[npc], sensors.y[npc] = state.x[npc] * across, state.y[npc] / SENSOR_UNIT
        sensors.vx[npc], sensors.vy[npc] = state.vx[npc] * across, state.vy[npc] / SENSOR_UNIT
        sensors.ball_x[npc], sensors.ball_y[npc] = ball.x * across, ball.y / SENSOR_UNIT
        sensors.ball_vx[npc], sensors.ball_vy[npc] = ball.vx * across, ball.vy / SENSOR_UNIT
        sensors.rival_x[npc] = -state.x[rival] * across
        sensors.rival_y[npc] = state.y[rival] / SENSOR_UNIT
        sensors.rival_vx[npc] = -state.vx[rival] * across
        sensors.rival_vy[npc] = state.vy[rival] / SENSOR_UNIT


def step(state, rules, actions):
    ball = state.ball
    for npc in range(2):
        move_player(state, npc, actions.move[npc], actions.jump[npc])
    before = ball.x
    if ball.hangs > 0:
        ball.hangs -= 1
    else:
        move_ball(ball)
    for npc in range(2):
        bounce(ball, state.x[npc], state.y[npc], state.vx[npc], state.vy[npc], PLAYER_RADIUS)
    bounce(ball, 0.0, FENCE_HEIGHT, 0.0, 0.0, FENCE_RADIUS)
    keep_in_court(ball, before)
    if ball.y <= GROUND + BALL_RADIUS:
        state.lost[LEFT if ball.x <= 0 else RIGHT] += 1
        serve(state)
    state.done = state.clock >= rules.ticks or max(state.lost[0], state.lost[1]) >= rules.points


def move_player(state, npc, move, jump):
    vy = state.vy[npc] - GRAVITY * TICK
    if state.y[npc] <= GROUND + CLEARANCE:
        vy = JUMP_SPEED if jump else 0.0
    y = state.y[npc] + vy * TICK
    state.y[npc], state.vy[npc] = max(y, GROUND), vy if y > GROUND else 0.0
    # Counted from the fence into the player's own half.
    speed = -RUN_SPEED if move == FORWARD else RUN_SPEED if move == BACK else 0.0
    depth = state.x[npc] * HOMEWARD[npc] + speed * TICK
    state.x[npc] = min(max(depth, NEAREST), FARTHEST) * HOMEWARD[npc]
    state.vx[npc] = speed * HOMEWARD[npc] if NEAREST < depth < FARTHEST else 0.0


def move_ball(ball):
    ball.vy -= GRAVITY * TICK
    speed = math.sqrt(ball.vx * ball.vx + ball.vy * ball.vy)
    if speed > TOP_SPEED:
        ball.vx, ball.vy = ball.vx * TOP_SPEED / speed, ball.vy * TOP_SPEED / speed
    ball.x += ball.vx * TICK
    ball.y += ball.vy * TICK


def bounce(ball, x, y, vx, vy, radius):
    """Off a circle that the ball cannot move, if they overlap."""
    dx, dy, touching = ball.x - x, ball.y - y, radius + BALL_RADIUS
    if not 0 < dx * dx + dy * dy < touching * touching:
        return
    gap = math.sqrt(dx * dx + dy * dy)
    normal_x, normal_y, push = dx / gap, dy / gap, PUSH * math.ceil((touching - gap) / PUSH)
    ball.x += normal_x * push
    ball.y += normal_y * push
    closing = (ball.vx - vx) * normal_x + (ball.vy - vy) * normal_y
    ball.vx -= 2 * closing * normal_x
    ball.vy -= 2 * closing * normal_y


def keep_in_court(ball, x_before):
    if abs(ball.x) >= WALL - BALL_RADIUS:
        ball.x, ball.vx = math.copysign(WALL - BALL_RADIUS - CLEARANCE, ball.x), -ball.vx
    if ball.y >= CEILING - BALL_RADIUS:
        ball.y, ball.vy = CEILING - BALL_RADIUS - CLEARANCE, -ball.vy
    touching = FENCE_RADIUS + BALL_RADIUS
    if GROUND + BALL_RADIUS < ball.y <= FENCE_HEIGHT and abs(ball.x) <= touching < abs(x_before):
        ball.x, ball.vx = math.copysign(touching + CLEARANCE, x_before), -ball.vx


def score(state, rules, scores):
    for npc in range(2):
        scores.points[npc] = state.lost[1 - npc] - state.lost[npc]
        scores.ticks[npc] = state.clock


def draw(state, rules):
    # On the screen, y runs downwards.
    for npc in range(2):
        facing = math.pi * npc
        yield mw.Body(state.x[npc], -state.y[npc], PLAYER_RADIUS, facing, npc)
    yield mw.Rectangle(-FENCE_RADIUS, -FENCE_HEIGHT, 2 * FENCE_RADIUS, FENCE_HEIGHT, "#8d99ae")
    yield mw.Circle(0, -FENCE_HEIGHT, FENCE_RADIUS, "#8d99ae")
    yield mw.Rectangle(-WALL, -GROUND, 2 * WALL, GROUND, "#2b3a67")
    for wall in (-WALL, WALL):
        yield mw.Line(wall, 0, wall, -WALL, 0.1, "#2b3a67")
    yield mw.Circle(state.ball.x, -state.ball.y, BALL_RADIUS, "#ffd23f")
    yield mw.Text(f"Left: {state.lost[RIGHT]}")
    yield mw.Text(f"Right: {state.lost[LEFT]}")


def pressed(state, rules):
    """A person's keys, as the actions of their NPC."""
    homeward = state.controls.run * HOMEWARD[state.played_npc]
    move = STAY if homeward == 0 else BACK if homeward > 0 else FORWARD
    return {"move": move, "jump": state.controls.jump > 0}


def status(state, rules):
    goal = f"Ground the ball on the other side. The first to {rules.points} points wins."
    won, lost = state.lost[1 - state.played_npc], state.lost[state.played_npc]
    news = f"{won} to {lost}." if won or lost else ""
    return mw.Status(goal, news, won > lost if state.done and won != lost else None)


GAME = mw.Game(
    name="volley",
    about="Slime volleyball. A step is 1/30 s. Each player sees the court as if it stood on the "
    "right: x runs from the fence into its own half, and y upwards. Sensors are in tens of units.",
    roles=[mw.Role("player", side=["left", "right"])],
    sensors=[
        mw.Sensor(prefix + part, f"{whose} {meaning}")
        for prefix, whose in {"": "my", "ball_": "the ball's", "rival_": "the rival's own"}.items()
        for part, meaning in {"x": "x", "y": "y", "vx": "speed along x", "vy": "speed up"}.items()
    ],
    actions=[
        mw.Discrete("move", ["stay", "forward", "back"], "forward is towards the fence"),
        mw.Discrete("jump", ["no", "yes"]),
    ],
    objectives=[
        mw.Maximise("points", "won, less those lost", worst=-5, best=5),
        mw.Record("ticks", "the length of the match"),
    ],
    rules={
        "points": mw.Rule(5, "a match ends when one side has lost this many", low=1),
        "ticks": mw.Rule(3000, "or after this many ticks", low=1, high=100_000),
    },
    # Good players seldom drop a point, so there is little to learn from in each match.
    settings={"total_steps": 3_000_000_000},
    player=mw.Player(
        controls={
            "run": (["ArrowLeft", "KeyA"], ["ArrowRight", "KeyD"]),
            "jump": (["ArrowDown", "KeyS"], ["ArrowUp", "KeyW"]),
        },
        about="Keep the ball off the ground on your side.",
        status=status,
        actions=pressed,
    ),
    state={
        "x": (float, mw.TEAM),
        "y": (float, mw.TEAM),
        "vx": (float, mw.TEAM),
        "vy": (float, mw.TEAM),
        "lost": (int, mw.TEAM),
        "ball": {"x": float, "y": float, "vx": float, "vy": float, "hangs": int},
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
