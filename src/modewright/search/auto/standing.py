"""A league's state: its learners, and the archive of past brains that they meet."""

from typing import Self

import numpy as np

from modewright.backends.roles import Brains
from modewright.search.auto.learner import Learner
from modewright.search.choices import team_of
from modewright.search.state import FloatArray, Pool, State, StoredTeam

# Snapshots are at least this share of the run so far apart.
_SNAPSHOT_SPACING = 0.02


class Snapshot(State):
    """A brain for each role, from one generation. Only the leaders' have `scores`."""

    team: StoredTeam
    generation: int
    # Against the fixed opponents, by column of the whole game's scoreboard.
    scores: FloatArray | None = None
    # Each is from twice as late as the last, and is kept for good.
    is_milestone: bool = False


class Standing(State):
    learners: dict[str, list[Learner]]  # by role, the leader first
    seen: dict[str, FloatArray] = {}  # by role, the least and the greatest gains of any trial
    archive: list[Snapshot] = []
    snapshots: int = 0  # ever taken
    is_carried: bool = False  # whether the first leaders came from another run
    is_noisy: bool = False  # whether trials against idle opponents have differed by the seed
    # The leaders as last measured, and their scores by [fixed opponent, column].
    leaders: Snapshot | None = None
    progress: FloatArray | None = None

    @property
    def ranks(self) -> int:
        return max(map(len, self.learners.values()))

    def at(self, rank: int) -> dict[str, Learner]:
        return {role: own[rank % len(own)] for role, own in self.learners.items()}

    def brains(self, rank: int) -> Brains:
        return {role: learner.brain for role, learner in self.at(rank).items()}

    def pool(self, task: int | None) -> Pool:
        """The leaders, now and in the past, the newest first."""
        assert self.leaders
        past = [each for each in self.archive if each.generation < self.leaders.generation]
        kept = [each for each in (self.leaders, *past[::-1]) if each.scores is not None]
        return Pool([each.team for each in kept], np.array([each.scores for each in kept]), task)

    def archived(self, capacity: int) -> Self:
        """Add the leaders or, for variety, the brains of the other learners in turn."""
        new, archive = self.leaders, self.archive
        assert new
        last = max((each.generation for each in archive if each.is_milestone), default=0)
        if new.generation >= max(2 * last, 0 if self.is_carried else 1):
            new = new.replace(is_milestone=True)
        elif not archive or archive[-1].generation > (1 - _SNAPSHOT_SPACING) * new.generation:
            return self
        elif rank := self.snapshots % self.ranks:
            new = new.replace(team=team_of([*self.brains(rank).values()]), scores=None)
        dropped = self._easiest() if len(archive) >= capacity else []
        learners = {
            name: [each.replace(results=each.results.with_new_opponent(dropped)) for each in own]
            for name, own in self.learners.items()
        }
        archive = [each for row, each in enumerate(archive) if row not in dropped]
        return self.replace(
            learners=learners, archive=[*archive, new], snapshots=self.snapshots + 1
        )

    def _easiest(self) -> list[int]:
        """Its row in the archive, unless all are milestones."""
        priorities = np.concatenate(
            [each.results.in_archive for own in self.learners.values() for each in own]
        )
        rows = np.argsort(priorities.sum(axis=0), kind="stable").tolist()
        return [row for row in rows if not self.archive[row].is_milestone][:1]
