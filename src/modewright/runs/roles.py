"""A run of a game with roles: picking each role's champion, and finding out who beats whom."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from modewright.backends.backend import Backend
from modewright.backends.batch import RANDOM, Lineup, ScriptBrain, linkless
from modewright.backends.fresh import (
    FreshScores,
    brains_by_role,
    is_past,
    score_fresh,
    share_of_time,
)
from modewright.backends.roles import Brains, RoleBackend, fixed_opponents
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.contract.roles import RoleGame, role_games
from modewright.runs.result import Tournament
from modewright.runs.settings import Settings
from modewright.search.champion import SECOND_LOOK, SHORTLIST, Picker, is_better
from modewright.search.choices import assembled, best_first
from modewright.search.state import Pool

log = logging.getLogger("modewright")

# The tournament has at most this many of the run's earlier leaders, and each of its pairings gets
# this share of the trials that score the champion. In a plain game, where trials are slow, it plays
# at most this share of the run's budget.
_MOST_MILESTONES, _TOURNAMENT_SHARE, _BUDGET_SHARE = 5, 0.4, 0.1


def role_pools(role: RoleGame, pools: Sequence[Pool]) -> list[Pool]:
    """One role's brains and columns, out of a population of whole teams."""
    member = list(role_games(role.whole)).index(role.role)
    return [
        Pool([members_of(t)[member] for t in pool.brains], pool.scores[:, role.columns], pool.task)
        for pool in pools
    ]


def newest_leaders(pools: Sequence[Pool], skipped: int = 0) -> Brain | Team:
    return assembled([pool.brains[skipped % len(pool.brains)] for pool in pools])


def opposition(game: GameSpec, teams: Sequence[Brains]) -> list[Brains]:
    """`teams` and the fixed opponents, who weigh about as much as they do, as in training."""
    if not game.sides[1:]:
        return [teams[0]]
    fixed = [*fixed_opponents(game).values()]
    return [*teams] * max(1, len(fixed) // len(teams)) + fixed * -(-len(teams) // len(fixed))


def best_of_each_role(
    backend: Backend,
    settings: Settings,
    pools: Sequence[Pool],
    milestones: Mapping[int, Brain | Team],
    deadline: float | None,
) -> dict[str, Brain]:
    """Of the latest leaders, those that do best against the fixed opponents and all leaders.

    Self-play can lose ground, so a milestone that is clearly better takes such a one's place.
    """
    game, roles = backend.game, role_games(backend.game)
    teams = [
        brains_by_role(newest_leaders(pools, row), game)
        for row in range(max(len(pool.brains) for pool in pools))
    ]
    opponents = opposition(game, teams)
    latest = [pool.only(range(min(SHORTLIST, len(pool.brains)))) for pool in pools]
    best = dict(teams[0])
    for done, (name, role) in enumerate(roles.items()):
        view = RoleBackend(backend, role, best, opponents)
        until = share_of_time(1 / (len(roles) - done), deadline)
        picker = Picker(view, settings.pick_trials, settings.seed, [None], False, until)
        [best[name]] = members_of(picker.best(role_pools(role, latest)))
        earlier = [brains_by_role(team, game)[name] for team in milestones.values()]
        best[name] = _clearly_best(picker, best[name], earlier)
    return best


def _clearly_best(picker: Picker, brain: Brain, others: Sequence[Brain]) -> Brain:
    """`brain`, unless the best of `others` beats it on other trials than those that chose that."""
    if not others or is_past(picker.deadline):
        return brain
    board, count = picker.backend.game.scoreboard, SECOND_LOOK * picker.trials
    other = others[best_first(board, picker.score(others, count))[0]]
    fresh = picker.play([(other,), (brain,)], range(count, 5 * count), None, None)
    return other if is_better(board, *fresh.trials) else brain


def scored_in_role(
    backend: Backend,
    role: RoleGame,
    mates: Brains,
    opponents: Brains,
    trials: int,
    seed: int,
    also: Sequence[Lineup] = (),
    deadline: float | None = None,
) -> FreshScores:
    """The role's brain among `mates` on fresh trials, and then each of `also` in its place."""
    view, lineups = RoleBackend(backend, role, mates, [opponents]), [(mates[role.role],), *also]
    return score_fresh(view, lineups, trials, seed, deadline=deadline, jitter=True)


def baselines_of(role: RoleGame) -> dict[str, Lineup]:
    has_script = any(each.script for each in role.whole.roles if each.name == role.role)
    script = {"script": (linkless(role.interface, ScriptBrain),)} if has_script else {}
    return {"random": RANDOM} | script


def tournament(
    backend: Backend,
    settings: Settings,
    champion: Brains,
    milestones: Mapping[int, Brain | Team],
    deadline: float | None,
) -> Tournament | None:
    """The champion and some earlier leaders, against one another and the fixed opponents."""
    game = backend.game
    if len(game.sides) < 2:
        return None
    log.info("Playing the champion against earlier leaders and the fixed opponents...")
    earlier = list(milestones.items())[-_MOST_MILESTONES:]
    teams = {f"generation {when}": brains_by_role(team, game) for when, team in earlier}
    teams["champion"] = {**champion}
    opponents, roles = fixed_opponents(game) | teams, role_games(game).values()
    scores: Floats = np.zeros((len(teams), len(opponents), len(game.scoreboard.names)))
    pairings = list(np.ndindex(scores.shape[:2]))
    share = _TOURNAMENT_SHARE * settings.report_trials
    if settings.budget and not game.runs_compiled:
        share = min(share, _BUDGET_SHARE * settings.budget / (len(pairings) * len(roles)))
    trials = fewest = max(2, round(share))
    for done, (row, column) in enumerate(pairings):
        mates, others = [*teams.values()][row], [*opponents.values()][column]
        until = share_of_time(1 / (len(pairings) - done), deadline)
        for role in roles:
            fresh = scored_in_role(backend, role, mates, others, trials, settings.seed, (), until)
            scores[row, column, role.columns], fewest = fresh.means[0], min(fewest, fresh.count)
    tables = dict(zip(game.scoreboard.names, np.moveaxis(scores, 2, 0).tolist()))
    return Tournament(teams=list(teams), opponents=list(opponents), scores=tables, trials=fewest)
