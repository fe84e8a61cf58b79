"""Ghosts in a maze hunt a scripted player, and must flee while a power pellet lasts.

The task changes in mid-trial, and the action is a choice. docs/tutorial.md walks through this file.
"""

import math

import numpy as np

from modewright import contract as mw

HUNT, FLEE = 0, 1
NOTHING, DOT, PELLET = 0, 1, 2
DIRECTIONS = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}
NORTH, EAST, SOUTH, WEST = range(4)
WAYS = len(DIRECTIONS)
# `o` is a power pellet, and `H` the ghosts' home.
MAP = [
    "###################",
    "#o.......#.......o#",
    "#.##.###.#.###.##.#",
    "#.................#",
    "#.##.#.#####.#.##.#",
    "#....#...H...#....#",
    "####.###.#.###.####",
    "#.................#",
    "#.##.###.#.###.##.#",
    "#o.......#.......o#",
    "###################",
]

# Anything may run while the file loads. The game's functions then see the results as constants.
CELLS = [(x, y) for y, row in enumerate(MAP) for x, tile in enumerate(row) if tile != "#"]
CELL_COUNT = len(CELLS)
HOME = next(cell for cell, (x, y) in enumerate(CELLS) if MAP[y][x] == "H")
FOOD = np.array([{".": DOT, "o": PELLET, "H": NOTHING}[MAP[y][x]] for x, y in CELLS])
DOTS = int((FOOD == DOT).sum())
# A person's; the scripted player has no limit.
LIVES = 3
# [cell, way]: where a move leads. A move into a wall leads nowhere else.
NEXT = np.array(
    [
        [
            CELLS.index((x + dx, y + dy)) if (x + dx, y + dy) in CELLS else cell
            for dx, dy in DIRECTIONS.values()
        ]
        for cell, (x, y) in enumerate(CELLS)
    ]
)


def shortest_paths():
    lengths = np.where(np.eye(CELL_COUNT, dtype=bool), 0, CELL_COUNT)
    for _ in range(CELL_COUNT):
        lengths = np.minimum(lengths, 1 + lengths[NEXT].min(axis=1))
    return lengths


# [cell, cell]: the moves from one to the other.
MOVES = shortest_paths()
FAR = int(MOVES.max())


def start(state, rules):
    for ghost in range(rules.ghosts):
        state.cell[ghost] = mw.random_below(state, CELL_COUNT)
    regrow(state)
    place_player(state, rules)


def sense(state, rules, sensors):
    for ghost in range(rules.ghosts):
        cell = state.cell[ghost]
        gap, mate = MOVES[cell, state.player], nearest_ghost(state, rules, cell, but=ghost)
        for way in range(WAYS):
            ahead = NEXT[cell, way]
            sensors.open[way, ghost] = ahead != cell
            sensors.to_player[way, ghost] = gap - MOVES[ahead, state.player]
            sensors.to_mate[way, ghost] = MOVES[cell, mate] - MOVES[ahead, mate]
        sensors.player_near[ghost] = 1 - gap / FAR
        sensors.mate_near[ghost] = 1 - MOVES[cell, mate] / FAR
        sensors.power_left[ghost] = state.power / rules.power_steps


def step(state, rules, actions):
    way = chosen_way(state) if state.played else scripted_way(state, rules)
    state.player = NEXT[state.player, way]
    eat(state, rules)
    # Before the ghosts move as well as after, or two could swap places unharmed.
    collide(state, rules)
    rests = rules.scared_rest if state.task == FLEE else rules.rest
    for ghost in range(rules.ghosts):
        if not state.alive[ghost]:
            state.alive[ghost] = state.clock >= state.returns_at[ghost]
        # Ghosts rest in turn. They share a brain, so two in one cell would never part otherwise.
        elif (state.clock + ghost) % rests != 0:
            cell, ahead = state.cell[ghost], NEXT[state.cell[ghost], actions.move[ghost]]
            gain = MOVES[cell, state.player] - MOVES[ahead, state.player]
            state.good_moves[ghost] += gain if state.task == HUNT else -gain
            state.cell[ghost] = ahead
    collide(state, rules)
    is_decided = state.catches >= LIVES or state.dots_eaten >= DOTS
    state.done = state.clock >= rules.steps or (state.played and is_decided)


def score(state, rules, scores):
    for ghost in range(rules.ghosts):
        scores.catches[ghost] = state.catches
        scores.times_eaten[ghost] = state.times_eaten[ghost]
        scores.good_moves[ghost] = state.good_moves[ghost]
        scores.dots_lost[ghost] = state.dots_eaten


def eat(state, rules):
    food = state.food[state.player]
    state.food[state.player] = NOTHING
    state.dots_eaten += food == DOT
    state.power = rules.power_steps if food == PELLET else max(state.power - 1, 0)
    state.task = FLEE if state.power > 0 else HUNT
    if state.clock % rules.regrow_steps == 0:
        regrow(state)


def regrow(state):
    for cell in range(CELL_COUNT):
        state.food[cell] = FOOD[cell]


def collide(state, rules):
    for ghost in range(rules.ghosts):
        if state.alive[ghost] and state.cell[ghost] == state.player:
            if state.task == FLEE:
                state.times_eaten[ghost] += 1
                state.alive[ghost], state.cell[ghost] = False, HOME
                state.returns_at[ghost] = state.clock + rules.dead_steps
            else:
                state.catches += 1
                place_player(state, rules)


def place_player(state, rules):
    """The safest of a few random cells."""
    most_room = -1
    for _ in range(8):
        cell = mw.random_below(state, CELL_COUNT)
        room = MOVES[cell, nearest_ghost(state, rules, cell)]
        if room > most_room:
            state.player, most_room = cell, room


def nearest_ghost(state, rules, cell, but=-1):
    """The cell of the nearest living ghost, or their home if there is none."""
    nearest, least = HOME, FAR + 1
    for ghost in range(rules.ghosts):
        gap = MOVES[cell, state.cell[ghost]]
        if state.alive[ghost] and ghost != but and gap < least:
            nearest, least = state.cell[ghost], gap
    return nearest


def scripted_way(state, rules):
    """Head for food and keep clear of ghosts, or with power, chase the nearest."""
    if state.food[state.goal] == NOTHING:
        state.goal = nearest_food(state)
    blunders = mw.random(state) < rules.blunders
    best, best_worth = NORTH, -math.inf
    for way in range(WAYS):
        ahead = NEXT[state.player, way]
        ghost_gap = MOVES[ahead, nearest_ghost(state, rules, ahead)]
        if state.power > 2:
            worth = -ghost_gap
        else:
            worth = 3 * min(ghost_gap, rules.wariness) - MOVES[ahead, state.goal]
        worth = mw.random(state) + (0 if blunders else worth)
        if ahead != state.player and worth > best_worth:
            best, best_worth = way, worth
    return best


def nearest_food(state):
    nearest, least = HOME, math.inf
    for cell in range(CELL_COUNT):
        gap = MOVES[state.player, cell] / (3 if state.food[cell] == PELLET else 1)
        if state.food[cell] != NOTHING and gap < least:
            nearest, least = cell, gap
    return nearest


def chosen_way(state):
    """A person turns where there is an opening, and otherwise keeps going."""
    keys = state.controls
    for way, is_held in enumerate((keys.south < 0, keys.east > 0, keys.south > 0, keys.east < 0)):
        if is_held and NEXT[state.player, way] != state.player:
            state.way = way
    return state.way


def draw(state, rules):
    for y, row in enumerate(MAP):
        for x, tile in enumerate(row):
            if tile == "#":
                yield mw.Rectangle(x - 0.5, y - 0.5, 1, 1, colour="#2b3a67")
    for (x, y), food in zip(CELLS, state.food):
        if food != NOTHING:
            yield mw.Circle(x, y, 0.25 if food == PELLET else 0.07, colour="#f2e8cf")
    for ghost in range(rules.ghosts):
        if state.alive[ghost]:
            yield mw.Body(*CELLS[state.cell[ghost]], radius=0.4, npc=ghost)
    colour = "#ff5d5d" if state.task == FLEE else "#ffd23f"
    yield mw.Body(*CELLS[state.player], 0.4, colour=colour, label="YOU" if state.played else "")
    if state.played:
        yield mw.Text(f"Dots: {state.dots_eaten} of {DOTS}")
        yield mw.Text(f"Lives: {max(LIVES - state.catches, 0)}")
        yield mw.Text(f"Steps left: {rules.steps - state.clock}")
    else:
        yield mw.Text(f"Catches: {state.catches}")


def status(state, rules):
    goal = f"To win, eat all {DOTS} dots. A large one lets you eat ghosts while you are red."
    if not state.done:
        news = f"A ghost caught you. Lives left: {LIVES - state.catches}."
        return mw.Status(goal, news if state.catches else "")
    if state.dots_eaten >= DOTS:
        return mw.Status(goal, "You ate every dot.", won=True)
    reason = "The ghosts took your last life" if state.catches >= LIVES else "Time ran out"
    return mw.Status(goal, f"{reason}. You ate {state.dots_eaten} of {DOTS} dots.", won=False)


GAME = mw.Game(
    name="maze",
    about="Ghosts hunt the player, and flee after a power pellet. A step is a move of one cell. "
    "Ways 0 to 3 are north, east, south and west.",
    tasks=["hunt", "flee"],
    task_changes=True,
    team="ghosts",
    sensors=[
        mw.SensorGroup("open", WAYS, "1 unless a wall blocks way {}"),
        mw.SensorGroup("to_player", WAYS, "1 if way {} leads towards the player, -1 if away"),
        mw.SensorGroup("to_mate", WAYS, "1 if way {} leads towards the nearest ghost, -1 if away"),
        mw.Sensor("player_near", "1 in the same cell, 0 across the maze"),
        mw.Sensor("mate_near", "the same, for the nearest ghost"),
        mw.Sensor("power_left", "1 just after a pellet, falling to 0"),
    ],
    actions=[mw.Discrete("move", list(DIRECTIONS))],
    objectives=[
        mw.Maximise("catches", "of the player, by the whole team", worst=0, best=10),
        mw.Minimise("times_eaten", "mean over the ghosts", worst=10, best=0),
        mw.Maximise("good_moves", "moves the right way, less those the wrong", worst=0, best=250),
        mw.Record("dots_lost", "eaten by the player"),
    ],
    rules={
        "ghosts": mw.Rule(3, "the size of the team", low=1, high=8),
        "steps": mw.Rule(300, "the length of a trial", low=1, high=100_000),
        "power_steps": mw.Rule(12, "how long a pellet lasts", low=1),
        "rest": mw.Rule(8, "a hunting ghost misses one move in this many", low=1),
        "scared_rest": mw.Rule(3, "a fleeing ghost misses one move in this many", low=1),
        "dead_steps": mw.Rule(15, "how long an eaten ghost stays out", low=0),
        "regrow_steps": mw.Rule(150, "the food comes back this often", low=1),
        "blunders": mw.Rule(0.15, "the share of the player's moves that are random", low=0, high=1),
        "wariness": mw.Rule(3, "the player keeps this many moves from a ghost", low=0),
    },
    steps_per_second=6,
    player=mw.Player(
        controls={
            "east": (["ArrowLeft", "KeyA"], ["ArrowRight", "KeyD"]),
            "south": (["ArrowUp", "KeyW"], ["ArrowDown", "KeyS"]),
        },
        about="You are the yellow, spiked one. The ghosts are evolved NPCs.",
        rules={"steps": 900, "regrow_steps": 1_000_000},
        status=status,
    ),
    state={
        "cell": (int, mw.TEAM),
        "returns_at": (int, mw.TEAM),
        "times_eaten": (int, mw.TEAM),
        "good_moves": (int, mw.TEAM),
        "food": (int, CELL_COUNT),
        "player": int,
        "way": int,
        "goal": int,
        "power": int,
        "catches": int,
        "dots_eaten": int,
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
