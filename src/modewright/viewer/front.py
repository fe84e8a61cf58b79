"""A run's trade-offs on fresh trials, and which of them get a replay."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.backends.backend import open_backend
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.runs.folder import Run
from modewright.runs.pick import named_choices

MOST_REPLAYED = 16
_MOST_PLOTTED = 200
_SHARED_WEIGHTS = 0.75


class Point(NamedTuple):
    """`team` is None for a point that gets no replay."""

    name: str
    scores: Floats
    team: Brain | Team | None


def front_of(run: Run, game: GameSpec, is_runs_game: bool = True) -> list[Point]:
    """The champion, and then the others that `pick` chooses from, scored as `pick` scores them.

    Under the run's own game and rules, the champion has the scores that the run reported.
    A game with one objective has no trade-offs, and so no points. Nor has a game with roles.
    """
    if len(game.scoreboard.objectives) < 2 or game.roles:
        return []
    with open_backend(game, run.settings.workers) as backend:
        choices, champion = named_choices(run, backend)
    scores = np.concatenate([[champion], choices.scores])
    is_open = np.append(True, choices.undominated(game.scoreboard))
    replayed = spread_out(game.scoreboard.scaled(scores), is_open, MOST_REPLAYED)
    rows = sorted({*replayed, *evenly(range(1, len(scores)))} - {0})
    same = [row for row in rows if (scores[row] == champion).all()]
    same = same or _before_simplifying(run.champion, {row: choices[row - 1] for row in rows})
    origin, names = run.champion.origin, game.scoreboard.names
    if is_runs_game and origin.rules == game.rule_values and [*origin.scores] == names:
        champion = np.array([*origin.scores.values()])
    return [Point("champion", champion, run.champion)] + [
        Point(choices.name(row - 1), scores[row], choices[row - 1] if row in replayed else None)
        for row in rows
        if row not in same
    ]


def evenly(rows: Sequence[int]) -> list[int]:
    """As many of `rows` as a plot can take."""
    places = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_PLOTTED)).round().astype(int)
    return [rows[place] for place in places]


def _before_simplifying(champion: Brain | Team, teams: dict[int, Brain | Team]) -> list[int]:
    """The row that the champion was cut down from, known by its weights, if it is here."""
    weights = [brain.links["weight"] for brain in members_of(champion)]

    def shared(row: int) -> int:
        pairs = zip(weights, members_of(teams[row]))
        return sum(int(np.isin(own, brain.links["weight"]).sum()) for own, brain in pairs)

    nearest = max(teams, key=shared)
    return [nearest] if shared(nearest) > _SHARED_WEIGHTS * sum(map(len, weights)) else []


def spread_out(points: Floats, is_open: NDArray[np.bool_], most: int) -> list[int]:
    """Row 0, then open rows: the best on each objective, and each farthest from the rest."""
    # Among equals on one objective, the best is the one that is best on the others.
    ranks = np.where(is_open[:, None], points + 1e-9 * points.sum(axis=1, keepdims=True), -np.inf)
    taken = list(dict.fromkeys([0, *ranks.argmax(axis=0).tolist()]))[:most]
    while len(taken) < most:
        gaps = np.linalg.norm(points[:, None] - points[taken], axis=2).min(axis=1) * is_open
        if not gaps.any():
            break
        taken.append(int(gaps.argmax()))
    return taken
