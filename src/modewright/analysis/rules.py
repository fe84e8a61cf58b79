"""Short rules over named numbers that predict a label, read off a small decision tree."""

from collections.abc import Iterator, Sequence
from itertools import combinations, count
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.backends.recording import Singles
from modewright.core.numbers import rounded

MOST_CONDITIONS = 3
# A longer set of rules must be right this much more often, for each rule that it adds.
_PRICE_OF_A_RULE = 0.01
# A rule for a label with fewer rows would fit chance.
_FEWEST_ROWS = 30


class Condition(NamedTuple):
    column: int
    is_above: bool
    threshold: float
    text: str


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    label: int

    def __str__(self) -> str:
        return " and ".join(condition.text for condition in self.conditions)

    def holds(self, rows: Singles) -> NDArray[np.bool_]:
        held = np.ones(len(rows), np.bool_)
        for column, is_above, threshold, _ in self.conditions:
            held &= (rows[:, column] > np.float64(threshold)) == is_above
        return held


def rules_for(
    rows: Singles, labels: NDArray[Any], names: Sequence[str], balanced: bool = False
) -> list[Rule]:
    """Exactly one of the rules holds for any row. `balanced` makes rare labels count as much."""
    from sklearn.tree import DecisionTreeClassifier  # Slow to import.

    def grown(leaves: int) -> list[Rule]:
        tree = DecisionTreeClassifier(
            max_depth=MOST_CONDITIONS,
            max_leaf_nodes=leaves,
            class_weight="balanced" if balanced else None,
            random_state=0,
        ).fit(rows, labels)
        return _merged(list(_leaves(tree, 0, (), rows, names)))

    if (labels == labels[0]).all():
        return [Rule((), int(labels[0]))]
    if balanced:
        return grown(MOST_CONDITIONS)
    # Half by rows and half by labels, or no rule would be spent on a rare label.
    groups = [(rows[labels == label], labels[labels == label]) for label in np.unique(labels)]
    groups = [group for group in groups if len(group[0]) >= _FEWEST_ROWS] or groups

    def worth(rules: list[Rule]) -> float:
        by_labels = fmean(hits(rules, *group) / len(group[0]) for group in groups)
        by_rows = hits(rules, rows, labels) / len(rows)
        return (by_rows + by_labels) / 2 - _PRICE_OF_A_RULE * len(rules)

    return max(map(grown, range(2, 2**MOST_CONDITIONS + 1)), key=worth)


def hits(rules: Sequence[Rule], rows: Singles, labels: NDArray[Any]) -> int:
    """How many labels the rules get right, with their thresholds as they are printed."""
    return sum(int((labels[rule.holds(rows)] == rule.label).sum()) for rule in rules)


def _merged(rules: list[Rule]) -> list[Rule]:
    """Two rules of one label that differ only in the side of one threshold need neither side."""
    for one, other in combinations(rules, 2):
        odd = [each for each in one.conditions if each not in other.conditions]
        odd += [each for each in other.conditions if each not in one.conditions]
        splits = {(each.column, each.threshold) for each in odd}
        if one.label == other.label and len(odd) == 2 and len(splits) == 1:
            both = Rule(tuple(each for each in one.conditions if each not in odd), one.label)
            return _merged([both if rule is one else rule for rule in rules if rule is not other])
    return rules


def _leaves(
    tree: Any, node: int, path: tuple[Condition, ...], rows: Singles, names: Sequence[str]
) -> Iterator[Rule]:
    nodes = tree.tree_
    if nodes.children_left[node] < 0:
        yield Rule(path, int(tree.classes_[nodes.value[node].argmax()]))
        return
    column, below = int(nodes.feature[node]), list[Rule]()
    for is_above, child in enumerate([nodes.children_left[node], nodes.children_right[node]]):
        new = _condition(column, bool(is_above), nodes.threshold[node], rows, names[column])
        kept = (each for each in path if each[:2] != new[:2])
        below += _leaves(tree, child, (*kept, new), rows, names)
    is_useless = len({rule.label for rule in below}) == 1
    yield from [Rule(path, below[0].label)] if is_useless else below


def _condition(column: int, is_above: bool, exact: float, rows: Singles, name: str) -> Condition:
    values = rows[:, column].astype(np.float64)
    # The fewest digits that put nearly every row on the same side.
    threshold = next(
        short
        for short in (rounded(exact, digits) for digits in count(2))
        if ((values > short) != (values > exact)).mean() < 0.003
    )
    side = np.unique(values[(values > threshold) == is_above])
    if len(side) == 1 and len(np.unique(values)) <= 3:
        return Condition(column, is_above, threshold, f"{name} is {side[0]:g}")
    return Condition(
        column, is_above, threshold, f"{name} {'>' if is_above else '<='} {threshold:g}"
    )
