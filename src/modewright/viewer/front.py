"""A run's trade-offs on fresh trials, and which of them get a replay."""

from typing import NamedTuple

import numpy as np
from moocore import is_nondominated

from modewright.backends.backend import open_backend
from modewright.backends.fresh import lineup_for, score_fresh
from modewright.brain import Brain, Team
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats, Scoreboard
from modewright.core.seeds import Purpose
from modewright.runs.defaults import configured
from modewright.runs.folder import Run
from modewright.runs.pick import picker_for

MOST_REPLAYED = 16
# Specialists pair up in thousands of ways, which no small plot can show.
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
    settings, board = run.settings, game.scoreboard
    if len(board.objectives) < 2:
        return []
    with open_backend(game, settings.workers) as backend:
        picker, pools = picker_for(backend, settings, [None]), run.pools(game)
        if settings.mixed and run.manifest.describes(game):
            # Formed under the run's own rules, so that `pick --name` finds the same teams.
            with open_backend(configured(game, settings), settings.workers) as own:
                choices = picker.scored(picker_for(own, settings, run.stages).teams(pools))
        else:
            choices = picker.choices(pools)
        lineups = [lineup_for(run.champion, game)]
        fresh = score_fresh(backend, lineups, settings.pick_trials, settings.seed, Purpose.PICK)
    scores = np.concatenate([fresh.means, choices.scores])
    replayed = spread_out(board, scores, MOST_REPLAYED)
    plotted = np.unique(np.linspace(1, len(choices), _MOST_PLOTTED).round().astype(int)).tolist()
    return [Point("champion", scores[0], run.champion)] + [
        Point(choices.name(row - 1), scores[row], choices[row - 1] if row in replayed else None)
        for row in sorted({*replayed, *plotted} - {0})
    ]


def spread_out(board: Scoreboard, scores: Floats, most: int) -> list[int]:
    """Row 0, then undominated rows: the best on each objective, and each farthest from the rest."""
    points, is_open = board.scaled(scores), is_nondominated(-board.gains(scores))
    # Among equals on one objective, the best is the one that is best on the others.
    merits = np.where(is_open[:, None], points + 1e-9 * points.sum(axis=1, keepdims=True), -np.inf)
    taken = list(dict.fromkeys([0, *merits.argmax(axis=0).tolist()]))[:most]
    while len(taken) < most:
        gaps = np.linalg.norm(points[:, None] - points[taken], axis=2).min(axis=1) * is_open
        if not gaps.any():
            break
        taken.append(int(gaps.argmax()))
    return taken
