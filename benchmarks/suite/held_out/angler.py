"""Play one fish after another to the net, on a line that snaps if taut and slips if slack."""

from modewright import contract as mw

STEPS, HOOKS, REBAIT, NET = 600, 3, 20, 1.0
REEL_SPEED, STIFFNESS, WATER, ROD_RATE = 0.35, 0.4, 0.6, 0.2
SLACK, SLIP = 0.12, 0.1


def hook_fish(state):
    state.weight = mw.random_between(state, 1, 4)
    state.out = mw.random_between(state, 8, 14)
    state.vigour, state.tension, state.hold = 1.0, 0.3, 1.0
    state.speed, state.pull, state.side, state.run = 0.0, 0.3, 0.0, 0


def start(state, rules):
    state.hooks = HOOKS
    hook_fish(state)


def sense(state, rules, sensors):
    sensors.tension[0], sensors.jerk[0] = state.tension, state.jerk
    sensors.out[0], sensors.speed[0] = state.out, state.speed
    sensors.side[0], sensors.splash[0] = state.side, state.run > 0
    sensors.rod[0], sensors.reel[0] = state.rod, state.reel
    sensors.weight[0], sensors.vigour[0] = state.weight, state.vigour
    sensors.hold[0], sensors.baiting[0] = state.hold, state.baiting > 0


def script(state):
    """Keep a firm line, ease it while the fish runs, and lean the rod against the run."""
    if state.baiting > 0:
        return 0.0, 0.0
    wanted = 0.55 if state.run > 0 else 0.65
    # Matching the fish's speed holds the tension, and the rest corrects it.
    reel = -state.speed / REEL_SPEED + 2.5 * (wanted - state.tension) - 2 * state.jerk
    rod = -2 * state.side
    return min(max(reel, -1.0), 1.0), min(max(rod, -1.0), 1.0)


def swim(state):
    if state.run > 0:
        state.run -= 1
    elif mw.random(state) < 0.02 + 0.06 * state.vigour:
        state.run = 6 + mw.random_below(state, 12)
        state.way = mw.random_between(state, -1, 1)
    running = state.run > 0
    effort = 0.15 + 0.04 * state.weight
    if running:
        effort += (0.3 + 0.2 * state.weight) * (0.3 + 0.7 * state.vigour)
    state.pull += 0.35 * (effort - state.pull)
    state.side += 0.2 * ((state.way if running else 0.0) - state.side)
    # Side strain turns the fish's head, so it pulls less and tires sooner.
    strain = -state.rod * state.side
    thrust = state.pull * (1 - 0.3 * strain) + mw.random_between(state, -0.1, 0.1)
    state.speed += 0.4 * (WATER * (thrust - state.tension) - state.speed)
    state.out += state.speed
    state.vigour = max(state.vigour - 0.03 * state.tension * (1 + strain) / state.weight, 0.0)


def step(state, rules, actions):
    reel, rod = actions.wind[0], actions.lean[0]
    if rules.scripted:
        reel, rod = script(state)
    state.reel += 0.5 * (reel - state.reel)
    state.rod += min(max(rod - state.rod, -ROD_RATE), ROD_RATE)
    if state.baiting > 0:
        state.baiting -= 1
    else:
        swim(state)
        tension = max(state.tension + STIFFNESS * (state.speed + REEL_SPEED * state.reel), 0.0)
        state.jerk, state.tension = tension - state.tension, tension
        if tension < SLACK:
            state.hold -= SLIP
        lost = tension > 1 or state.hold <= 0
        if lost or state.out < NET:
            state.hooks -= int(lost)
            state.landed += 0.0 if lost else state.weight
            state.baiting, state.jerk = REBAIT if lost else 5, 0.0
            hook_fish(state)
    state.done = state.hooks == 0 or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.landed


def draw(state, rules):
    yield mw.Rectangle(-2, -6, 24, 12, "#24485a")
    yield mw.Rectangle(-2, -1.5, 2, 3, "peru")
    yield mw.Line(-0.5, 0, NET, 1.5 * state.rod, 0.12, "wheat")
    if state.baiting == 0:
        colour = "tomato" if state.tension > 0.8 else "silver"
        yield mw.Line(NET, 1.5 * state.rod, state.out, 4 * state.side, 0.04, colour)
        yield mw.Body(state.out, 4 * state.side, 0.2 + 0.12 * state.weight, health=state.vigour)
    yield mw.Body(-0.8, 0, 0.5, npc=0, health=state.hooks / HOOKS)
    yield mw.Text(f"Landed: {state.landed:.1f} kg")


GAME = mw.Game(
    name="angler",
    about="Metres out from the jetty, and kilograms. The rod and the fish's side count rightward.",
    sensors=[
        mw.Sensor("tension", "the line snaps at 1", offset=0.5, scale=2),
        mw.Sensor("jerk", "change of tension in the last step", scale=10),
        mw.Sensor("out", "how far off the fish is", scale=1 / 14),
        mw.Sensor("speed", "the fish's, away from the jetty", scale=1 / REEL_SPEED),
        mw.Sensor("side", "how far the fish has veered"),
        mw.Sensor("splash", "the fish is making a run"),
        mw.Sensor("rod", "how far the rod leans"),
        mw.Sensor("reel", "how fast line comes in; below 0 it pays out"),
        mw.Sensor("weight", offset=2.5, scale=1 / 1.5),
        mw.Sensor("vigour", "1 for a fresh fish, and 0 for a spent one"),
        mw.Sensor("hold", "the hook's; a slack line wears it down to 0"),
        mw.Sensor("baiting", "the next fish has yet to bite"),
    ],
    actions=[mw.Continuous("wind"), mw.Continuous("lean")],
    objectives=[mw.Maximise("score", "kilograms landed before dusk or the last hook is lost")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("tension", "jerk", "rod", "reel", "hold", "landed"), float),
        **dict.fromkeys(("weight", "vigour", "out", "speed", "pull", "side", "way"), float),
        **dict.fromkeys(("run", "hooks", "baiting"), int),
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
