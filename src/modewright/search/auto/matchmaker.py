"""Who plays whom in one generation of a league."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Batch, RoleVariants
from modewright.backends.fresh import lineup_of_roles
from modewright.backends.roles import Brains, Matchup, fixed_opponents
from modewright.brain import members_of
from modewright.contract.game import GameSpec, Group
from modewright.contract.objectives import Floats
from modewright.contract.roles import role_games
from modewright.core.seeds import Purpose, draw_seeds
from modewright.search.auto.opponents import RANDOM, Place
from modewright.search.auto.standing import Standing

# The share of trials in which all sides' samples meet, and the weight of their leads. Both are less
# while a fixed opponent is favoured, whose few unequal pairs they would otherwise drown.
_PRESENT, _LESSER_PRESENT = (1 / 2, 1), (1 / 8, 1 / 8)
_VALIDATION_OPPONENTS = 4
_PROGRESS_PERIOD, _OBSERVING_PERIOD = 10, 20


class Pairs(NamedTuple):
    """Trials in which each group in `noise` plays samples of its role's learner at `rank`."""

    rank: int
    noise: dict[Group, Floats]
    batch: Batch
    opponent: Place | None  # where only one side is sampled
    weight: float


class Test(NamedTuple):
    """Trials of a learner's average, which teach it nothing."""

    rank: int
    opponent: int
    matchup: Matchup
    batch: Batch

    @property
    def side(self) -> int:
        role = self.matchup.role
        return role.whole.sides.index(
            next(g.side for g in role.places if g.npcs == self.matchup.npcs)
        )


class Plan(NamedTuple):
    standing: Standing
    generation: int
    pairs: list[Pairs]
    validations: list[Test]
    progress: list[Test]  # against the fixed opponents

    @property
    def batches(self) -> list[Batch]:
        tests = (each.matchup.whole(each.batch) for each in (*self.validations, *self.progress))
        return [*(each.batch for each in self.pairs), *tests]


class Matchmaker:
    def __init__(self, game: GameSpec, task: int, samples: int, seed: int) -> None:
        self._game, self._task, self._samples, self._seed = game, task, samples, seed
        self._roles, self._groups = role_games(game), game.groups
        self.is_opposed = len(game.sides) > 1
        self.fixed: dict[str, Brains] = fixed_opponents(game) if self.is_opposed else {"": {}}

    def plan(self, standing: Standing, generation: int, is_last: bool, random: Generator) -> Plan:
        """All sides' samples meet in some trials. In the rest, one side's meet the archive."""
        pairs = [
            self._pairs(standing, rank, *part, generation, random)
            for rank in range(standing.ranks)
            for part in self._schedule(standing, rank, random)
        ]
        if generation % _PROGRESS_PERIOD and not is_last:
            return Plan(standing, generation, pairs, [], [])
        validations = [*self._validations(standing, random)]
        return Plan(standing, generation, pairs, validations, [*self._progress_trials(standing)])

    def _schedule(
        self, standing: Standing, rank: int, random: Generator
    ) -> list[tuple[Place | None, int, float]]:
        """Whom the learners at `rank` meet, in how many pairs of trials, and with what weight."""
        count, learners = self._samples // 2, standing.at(rank)
        if not self.is_opposed:
            return [(None, count, 1)]
        firsts = {group.side: learners[group.role] for group in self._groups[::-1]}
        drawn = [
            firsts[name].results.drawn(side, standing.is_noisy, random)
            for side, name in enumerate(self._game.sides)
        ]
        share, weight = _LESSER_PRESENT if any(favoured for _, favoured in drawn) else _PRESENT
        present = round(count * share)
        each = max(1, (count - present) // len(drawn))
        return [(None, present, weight), *(((n, own[0]), each, 1) for n, own in enumerate(drawn))]

    def _pairs(
        self,
        standing: Standing,
        rank: int,
        opponent: Place | None,
        count: int,
        weight: float,
        generation: int,
        random: Generator,
    ) -> Pairs:
        learners, groups = standing.at(rank), self._groups
        others: Brains = {role: each.encoding.brain for role, each in learners.items()}
        if opponent:
            groups = [each for each in groups if each.side == self._game.sides[opponent[0]]]
            others = self._opponent(standing, opponent[1])
        noise, unmatched = {}, dict[str, Floats]()
        for group in groups:
            if group.role in unmatched:
                # A sample that plays its own mirror image doubles the difference that it makes.
                noise[group] = -unmatched.pop(group.role)
            else:
                own = learners[group.role].noise(count, random)
                noise[group] = unmatched[group.role] = own
        varied = {group.npcs: learners[group.role].samples(own) for group, own in noise.items()}
        seeds = np.tile(draw_seeds(random, Purpose.TRAIN, (count, 1)), (2, 1))
        batch = Batch(RoleVariants(lineup_of_roles(others, self._game), varied), self._task, seeds)
        if observed := [each.npcs for each in groups if each.role == self.observed(generation)]:
            npcs = slice(observed[0].start, observed[-1].stop)
            batch = replace(batch, observed=True, observed_npcs=npcs)
        return Pairs(rank, noise, batch, opponent, weight)

    def observed(self, generation: int) -> str | None:
        """The role whose sensors are tallied. They take turns, since a batch has one tally."""
        return dict(enumerate(self._roles)).get(
            generation % max(_OBSERVING_PERIOD, len(self._roles))
        )

    def _opponent(self, standing: Standing, index: int) -> Brains:
        if index < len(self.fixed):
            return [*self.fixed.values()][index]
        return dict(zip(self._roles, members_of(standing.archive[index - len(self.fixed)].team)))

    def _validations(self, standing: Standing, random: Generator) -> Iterator[Test]:
        """A role's learners all meet the same brains of the archive, on the same fresh seeds."""
        teams = [*map(standing.brains, range(standing.ranks))]
        count = max(1, self._samples // (2 * _VALIDATION_OPPONENTS))
        for name, role in self._roles.items():
            ranks = len(standing.learners[name])
            for turn in range(_VALIDATION_OPPONENTS if ranks > 1 else 0):
                index = RANDOM
                if standing.is_noisy and standing.archive:
                    index = len(self.fixed) + int(random.integers(len(standing.archive)))
                opponents = self._opponent(standing, index)
                seeds = draw_seeds(random, Purpose.TRAIN, (1, count))
                for rank, team in enumerate(teams[:ranks]):
                    matchup = Matchup.on_each_side(role, team, opponents)[turn % len(role.places)]
                    yield Test(rank, index, matchup, Batch([(team[name],)], self._task, seeds))

    def _progress_trials(self, standing: Standing) -> Iterator[Test]:
        """Always the same trials, so that a change in a score is a change in the brain."""
        teams = [*map(standing.brains, range(standing.ranks if self.is_opposed else 1))]
        for name, role in self._roles.items():
            shape = len(role.places), 1, -(-self._samples // (4 * len(role.places)))
            random = np.random.default_rng([self._seed, self._task])
            seeds = draw_seeds(random, Purpose.TRAIN, shape)
            for rank, team in enumerate(teams[: len(standing.learners[name])]):
                for index, opponents in enumerate(self.fixed.values()):
                    for matchup, own in zip(Matchup.on_each_side(role, team, opponents), seeds):
                        yield Test(rank, index, matchup, Batch([(team[name],)], self._task, own))
