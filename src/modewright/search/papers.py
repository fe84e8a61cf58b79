"""The methods of Schrum and Miikkulainen (2008, 2012): (mu + lambda) with parents replayed."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Outcome
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.search import mutation, selection
from modewright.search.construction import sparse_brain
from modewright.search.matches import Matches, Results, Stages, results_of
from modewright.search.method import Method, Pool, Progress, Round, Verdict
from modewright.search.settings import SearchSettings


class Control(Method):
    """One mode for all tasks. The other methods are this with one thing changed."""

    add_mode: ClassVar[Callable[[Brain, Generator], Brain] | None] = None
    deletes_modes = False

    @property
    def pool_tasks(self) -> Sequence[int | None]:
        return (None,)

    @property
    def mode_tasks(self) -> Sequence[int | None]:
        return (None,)

    def require_fit(self, progress: Progress) -> None:
        pools, board = progress.pools, self.game.scoreboard
        if pools and not self._can_evolve(pools):
            raise ValueError("another method made it")
        if any(len(pool.brains) != self.settings.population for pool in pools):
            raise ValueError("the population has another size")
        for task in self.pool_tasks:
            targets = progress.memory.get(f"tug_{task}")
            if targets is not None and targets.shape != (2, len(board.objectives_of(task))):
                raise ValueError("its targets are for other objectives")

    def _can_evolve(self, pools: Sequence[Pool]) -> bool:
        kind = (self.mode_tasks[0] is not None, type(self).add_mode is not None)
        return [pool.task for pool in pools] == list(self.pool_tasks) and all(
            (brain.is_told_task, brain.has_preferences) == kind
            for pool in pools
            for brain in pool.brains
        )

    def seeded(self, pools: Sequence[Pool]) -> Progress:
        if not self._can_evolve(pools):
            raise ModewrightError(
                f"its brains do not have the modes that {self.settings.method} works with."
            )
        size = self.settings.population
        rows = [np.arange(size) % len(pool.brains) for pool in pools]
        return Progress(
            [
                Pool([pool.brains[row] for row in kept.tolist()], pool.scores[kept], pool.task)
                for pool, kept in zip(pools, rows)
            ]
        )

    def plan(self, progress: Progress, stages: Stages, random: Generator) -> Round:
        settings, mixed = self.settings, self.settings.mixed
        families, matches = [], []
        for index, task in enumerate(self.pool_tasks):
            if progress.pools:
                parents = list(progress.pools[index].brains)
            else:
                parents = [self._first_brain(random) for _ in range(settings.population)]
            usage = progress.memory.get("usage") if self.deletes_modes else None
            children = self._children(parents, usage, random)
            families.append(parents + children)
            tasks = self.game.trial_tasks if task is None else [task]
            # As in 2008, mixed teams are of parents alone or of children alone.
            matches += [
                Matches(self.game, brains, tasks, stages, settings.trials, random, mixed=mixed)
                for brains in ((parents, children) if mixed else (families[-1],))
            ]

        def conclude(outcomes: Sequence[Outcome]) -> Verdict:
            results = results_of(matches, outcomes)
            if mixed:
                results = list(map(_joined, results[::2], results[1::2]))
            return self._select(families, results, progress.memory, random)

        return Round([batch for each in matches for batch in each.batches], conclude)

    def _first_brain(self, random: Generator) -> Brain:
        preference = type(self).add_mode is not None
        return sparse_brain(self.game.interface, random, self.mode_tasks, preference)

    def _children(
        self, parents: list[Brain], usage: Floats | None, random: Generator
    ) -> list[Brain]:
        settings, add_mode = self.settings, type(self).add_mode
        chosen = np.arange(len(parents))
        if settings.reproduction == "tournament":
            # Parents stand best first, so the lower of two places wins.
            chosen = random.integers(len(parents), size=(len(parents), 2)).min(axis=1)
        steps = [
            *([(add_mode, settings.mode_rate)] if add_mode else []),
            (mutation.perturb_weight, settings.weight_rate),
            (mutation.add_link, settings.link_rate),
            (mutation.splice_neuron, settings.neuron_rate),
        ]
        children = []
        for parent, (deleting, *chances) in zip(chosen, random.random((len(parents), 5)).tolist()):
            child = parents[parent]
            # First, while the parent's usage still describes the child's modes.
            if usage is not None and deleting < settings.mode_deletion_rate:
                child = mutation.delete_least_used_mode(
                    child, usage[parent, : len(child.modes)].tolist()
                )
            for (mutate, rate), chance in zip(steps, chances):
                if chance < rate:
                    child = mutate(child, random)
            children.append(child)
        return children

    def _select(
        self,
        families: list[list[Brain]],
        results: list[Results],
        memory: dict[str, Floats],
        random: Generator,
    ) -> Verdict:
        size, memory, pools = self.settings.population, dict(memory), []
        for task, family, result in zip(self.pool_tasks, families, results):
            scores = result.scores
            shuffled = random.permutation(len(family))
            kept = shuffled[self._order(scores[shuffled], task, memory)][:size]
            pools.append(Pool([family[row] for row in kept], scores[kept], task))
            if self.deletes_modes:
                memory["usage"] = result.usage[kept].sum(axis=1).astype(np.float64)
        parent_means = [result.by_stage[:, :size].mean(axis=1) for result in results]
        return Verdict(Progress(pools, memory), np.fmax.reduce(parent_means))

    def _order(
        self, scores: Floats, task: int | None, memory: dict[str, Floats]
    ) -> selection.Order:
        board, settings = self.game.scoreboard, self.settings
        objectives = board.objectives_of(task)
        gains = board.gains(scores)[:, objectives]
        match settings.selection:
            case "priority":
                return selection.priority(gains)
            case "z-score":
                declared = settings.z_weights == "declared"
                weights = np.array([each.weight if declared else 1.0 for each in board.objectives])
                return selection.z_score(gains, weights[objectives])
            case "tug":
                worst, key = board.bounds(scores).low[objectives], f"tug_{task}"
                order, memory[key] = selection.tug(gains, worst, memory.get(key))
                return order
        return selection.nsga2(gains)


class Multitask(Control):
    """One network with a mode for each task."""

    @property
    def mode_tasks(self) -> Sequence[int | None]:
        return range(len(self.game.tasks))


class Multinetwork(Control):
    """A run for each task, in step with one another; their fronts are combined."""

    def __init__(self, game: GameSpec, settings: SearchSettings) -> None:
        if game.task_changes:
            raise ModewrightError(
                f"multinetwork needs tasks that can be played apart, but {game.name} changes task "
                "in mid-trial. Try multitask."
            )
        super().__init__(game, settings)

    @property
    def pool_tasks(self) -> Sequence[int | None]:
        return self.game.trial_tasks if len(self.game.tasks) > 1 else (None,)


class ModesFromPrevious(Control):
    add_mode = mutation.add_mode_from_previous


class RandomModes(Control):
    add_mode = mutation.add_random_mode
    deletes_modes = True


class DuplicateModes(Control):
    add_mode = mutation.add_duplicate_mode


def _joined(parents: Results, children: Results) -> Results:
    modes = max(parents.usage.shape[-1], children.usage.shape[-1])
    usages = [
        np.pad(each.usage, ((0, 0), (0, 0), (0, modes - each.usage.shape[-1])))
        for each in (parents, children)
    ]
    scores = np.concatenate([parents.by_stage, children.by_stage], axis=1)
    return Results(scores, np.concatenate(usages))
