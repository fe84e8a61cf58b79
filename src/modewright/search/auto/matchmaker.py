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

# The share of trials among the learners themselves: as a rule, when they spar, and while a fixed
# opponent is favoured. Then they also weigh that little, or they would drown its few unequal pairs.
_PRESENT, _SPARRING, _LESSER_PRESENT = 1 / 2, 7 / 8, 1 / 8
_VALIDATION_OPPONENTS = 4
_PROGRESS_PERIOD, _OBSERVING_PERIOD = 10, 20


class _Share(NamedTuple):
    """Some of a generation's trials."""

    pairs: int
    side: int | None = None  # the one that learns, or else all
    opponent: int | None = None  # of that side, or else the other sides' sparring partners
    weight: float = 1


class Pairs(NamedTuple):
    """Trials in which each group in `noise` plays samples of its role's learner at `rank`."""

    rank: int
    noise: dict[Group, Floats]
    batch: Batch
    opponent: Place | None  # if it is fixed, or from the archive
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

    def plan(self, standing: Standing, generation: int, random: Generator) -> Plan:
        """The learners meet in some trials. In the rest, one side's samples meet the archive."""
        pairs = [
            self._pairs(standing, rank, share, generation, random)
            for rank in range(standing.ranks)
            for share in self._schedule(standing, rank, random)
        ]
        if generation % _PROGRESS_PERIOD:
            return Plan(standing, generation, pairs, [], [])
        validations = [*self._validations(standing, random)]
        progress = [*self._progress_trials(standing, not generation)]
        return Plan(standing, generation, pairs, validations, progress)

    def _schedule(self, standing: Standing, rank: int, random: Generator) -> list[_Share]:
        count, learners, sides = self._samples // 2, standing.at(rank), self._game.sides
        if not self.is_opposed:
            return [_Share(count)]
        firsts = {group.side: learners[group.role] for group in self._groups[::-1]}
        drawn = [firsts[s].results.drawn(n, standing.is_noisy, random) for n, s in enumerate(sides)]
        if any(is_favoured for _, is_favoured in drawn):
            present = [_Share(round(count * _LESSER_PRESENT), weight=_LESSER_PRESENT)]
        elif firsts[sides[0]].is_sparring:
            each = max(1, round(count * _SPARRING / len(sides)))
            present = [_Share(each, side) for side in range(len(sides))]
        else:
            present = [_Share(round(count * _PRESENT))]
        each = max(1, (count - sum(share.pairs for share in present)) // len(sides))
        return [*present, *(_Share(each, side, own[0]) for side, own in enumerate(drawn))]

    def _pairs(
        self, standing: Standing, rank: int, share: _Share, generation: int, random: Generator
    ) -> Pairs:
        learners, (count, side, opponent, weight) = standing.at(rank), share
        groups = [g for g in self._groups if side is None or g.side == self._game.sides[side]]
        noise, unmatched = {}, dict[str, Floats]()
        for group in groups:
            if group.role in unmatched:
                # A sample that plays its own mirror image doubles the difference that it makes.
                noise[group] = -unmatched.pop(group.role)
            else:
                own = learners[group.role].noise(count, random)
                noise[group] = unmatched[group.role] = own
        varied = {group.npcs: learners[group.role].samples(own) for group, own in noise.items()}
        if opponent is None:
            others: Brains = {role: each.encoding.brain for role, each in learners.items()}
            for role, _, place in (each for each in self._groups if each not in noise):
                learner = learners[role]
                varied[place] = learner.sparring_partners(learner.noise(count, random))
        else:
            others = self._opponent(standing, opponent)
        seeds = np.tile(draw_seeds(random, Purpose.TRAIN, (count, 1)), (2, 1))
        batch = Batch(RoleVariants(lineup_of_roles(others, self._game), varied), self._task, seeds)
        if observed := [each.npcs for each in groups if each.role == self.observed(generation)]:
            npcs = slice(observed[0].start, observed[-1].stop)
            batch = replace(batch, observed=True, observed_npcs=npcs)
        met = None if side is None or opponent is None else (side, opponent)
        return Pairs(rank, noise, batch, met, weight)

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

    def _progress_trials(self, standing: Standing, is_first: bool) -> Iterator[Test]:
        """Always the same trials, so that a change in a score is a change in the brain."""
        teams = [*map(standing.brains, range(standing.ranks if self.is_opposed else 1))]
        for name, role in self._roles.items():
            shape = len(role.places), 1, -(-self._samples // (4 * len(role.places)))
            random = np.random.default_rng([self._seed, self._task])
            seeds = draw_seeds(random, Purpose.TRAIN, shape)
            for rank, team in enumerate(teams[: len(standing.learners[name])]):
                for index, opponents in enumerate(self.fixed.values()):
                    for matchup, own in zip(Matchup.on_each_side(role, team, opponents), seeds):
                        batch = Batch([(team[name],)], self._task, own, observed=is_first)
                        yield Test(rank, index, matchup, batch)
