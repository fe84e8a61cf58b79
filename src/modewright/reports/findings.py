"""The plain sentences that a report opens with."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from modewright.analysis import history
from modewright.analysis.comparison import HYPERVOLUME, Comparison, Comparisons, Group, leading
from modewright.analysis.statistics import SIGNIFICANCE
from modewright.reports.tables import number
from modewright.runs.folder import Run
from modewright.runs.result import never_played
from modewright.search.search import LEAST_GENERATIONS
from modewright.studies.folder import Study
from modewright.studies.summary import Summary

_MOST_NAMED = 10
_UNEQUAL = 1.1
# With fewer runs in a group, the lack of a significant difference says nothing.
_ENOUGH_RUNS = 10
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
    leads = list(map(leading, games))
    for lead in leads:
        yield from _shortfalls(lead)
    if apart := [lead for lead in leads if lead.rules]:
        played = (f"{listed(g.label for g in lead.groups)} played {lead.title}" for lead in apart)
        yield (
            "Different rules make different games, so no winner is called across these: "
            f"{'; '.join(played)}."
        )
    for both, lead in zip(games, leads):
        staged = history.with_curriculum(lead.groups)
        if short := [group.label for group in staged if any(map(_is_too_short, group.runs))]:
            yield (
                f"In {lead.title}, runs of {listed(short)} were too short to pass every "
                f"{lead.first.game.stage_noun}, since each takes at least {LEAST_GENERATIONS} "
                "generations. So passes are not compared."
            )
        elif staged:
            yield from _stage_tests(lead.title, staged)
        yield _ranking(lead)
        if len(lead.groups) > 1:
            yield _significance(lead)
            yield from _unequal_budgets(lead)
        if lead.leading_metric == HYPERVOLUME and not lead.board.declared.is_complete:
            yield (
                f"{lead.title} declares no worst or no best score for some objective, so this "
                "hypervolume is on the range of these runs' fronts, and compares with no other."
            )
        if not staged:
            yield from _luck(both)


def of_run(run: Run, summary: Summary) -> Iterator[str]:
    """What went wrong comes first."""
    noun, names, passes = summary.game.stage_noun, summary.game.stages, summary.passes
    if passes is not None and len(passes) < len(names) and not summary.goals_met:
        is_new = summary.generations - (0, *passes)[-1] < LEAST_GENERATIONS
        how = "ended soon after it reached" if is_new else "stalled on"
        how = how if run.result else "is still on"
        yield (
            f"The run {how} {summary.stage()}, {noun} {len(passes) + 1} of {len(names)}. "
            f"The champion's scores are against that {noun}."
        )
    if summary.goals_met is False:
        yield f"The run did not meet its goals: {listed(run.settings.until)}."
    if run.result and (unmet := [g for g, is_met in run.result.requirements.items() if not is_met]):
        yield f"No brain safely met {listed(unmet)}. The champion came nearest."
    if summary.beats_random is False:
        yield "The champion has not beaten random play."
    usage = {task: shares for task, shares in summary.champion.mode_usage.items() if any(shares)}
    if run.result:
        # An earlier release's result names none. A mixed team's usage is one member's.
        idle = [
            task for task in summary.champion.mode_usage if not (task in usage or summary.mixed)
        ]
        yield from never_played(run.result.unplayed_tasks or idle)
    played = f"{counted(summary.generations, 'generation')} and {counted(summary.trials, 'trial')}"
    how = "met its goals after" if summary.goals_met else "finished after"
    yield f"The run {how if run.result else 'is unfinished, at'} {played}."
    if passes:
        when = listed(f"{name} in generation {at}" for name, at in zip(names, passes))
        yield f"It passed {len(passes)} of {counted(len(names), noun)}: {when}."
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
    if brain.has_preferences and len(brain.modes) > 1 and usage:
        busiest = (
            f"{brain.mode_names[np.argmax(shares)]} in {task} ({max(shares):.0%} of steps)"
            for task, shares in usage.items()
        )
        yield f"Its busiest modes are {listed(busiest)}."


def _shortfalls(lead: Comparison) -> Iterator[str]:
    """How many runs stalled on a stage, missed their goals, or did no better than random play."""

    def tally(groups: Sequence[Group], holds: Callable[[Summary], bool]) -> str:
        shares = (
            f"{sum(map(holds, g.runs))} of {counted(len(g.runs), 'run')} of {g.label}"
            for g in groups
        )
        return f"In {lead.title}, {listed(shares)}"

    game = lead.first.game
    if staged := history.with_curriculum(lead.groups):
        through = tally(staged, lambda run: len(run.passes or ()) == len(game.stages))
        stalls = Counter(
            run.stage()
            for g in staged
            for run in g.runs
            if len(run.passes or ()) < len(game.stages)
        )
        where = [f"{stalls[name]} on {name}" for name in game.stages if stalls[name]]
        rest = f" The others stopped short: {listed(where)}." if where else ""
        yield f"{through} passed every {game.stage_noun}.{rest}"
    if groups := [g for g in lead.groups if any(run.goals_met is False for run in g.runs)]:
        yield f"{tally(groups, lambda run: run.goals_met is False)} did not meet their goals."
    if groups := [g for g in lead.groups if any(run.beats_random is False for run in g.runs)]:
        yield f"{tally(groups, lambda run: run.beats_random is False)} did not beat random play."


def _is_too_short(run: Summary) -> bool:
    return run.generations < LEAST_GENERATIONS * len(run.game.stages)


def _are_few(groups: Sequence[Group]) -> bool:
    return min(len(group.runs) for group in groups) < _ENOUGH_RUNS


def _ranking(lead: Comparison) -> str:
    metric = lead.leading_metric
    medians = {label: float(np.median(values)) for label, values in lead.metrics[metric].items()}
    order = sorted(medians, key=lambda label: -lead.sign(metric) * medians[label])
    sizes = sorted({len(group.runs) for group in lead.groups})
    runs = f"{sizes[0]} to " * (len(sizes) > 1) + counted(sizes[-1], "run")
    return (
        f"In {lead.title}, the median {metric} on {lead.label} trials is "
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
    if not beaten and _are_few(lead.groups):
        return (
            f"In {lead.title}, there are too few runs to tell whether the {lead.leading_metric} "
            f"differs{only}. Make {_ENOUGH_RUNS} or more of each."
        )
    if not beaten:
        return f"In {lead.title}, no difference in {lead.leading_metric} is significant{only}."
    winners = sorted(beaten, key=lambda label: -len(beaten[label]))
    wins = "; ".join(f"{winner} beats {listed(beaten[winner])}" for winner in winners)
    is_open = _are_few(lead.groups) and sum(map(len, beaten.values())) < len(differences)
    rest = " For the other pairs, there are too few runs to tell." * is_open
    return f"In {lead.title}, by {lead.leading_metric}, {wins}{only or f' {_SURELY}'}.{rest}"


def _unequal_budgets(lead: Comparison) -> Iterator[str]:
    trials = {group.label: group.trials for group in lead.groups}
    if max(trials.values()) > _UNEQUAL * min(trials.values()):
        counts = listed(f"{count:,.0f} for {label}" for label, count in trials.items())
        yield f"In {lead.title}, the runs played unequal numbers of trials: {counts}."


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
            f"In {both['fresh'].title}, the median run keeps this much of its training hypervolume "
            f"on fresh trials: {listed(shares)}."
        )


def _stage_tests(game: str, groups: Sequence[Group]) -> Iterator[str]:
    """The last stage is the main question, so between two groups its tests are always given."""
    manifest, sizes = groups[0].runs[0].game, {group.label: len(group.runs) for group in groups}
    unclear = "too few runs to tell" if _are_few(groups) else "no significant difference"
    tests, said = history.stage_differences(groups), []
    for each in reversed(tests):
        times = {
            g.label: history.pass_generations(g.runs, manifest.stages.index(each.stage))
            for g in groups
        }
        pair = (each.first, each.second)
        faster = np.divide((each.first_faster, each.second_faster), [sizes[name] for name in pair])
        passed = [np.isfinite(times[name]).mean() for name in pair]
        for what, test, shares, p, holm in (
            ("sooner", "median test", faster, each.p, each.holm),
            ("more often", "Fisher's test", passed, each.fisher_p, each.fisher_holm),
        ):
            ahead, behind = pair[:: 1 if shares[0] >= shares[1] else -1]
            figures = f"({test}: p = {p:.2g}, or {holm:.2g} after Holm's correction)"
            if holm < SIGNIFICANCE:
                said.append(f"{ahead} passes {each.stage} {what} than {behind} {figures}")
            elif len(groups) == 2 and each is tests[-1]:
                verdict = (
                    f"{ahead}, but not significantly once corrected"
                    if p < SIGNIFICANCE
                    else unclear
                )
                said.append(f"as to which passes {each.stage} {what}: {verdict} {figures}")
    if tests and not said:
        said.append(f"as to which passes any {manifest.stage_noun} sooner or more often: {unclear}")
    yield from (f"In {game}, {each}." for each in said)
