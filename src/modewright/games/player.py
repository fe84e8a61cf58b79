"""A person in the enemy's place: their keys, their goal, and who has won."""

from collections.abc import Callable

from modewright.contract import Player, Rules, State, Status

_CONTROLS = {
    "thrust": (("ArrowDown", "KeyS"), ("ArrowUp", "KeyW")),
    "turn": (("ArrowLeft", "KeyA"), ("ArrowRight", "KeyD")),
}
# News of a death is not replaced by that of the next hit for this long.
_STEPS_TO_READ = 60
_ABOUT = "You are the red, spiked one. Your long spike points ahead. The others are evolved NPCs."


def player(status: Callable[[State, Rules], Status]) -> Player:
    # A team may have trained against an enemy whose speed is drawn at each spawn.
    return Player(_CONTROLS, _ABOUT, {"steps": 1800, "enemy_speed_spread": 0.0}, status)


def duel(state: State, rules: Rules, aim: str, weapon: str) -> Status:
    """For a task in which both sides can do damage."""
    goal = f"{aim} To win, knock them all out, or deal more damage than you take."
    if not state.done:
        return Status(goal, injury(state, weapon))
    dealt, taken = float((rules.health - state.health).sum()), float(state.damage_dealt)
    tally = f"You dealt {dealt:g} damage and took {taken:g}."
    if not state.alive.any():
        return Status(goal, f"You knocked out the whole team. {tally}", won=True)
    return Status(goal, f"Time ran out. {tally}", None if dealt == taken else dealt > taken)


def injury(state: State, weapon: str) -> str:
    enemy = state.enemy
    if enemy.age < min(state.clock, _STEPS_TO_READ):
        return f"You died: {weapon} took the last of your health. You start again, surrounded."
    return f"Hit by {weapon}: {enemy.health:g} health left." if enemy.knockback > 0 else ""
