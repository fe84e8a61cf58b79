"""An unfinished run's front and best brain, for the live page. This runs in a child process."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from modewright.contract.game import Game, GameSpec
from modewright.core.errors import ModewrightError
from modewright.core.processes import Send
from modewright.runs.folder import GameNotTrusted, Run
from modewright.runs.subject import stage_name
from modewright.search.choices import best_first, combinations, dealt_teams, holds_teams
from modewright.viewer.front import Point, evenly
from modewright.viewer.page import Source, replay_data

_NICENESS = 5
_STEPS = 240


def serve(requests: Iterator[tuple[Path, int]], reply: Send) -> None:
    """Answers with any snapshot newer than the generation given, and the CPU seconds it took."""
    if sys.platform != "win32":
        os.nice(_NICENESS)
    for path, shown in requests:
        began, snapshot = time.process_time(), None
        # The run may be replacing its checkpoint. It reports any lasting fault itself.
        with suppress(ModewrightError):
            run = Run(path)
            snapshot = snapshot_of(run) if run.state.generation > shown else None
        reply((snapshot, time.process_time() - began))


def snapshot_of(run: Run) -> dict[str, Any]:
    """The data of a replay page, by training scores, so that only the replay is played."""
    game, settings, generation = _game_of(run.path), run.settings, run.state.generation
    board, pools, stage = game.scoreboard, run.pools(game), run.stages[-1]
    choices = combinations(pools, board)
    # With roles, the newest leaders: scores against the fixed opponents soon stop telling.
    rows = [0] if game.roles else best_first(board, choices.scores)
    team = choices[rows[0]]
    if settings.mixed and not holds_teams(pools):
        team = dealt_teams(choices, board, game.team_size, settings.seed)[0]
    undominated = choices.undominated(board)
    others = evenly([row for row in rows[1:] if undominated[row]])
    front = [Point("best so far", choices.scores[rows[0]], team)]
    front += [Point(choices.name(row), choices.scores[row], None) for row in others]
    game = game.at_stage(stage)
    data = replay_data(
        team,
        game,
        stage=stage_name(game, stage),
        front=front if len(board.objectives) > 1 and not game.roles else (),
        source=Source(f"best of generation {generation}", run.path.name, run.user_rules),
        preview=_STEPS,
    )
    return data | {"generation": generation}


@cache
def _game_of(path: Path) -> GameSpec:
    try:
        game = Run(path).game()
    except GameNotTrusted:
        # The run could not be signed, but the user has just named its game.
        game = Run(path, Run(path).settings.game).game()
    # A few trials take less time than compiling would.
    return replace(game, compiled=False) if isinstance(game, Game) else game
