"""The methods of Schrum and Miikkulainen (2008, 2012): (mu + lambda) with parents replayed."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import AfterValidator, Field, Strict, model_validator

from modewright.backends.batch import Batch, Outcome
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats, Goal
from modewright.core import limits
from modewright.core.errors import ModewrightError, choose
from modewright.search import selection
from modewright.search.construction import sparse_brain
from modewright.search.matches import Matches, Results, results_of
from modewright.search.method import Generation, Method
from modewright.search.papers import mutation
from modewright.search.requirements import by_shortfall
from modewright.search.settings import SearchSettings, Whole, setting
from modewright.search.state import FloatArray, Pool, State

Mutation = Callable[[Brain, Generator], Brain]
SELECTIONS = ("nsga2", "priority", "z-score", "tug")


def _one_of(kind: str, *names: str) -> AfterValidator:
    return AfterValidator(lambda name: choose(kind, name, names))


Rate = Annotated[float, Strict(), Field(ge=0, le=1)]
Selection = Annotated[str, _one_of("selection", *SELECTIONS)]
ZWeights = Annotated[str, _one_of("z_weights", "declared", "equal")]
Reproduction = Annotated[str, _one_of("reproduction", "tournament", "clone")]


class PapersSettings(SearchSettings):
    """The numbers are the 2012 paper's."""

    population: Whole = setting(52, "parents, and as many children", ge=2, le=limits.POPULATION)
    trials: Whole = setting(3, "trials of each task for each brain", ge=1, le=1000)
    selection: Selection = setting("nsga2", f"one of {', '.join(SELECTIONS)}")
    z_weights: ZWeights = setting("declared", "z-score's weights: as the game has them, or equal")
    reproduction: Reproduction = setting("tournament", "binary tournament, or clone each parent")
    weight_rate: Rate = setting(0.4, "chance that a child has one weight changed")
    link_rate: Rate = setting(0.2, "chance that it gains a link")
    neuron_rate: Rate = setting(0.1, "chance that it has a neuron spliced into a link")
    mode_rate: Rate = setting(0.1, "chance that it gains a mode (mm-p, mm-r, mm-d)")
    mode_deletion_rate: Rate = setting(0.1, "chance that it loses its least-used mode (mm-r)")


class PapersState(State):
    pools: list[Pool] = []
    # For mm-r, [parent, mode]: the steps that each mode acted in.
    usage: FloatArray | None = None
    # For TUG, each pool's goals and running averages.
    targets: list[FloatArray] = []

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(data.get("memory"), dict)):
            return data
        targets = dict(data["memory"])
        usage = targets.pop("usage", None)
        return {"pools": data.get("pools"), "usage": usage, "targets": list(targets.values())}


class Control(Method):
    """One mode for all tasks. The other methods are this with one thing changed."""

    Settings, State = PapersSettings, PapersState
    meets_requirements = adds_links = True
    records_set_rules = False  # so that champions keep the bytes that they have always had
    settings: PapersSettings
    state: PapersState

    add_mode: Mutation | None = None
    deletes_modes = False

    @cached_property
    def _required(self) -> list[Goal]:
        return [self.game.scoreboard.goal(text) for text in self.settings.require or ()]

    @property
    def pool_tasks(self) -> Sequence[int | None]:
        return (None,)

    @property
    def mode_tasks(self) -> Sequence[int | None]:
        return (None,)

    def start(self, pools: Sequence[Pool], random: Generator) -> PapersState:
        if pools and not self._can_evolve(pools):
            raise ModewrightError(
                f"its brains do not have the modes that {self.settings.method} works with."
            )
        rows = [np.arange(self.settings.population) % len(pool.brains) for pool in pools]
        return PapersState(pools=list(map(Pool.only, pools, rows)))

    def check_state(self) -> None:
        pools = self.state.pools
        if pools and not self._can_evolve(pools):
            raise ValueError("another method made it")
        if any(len(pool.brains) != self.settings.population for pool in pools):
            raise ValueError("the population has another size")

    def _can_evolve(self, pools: Sequence[Pool]) -> bool:
        kind = (self.mode_tasks[0] is not None, self.add_mode is not None)
        return [pool.task for pool in pools] == list(self.pool_tasks) and all(
            isinstance(brain, Brain) and (brain.is_told_task, brain.has_preferences) == kind
            for pool in pools
            for brain in pool.brains
        )

    def ask(self, generation: Generation) -> list[Batch]:
        settings, mixed, random = self.settings, self.settings.mixed, generation.random
        self._random, self._families, self._matches = random, [], []
        for index, task in enumerate(self.pool_tasks):
            if self.state.pools:
                parents = self.state.pools[index].brains
            else:
                parents = [self.first_brain(random) for _ in range(settings.population)]
            children = self._children(parents, random)
            self._families.append(parents + children)
            tasks = self.game.trial_tasks if task is None else [task]
            stages, trials = generation.stages, settings.trials
            # As in 2008, mixed teams are of parents alone or of children alone.
            self._matches += [
                Matches(self.game, brains, tasks, stages, trials, random, mixed=mixed)
                for brains in ((parents, children) if mixed else (parents + children,))
            ]
        return [batch for each in self._matches for batch in each.batches]

    def tell(self, outcomes: Sequence[Outcome]) -> Floats:
        results, size = results_of(self._matches, outcomes), self.settings.population
        if self.settings.mixed:
            results = list(map(_joined, results[::2], results[1::2]))
        pools, targets, usage = [], [], None
        for index, (task, result) in enumerate(zip(self.pool_tasks, results)):
            family = Pool(self._families[index], result.scores, task)
            shuffled = self._random.permutation(len(family.brains))
            order, new_targets = self._order(family.scores[shuffled], index)
            kept = by_shortfall(self._required, family.scores, shuffled[order])[:size]
            pools.append(family.only(kept.tolist()))
            targets += new_targets
            if self.deletes_modes:
                usage = result.usage[kept].sum(axis=1).astype(np.float64)
        self.state = PapersState(pools=pools, usage=usage, targets=targets)
        parent_means = [result.by_stage[:, :size].mean(axis=1) for result in results]
        return np.asarray(np.fmax.reduce(parent_means))

    def population(self) -> list[Pool]:
        return self.state.pools

    def first_brain(self, random: Generator) -> Brain:
        return sparse_brain(self.game.interface, random, self.mode_tasks, self.add_mode is not None)

    def mutations(self) -> list[tuple[Mutation, float]]:
        """Each with its rate, in the order in which a child undergoes them."""
        return [
            *([(self.add_mode, self.settings.mode_rate)] if self.add_mode else []),
            (mutation.perturb_weight, self.settings.weight_rate),
            (mutation.add_link, self.settings.link_rate),
            (mutation.splice_neuron, self.settings.neuron_rate),
        ]

    def _children(self, parents: list[Brain], random: Generator) -> list[Brain]:
        settings, steps, usage = self.settings, self.mutations(), self.state.usage
        chosen = np.arange(len(parents))
        if settings.reproduction == "tournament":
            # Parents stand best first, so the lower of two places wins.
            chosen = random.integers(len(parents), size=(len(parents), 2)).min(axis=1)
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

    def _order(self, scores: Floats, pool: int) -> tuple[selection.Order, list[Floats]]:
        """Rows from best to worst, and with TUG, the pool's next targets."""
        board, settings = self.game.scoreboard, self.settings
        objectives = board.objectives_of(self.pool_tasks[pool])
        gains = board.gains(scores)[:, objectives]
        match settings.selection:
            case "priority":
                return selection.priority(gains), []
            case "z-score":
                declared = settings.z_weights == "declared"
                weights = np.array([each.weight if declared else 1.0 for each in board.objectives])
                return selection.z_score(gains, weights[objectives]), []
            case "tug":
                last = self.state.targets[pool] if self.state.targets else None
                order, targets = selection.tug(gains, board.bounds(scores).low[objectives], last)
                return order, [targets]
        return selection.nsga2(gains), []


class Multitask(Control):
    """One network with a mode for each task."""

    @property
    def mode_tasks(self) -> Sequence[int | None]:
        return range(len(self.game.tasks))


class Multinetwork(Control):
    """A run for each task, in step with one another; their fronts are combined."""

    def __init__(self, game: GameSpec, settings: PapersSettings) -> None:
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
    add_mode = staticmethod(mutation.add_mode_from_previous)


class RandomModes(Control):
    add_mode = staticmethod(mutation.add_random_mode)
    deletes_modes = True


class DuplicateModes(Control):
    add_mode = staticmethod(mutation.add_duplicate_mode)


def _joined(parents: Results, children: Results) -> Results:
    modes = max(parents.usage.shape[-1], children.usage.shape[-1])
    usages = [
        np.pad(each.usage, ((0, 0), (0, 0), (0, modes - each.usage.shape[-1])))
        for each in (parents, children)
    ]
    scores = np.concatenate([parents.by_stage, children.by_stage], axis=1)
    return Results(scores, np.concatenate(usages))
