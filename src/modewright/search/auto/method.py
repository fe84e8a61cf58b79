"""`auto`: a subproblem for each task, and the rules for how long they go on."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf, sqrt
from typing import Any

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome, Variants
from modewright.backends.dry_run import lines_in_a_step
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import Game, GameSpec
from modewright.contract.objectives import Floats
from modewright.core import limits
from modewright.engines.game import EngineGame
from modewright.search import state
from modewright.search.auto.instance import GROUPS
from modewright.search.auto.learning import schedule_for
from modewright.search.auto.portfolio import FINAL_LEVELS, Progress, Sizes
from modewright.search.auto.subproblem import Subproblem
from modewright.search.choices import team_of
from modewright.search.cloning import Examples
from modewright.search.method import Generation, Method
from modewright.search.selection import balance
from modewright.search.settings import SearchSettings, Whole, setting
from modewright.search.state import Pool

# For a compiled game and a plain one: samples in a generation, a task's steps in a default run,
# and the steps that it goes on for without a better brain. Steps are those of a lone NPC.
_COMPILED, _PLAIN = (64, 120_000_000, 110_000_000), (32, 30_000_000, 10_000_000)
# A compiled game gets twice those steps, halved for each of these that a step passes in work: the
# game's lines, and two for each weight of its NPCs' linear brains.
_WORK_TIERS = (320, 768, 1536, 3072)
# Short trials cost more than their steps, so generations are limited too.
_MOST_GENERATIONS, _PATIENT_GENERATIONS = 12_000, 3000
# Once the best brain leaves no room for a better, this share of the patience. If that brain was
# learnt, evolution has longer to find a small one that is as good.
_SATURATED_PATIENCE = (0.03, 0.15)
# More tasks than this share the steps.
_MOST_TASKS_PAID = 4
# A small budget buys smaller generations, so that there are still about this many.
_FEWEST_GENERATIONS, _FEWEST_SAMPLES = 200, 16
# A race takes some three trials for each mutant, which a small budget cannot spare.
_MUTANTS_A_SAMPLE, _BUDGET_A_MUTANT = 16, 50
# Fewer trials for a task are better spent on the strategies than shared with the elites.
_ELITE_MUTANTS_A_SAMPLE, _MANY_TRIALS = 4, 200_000
# Where trials are cheap, the elites get this many generations to show what they can do.
_GRACE = 70
_PLACES_A_SPECIALIST, _MOST_LENGTHENING = 20, 12
# The share of a run before the varied conditions come in, and the length of one with no known end.
_PLAIN_SHARE, _UNTOLD_GENERATIONS = 0.6, 500

# Added to a task's room below its declared best; and the least share of generations that it plays.
_LEAST_ROOM, _LEAST_RATE = 0.03, 0.25


class Auto(Method):
    version = 12
    simplifies = True
    has_modes = True
    meets_requirements = True
    # The policy gradient cannot learn behind a gate.
    _is_gated = False

    class Settings(SearchSettings):
        population: Whole = setting(52, "the most brains kept", ge=2, le=limits.POPULATION)
        trials: Whole = setting(3, "the most trials for a sample in a generation", ge=1, le=1000)
        starters: Whole = setting(5, "ES instances at a time, for each task", ge=1, le=64)
        places: Whole | None = setting(
            None, "with several tasks, the brains kept for each", ge=1, le=limits.POPULATION
        )

    class State(state.State):
        tasks: list[Progress]
        stage: int | None = None

    def __init__(self, game: GameSpec, settings: Any) -> None:
        super().__init__(game, settings)
        tasks = game.trial_tasks
        # High scores say nothing of a hard limit that is still to be met.
        self._favours_laggards = game.scoreboard.declared.is_complete and not settings.require
        samples, _, patience = _effort(game)
        self._patience = patience / sqrt(game.team_size)
        mutants, elite_mutants = _MUTANTS_A_SAMPLE * samples, _ELITE_MUTANTS_A_SAMPLE * samples
        has_small_budget = False
        if settings.budget:
            # Each stage of a curriculum is a problem of its own.
            problems = len(tasks) * max(1, len(game.stages) * settings.curriculum)
            affordable = settings.budget // (problems * _FEWEST_GENERATIONS)
            samples = min(max(affordable // GROUPS * GROUPS, _FEWEST_SAMPLES), samples)
            mutants *= settings.budget >= problems * mutants * _BUDGET_A_MUTANT
            has_small_budget = settings.budget < problems * _MANY_TRIALS
            elite_mutants *= not has_small_budget
        task_steps = (settings.total_steps or inf) / len(tasks)
        long_trial = 0 if has_small_budget else task_steps / _MANY_TRIALS
        capacity = settings.places or (
            _PLACES_A_SPECIALIST if len(tasks) > 1 else settings.population
        )
        sizes = Sizes(
            samples,
            mutants,
            elite_mutants,
            _GRACE * game.runs_compiled,
            settings.trials,
            settings.starters,
            capacity,
            settings.mixed,
            self.varies_later(game, settings),
            _MOST_LENGTHENING if game.runs_compiled and elite_mutants else 1,
            None if self._is_gated else schedule_for(game, _usual_steps(game), has_small_budget),
            long_trial if game.runs_compiled else inf,
            # An opening costs a whole trial of a budget, and may not show that a limit is broken.
            not (settings.budget or settings.require),
        )
        self.subproblems = [Subproblem(game, task, sizes, settings.require or ()) for task in tasks]
        self._stage_scores: Floats | None = None

    @classmethod
    def default_limits(cls, game: GameSpec, settings: Any) -> dict[str, Any]:
        # An environment's budget is only our own guess.
        declared = game.settings if isinstance(game, Game | EngineGame) else {}
        if declared.keys() & {"budget", "total_steps", "time"}:
            return {}
        tasks = len(game.trial_tasks)
        steps = _usual_steps(game) * min(tasks, _MOST_TASKS_PAID)
        length = {"generations": _MOST_GENERATIONS}
        if "generations" in game.settings:
            # The game means the papers' generations, which are larger.
            trials = 2 * settings.population * settings.trials * tasks
            length = {"budget": settings.generations * trials}
        return {"total_steps": round(steps), "early_stopping": True, **length}

    @staticmethod
    def varies_later(game: GameSpec, settings: Any) -> bool:
        """Whether it trains under the plain rules, and later under the varied conditions too.

        Hard limits are meant for the plain rules. Under harder ones, they favour timid brains.
        """
        return settings.varied is None and bool(game.varied) and not settings.require

    def start(self, pools: Sequence[Pool], random: Generator) -> Any:
        return self.State(
            tasks=[each.start(self._carried(pools, each.task)) for each in self.subproblems]
        )

    def stay_near(self, examples: Sequence[Examples], share: float) -> Any:
        by_task = [e._replace(tasks=np.full_like(e.tasks, task)) for task, e in enumerate(examples)]
        if self.game.task_changes:
            by_task = [Examples.joined(by_task)]
        each = zip(self.subproblems, self.state.tasks, by_task)
        return self.state.replace(tasks=[s.anchored(own, seen, share) for s, own, seen in each])

    def check_state(self) -> None:
        if len(self.state.tasks) != len(self.subproblems):
            raise ValueError("it has other tasks")

    def ask(self, generation: Generation) -> list[Batch]:
        self._generation, tasks = generation, self.state.tasks
        if generation.stages[-1] != self.state.stage:
            tasks = [each.restarted(own) for each, own in zip(self.subproblems, tasks)]
        tasks = [
            each.restarted(own).replace(is_varied=True) if self._is_time_to_vary(own) else own
            for each, own in zip(self.subproblems, tasks)
        ]
        # A task that has converged leaves its trials to the others. Stages are judged on all.
        going = [t for t, own in enumerate(tasks) if self._idleness(own) < 1]
        if not going or generation.stages[-1] is not None:
            going = list(range(len(tasks)))
        elif len(going) > 1 and self._favours_laggards and self.share_used < FINAL_LEVELS[0]:
            going = self._due({task: tasks[task].archive.pool for task in going})
        self._plans = {
            task: self.subproblems[task].plan(
                tasks[task], generation.stages, generation.random, self.as_played
            )
            for task in going
        }
        return [batch for plan in self._plans.values() for batch in plan.batches]

    def tell(self, outcomes: Sequence[Outcome]) -> Floats | None:
        generation, tasks = self._generation, list(self.state.tasks)
        waiting, leaders = iter(outcomes), []
        for task, plan in self._plans.items():
            tasks[task], by_stage = self.subproblems[task].conclude(
                plan, [next(waiting) for _ in plan.batches], self.share_used, generation.random
            )
            leaders += [] if by_stage is None else [by_stage]
        self._stage_scores = np.fmax.reduce(leaders) if leaders else None
        self.state = self.state.replace(tasks=tasks, stage=generation.stages[-1])
        return None

    def population(self) -> Sequence[Pool]:
        return [own.archive.pool for own in self.state.tasks]

    def stage_scores(self) -> Floats | None:
        """The leaders', since the samples are perturbed on purpose."""
        return self._stage_scores

    def extra_steps(self) -> int:
        return sum(own.extra_steps for own in self.state.tasks)

    def converged(self) -> bool:
        return self.share_done() >= 1

    def share_done(self) -> float:
        return min(map(self._idleness, self.state.tasks))

    def advice(self) -> str:
        if not all(own.generation for own in self.state.tasks):
            return ""  # An earlier version's run, which had no room left for a generation.
        if all((own.seen[0] == own.seen[1]).all() for own in self.state.tasks):
            return "Every trial scored the same. Check that the actions can change the scores."
        could_not_learn = any(
            own.learner_credit == -np.inf and own.learner and not own.learner.age
            for own in self.state.tasks
        )
        if could_not_learn and isinstance(self.game, EngineGame):
            return f"{self._outlook()} To let auto learn from each step, score from the first tick."
        return self._outlook()

    def _outlook(self) -> str:
        if self.converged():
            return "Scores had stopped improving, so a longer run is unlikely to help."
        latest = max(own.record_generation / own.generation for own in self.state.tasks)
        if latest > 2 / 3:
            return "Scores were still improving, so a longer run should help."
        return f"Scores were level for the last {1 - latest:.0%} of the run. A longer one may help."

    def as_played(self, lineups: Variants, task: int) -> Variants:
        """The brains that play in place of a subproblem's own."""
        return lineups

    @property
    def share_used(self) -> float:
        return self._generation.share_of(vars(self.settings))

    def _due(self, pools: dict[int, Pool]) -> list[int]:
        """Tasks play in proportion to their room, so one on a plateau gets more tries to leave."""
        if not all(pool.brains for pool in pools.values()):
            return [*pools]
        board, number = self.game.scoreboard, self._generation.number
        bests = np.array([balance(board.scaled(own.scores, own.task))[0] for own in pools.values()])
        rooms = np.maximum(1 - bests, 0) + _LEAST_ROOM
        rates = np.maximum(rooms / rooms.max(), _LEAST_RATE)
        return [task for task, rate in zip(pools, rates) if number * rate % 1 < rate]

    def _is_time_to_vary(self, progress: Progress) -> bool:
        """Good play is found sooner under the plain rules, and only then made to hold in others."""
        settings = self.settings
        if progress.is_varied or not self.varies_later(self.game, settings):
            return False
        # A run that only time will end cannot tell how far it has come.
        has_limit = settings.generations or settings.budget or settings.total_steps
        share = self.share_used if has_limit else progress.generation / _UNTOLD_GENERATIONS
        return bool(progress.generation) and max(share, self._idleness(progress)) >= _PLAIN_SHARE

    def _idleness(self, progress: Progress) -> float:
        """How long a task has gone without a better brain: 1 when it has converged."""
        is_learnt = progress.archive.is_best_learnt
        share = _SATURATED_PATIENCE[is_learnt] if progress.is_saturated else 1
        steps = max(share * self._patience, progress.record_steps * share)
        generations = max(share * _PATIENT_GENERATIONS, progress.record_generation * share)
        return max(
            (progress.steps - progress.record_steps) / steps,
            (progress.generation - progress.record_generation) / generations,
        )

    def _carried(self, pools: Sequence[Pool], task: int) -> list[Brain | Team]:
        """Another run's brains for one task."""
        if not pools:
            return []
        teams = pools[0 if pools[0].task is None else task].brains
        if self.game.task_changes:
            return list(teams)
        return [team_of([brain.specialist(task) for brain in members_of(team)]) for team in teams]


@lru_cache(maxsize=1)
def _usual_steps(game: GameSpec) -> float:
    """For one task."""
    steps = _effort(game)[1] / sqrt(game.team_size)
    return steps * _cheapness(game) if isinstance(game, Game) and game.compiled else steps


def _cheapness(game: Game) -> float:
    """A power of two, so that a small edit to a game seldom changes the length of its runs."""
    products = len(game.interface.sensors) * game.interface.output_count
    # A team's steps are already divided by that root.
    work = (lines_in_a_step(game) + 2 * products * game.team_size) / sqrt(game.team_size)
    return float(2.0 ** (1 - sum(work > most for most in _WORK_TIERS)))


def _effort(game: GameSpec) -> tuple[int, int, int]:
    return _COMPILED if game.runs_compiled else _PLAIN
