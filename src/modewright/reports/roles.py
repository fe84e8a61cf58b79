"""What a report says of a run of a game with roles: its progress, and who beats whom."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from modewright.brain import members_of
from modewright.core.files import csv_text
from modewright.reports import charts
from modewright.reports.findings import counted, listed
from modewright.reports.tables import Rows, number
from modewright.runs.folder import Run
from modewright.runs.result import Tournament, never_played

_OPPONENTS = {"random": charts.BLUE, "idle": charts.ORANGE, "script": charts.GREEN}
_MOST_POINTS = 500


def findings_of(run: Run) -> Iterator[str]:
    """What went wrong comes first."""
    state, result, board = run.state, run.result, run.scoreboard
    if result and result.roles_not_beating_random:
        roles = " or ".join(result.roles_not_beating_random)
        yield f"The champion has not beaten random play as {roles}."
    played = f"{counted(state.generation, 'generation')} and {counted(state.trials, 'trial')}"
    yield f"The run {'finished after' if result else 'is unfinished, at'} {played}."
    if not result:
        return
    yield from never_played(result.unplayed_tasks)
    scores, randoms = run.champion.origin.scores, result.baselines.get("random", {})
    named = listed(
        f"{name} {number(scores[name])}"
        + (f" (random play: {number(randoms[name])})" if name in randoms else "")
        for name in board.objective_names
    )
    against = " against the other side's champion" if result.tournament else ""
    yield f"On {counted(result.trials or 0, 'fresh trial')} a task{against}, it scores {named}."
    for role, brain in zip(run.manifest.roles, members_of(run.champion)):
        sizes = (brain.neuron_count, len(brain.links), len(brain.modes))
        yield f"The {role}'s brain has {listed(map(counted, sizes, ('neuron', 'link', 'mode')))}."


def progress(run: Run) -> Figure | None:
    """Each objective against each fixed opponent; with one side only, in training."""
    if not (history := run.history):
        return None
    objectives, stride = run.scoreboard.objectives, len(history["trials"]) // _MOST_POINTS + 1
    lines = {f"against_{name}": (f"against {name}", c) for name, c in _OPPONENTS.items()}
    if not any(column.startswith("against_") for column in history):
        lines = {"best": ("best so far", charts.BLUE), "mean": ("samples", charts.ORANGE)}
    figure, panels = charts.panels(len(objectives), across=2, height=2.8)
    for axes, objective in zip(panels, objectives):
        for prefix, (label, colour) in lines.items():
            if values := history.get(f"{prefix}.{objective.name}"):
                trials, scores = np.array([history["trials"], values])[:, ::stride]
                charts.line(axes, trials, scores, {"color": colour, "label": label})
        axes.set(xlabel="trials", ylabel=charts.directed(objective.name, objective.sign))
    return figure


def who_beats_whom(tournament: Tournament, score: str) -> Rows:
    yield ["", *tournament.opponents]
    for team, row in zip(tournament.teams, tournament.scores[score]):
        yield [team, *map(number, row)]


def csv_files(run: Run) -> dict[str, str]:
    if not (tournament := run.result and run.result.tournament):
        return {}
    rows = [
        [team, opponent, *(table[row][column] for table in tournament.scores.values())]
        for row, team in enumerate(tournament.teams)
        for column, opponent in enumerate(tournament.opponents)
    ]
    return {"tournament.csv": csv_text([["team", "opponent", *tournament.scores], *rows])}
