"""The plain sentences that a report opens with."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from modewright.analysis import history
from modewright.analysis.comparison import HYPERVOLUME, Comparison, Comparisons, Group, leading
from modewright.analysis.statistics import SIGNIFICANCE
from modewright.reports.tables import number
from modewright.runs.folder import Run
from modewright.studies.folder import Study
from modewright.studies.summary import Summary

_MOST_NAMED = 10
_UNEQUAL = 1.1
_SURELY = f"(p < {SIGNIFICANCE} after Holm's correction)"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def of_study(study: Study, games: Sequence[Comparisons]) -> Iterator[str]:
    runs, finished = len(study.plan.jobs), len(study.finished)
    if finished < runs:
        yield f"The study is unfinished: this covers {finished} of its {counted(runs, 'run')}."
    if failed := list(study.failures):
        more = [f"{len(failed) - _MOST_NAMED} more"] * (len(failed) > _MOST_NAMED)
        yield f"{counted(len(failed), 'run')} failed: {listed([*failed[:_MOST_NAMED], *more])}."
    for both in games:
        lead = leading(both)
        if staged := history.with_curriculum(lead.groups):
            yield from _of_stages(lead.game, staged)
        yield _ranking(lead)
        if len(lead.groups) > 1:
            yield _significance(lead)
            yield from _unequal_budgets(lead)
        if lead.leading_metric == HYPERVOLUME and not lead.board.declared.is_complete:
            yield (
                f"{lead.game} leaves some objective without a `worst` or a `best`, so this "
                "hypervolume is on the range of these runs' fronts, and compares with no other."
            )
        if not staged:
            yield from _luck(both)


def of_run(run: Run, summary: Summary) -> Iterator[str]:
    played = f"{counted(summary.generations, 'generation')} and {counted(summary.trials, 'trial')}"
    yield f"The run {'finished after' if run.result else 'is unfinished, at'} {played}."
    if summary.passes is not None:
        noun, names = summary.game.stage_noun, summary.game.stages
        when = [f"{name} in generation {at}" for name, at in zip(names, summary.passes)]
        detail = f": {listed(when)}" if when else ""
        yield f"It passed {len(when)} of {counted(len(names), noun)}{detail}."
    hero = "champion" if run.result else "best-balanced brain so far"
    if scores := summary.champion.scores:
        named = listed(f"{name} {number(score)}" for name, score in scores.items())
        trials = counted(summary.fresh_trials, "fresh trial")
        against = f" against {summary.stage()}" * bool(summary.stage())
        yield f"On {trials} a task{against}, the {hero} scores {named}."
    # Against stages, the two kinds of score may be from different ones.
    comparable = len(summary.board.objectives) > 1 and not summary.stages
    if comparable and summary.fresh_hypervolume is not None:
        yield (
            f"The final population's hypervolume is {number(summary.fresh_hypervolume)} on fresh "
            f"trials, against {number(summary.history[HYPERVOLUME][-1])} by its training scores."
        )
    brain, member = summary.brain, "'s first member" if summary.mixed and run.result else ""
    sizes = (brain.neuron_count, len(brain.links), len(brain.modes))
    parts = listed(map(counted, sizes, ("neuron", "link", "mode")))
    yield f"The {hero}{member} reads {counted(brain.sensor_count, 'sensor')}, and has {parts}."
    if brain.has_preferences and len(brain.modes) > 1 and summary.champion.mode_usage:
        busiest = (
            f"mode {np.argmax(shares)} in {task} ({max(shares):.0%} of steps)"
            for task, shares in summary.champion.mode_usage.items()
        )
        yield f"Its busiest modes are {listed(busiest)}."


def _ranking(lead: Comparison) -> str:
    metric = lead.leading_metric
    medians = {label: float(np.median(values)) for label, values in lead.metrics[metric].items()}
    order = sorted(medians, key=lambda label: -lead.sign(metric) * medians[label])
    sizes = sorted({len(group.runs) for group in lead.groups})
    runs = f"{sizes[0]} to " * (len(sizes) > 1) + counted(sizes[-1], "run")
    return (
        f"In {lead.game}, the median {metric} on {lead.label} trials is "
        f"{listed(f'{number(medians[label])} for {label}' for label in order)} "
        f"({runs}{' each' * (len(order) > 1)})."
    )


def _significance(lead: Comparison) -> str:
    beaten, differences = defaultdict(list), lead.differences(lead.leading_metric)
    only = f" (p = {differences[0].p:.2g}, Mann-Whitney)" * (len(differences) == 1)
    for each in differences:
        if each.holm < SIGNIFICANCE:
            winner, loser = (each.first, each.second)[:: 1 if each.wins > 0.5 else -1]
            beaten[winner].append(loser)
    if not beaten:
        return (
            f"In {lead.game}, the differences in {lead.leading_metric} could all be chance{only}."
        )
    winners = sorted(beaten, key=lambda label: -len(beaten[label]))
    wins = "; ".join(f"{winner} beats {listed(beaten[winner])}" for winner in winners)
    return f"In {lead.game}, by {lead.leading_metric}, {wins}{only or f' {_SURELY}'}."


def _unequal_budgets(lead: Comparison) -> Iterator[str]:
    trials = {group.label: group.trials for group in lead.groups}
    if max(trials.values()) > _UNEQUAL * min(trials.values()):
        counts = listed(f"{count:,.0f} for {label}" for label, count in trials.items())
        yield f"In {lead.game}, the runs played unequal numbers of trials: {counts}."


def _luck(both: Comparisons) -> Iterator[str]:
    if len(both) < 2 or both["fresh"].leading_metric != HYPERVOLUME:
        return
    if both["fresh"].first.fresh_hypervolume is None:
        return
    fresh, training = (each.metrics[HYPERVOLUME] for each in both.values())
    shares = [
        f"{np.median(fresh[label][promised > 0] / promised[promised > 0]):.0%} for {label}"
        for label, promised in training.items()
        if promised.any()
    ]
    if shares:
        yield (
            f"In {both['fresh'].game}, the median run keeps this much of its training hypervolume "
            f"on fresh trials: {listed(shares)}."
        )


def _of_stages(game: str, groups: Sequence[Group]) -> Iterator[str]:
    manifest = groups[0].runs[0].game
    count = len(manifest.stages)
    tallies = (
        f"{np.isfinite(history.pass_generations(group.runs, count - 1)).sum()} of "
        f"{counted(len(group.runs), 'run')} of {group.label}"
        for group in groups
    )
    yield f"In {game}, {listed(tallies)} passed every {manifest.stage_noun}."
    sizes, sooner = {group.label: len(group.runs) for group in groups}, []
    for each in history.stage_differences(groups):
        if each.holm < SIGNIFICANCE:
            lead = each.first_faster / sizes[each.first] - each.second_faster / sizes[each.second]
            winner, loser = (each.first, each.second)[:: 1 if lead > 0 else -1]
            sooner.append(f"{winner} passes {each.stage} sooner than {loser}")
    if sooner:
        yield f"In {game}, {listed(sooner)} {_SURELY}."
    elif len(groups) > 1:
        yield f"In {game}, none passes any {manifest.stage_noun} clearly sooner than another."
