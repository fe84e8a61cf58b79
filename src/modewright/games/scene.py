"""The arena as shapes."""

from collections.abc import Iterator

from modewright.contract import Body, Line, Rays, Rules, Shape, State, Text
from modewright.games.arena import RAYS

_ENEMY = "#ff5a6e"
_RAY_LIGHTS = (("bat_ray", "#e9c46a"), ("enemy_ray", _ENEMY), ("mate_ray", "#7df9d0"))


def draw_fence(state: State, margin: float) -> Iterator[Shape]:
    """The NPCs' bounding box, grown by `margin`."""
    left, right = state.x.min() - margin, state.x.max() + margin
    top, bottom = state.y.min() - margin, state.y.max() + margin
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    for start, end in zip(corners, corners[1:] + corners[:1]):
        yield Line(*start, *end, width=1.2, colour="#4cc9f050")


def draw_arena(state: State, rules: Rules) -> Iterator[Shape]:
    radius, enemy = float(rules.body_radius), state.enemy
    turns = tuple((ray - RAYS // 2) * float(rules.ray_spacing) for ray in range(RAYS))
    columns = (state.x, state.y, state.heading, state.health / rules.health, state.knockback > 0)
    npcs = list(zip(*(column.tolist() for column in columns)))
    living = state.alive.nonzero()[0].tolist()
    for npc in living:
        x, y, heading, health, hurt = npcs[npc]
        yield Rays(npc, turns, float(rules.ray_length), _RAY_LIGHTS)
        yield Body(x, y, radius, heading, npc, health=health, hurt=hurt)
    yield Body(
        enemy.x,
        enemy.y,
        radius,
        enemy.heading,
        colour=_ENEMY,
        health=enemy.health / rules.enemy_health,
        hurt=enemy.knockback > 0,
        label="YOU" if state.played else "",
    )
    team = Text(f"Team dealt: {state.damage_dealt:.0f}")
    taken = (rules.health - state.health).sum()
    if state.played:
        yield from (Text(f"You dealt: {taken:.0f}"), team)
    else:
        yield from (team, Text(f"Enemy dealt: {taken:.0f}"))
    yield Text(f"Team alive: {len(living)}/{len(npcs)}")
    if state.played:
        yield Text(f"Your health: {max(enemy.health, 0):.0f}")
        yield Text(f"Steps left: {rules.steps - state.clock}")
