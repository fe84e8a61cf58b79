"""The tables as CSV: a row for each observation, with numbers in full."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from modewright.analysis import behaviour, curves, stages
from modewright.analysis.comparison import Comparison, Comparisons, Group
from modewright.core.files import csv_text
from modewright.core.numbers import rounded
from modewright.reports.progress import group_score

# The table that a row belongs in, and the row.
Records = Iterator[tuple[str, dict[str, Any]]]


def csv_files(games: Sequence[Comparisons]) -> dict[str, str]:
    tables = defaultdict(list)
    for both in games:
        training = both["training"]
        records = [
            (name, {"scores": kind} | row)
            for kind, each in both.items()
            for name, row in (*_of_scores(each), *_of_tests(each))
        ]
        records += [*_of_stages(training.groups)]
        records += [record for group in training.groups for record in _of_group(group)]
        for name, row in records:
            tables[name].append({"game": training.game} | row)
    return {
        f"{name}.csv": csv_text([rows[0], *(map(_cell, row.values()) for row in rows)])
        for name, rows in tables.items()
    }


def _of_scores(comparison: Comparison) -> Records:
    board, thresholds = comparison.board, np.linspace(0, 1, 21)
    for group in comparison.groups:
        for metric, values in comparison.metrics.items():
            for run, value in zip(group.runs, values[group.label].tolist()):
                yield "runs", _named(group, seed=run.seed, metric=metric, value=value)
        best = comparison.most_successful(group)
        for name, score in best.scores.items():
            row = _named(group, seed=best.seed, threshold=best.threshold, set_by=best.weakest)
            yield "most-successful", row | {"objective": name, "score": score}
        for point, gains in enumerate(comparison.super_fronts[group.label]):
            for name, score in board.named(gains * board.signs).items():
                yield "super-fronts", _named(group, point=point, objective=name, score=score)
    for label, counts in comparison.success_curves(thresholds).items():
        for threshold, count in zip(thresholds, counts):
            yield "success", {"group": label, "threshold": threshold, "mean_count": count}
    for use, bounds in {
        "hypervolume": comparison.fixed_bounds,
        "success, and hypervolume on the bounds reached": comparison.paper_bounds,
        "epsilon": comparison.found_bounds,
    }.items():
        for name, worst, top in zip(
            board.names, bounds.low * board.signs, bounds.high * board.signs
        ):
            yield "bounds", {"used_for": use, "objective": name, "worst": worst, "best": top}


def _of_tests(comparison: Comparison) -> Records:
    for metric in comparison.metrics:
        for difference in comparison.differences(metric):
            yield "mann-whitney", {"metric": metric, **difference._asdict()}


def _of_group(group: Group) -> Records:
    for column in ("hypervolume", *(f"best.{n}" for n in group.runs[0].board.objective_names)):
        if column in group.runs[0].history:
            for at, mean, margin in zip(*curves.course(group.runs, column)):
                yield (
                    "courses",
                    _named(group, column=column, generation=at, mean=mean, margin=margin),
                )
    for task, shares in behaviour.sensor_shares(group.runs).items():
        for sensor, share in shares.items():
            yield "sensors", _named(group, task=task, sensor=sensor, share=share)
    for run in group.runs:
        row = _named(group, seed=run.seed)
        for name, score in run.champion.scores.items():
            yield "champions", row | {"measure": name, "fresh_score": score}
        if run.modes:
            yield "modes", row | run.modes.model_dump()
        for task, usage in run.champion.mode_usage.items():
            for mode, share in enumerate(usage):
                yield "champion-modes", row | {"task": task, "mode": mode, "share": share}


def _of_stages(groups: Sequence[Group]) -> Records:
    for group in stages.climbers(groups):
        column = f"mean.{group_score(group.runs[0])}"
        for stage, name in enumerate(group.runs[0].game.stages):
            for run, when in zip(group.runs, stages.pass_generations(group.runs, stage)):
                holds = run.stages[name].meets_goals if name in run.stages else None
                row = _named(group, seed=run.seed, stage=name, passed_in_generation=when)
                yield "passes", row | {"meets_goals_at_end": holds}
            for at, mean, margin in zip(*curves.stretched(group.runs, column, stage)):
                row = _named(group, stage=name, column=column, share_of_stage=at)
                yield "stretched-stages", row | {"mean": mean, "margin": margin}
    for each in stages.stage_differences(groups):
        row = {"stage": each.stage, "first": each.first, "second": each.second}
        row |= dict(zip(("first_faster", "second_faster"), each.speed.below))
        row |= {"chi_squared": each.speed.chi_squared, "phi": each.speed.phi, "p": each.speed.p}
        row |= {"holm": each.speed_holm, "fisher_p": each.count_p, "fisher_holm": each.count_holm}
        yield "median-tests", row


def _named(group: Group, **cells: Any) -> dict[str, Any]:
    return {"group": group.label, "method": group.method, "variant": group.variant, **cells}


def _cell(value: Any) -> Any:
    """Never, and an interval from one run, are left blank."""
    if not isinstance(value, float):
        return value
    if not np.isfinite(value):
        return None
    return int(value) if value.is_integer() else rounded(value, 7)
