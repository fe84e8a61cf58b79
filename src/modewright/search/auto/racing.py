"""What `auto` and `auto-blind` share: a track for each task, sized to the budget."""

from collections.abc import Sequence

from numpy.random import Generator

from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.search.auto.track import Field, Track
from modewright.search.matches import Matches, Stages
from modewright.search.old_auto import Method, Progress
from modewright.search.settings import SearchSettings

_FEWEST_SAMPLES, _MOST_SAMPLES = 10, 32
# A small budget buys smaller generations, so that there are still about this many.
_FEWEST_GENERATIONS = 400
# A race has a starter for each this many generations that its budget would buy a lone runner.
_GENERATIONS_A_STARTER = 220
_MOST_STARTERS = 16
# What a run with only a time limit plans for.
_UNTOLD_GENERATIONS = 500


class Racing(Method):
    plays_copies = True
    counts_trials = True

    def __init__(
        self, game: GameSpec, settings: SearchSettings, sends_scouts: bool = False
    ) -> None:
        super().__init__(game, settings)
        tasks, samples, self.trials = game.trial_tasks, _MOST_SAMPLES, settings.trials
        # Each stage of a curriculum is a problem of its own.
        stages = max(1, len(game.stages) * settings.curriculum)
        if settings.budget:
            affordable = settings.budget // (len(tasks) * stages * _FEWEST_GENERATIONS)
            samples = min(max(affordable, _FEWEST_SAMPLES), samples)
            self.trials = min(max(affordable // samples, 1), self.trials)
        self.replays = max(2, samples // 8)
        lone_cost = (samples + 1) * self.trials * len(tasks)
        self.horizon = settings.budget or (settings.generations or _UNTOLD_GENERATIONS) * lone_cost
        starters = round(self.horizon / stages / lone_cost / _GENERATIONS_A_STARTER)
        starters = settings.starters or min(max(starters, 1), _MOST_STARTERS)
        self.tracks = [Track(game, task, samples, starters, sends_scouts) for task in tasks]

    def require_fit(self, progress: Progress) -> None:
        if progress.pools and not progress.memory:
            raise ValueError("another method made it")

    def unsolved(self, fields: Sequence[Field]) -> list[Track]:
        """A solved task leaves its trials to the others."""
        return [track for track in self.tracks if not fields[track.task].is_solved] or self.tracks

    def matches(
        self, brains: Sequence[Brain], tasks: Sequence[int], stages: Stages, random: Generator
    ) -> Matches:
        """All brains meet the same trials. Each plays as a whole team, so none can ride free."""
        return Matches(self.game, brains, tasks, stages, self.trials, random, same_seeds=True)
