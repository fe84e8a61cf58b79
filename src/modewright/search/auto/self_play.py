"""`auto` in a game with roles: a league for each task."""

from collections.abc import Sequence
from math import inf, sqrt
from typing import Any

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome
from modewright.backends.fresh import brains_by_role, lineup_of_roles
from modewright.backends.roles import Brains
from modewright.brain import Brain, Team
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.search import state
from modewright.search.auto.league import League, Sizes
from modewright.search.auto.method import Auto
from modewright.search.auto.standing import Standing
from modewright.search.choices import assembled
from modewright.search.method import Generation, Method
from modewright.search.state import Pool

# A default run, for each role and task: in a compiled game and in a plain one, the most steps of a
# lone NPC, and the most trials.
_COMPILED, _PLAIN = (600_000_000, 500_000), (4_000_000, 40_000)
# In a generation of one learner. A small budget buys fewer, for about so many generations.
_COMPILED_SAMPLES, _PLAIN_SAMPLES, _FEWEST_SAMPLES, _FEWEST_GENERATIONS = 128, 32, 16, 400


class SelfPlay(Method):
    """Its population is the leaders, now and in the past: a brain for each role."""

    version = 3
    Settings = Auto.Settings

    class State(state.State):
        tasks: list[Standing]

    def __init__(self, game: GameSpec, settings: Any) -> None:
        super().__init__(game, settings)
        samples, trials = _COMPILED_SAMPLES if game.runs_compiled else _PLAIN_SAMPLES, inf
        if settings.budget:
            trials = settings.budget // len(game.trial_tasks)
            samples = min(max(trials // _FEWEST_GENERATIONS // 16 * 16, _FEWEST_SAMPLES), samples)
        sizes = Sizes(samples, settings.starters, settings.places or settings.population, trials)
        self._leagues = [League(game, task, sizes, settings.seed) for task in game.trial_tasks]
        has_limit = settings.generations or settings.budget or settings.total_steps
        self._limits = vars(settings) if has_limit else _usual_limits(game)

    @classmethod
    def default_limits(cls, game: GameSpec, settings: Any) -> dict[str, Any]:
        if game.settings.keys() & {"budget", "total_steps", "time", "generations"}:
            return {}
        return _usual_limits(game)

    def start(self, pools: Sequence[Pool], random: Generator) -> Any:
        def carried(task: int) -> Brains:
            if not pools:
                return {}
            found = brains_by_role(pools[task % len(pools)].brains[0], self.game)
            lineup_of_roles(found, self.game)  # It refuses a run that lacks a role.
            return found

        return self.State(tasks=[each.start(carried(each.task)) for each in self._leagues])

    def check_state(self) -> None:
        roles = [[n for n, own in each.learners.items() if own] for each in self.state.tasks]
        if roles != [[role.name for role in self.game.roles]] * len(self._leagues):
            raise ValueError("it has other tasks or roles")
        sides, fixed = len(self.game.sides), len(self._leagues[0].matchmaker.fixed)
        for each in self.state.tasks:
            expected = (sides, fixed), (sides, fixed), (sides, fixed + len(each.archive))
            for results in (learner.results for own in each.learners.values() for learner in own):
                if (
                    results.tested.shape,
                    results.lowest.shape,
                    results.priorities.shape,
                ) != expected:
                    raise ValueError("it has other sides or opponents")

    def ask(self, generation: Generation) -> list[Batch]:
        self._generation = generation
        # Only a leader that has been measured can be the champion.
        is_last = generation.number + 1 == self._limits.get("generations")
        self._plans = [
            league.matchmaker.plan(standing, generation.number, is_last, generation.random)
            for league, standing in zip(self._leagues, self.state.tasks)
        ]
        return [batch for plan in self._plans for batch in plan.batches]

    def tell(self, outcomes: Sequence[Outcome]) -> Floats:
        share_used = self._generation.share_of(self._limits)
        waiting, tasks, means = iter(outcomes), [], []
        for league, plan in zip(self._leagues, self._plans):
            own = [next(waiting) for _ in (*plan.pairs, *plan.validations, *plan.progress)]
            standing, mean = league.conclude(plan, own, share_used)
            tasks.append(standing)
            means.append(mean)
        self.state = self.State(tasks=tasks)
        return np.fmax.reduce(means)[None]

    def population(self) -> Sequence[Pool]:
        tasks = self.game.trial_tasks if len(self._leagues) > 1 else [None]
        return [standing.pool(task) for task, standing in zip(tasks, self.state.tasks)]

    def progress(self) -> dict[str, float]:
        scores = np.fmax.reduce([standing.progress for standing in self.state.tasks])
        return {
            f"against_{opponent}.{name}": score
            for opponent, row in zip(self._leagues[0].matchmaker.fixed, scores)
            for name, score in self.game.scoreboard.named(row).items()
            if opponent
        }

    def milestones(self) -> dict[int, Brain | Team]:
        """The leaders of generations 10, 20, 40 and so on, and those of `start_from`."""
        kept = ([each for each in own.archive if each.is_milestone] for own in self.state.tasks)
        return {row[0].generation: assembled([each.team for each in row]) for row in zip(*kept)}


def _usual_limits(game: GameSpec) -> dict[str, int]:
    steps, trials = _COMPILED if game.runs_compiled else _PLAIN
    # In step with the work, but slower, so that a large game still ends in minutes.
    factor = sqrt(len(game.roles) * len(game.trial_tasks))
    return {"total_steps": round(steps * factor / game.team_size), "budget": round(trials * factor)}
