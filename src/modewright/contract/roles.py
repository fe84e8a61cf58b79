"""One role of a game, as a game of its own: what its brain senses, does and is scored on."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from modewright.brain.interface import Interface
from modewright.contract.game import GameSpec, Group
from modewright.contract.objectives import Floats
from modewright.contract.parts import SensorGroup
from modewright.core.errors import GameError, ModewrightError, choose, quoted

# A total that varies by less than this share of what single NPCs' scores do is constant.
_ROUNDING = 1e-6
# So is one that varies by less than this share, if some NPC wins and another loses in half of the
# trials and at least so many. That allows for a small cost of each move.
_NEARLY, _LEAST_TRIALS = 0.25, 4


@dataclass(frozen=True, kw_only=True, eq=False)
class RoleGame(GameSpec):
    """Its team is the role's NPCs on one side. `backends.roles` plays it, given the others."""

    whole: GameSpec
    role: str

    @property
    def runs_compiled(self) -> bool:
        return self.whole.runs_compiled

    @cached_property
    def interface(self) -> Interface:
        # A game's only role needs no name in its brain's file.
        return replace(super().interface, role=self.role if len(self.whole.roles) > 1 else "")

    @property
    def places(self) -> list[Group]:
        """The role's NPCs on each of its sides."""
        return [group for group in self.whole.groups if group.role == self.role]

    @property
    def npcs(self) -> list[int]:
        return [npc for group in self.places for npc in group.npcs]

    @property
    def columns(self) -> list[int]:
        """Where its scores stand on the whole game's scoreboard."""
        board = self.whole.scoreboard
        return [column for column, role in enumerate(board.column_roles) if role == self.role]


@lru_cache(maxsize=8)
def role_games(game: GameSpec) -> dict[str, RoleGame]:
    """By name, in the game's order."""
    common = {each.name: getattr(game, each.name) for each in fields(GameSpec)}
    games = {}
    for role in game.roles:
        # In a group's count, `TEAM` means the NPCs of all roles.
        sensors = [
            replace(each, count=game.length(each.count)) if isinstance(each, SensorGroup) else each
            for each in role.sensors
        ]
        own: dict[str, Any] = common | {"team": role.team, "sensors": sensors, "roles": ()}
        own |= {"actions": role.actions, "objectives": role.objectives}
        games[role.name] = RoleGame(**own, whole=game, role=role.name)
    return games


def interfaces_by_role(game: GameSpec) -> dict[str, Interface]:
    """By the role that a brain names, which is none unless the game has several."""
    games = role_games(game).values() if game.roles[1:] else [game]
    return {each.interface.role: each.interface for each in games}


def chosen_role(names: list[str], name: str | None, owner: str) -> str:
    """The role that the user named, or else the only one."""
    if name is None and len(names) > 1:
        raise ModewrightError(
            f"{owner} has a brain for each role. Name one: --role {'|'.join(names)}."
        )
    if not names:
        raise ModewrightError(f"{owner} has no roles, so leave --role out.")
    return names[0] if name is None else choose("role", name, names)


def require_no_cancelling(game: GameSpec, task: int, scores: Floats) -> None:
    """Refuse allies of whom some lose just what others gain, by `scores[trial, field, npc]`.

    That is so if one objective adds up to 0 in every trial, or all of them nearly to constants.
    """
    board, names = game.scoreboard, []
    groups = game.groups or [Group("", "", range(game.team_size))]
    for side in game.sides or [""]:
        gains: dict[int, list[Floats]] = {}
        for column in board.objectives_of(task).tolist():
            field, role = board.column_fields[column], board.column_roles[column]
            for npcs in (each.npcs for each in groups if each[:2] == (role, side)):
                gains.setdefault(field, []).append(board.signs[column] * scores[:, field, npcs])
        totals = {board.fields[field]: _constant_total(each) for field, each in gains.items()}
        names += [name for name, total in totals.items() if total == 0]
        names += list(totals) if None not in totals.values() else []
    if names:
        raise GameError(
            f"in {game.name}, NPCs of one team lose the {quoted(names[0])} that others gain, so "
            f"the team's score cannot show who plays well. {game.how_to_name_sides}"
        )


def _constant_total(gains: list[Floats]) -> float | None:
    """What each role's `[trial, npc]` always add up to, NPC by NPC or as the roles' means."""
    by_npc, by_role = np.hstack(gains), np.column_stack([each.mean(axis=1) for each in gains])
    for parts in (by_npc, by_role):
        if cancel(parts):
            return 0.0 if _add_up_to_zero(parts) else float(parts.sum(axis=1).mean())
    return None


def _add_up_to_zero(parts: Floats) -> bool:
    return bool(abs(parts.sum(axis=1)).max() < _ROUNDING * abs(parts).max())


def cancel(parts: Floats) -> bool:
    """Whether `parts[trial, npc]` add up to 0 in every trial, or vary and keep much one total."""
    totals = parts.sum(axis=1)
    is_constant = np.ptp(totals) < _ROUNDING * abs(parts).max() < np.ptp(parts, axis=0).max()
    if is_constant or _add_up_to_zero(parts):
        return True
    contested = ((parts.max(axis=1) > 0) & (parts.min(axis=1) < 0)).sum()
    is_contest = contested >= max(_LEAST_TRIALS, len(parts) / 2)
    return bool(is_contest and totals.std() < _NEARLY * parts.std(axis=0).max())
