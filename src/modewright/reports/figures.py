"""The figures of a report. Where there are both, fresh scores come before training scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle, pairwise, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from modewright.analysis import behaviour, history
from modewright.analysis.comparison import Comparisons, Group, leading
from modewright.contract.game import GameSpec
from modewright.engines.game import EngineGame
from modewright.reports import charts
from modewright.reports.charts import Styles, directed, wrapped
from modewright.studies.summary import Summary

_MOST_SLICES, _MOST_SENSORS = 4, 40
# Instances of all ages take turns, so one generation's mean says little of the next one's.
_MOST_MEANS = 60
_OTHER_MODES = {"color": "#c8c8c8", "label": "other modes"}
_MODE_AXES = {
    "count": "modes in a brain",
    "used": "modes that ever act",
    "main_share": "share of steps in the main mode",
}


def boxes(both: Comparisons, metrics: Sequence[str], styles: Styles) -> Figure:
    lead, across = leading(both), 2 if len(metrics) in (2, 4) else 3
    height = 0.7 + charts.rows_height([group.label for group in lead.groups], 0.45)
    figure, panels = charts.panels(len(metrics), across, height, sharey=True)
    for axes, metric in zip(panels, metrics):
        charts.boxes(axes, {kind: each.metrics[metric] for kind, each in both.items()}, styles)
        axes.set_xlabel(directed(metric, lead.sign(metric)))
    for kind, each in both.items():
        fill = (charts.INK, 0.35 * (kind == "fresh"))
        panels[0].fill([], [], facecolor=fill, edgecolor=charts.INK, label=wrapped(each.label))
    return figure


def success_plot(both: Comparisons, styles: Styles) -> Figure | None:
    thresholds = np.linspace(0, 1, 101)
    figure, panels = charts.panels(len(both), 2, 3, sharey=True)
    for axes, each in zip(panels, both.values()):
        for label, counts in each.success_curves(thresholds).items():
            charts.line(axes, thresholds, counts, styles[label])
        axes.set(title=wrapped(each.label), xlabel="threshold, on every objective")
    panels[0].set_ylabel("brains that reach it, mean over runs")
    return figure if panels[0].lines else None


def front_slices(both: Comparisons, styles: Styles) -> Figure | None:
    """Each task's first two objectives, and each task's first against the next task's."""
    board, tasks = leading(both).board, leading(both).tasks
    by_task = [board.objectives_of(task).tolist() for task in range(len(tasks) or 1)]
    pairs = [pair for own in by_task for pair in pairwise(own[: 2 if tasks else None])]
    pairs = [*pairs, *pairwise(own[0] for own in by_task)][:_MOST_SLICES]
    if not pairs:
        return None
    figure, panels = charts.panels(len(both) * len(pairs), max(len(pairs), 2), 2.9)
    for axes, above in zip(panels[len(pairs) :], panels):
        axes.sharex(above)
        axes.sharey(above)
    for axes, (each, (x, y)) in zip(panels, product(both.values(), pairs)):
        for label, front in each.super_fronts.items():
            points = np.unique(board.natural(front)[:, [x, y]], axis=0)
            axes.plot(*points.T, **styles[label], linewidth=0, alpha=0.7, markersize=3.5)
        across, up = (directed(board.names[at], board.signs[at]) for at in (x, y))
        axes.set(title=wrapped(each.label), xlabel=across, ylabel=up)
    return figure


def courses(groups: Sequence[Group], by_hypervolume: bool, styles: Styles) -> Figure:
    """Along generations, unless they cost the groups different numbers of trials."""
    costs = {run.trials / run.generations for group in groups for run in group.runs}
    along = "generation" if len(costs) == 1 else "trials"
    signs = {f"best.{each.name}": each.sign for each in groups[0].runs[0].board.objectives}
    columns = ["hypervolume"] if by_hypervolume else list(signs)
    figure, panels = charts.panels(len(columns), 3, 3.4 if len(columns) == 1 else 2.4)
    for axes, column in zip(panels, columns):
        for group in groups:
            charts.band(axes, history.course(group.runs, column, along), styles[group.label])
        _count_along(axes, along)
        axes.set_ylabel(directed(column.replace("best.", "best ", 1), signs.get(column, 1)))
    return figure


def run_history(group: Group, styles: Styles) -> Figure:
    [run], colour = group.runs, styles[group.label]["color"]
    measures, marker = run.board.measures, "o" * (run.generations == 1)
    figure, panels = charts.panels(len(measures), 2 if len(measures) == 4 else 3, 2.4)
    # What the first release's auto recorded as the mean.
    is_one_brain = run.game.format == 1 and run.method in ("auto", "auto-blind")
    mean = "the leading brain, replayed" if is_one_brain else "mean"
    generations = run.history["generation"]
    if len(generations) > _MOST_MEANS:
        mean += ", smoothed"
    curves: dict[str, dict[str, Any]] = {
        "best": {"color": colour, "linewidth": 1.2, "label": "best of the survivors"},
        "mean": {"color": charts.GREY, "linewidth": 0.9, "linestyle": "--", "label": mean},
    }
    for axes, measure in zip(panels, measures):
        for statistic, style in curves.items():
            if scores := run.history.get(f"{statistic}.{measure.name}"):
                points = np.array([generations, scores])
                if statistic == "mean":
                    spans = np.array_split(points, min(len(scores), _MOST_MEANS), axis=1)
                    points = np.transpose([each.mean(axis=1) for each in spans])
                axes.plot(*points, marker=marker, **style)
        for at, stage, shade in zip(run.passes or (), run.game.stages, cycle(charts.MODE_COLOURS)):
            axes.axvline(at, color=shade, linestyle=":", label=f"passed {wrapped(stage)}")
        _count_along(axes, "generation")
        axes.set_ylabel(directed(measure.name, measure.sign))
    return figure


def stretched_stages(groups: Sequence[Group], styles: Styles) -> Figure:
    game, column = groups[0].runs[0].game, history.group_score(groups[0].runs[0])
    figure, panels = charts.panels(len(game.stages), 3, 3.2, sharey=True)
    for stage, (axes, name) in enumerate(zip(panels, game.stages)):
        for group in groups:
            charts.band(axes, history.stretched(group.runs, column, stage), styles[group.label])
        axes.set(
            title=wrapped(name), xlabel=f"share of the time with this {wrapped(game.stage_noun)}"
        )
    panels[0].set_ylabel(wrapped(column.replace(".", " ", 1)))
    return figure


def passes(groups: Sequence[Group], styles: Styles) -> Figure:
    names = groups[0].runs[0].game.stages
    figure, panels = charts.panels(len(names), 3, 2.8, sharey=True)
    for stage, (axes, name) in enumerate(zip(panels, names)):
        for group in groups:
            generations = np.linspace(0, max(run.generations for run in group.runs), 601)
            passed = history.pass_generations(group.runs, stage)[:, None] <= generations
            charts.line(axes, generations, 100 * passed.mean(axis=0), styles[group.label])
        _count_along(axes, "generation")
        axes.set(title=wrapped(name), ylim=(-3, 103))
    panels[0].set_ylabel("runs that have passed, %")
    return figure


def _count_along(axes: Axes, along: str) -> None:
    axes.set_xlabel(along)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def mode_boxes(groups: Sequence[Group], styles: Styles) -> Figure:
    figures = {group.label: behaviour.mode_figures(group.runs) for group in groups}
    figure, panels = charts.panels(
        len(_MODE_AXES), 3, 0.5 + charts.rows_height([*figures], 0.45), sharey=True
    )
    for axes, (name, label) in zip(panels, _MODE_AXES.items()):
        charts.boxes(axes, {"fresh": {key: each[name] for key, each in figures.items()}}, styles)
        axes.set_xlabel(label)
    return figure


def mode_styles(usage: Mapping[str, Sequence[float]], names: Sequence[str]) -> list[dict[str, Any]]:
    """For each mode. Those that act most have colours, and the rest share a grey."""
    totals, colours = np.sum(list(usage.values()), axis=0), charts.MODE_COLOURS
    busiest = [mode for mode in np.argsort(-totals, kind="stable").tolist() if totals[mode]]
    styles = [_OTHER_MODES] * len(totals)
    for mode, colour in zip(sorted(busiest[: len(colours)]), colours):
        styles[mode] = {"color": colour, "label": names[mode]}
    return styles


def mode_usage(usage: Mapping[str, Sequence[float]], names: Sequence[str]) -> Figure:
    shares = 100 * np.array(list(usage.values())).T
    figure, [axes] = charts.panels(1, 1, 0.5 + charts.rows_height([*usage], 0.35))
    for widths, ends, style in zip(shares, shares.cumsum(axis=0), mode_styles(usage, names)):
        if widths.any():
            axes.barh(range(len(usage)), widths, 0.7, ends - widths, edgecolor="white", **style)
    axes.set_yticks(range(len(usage)), map(wrapped, usage))
    axes.set(xlabel="share of the team's steps, %", ylabel="task", ylim=(len(usage) - 0.5, -0.5))
    axes.grid(visible=False)
    return figure


def preferences(run: Summary, game: GameSpec | None) -> Figure | None:
    if game is None or isinstance(game, EngineGame):
        return None
    figure, panels = charts.panels(len(game.trial_tasks), 1, 2.1)
    styles = mode_styles(run.champion.mode_usage, run.brain.mode_names)
    for axes, task in zip(panels, game.trial_tasks):
        sums, chosen = behaviour.preferences_in_trial(run.brain, game, task)
        for values, style in zip(sums.T, styles):
            axes.plot(values, linewidth=0.9, zorder=2 + (style != _OTHER_MODES), **style)
        low, high = axes.get_ylim()
        strip = (high - low) * 0.09
        for mode in np.unique(chosen).tolist():
            edges = np.flatnonzero(np.diff(chosen == mode, prepend=False, append=False))
            spans = [(start - 0.5, end - start) for start, end in edges.reshape(-1, 2).tolist()]
            axes.broken_barh(spans, (high, strip), facecolor=styles[mode]["color"])
        axes.set_title(wrapped(game.name if game.task_changes else game.tasks[task]))
        axes.set(xlabel="step", ylabel="preference, before tanh", ylim=(low, high + strip))
    return figure


def sensors(groups: Sequence[Group]) -> Figure | None:
    rows = {
        group.label if task is None else f"{group.label}: {task}": shares
        for group in groups
        for task, shares in behaviour.sensor_shares(group.runs).items()
    }
    totals = sum(map(Counter, rows.values()), Counter[str]())
    names = [name for name, _ in totals.most_common(_MOST_SENSORS)]
    if not names:
        return None
    table = 100 * np.array([[shares.get(name, 0) for name in names] for shares in rows.values()])
    labels = [wrapped(name, 70) for name in names]
    height = 0.8 + charts.rows_height([*rows], 0.3) + 0.07 * min(max(map(len, labels)), 70)
    figure, [axes] = charts.panels(1, 1, height)
    mesh = axes.pcolormesh(table, cmap="Blues", vmin=0, vmax=100, edgecolor="white", linewidth=0.5)
    axes.set_xticks(np.arange(len(names)) + 0.5, labels, rotation=90, fontsize=8)
    axes.set_yticks(np.arange(len(rows)) + 0.5, map(wrapped, rows))
    axes.set(xlabel="sensor", ylim=(len(rows), 0))
    axes.grid(visible=False)
    figure.colorbar(mesh, location="top", label="brains that use it, %", shrink=0.3, fraction=0.3)
    return figure
