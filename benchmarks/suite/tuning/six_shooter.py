"""Count a bandit's shots from behind a barrel, and dash to the next one while he reloads."""

from modewright import contract as mw

STEPS, HEALTH, BARRELS = 500, 3, 3
RELOADING, LONGEST_PAUSE, AIMING = 12, 9, 3
HIDE, RUN = 0, 1


def new_bandit(state):
    state.chambers = 3 + mw.random_below(state, 4)
    state.rounds, state.pause, state.reloading = state.chambers, 2 + mw.random_below(state, 5), 0
    state.x, state.cover, state.passed = 0, 0, 0
    state.next_cover, state.fresh, state.bang = 6 + mw.random_below(state, 5), True, False


def start(state, rules):
    state.health = HEALTH
    new_bandit(state)


def sense(state, rules, sensors):
    sensors.bang[0], sensors.new_bandit[0] = state.bang, state.fresh
    sensors.chambers[0], sensors.in_cover[0] = state.chambers, state.x == state.cover
    sensors.next_cover[0], sensors.barrels_left[0] = (
        state.next_cover - state.x,
        BARRELS - state.passed,
    )
    sensors.health[0] = state.health


def script(state):
    """Run on his last shot, and keep running until in cover."""
    if state.fresh:
        state.counted = 0
    state.counted += int(state.bang)
    if state.counted == state.chambers:
        state.counted = 0
        return RUN
    return HIDE if state.x == state.cover else RUN


def shoot(state):
    """He fires at odd moments to pin us down, and at once if he has had time to aim."""
    if state.reloading > 0:
        state.reloading -= 1
        return
    state.pause -= 1
    state.aim = state.aim + 1 if state.x != state.cover else 0
    if state.pause > 0 and state.aim < AIMING:
        return
    state.bang, state.rounds = True, state.rounds - 1
    state.pause, state.aim = 2 + mw.random_below(state, LONGEST_PAUSE - 1), 0
    if state.x != state.cover and mw.random(state) < 0.7:
        state.health, state.x = state.health - 1, state.cover
    if state.rounds == 0:
        state.rounds, state.reloading = state.chambers, RELOADING - mw.random_below(state, 4)


def step(state, rules, actions):
    move = script(state) if rules.scripted else actions.move[0]
    state.bang, state.fresh = False, False
    state.x = state.x + 1 if move == RUN else max(state.x - 1, state.cover)
    if state.x == state.next_cover:
        state.cover, state.next_cover = state.x, state.x + 6 + mw.random_below(state, 5)
        state.passed += 1
        state.points += 1
    if state.passed == BARRELS:
        state.points += 2
        new_bandit(state)
    else:
        shoot(state)
    state.done = state.clock >= STEPS or state.health == 0


def score(state, rules, scores):
    scores.score[0] = state.points


def draw(state, rules):
    yield mw.Rectangle(-1, 0.5, 35, 0.5, "#5b4636")
    for barrel in (state.cover, state.next_cover):
        yield mw.Rectangle(barrel + 0.6, -0.7, 0.8, 1.2, "sienna")
    yield mw.Body(state.x, 0, 0.5, npc=0, health=state.health / HEALTH)
    yield mw.Body(33, 0, 0.5, colour="orangered")
    if state.bang:
        yield mw.Line(33, 0, state.x + 1, -0.5, 0.1, "gold")


GAME = mw.Game(
    name="six_shooter",
    about="Paces up the street. Reloading is neither seen nor heard. A hit drives us back.",
    sensors=[
        mw.Sensor("bang", "he has just fired"),
        mw.Sensor("new_bandit", "he has just appeared, fully loaded"),
        mw.Sensor("chambers", "the shots that his gun holds, from 3 to 6", scale=1 / 6),
        "in_cover",
        mw.Sensor("next_cover", "paces to the next barrel", scale=0.1),
        mw.Sensor("barrels_left", scale=1 / BARRELS),
        mw.Sensor("health", scale=1 / HEALTH),
    ],
    actions=[mw.Discrete("move", ["hide", "run"], "to hide is to fall back to the last barrel")],
    objectives=[mw.Maximise("score", "1 for a barrel, and 2 for the arrest at every third")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "cover", "next_cover", "passed", "health", "points"), int),
        **dict.fromkeys(("chambers", "rounds", "pause", "reloading", "aim"), int),
        **dict.fromkeys(("bang", "fresh"), bool),
        "counted": int,  # the script's memory
    },
    steps_per_second=8,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
