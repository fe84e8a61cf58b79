"""A run's trade-offs on fresh trials, and which of them get a replay."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.backends.backend import open_backend
from modewright.brain import Brain, Team
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.runs.folder import Run
from modewright.runs.pick import named_choices

MOST_REPLAYED = 16
_MOST_PLOTTED = 200


class Point(NamedTuple):
    """`team` is None for a point that gets no replay."""

    name: str
    scores: Floats
    team: Brain | Team | None


def front_of(run: Run, game: GameSpec) -> list[Point]:
    """The champion, and then what `pick` chooses from, scored as `pick` scores it.

    A game with one objective has no trade-offs, and so no points.
    """
    if len(game.scoreboard.objectives) < 2:
        return []
    with open_backend(game, run.settings.workers) as backend:
        choices, champion = named_choices(run, backend)
    scores = np.concatenate([[champion], choices.scores])
    is_open = np.append(True, choices.undominated(game.scoreboard))
    replayed = spread_out(game.scoreboard.scaled(scores), is_open, MOST_REPLAYED)
    plotted = np.unique(np.linspace(1, len(choices), _MOST_PLOTTED).round().astype(int)).tolist()
    return [Point("champion", scores[0], run.champion)] + [
        Point(choices.name(row - 1), scores[row], choices[row - 1] if row in replayed else None)
        for row in sorted({*replayed, *plotted} - {0})
    ]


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
