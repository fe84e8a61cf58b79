"""`--against`: who plays beside and against a subject, in a game with roles."""

import logging
from collections.abc import Container, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from modewright.backends.batch import Lineup
from modewright.backends.fresh import brains_by_role, lineup_for, lineup_of_roles
from modewright.backends.roles import Brains, Matchup, fixed_opponents
from modewright.brain import Brain, Team
from modewright.contract.game import GameSpec
from modewright.contract.roles import role_games
from modewright.core.errors import ModewrightError, choose, quoted
from modewright.core.files import naming
from modewright.runs.subject import Subject, Target, open_subject

log = logging.getLogger("modewright")

_FIXED = ("random", "idle", "script")


class Rival(NamedTuple):
    name: str
    team: Brain | Team | None  # None for the fixed opponent of that name

    def brains(self, game: GameSpec) -> Brains:
        with naming("--against"):
            if self.team:
                return brains_by_role(self.team, game)
            if self.name not in (fixed := fixed_opponents(game)):
                raise ModewrightError(f"no role of {game.name} has a script.")
            return fixed[self.name]


def open_contest(
    target: Target, against: Target | None, game: str | GameSpec | None, rules: Mapping[str, Any]
) -> tuple[Subject, Rival | None, GameSpec]:
    """A rival's run can vouch for the game of a brain's file."""
    subject, rival = open_subject(target, game, rules), None
    if against in _FIXED:
        rival = Rival(str(against), None)
    elif against is not None:
        if isinstance(against, str) and not Path(against).exists():
            raise ModewrightError(
                f"--against: there is no file or folder {quoted(against)}. It also takes "
                "random, idle and script."
            )
        other = open_subject(against)
        rival = Rival(other.name, other.team)
        if not (subject.home or game):
            subject = replace(subject, home=other.home)
    played = subject.game()
    if rival and not (played.sides[1:] or (rival.team and _lacking(played, subject))):
        raise ModewrightError(f"{played.name} has no opposed sides, so leave --against out.")
    return subject, rival, played


def _lacking(game: GameSpec, subject: Subject) -> list[str]:
    own = brains_by_role(subject.team, game) if game.roles else {}
    return [role.name for role in game.roles if role.name not in own]


def roles_to_play(game: GameSpec, subject: Subject, role: str | None) -> list[str]:
    """The one that is named, or all for which the subject has a brain."""
    with naming(subject.name):
        own = brains_by_role(subject.team, game)
        names = list(own) if role is None else [choose("role", role, role_games(game))]
        if names[0] not in own:
            raise ModewrightError(f"it has no brain for the role {names[0]}.")
    return names


def with_stand_ins(game: GameSpec, brains: Brains) -> Brains:
    """A brain for every role: for one that is lacking, its script or else random play."""
    fixed = fixed_opponents(game)
    for role in (each for each in game.roles if each.name not in brains):
        instead = "follows its script" if role.script else "plays at random"
        log.info("There is no brain for %s, which %s.", role.name, instead)
    return {**fixed.get("script", fixed["random"]), **brains}


def whole_lineup(game: GameSpec, subject: Subject) -> Lineup:
    """The subject, among its run's champions or stand-ins in any roles that it lacks."""
    if not game.roles:
        return lineup_for(subject.team, game)
    return lineup_of_roles(with_stand_ins(game, subject.with_other_roles(game)), game)


def mates_and_opponents(
    game: GameSpec, subject: Subject, rival: Rival | None
) -> tuple[Brains, Brains]:
    """With a rival, each takes any role that it lacks from the other, or else has a stand-in."""
    own = subject.with_other_roles(game)
    if not rival:
        return own, own
    theirs = rival.brains(game)
    if rival.team:
        mates = with_stand_ins(game, {**theirs, **own})
        return mates, {**mates, **theirs}
    # The fixed opponent stands in for the subject's opponents, and is no news.
    allies = _allies(game, own)
    opposed = {name: brain for name, brain in theirs.items() if name not in allies}
    return with_stand_ins(game, {**opposed, **own}), theirs


def _allies(game: GameSpec, roles: Container[str]) -> set[str]:
    """The roles that share a side with any of `roles`."""
    sides = {group.side for group in game.groups if group.role in roles}
    return {group.role for group in game.groups if group.side in sides}


def watched_lineup(
    game: GameSpec, subject: Subject, rival: Rival | None, role: str | None
) -> Lineup:
    """The subject takes the first side of `role`, or of its first role, and the rival the rest."""
    if not game.roles:
        return lineup_for(subject.team, game)
    name = roles_to_play(game, subject, role)[0]
    mates, opponents = mates_and_opponents(game, subject, rival)
    return Matchup.on_each_side(role_games(game)[name], mates, opponents)[0].lineup(mates[name])


def vacant_role(game: GameSpec, subject: Subject) -> str | None:
    """For a person: the first role that the subject lacks, and among its opponents if possible."""
    lacking = _lacking(game, subject)
    allies = _allies(game, [role.name for role in game.roles if role.name not in lacking])
    return min(lacking, key=lambda role: role in allies, default=None)
