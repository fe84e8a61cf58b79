"""Front/Back Ramming (Schrum and Miikkulainen, 2012): hit the enemy with a ram, not the body."""

from collections.abc import Iterator

import numpy as np

from modewright.contract import (
    Actions,
    Circle,
    Game,
    Maximise,
    Minimise,
    Numbers,
    Rules,
    Shape,
    State,
    Status,
    lanes,
    where,
)
from modewright.games import arena, enemy
from modewright.games.player import duel, player
from modewright.games.scene import draw_arena
from modewright.games.sensors import TEAM_SENSORS, sense_team

FRONT, BACK = range(2)


def step(state: State, rules: Rules, actions: Actions) -> None:
    thrust, turn = enemy.chase_or_flee(state, rules, _is_threatened(state, rules))
    ram_x, ram_y = _rams(state, rules)
    arena.strike_enemy(state, rules, ram_x, ram_y, rules.ram_reach)
    arena.move_enemy(state, rules, thrust, turn)
    arena.strike_npcs(state, rules, arena.touching_enemy(state, rules))
    arena.move_npcs(state, rules, actions)
    state.done = arena.is_over(state, rules)
    if state.enemy.health <= 0 and not state.done:
        arena.spawn_in_ring(state, rules)


def _ram_offset(state: State, rules: Rules) -> Numbers:
    return where(state.task == FRONT, rules.ram_offset, -rules.ram_offset)


def _rams(state: State, rules: Rules) -> tuple[Numbers, Numbers]:
    offset = _ram_offset(state, rules)
    return lanes(state.x) + offset * lanes(state.cos), lanes(state.y) + offset * lanes(state.sin)


def _is_threatened(state: State, rules: Rules) -> bool:
    """Whether the nearest NPC's ram is closer to the enemy than that NPC's centre is."""
    npc, offset = enemy.nearest_npc(state), _ram_offset(state, rules)
    dx = state.x[npc] + offset * state.cos[npc] - state.enemy.x
    dy = state.y[npc] + offset * state.sin[npc] - state.enemy.y
    return bool(dx * dx + dy * dy < state.distance_squared[npc])


def draw(state: State, rules: Rules) -> Iterator[Shape]:
    yield from draw_arena(state, rules)
    for x, y, alive in zip(*_rams(state, rules), state.alive):
        if alive:
            yield Circle(x, y, max(rules.ram_reach - rules.body_radius, 1))


def status(state: State, rules: Rules) -> Status:
    side = "front" if state.task == FRONT else "back"
    aim = f"Touch the NPCs' bodies, and keep clear of the white ram on each one's {side}."
    return duel(state, rules, aim, "a ram")


GAME = Game(
    name="ramming",
    version=1,
    about="Hit the enemy with a ram on the front or the back, and keep the body away from it. "
    + arena.ABOUT,
    tasks=("front", "back"),
    team="team_size",
    sensors=TEAM_SENSORS,
    actions=arena.ACTIONS,
    objectives=(
        Maximise("front.damage_dealt", "the team's total", worst=0, best=600),
        Minimise("front.damage_received", "mean over the team", worst=50, best=0),
        Maximise("front.time_alive", "steps; mean over the team", worst=0, best=600),
        Maximise("back.damage_dealt", "the team's total", worst=0, best=400),
        Minimise("back.damage_received", "mean over the team", worst=50, best=0),
        Maximise("back.time_alive", "steps; mean over the team", worst=0, best=600),
    ),
    rules={
        **arena.shared_rules(team_size=4, steps=600, enemy_health=50),
        **arena.RING_RULES,
        "ram_offset": arena.length_rule(10, "from an NPC's centre to its ram's"),
        "ram_reach": arena.length_rule(14, "a ram hits an enemy whose centre is closer than this"),
    },
    settings=arena.TWO_TASK_SETTINGS,
    varied=enemy.VARIED_RING,
    unseen=enemy.UNSEEN,
    player=player(status),
    state=arena.STATE,
    precision=np.float32,
    bounds_checks=False,
    start=arena.start_in_ring,
    sense=sense_team,
    step=step,
    score=arena.score,
    draw=draw,
)
