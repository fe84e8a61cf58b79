"""The page's tables, as a header and rows of text, and the CSV files, with numbers in full."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from modewright.analysis import behaviour, history
from modewright.analysis.comparison import Comparison, Comparisons, Group, differing
from modewright.analysis.statistics import SIGNIFICANCE, mean_and_margin
from modewright.core.files import csv_text
from modewright.core.numbers import rounded
from modewright.runs.result import Result
from modewright.studies.plan import Plan
from modewright.studies.summary import Summary

Rows = Iterator[list[str]]
# The CSV file that a row belongs in, and the row: one for each observation.
Records = Iterator[tuple[str, dict[str, Any]]]


def number(value: float) -> str:
    """Three significant digits, or all before the point."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(round(value, 9) + 0.0, 3, fractional=False, trim="-")


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def _p_cells(p: float, holm: float) -> list[str]:
    return [p_value(p), p_value(holm) + " *" * (holm < SIGNIFICANCE)]


def _headings(both: Comparisons, *names: str) -> list[str]:
    return [f"{each.label} {name}" for each in both.values() for name in names]


def overview(both: Comparisons, metric: str) -> Rows:
    yield ["", "runs", "trials a run", *_headings(both, "median", "mean")]
    for group in both["training"].groups:
        row = [group.label, str(len(group.runs)), f"{group.trials:,.0f}"]
        for each in both.values():
            values = each.metrics[metric][group.label]
            mean, margin = map(float, mean_and_margin(values))
            interval = f" ± {number(rounded(margin, 2))}" if margin >= 0 else ""
            row += [number(float(np.median(values))), number(mean) + interval]
        yield row


def differences(both: Comparisons, metric: str) -> Rows:
    yield ["", *_headings(both, "wins", "U", "p", "Holm")]
    for tests in zip(*(each.differences(metric) for each in both.values())):
        row = [f"{tests[0].first} vs. {tests[0].second}"]
        for test in tests:
            row += [f"{test.wins:.0%}", f"{test.u:g}", *_p_cells(test.p, test.holm)]
        yield row


def most_successful(both: Comparisons) -> Rows:
    yield ["", "seed", "threshold", *both["training"].board.objective_names]
    for kind, each in both.items():
        for group in each.groups:
            run, threshold, weakest, scores = each.most_successful(group)
            cells = ("† " * (name == weakest) + number(score) for name, score in scores.items())
            whose = ", ".join(filter(None, (group.label, kind, run.stage(kind))))
            yield [whose, str(run.seed), f"{threshold:.2f}", *cells]


def bounds(both: Comparisons) -> Rows:
    yield ["", "declared worst", "declared best", *_headings(both, "worst", "best")]
    ends = [end for c in both.values() for end in (c.found_bounds.low, c.found_bounds.high)]
    for column, each in enumerate(both["training"].board.objectives):
        declared = ["none" if end is None else number(end) for end in (each.worst, each.best)]
        yield [each.name, *declared, *(number(end[column] * each.sign) for end in ends)]


def pass_counts(groups: Sequence[Group]) -> Rows:
    manifest = groups[0].runs[0].game
    yield ["", manifest.stage_noun, "passed", "median generation", "meet its goals at the end"]
    for stage, name in enumerate(manifest.stages):
        for group in groups:
            when, of_all = history.pass_generations(group.runs, stage), f" of {len(group.runs)}"
            median = f"{np.median(when):g}".replace("inf", "never")
            held = sum(run.stages[name].meets_goals for run in group.runs if name in run.stages)
            yield [
                group.label,
                name,
                f"{np.isfinite(when).sum()}{of_all}",
                median,
                f"{held}{of_all}",
            ]


def stage_differences(groups: Sequence[Group]) -> Rows:
    noun = groups[0].runs[0].game.stage_noun
    yield ["", noun, "in the faster half", "chi-squared", "phi", "p", "Holm", "Fisher p", "Holm"]
    for each in history.stage_differences(groups):
        row = [f"{each.first} vs. {each.second}", each.stage]
        row += [f"{each.first_faster} vs. {each.second_faster}"]
        row += [f"{each.chi_squared:.2f}", f"{each.phi:.2f}"]
        yield row + _p_cells(each.p, each.holm) + _p_cells(each.fisher_p, each.fisher_holm)


def settings(plan: Plan) -> Rows:
    """What the variants differ in."""
    variants = {arm.variant: dict(arm.settings) for arm in plan.arms}
    for table in variants.values():
        table |= {f"rules.{name}": value for name, value in table.pop("rules", {}).items()}
    columns = differing(list(variants.values()))
    yield ["", *variants]
    for name in columns[0]:
        yield [name, *(str(column[name]) for column in columns)]


def champion_scores(run: Summary, result: Result | None) -> Rows:
    baselines, intervals = (result.baselines, result.intervals) if result else ({}, {})
    columns = {"champion": run.champion.scores}
    columns |= {"random play" if name == "random" else name: s for name, s in baselines.items()}
    against = f" ({run.stage()})" * bool(run.stage())
    spans = ["champion's 95% interval"] if intervals else []
    yield ["", "better is", *(name + against for name in columns), *spans]
    for measure in run.board.measures:
        name = measure.name
        cells = (number(scores[name]) if name in scores else "" for scores in columns.values())
        spans = [" to ".join(map(number, intervals.get(name, ())))] if intervals else []
        yield [name, {1: "more", -1: "less", 0: ""}[measure.sign], *cells, *spans]


def best_scores(both: Comparisons) -> Rows:
    board = both["training"].board
    yield ["", *(each.label for each in both.values())]
    columns = (board.natural(each.found_bounds.high) for each in both.values())
    for name, *scores in zip(board.names, *columns):
        yield [name, *map(number, scores)]


def csv_files(games: Sequence[Comparisons]) -> dict[str, str]:
    tables = defaultdict(list)
    for both in games:
        for kind, each in both.items():
            for name, row in _of_scores(each):
                tables[name].append({"game": each.title, "scores": kind} | row)
        for name, row in _of_runs(both["training"].groups):
            tables[name].append({"game": both["training"].title} | row)
    return {
        f"{name}.csv": csv_text([rows[0], *(map(_cell, row.values()) for row in rows)])
        for name, rows in tables.items()
    }


def _of_scores(comparison: Comparison) -> Records:
    board, kind, thresholds = comparison.board, comparison.kind, np.linspace(0, 1, 21)
    for group in comparison.groups:
        for metric, values in comparison.metrics.items():
            for run, value in zip(group.runs, values[group.label].tolist()):
                row = _named(group, seed=run.seed, metric=metric, value=value)
                yield "runs", row | {"stage": run.stage(kind)}
        run, threshold, weakest, scores = comparison.most_successful(group)
        row = _named(group, seed=run.seed, stage=run.stage(kind), threshold=threshold)
        for name, score in scores.items():
            yield "most-successful", row | {"set_by": weakest, "objective": name, "score": score}
        stage = ", ".join(comparison.stages)
        for point, gains in enumerate(comparison.super_fronts[group.label]):
            for name, score in board.named(board.natural(gains)).items():
                yield (
                    "super-fronts",
                    _named(group, point=point, objective=name, score=score, stage=stage),
                )
    for label, counts in comparison.success_curves(thresholds).items():
        for threshold, count in zip(thresholds, counts):
            yield "success", {"group": label, "threshold": threshold, "mean_count": count}
    for use, ends in {
        "hypervolume": comparison.fixed_bounds,
        "success, and hypervolume on the bounds reached": comparison.paper_bounds,
        "epsilon": comparison.found_bounds,
    }.items():
        for name, worst, best in zip(board.names, *map(board.natural, (ends.low, ends.high))):
            yield "bounds", {"used_for": use, "objective": name, "worst": worst, "best": best}
    for metric in comparison.metrics:
        for difference in comparison.differences(metric):
            yield "mann-whitney", {"metric": metric, **difference._asdict()}


def _of_runs(groups: Sequence[Group]) -> Records:
    for group in groups:
        for column in ("hypervolume", *(f"best.{n}" for n in group.runs[0].board.objective_names)):
            if column in group.runs[0].history:
                row = _named(group, column=column)
                for at, mean, margin in zip(*history.course(group.runs, column)):
                    yield "courses", row | {"generation": at, "mean": mean, "margin": margin}
        for task, shares in behaviour.sensor_shares(group.runs).items():
            for sensor, share in shares.items():
                yield "sensors", _named(group, task=task, sensor=sensor, share=share)
        for run in group.runs:
            row, stage = _named(group, seed=run.seed), run.stage()
            for name, score in run.champion.scores.items():
                yield "champions", row | {"measure": name, "fresh_score": score, "stage": stage}
            if run.modes:
                yield "modes", row | run.modes.model_dump()
            for task, usage in run.champion.mode_usage.items():
                for mode, share in enumerate(usage):
                    yield "champion-modes", row | {"task": task, "mode": mode, "share": share}
    for group in history.with_curriculum(groups):
        column = history.group_score(group.runs[0])
        for index, name in enumerate(group.runs[0].game.stages):
            for run, when in zip(group.runs, history.pass_generations(group.runs, index)):
                holds = run.stages[name].meets_goals if name in run.stages else None
                row = _named(group, seed=run.seed, stage=name, passed_in_generation=when)
                yield "passes", row | {"meets_goals_at_end": holds}
            for at, mean, margin in zip(*history.stretched(group.runs, column, index)):
                row = _named(group, stage=name, column=column, share_of_stage=at)
                yield "stretched-stages", row | {"mean": mean, "margin": margin}
    for difference in history.stage_differences(groups):
        yield "median-tests", difference._asdict()


def _named(group: Group, **cells: Any) -> dict[str, Any]:
    return {"group": group.label, "method": group.method, "variant": group.variant, **cells}


def _cell(value: Any) -> Any:
    """Never, and an interval from one run, are left blank."""
    if not isinstance(value, float):
        return value
    if not np.isfinite(value):
        return None
    return int(value) if value.is_integer() else rounded(value, 7)
