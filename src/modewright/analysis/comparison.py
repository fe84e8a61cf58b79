"""The runs of one game side by side: each run's metrics, and the tests between groups of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations
from math import exp, prod
from typing import Any, NamedTuple

import numpy as np

from modewright.analysis import fronts, statistics
from modewright.contract.objectives import Bounds, Floats, Scoreboard
from modewright.search.selection import MOST_OBJECTIVES, hypervolume
from modewright.studies.folder import Study
from modewright.studies.plan import Arm
from modewright.studies.summary import KINDS, Kind, Summary

HYPERVOLUME = "hypervolume"
PAPER_HYPERVOLUME = "hypervolume on the bounds reached"
MULTIPLICATIVE, ADDITIVE = EPSILONS = ["multiplicative epsilon", "additive epsilon"]
THRESHOLD = "success threshold"


def task_hypervolume(task: str) -> str:
    return f"hypervolume in {task}"


def best_score(objective: str) -> str:
    return f"best {objective}"


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in their seed. `names` are their folders'."""

    label: str
    method: str
    variant: str = ""
    runs: list[Summary] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    @property
    def trials(self) -> float:
        return float(np.median([run.trials for run in self.runs]))


class Difference(NamedTuple):
    """`wins` is the share of pairs of runs in which `first` has the better one."""

    first: str
    second: str
    u: float
    p: float
    holm: float
    wins: float


class Individual(NamedTuple):
    run: Summary
    threshold: float
    weakest: str  # the objective that sets the threshold
    scores: dict[str, float]


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `kind` of scores, fresh or training, say of some groups of runs of one game."""

    game: str
    groups: Sequence[Group]
    kind: Kind
    # The rules that tell this from the study's other comparisons in the same game.
    rules: Mapping[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        rules = ", ".join(f"{name} = {value}" for name, value in self.rules.items())
        return f"{self.game} ({rules})" if rules else self.game

    @property
    def first(self) -> Summary:
        """For what all the runs share."""
        return self.groups[0].runs[0]

    @property
    def board(self) -> Scoreboard:
        return self.first.board

    @property
    def runs(self) -> list[Summary]:
        return [run for group in self.groups for run in group.runs]

    @property
    def stages(self) -> list[str]:
        """Those that the scores are from."""
        played = {run.stage(self.kind) for run in self.runs}
        return [name for name in self.first.game.stages if name in played]

    @property
    def label(self) -> str:
        return f"{self.kind} ({', '.join(self.stages)})" if self.stages else self.kind

    @property
    def tasks(self) -> list[str]:
        """Those with objectives of their own, if there are several."""
        game = self.first.game
        return game.tasks if len(game.tasks) > 1 and not game.task_changes else []

    @cached_property
    def found_bounds(self) -> Bounds:
        """The worst and best in any final population: the 2012 paper's bounds for epsilon."""
        return Bounds.found_in(each for run in self.runs for each in run.gains(self.kind))

    @cached_property
    def paper_bounds(self) -> Bounds:
        """From the worst possible to the best found: its bounds for hypervolume and success."""
        found = self.found_bounds
        return Bounds(self.board.declared.completed_by(found).low, found.high)

    @cached_property
    def fixed_bounds(self) -> Bounds:
        """The game's own scales, on which all studies compare.

        Where it declares none, fresh and training scores share the range of the runs' fronts.
        """
        gains = (each for run in self.runs for kind in run.kinds for each in run.gains(kind))
        found = Bounds.found_in(fronts.own_fronts(list(gains)))
        # Measured from the worst found, the ends of a front would add nothing.
        wider = Bounds(found.low - (found.high - found.low) / 10, found.high)
        return self.board.declared.completed_by(wider)

    @property
    def paper_factor(self) -> float:
        """How much greater a hypervolume is on `paper_bounds` than on `fixed_bounds`, or 0."""
        low, high = map(self.fixed_bounds.scaled, (self.paper_bounds.low, self.paper_bounds.high))
        return float(1 / (high - low).prod()) if (high > low).all() else 0.0

    @cached_property
    def fronts(self) -> dict[str, list[Floats]]:
        """By group, each run's front, as gains."""
        return {
            label: [fronts.pairings(run, self.paper_bounds) for run in runs]
            for label, runs in self._own_fronts.items()
        }

    @cached_property
    def super_fronts(self) -> dict[str, Floats]:
        return {label: fronts.super_front(each) for label, each in self.fronts.items()}

    @cached_property
    def metrics(self) -> dict[str, dict[str, Floats]]:
        """By metric and then by group, a value for each run."""
        metrics: dict[str, dict[str, Floats]] = {}
        for label, runs in self._own_fronts.items():
            measured = list(map(self._measured, runs, self.fronts[label]))
            for metric in measured[0]:
                metrics.setdefault(metric, {})[label] = np.array([run[metric] for run in measured])
        return metrics

    def metrics_named(self, start: str) -> list[str]:
        return [metric for metric in self.metrics if metric.startswith(start)]

    @property
    def leading_metric(self) -> str:
        if len(self.board.objectives) == 1:
            return best_score(self.board.names[0])
        return HYPERVOLUME if HYPERVOLUME in self.metrics else ADDITIVE

    def sign(self, metric: str) -> float:
        """1 if more of `metric` is better, else -1."""
        signs = dict(zip(map(best_score, self.board.names), self.board.signs.tolist()))
        return float((signs | {MULTIPLICATIVE: -1, ADDITIVE: -1}).get(metric, 1))

    def differences(self, metric: str) -> list[Difference]:
        """Mann-Whitney tests between all pairs of groups, which Holm's correction is over."""
        sign, values = self.sign(metric), self.metrics[metric]
        pairs = list(combinations(values, 2))
        tests = [statistics.mann_whitney(sign * values[a], sign * values[b]) for a, b in pairs]
        corrected = statistics.holm([test.p for test in tests])
        return [
            Difference(a, b, test.u, test.p, holm, test.wins)
            for (a, b), test, holm in zip(pairs, tests, corrected)
        ]

    def success_curves(self, thresholds: Floats) -> dict[str, Floats]:
        """The mean count of brains that reach each threshold. Specialists have no such count."""
        curves = {}
        for group in self.groups:
            if all(len(run.populations) == 1 for run in group.runs):
                brains = np.concatenate([run.gains(self.kind)[0] for run in group.runs])
                counts = fronts.success_counts(self.paper_bounds.scaled(brains), thresholds)
                curves[group.label] = counts / len(group.runs)
        return curves

    def most_successful(self, group: Group) -> Individual:
        each = self.fronts[group.label]
        points = np.concatenate(each)
        row, threshold, weakest = fronts.most_successful(self.paper_bounds.scaled(points))
        runs = [run for run, front in zip(group.runs, each) for _ in front]
        scores = self.board.named(self.board.natural(points[row]))
        return Individual(runs[row], threshold, self.board.names[weakest], scores)

    def best_run(self, group: Group) -> int:
        return int(self._standings(group).argmax())

    @property
    def best_group(self) -> Group:
        """The one with the best run."""
        return max(self.groups, key=lambda group: self._standings(group).max())

    def _standings(self, group: Group) -> Floats:
        return self.sign(self.leading_metric) * self.metrics[self.leading_metric][group.label]

    @cached_property
    def _own_fronts(self) -> dict[str, list[list[Floats]]]:
        return {
            group.label: [fronts.own_fronts(run.gains(self.kind)) for run in group.runs]
            for group in self.groups
        }

    @cached_property
    def _reference(self) -> Floats:
        return fronts.super_front(self.super_fronts.values())

    def _measured(self, populations: list[Floats], front: Floats) -> dict[str, float]:
        board, metrics = self.board, {}
        if len(board.objectives) <= MOST_OBJECTIVES:
            metrics[HYPERVOLUME] = _volume(populations, self.fixed_bounds)
            metrics[PAPER_HYPERVOLUME] = _volume(populations, self.paper_bounds)
            for index, task in enumerate(self.tasks):
                own = self.fixed_bounds.scaled(front)[:, board.objectives_of(index)]
                metrics[task_hypervolume(task)] = hypervolume(own)
        # The multiplicative one is additive in logarithms. It needs a scale that starts above 0.
        scaled = self.found_bounds.scaled
        factor = exp(self._epsilon(populations, lambda points: np.log1p(scaled(points))))
        # Equal gaps can differ in their last bits, and the tests must see them as ties.
        metrics[MULTIPLICATIVE] = round(factor, 12)
        metrics[ADDITIVE] = round(self._epsilon(populations, scaled), 12)
        metrics[THRESHOLD] = fronts.most_successful(self.paper_bounds.scaled(front))[1]
        best = board.natural(front.max(axis=0)).tolist()
        return metrics | dict(zip(map(best_score, board.names), best))

    def _epsilon(self, populations: list[Floats], scale: Callable[[Floats], Floats]) -> float:
        ours = list(map(scale, populations))
        epsilon = fronts.shortfall(ours, scale(self._reference))
        for other in chain(*self._own_fronts.values()):
            if len(ours) == 1 and not fronts.can_list(other):
                epsilon = fronts.shortfall_from_pairings(ours[0], list(map(scale, other)), epsilon)
        return epsilon


def _volume(populations: Sequence[Floats], bounds: Bounds) -> float:
    """Specialists pair up in every way, so their volumes multiply."""
    scaled = map(bounds.scaled, populations)
    return prod(hypervolume(each[:, ~np.isnan(each[0])]) for each in scaled)


Comparisons = Mapping[Kind, Comparison]


def leading(both: Comparisons) -> Comparison:
    """The one on fresh scores, if all the runs have them."""
    return next(iter(both.values()))


def compare(study: Study) -> list[dict[Kind, Comparison]]:
    """For each game with finished runs, its comparisons on fresh and on training scores.

    Other rules make another game, so variants that differ in them are compared apart.
    """
    groups = {
        arm: Group(study.plan.label(arm), arm.method_name, arm.variant) for arm in study.plan.arms
    }
    for job, summary in study.finished:
        groups[job.arm].runs.append(summary)
        groups[job.arm].names.append(job.name)
    found = []
    for source in study.plan.sources:
        arms = {arm: group for arm, group in groups.items() if arm.source == source and group.runs}
        games: dict[str, list[Arm]] = {}
        rules = _differing_rules(arms)
        for arm, group in arms.items():
            games.setdefault(repr((rules[arm], group.runs[0].board.names)), []).append(arm)
        for alike in games.values():
            found.append(comparisons(alike[0].game, [arms[a] for a in alike], rules[alike[0]]))
    return found


def _differing_rules(arms: Mapping[Arm, Group]) -> dict[Arm, dict[str, Any]]:
    rules = {arm: group.runs[-1].fresh_rules for arm, group in arms.items()}
    if None in rules.values():
        # The first release did not record them, so go by what the plan sets.
        varied = {arm: {"varied": arm.settings.get("varied", False)} for arm in arms}
        rules = {arm: arm.settings.get("rules", {}) | varied[arm] for arm in arms}
    return dict(zip(arms, differing([each or {} for each in rules.values()])))


def differing(tables: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Each table, with just the keys on which they do not all agree."""
    names = dict.fromkeys(chain(*tables))
    names_left = [n for n in names if any(each.get(n) != tables[0].get(n) for each in tables)]
    return [{name: each.get(name, "default") for name in names_left} for each in tables]


def comparisons(
    game: str, groups: Sequence[Group], rules: Mapping[str, Any] | None = None
) -> dict[Kind, Comparison]:
    """One for each kind of score that all the runs have, the fresh ones first."""
    kinds = [k for k in KINDS if all(k in run.kinds for group in groups for run in group.runs)]
    return {kind: Comparison(game, groups, kind, rules or {}) for kind in kinds}
