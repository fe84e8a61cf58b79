"""PettingZoo's agents as roles and sides: as the user says, or by their spaces and rewards."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from modewright.contract.objectives import Floats
from modewright.contract.parts import Role
from modewright.contract.roles import cancel
from modewright.core.errors import ModewrightError, quoted, unknown_name
from modewright.envs.factory import ROLES, SIDES
from modewright.envs.spaces import Agent
from modewright.envs.worlds import EnvGame

log = logging.getLogger("modewright")

E = TypeVar("E", bound=EnvGame)

# Agents of different roles are opposed if their rewards have opposite signs in this share of at
# least so many trials, or are correlated by this many standard errors.
_OPPOSITE_SHARE, _LEAST_TRIALS, _ERRORS = 0.9, 4, 3.0


def with_roles(game: E, play_more: Callable[[], Floats]) -> E:
    """The game as it is, if one brain can serve all agents. `play_more` gives further scores."""
    agents, rules = game.mapping.agents[0], game.rule_values
    is_asked = bool(rules.get(ROLES) or SIDES in rules)
    if rules.get(ROLES) is False and SIDES in rules:
        raise ModewrightError(f"rules.{SIDES} needs roles, which rules.{ROLES}=false turns off.")
    if not game.factories[0].is_parallel or any(own != agents for own in game.mapping.agents):
        if is_asked:
            raise ModewrightError(
                "roles need PettingZoo environments that all have the same agents."
            )
        return game
    if rules.get(ROLES) is False:
        return game
    names = _role_names(agents, rules.get(ROLES))
    if SIDES in rules:
        sides = _named_sides(agents, names, rules[SIDES])
    else:
        scores = game.random_scores[0]
        sides = _found_sides(names, scores.sum(axis=1))
        is_shared = scores.any() and (scores == scores[..., :1]).all()
        # In a few trials, some two of many allies may have a constant sum by chance.
        if any(sides) or (len(set(names)) > 1 and not is_shared):
            sides = _found_sides(names, np.concatenate([scores, play_more()]).sum(axis=1))
    if not (is_asked or any(sides) or len({*map(_kind, agents)}) > 1):
        return game
    order = sorted(range(len(agents)), key=lambda npc: (names.index(names[npc]), sides[npc]))
    labels = [str(agents[sides.index(side)].name) for side in sides]
    roles = [
        _role(game, name, agents[names.index(name)], [labels[n] for n in order if names[n] == name])
        for name in dict.fromkeys(names)
    ]
    teams = (
        ", ".join(str(a.name) for a, s in zip(agents, sides) if s == side) for side in {*sides}
    )
    log.info("Roles: %s. Sides: %s.", ", ".join(dict.fromkeys(names)), " against ".join(teams))
    mapping = replace(game.mapping, agents=[[agents[npc] for npc in order]] * len(game.tasks))
    scores_in_order = [each[..., order] for each in game.random_scores]
    return replace(game, roles=roles, team=1, mapping=mapping, random_scores=scores_in_order)


def _kind(agent: Agent) -> tuple[int, int]:
    return agent.sensors.start, agent.actions.start


def _role_names(agents: Sequence[Agent], given: Any) -> list[str]:
    """By default an agent's name without a final `_NUMBER`; with it, if its spaces are unusual."""
    own = [str(agent.name) for agent in agents]
    named: dict[str, str] = {}
    if isinstance(given, Mapping) and all(isinstance(each, list) for each in given.values()):
        named = {str(agent): role for role, members in given.items() for agent in members}
        if len(named) < sum(map(len, given.values())):
            raise ModewrightError(f"rules.{ROLES} gives some agent two roles.")
    elif not (given is None or given is True):
        raise ModewrightError(
            f'rules.{ROLES}: should be true, false, or a table such as {{leader=["{own[0]}"]}}; '
            f"got {quoted(given)}."
        )
    for name in sorted(named.keys() - own):
        raise unknown_name(f"agent in rules.{ROLES}", name, own)
    kinds: dict[str, tuple[int, int]] = {}
    names = []
    for agent, name in zip(agents, own):
        plain = re.sub(r"[^\w-]", "_", name)
        role = named.get(name) or re.sub(r"(?<=.)_\d+$", "", plain)
        if kinds.setdefault(role, _kind(agent)) != _kind(agent):
            if name in named:
                raise ModewrightError(f"the agents of the role {role} must have the same spaces.")
            role = plain
        names.append(role)
    return names


def _named_sides(agents: Sequence[Agent], roles: Sequence[str], given: Any) -> list[int]:
    """Each agent's side, from lists of agents or roles."""
    own = [str(agent.name) for agent in agents]
    if not (isinstance(given, list) and all(isinstance(each, list) for each in given)):
        raise ModewrightError(
            f"rules.{SIDES}: should be a list of agents or roles for each side, such as "
            f'[["{own[0]}"], ["{own[-1]}"]]; got {quoted(given)}.'
        )
    lists = [[*map(str, each)] for each in given]
    for name in (name for each in lists for name in each if name not in (*own, *roles)):
        raise unknown_name(f"agent or role in rules.{SIDES}", name, [*own, *dict.fromkeys(roles)])
    sides = []
    for name, role in zip(own, roles):
        found = [side for side, each in enumerate(lists) if name in each or role in each]
        if len(found) != 1:
            raise ModewrightError(f"rules.{SIDES} should put {name} on exactly one side.")
        sides += found
    return sides


def _found_sides(roles: Sequence[str], returns: Floats) -> list[int]:
    """Each agent joins the first side on which it has no opponent, by `returns[trial, npc]`."""
    sides: list[int] = []
    for npc, role in enumerate(roles):
        opposed = {
            side
            for other, side in enumerate(sides)
            if _are_opposed(returns[:, npc], returns[:, other], role == roles[other])
        }
        sides.append(min(set(range(npc + 1)) - opposed))
    return sides


def _are_opposed(first: Floats, second: Floats, must_cancel: bool) -> bool:
    if cancel(np.column_stack([first, second])):
        return True
    if must_cancel:
        return False
    signs = (first * second)[first * second != 0]
    covariance = ((first - first.mean()) * (second - second.mean())).mean()
    return bool(
        (len(signs) >= _LEAST_TRIALS and (signs < 0).mean() >= _OPPOSITE_SHARE)
        or covariance * np.sqrt(len(first)) < -_ERRORS * first.std() * second.std()
    )


def _role(game: EnvGame, name: str, agent: Agent, sides: Sequence[str]) -> Role:
    """`sides` has an entry for each of its agents."""
    counts = Counter(sides)
    if len({*counts.values()}) > 1:
        raise ModewrightError(
            f"the role {name} has more agents on one side than on another. Give each side a role "
            f"of its own, as in --set 'rules.{ROLES}={{lone=[\"{agent.name}\"]}}'."
        )
    sensors, actions = game.interface.sensors[agent.sensors], game.interface.actions[agent.actions]
    return Role(name, counts[sides[0]], list(counts), sensors, actions)
