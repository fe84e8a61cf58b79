"""A task's instances: how they share its trials, which end, and what starts in their place."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import MAXIMUM, MINIMUM
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Bounds, Floats
from modewright.search.auto.aims import Aims, Scalarisation
from modewright.search.auto.anchor import Anchor
from modewright.search.auto.archive import Archive
from modewright.search.auto.elites import MODES, Elites
from modewright.search.auto.instance import COLDEST, Instance
from modewright.search.auto.mode_mutation import sampled
from modewright.search.auto.opening import Opening
from modewright.search.auto.policy_gradient import PolicyGradient, Schedule
from modewright.search.auto.slots import with_slot_modes
from modewright.search.auto.symmetry import slots
from modewright.search.auto.topology import MOST_WEIGHTS, Network, Shape
from modewright.search.selection import crowding, pareto_ranks
from modewright.search.state import FloatArray, State, StoredTeam

# Fresh instances take these in turn. No one shape suits all games.
SHAPES = (
    Shape(modes=3),
    Shape(recurrent=True),
    Shape(hidden=10),
    Shape(latches=4),
    Shape(cells=4),
    Shape(modes=6),
    Shape(modes=2, latches=4),
    Shape(modes=2, hidden=8),
    Shape(latches=8, recurrent=True),
)
# What the best brain may gain when an instance starts from it.
GROWTHS = (
    Shape(modes=1),
    Shape(modes=1),
    Shape(modes=2),
    Shape(hidden=4),
    Shape(latches=2),
    Shape(cells=2),
    Shape(recurrent=True),
)
# A first shape with more weights than this yields its place: to this one, or else to the second.
_MANY_WEIGHTS, _SMALLER_FIRST = 300, Shape(modes=1, recurrent=True)
_FIRST_SHAPES = 5
# Where sensors come in numbered slots, a mode for each is one more shape, up to so many weights.
_SLOT_MODES, _SLOT_WEIGHTS = -1, 1000
_HEAD_START, _GENERATIONS_BETWEEN_STARTS = 50, 10
# The sizes of a run with few trials.
_FEW_SAMPLES, _FEW_MUTANTS, _FEW_RACE_WAIT, _FEW_FRONT_START = 32, 512, 120, 0.6
# Shorter trials than this, in steps, cost too little to be worth cutting.
_OPENING_SAMPLES, _HAS_AN_OPENING = 64, 200

# An instance this far behind, as a share of the best brain's lead, is not worth cooling.
_HOPELESS_GAP = 0.15
# It also plays less often, for some generations after each better brain.
_SHARE_WHEN_BEHIND, _RECENT_GENERATIONS = 0.3, 60
# The elites begin after so many generations, or the fewer once so many steps are spent. Until then
# a strategy gains more from a step.
_ELITES_GENERATIONS, _ELITES_STEPS = (200, 50), 2_000_000
# Their trials for each of the best instance's, while that is young and came from them, and in their
# grace, which ends by this share of the run. Otherwise they play as one that is behind does.
_ELITES_SHARE, _RECENT_OFFER, _GRACE_SHARE, _ELITES_PATIENCE = 3.0, 120, 0.15, 150
# An instance from their best replaces the last such one if it leads by this share of the lead.
_OFFER_PERIOD, _OFFER_MARGIN = 4, 0.05
_TRADE_OFF_SHARE, _TRADE_OFF_GENERATIONS, _FIRST_TRADE_OFF = 1 / 3, 16, 10
# The archive starts anew with the varied conditions, so a front from before them is worth less.
_EARLY_SHARE = 0.1
# A brain at one end of the front may be saturated, and only moves again with smaller weights.
_TRADE_OFF_SHRINKS = (1.0, 1.0, 0.3, 0.1)
# From these shares of a run's limit on, only the best instance plays, and at least this cold.
FINAL_LEVELS = (0.82, 0.9, 0.96)


class Sizes(NamedTuple):
    samples: int
    mutants: int  # in a race
    elite_mutants: int  # in a generation of the elites
    grace: int  # generations in which the elites play as if they led
    most_trials: int
    instances: int
    capacity: int
    mixed: bool
    varies_later: bool  # whether the game's varied conditions come in part of the way
    most_lengthening: int  # of a validation, where trials are short
    schedule: Schedule | None  # of the policy gradient, if there is to be one
    long_trial: float  # in steps; the run can pay for only a few trials that are longer
    allows_openings: bool
    race_wait: int = 30  # generations for which an instance is level before it races
    front_start: float = 0  # the share of the run in which trade-offs get fewer trials
    opening_samples: int = 0  # in a generation that plays only openings, if any may

    def at(self, progress: "Progress") -> "Sizes":
        """A few trials go further in more and smaller generations, with less beside the leader."""
        if progress.elites or not self.long_trial < progress.trial_steps < np.inf:
            return self
        has_opening = self.allows_openings and progress.trial_steps >= _HAS_AN_OPENING
        return self._replace(
            samples=min(self.samples, _FEW_SAMPLES),
            mutants=min(self.mutants, _FEW_MUTANTS),
            instances=(self.instances + 1) // 2,
            elite_mutants=0,
            schedule=self.schedule and self.schedule.impatient(),
            opening_samples=_OPENING_SAMPLES if has_opening else 0,
            race_wait=_FEW_RACE_WAIT,
            front_start=_FEW_FRONT_START,
        )


class Progress(State):
    """A subproblem's state."""

    instances: list[Instance]  # the best first, and any that aims at a trade-off last
    archive: Archive
    urgency: FloatArray
    seen: FloatArray  # the least and the greatest gains of any trial
    statistics: FloatArray | None = None  # of the sensors, in the first generation
    baseline: FloatArray | None = None  # the first generation's mean gains
    is_noisy: bool = False  # whether a brain has been seen to score differently by the seed
    is_saturated: bool = False  # whether the best brain leaves no room for a better
    is_varied: bool = False  # whether each brain also plays under the game's varied conditions
    generation: int = 0
    steps: int = 0
    trial_steps: float = np.inf  # in the leader's last validation
    started: int = 0
    trade_offs: int = 0
    best_shape: int = 0
    record: FloatArray | None = None  # the best gains that have held up on replay
    record_generation: int = 0
    record_steps: int = 0
    floors: FloatArray = np.zeros(0)  # the least gains that are safely within the hard limits
    inherited: list[StoredTeam] = []  # the brain that the run started from, if any
    anchor: Anchor | None = None
    opening: Opening = Opening()
    elites: Elites | None = None
    elites_credit: float = 0.0  # in trials; they play while it is above 0
    elites_offered: int = 0  # their age when an instance last started from their best
    learner: PolicyGradient | None = None
    learner_credit: float = 0.0  # in steps; it alone plays while that is above 0
    extra_steps: int = 0  # that would take as long as its learning has

    def scalarisation(self, aims: Aims, emphasis: Floats | None = None) -> Scalarisation:
        if emphasis is None:
            return Scalarisation(aims.bounds(self.seen), self.urgency, self.floors)
        # On the declared scales, an objective that varies little could never be traded for.
        free = len(emphasis) - len(self.floors)
        emphasis = np.append(emphasis[:free], self.urgency[free:])
        return Scalarisation(Bounds(*self.seen), emphasis, self.floors)

    def lead(self, aims: Aims) -> float:
        """Of the record over the first generation: the scale for other differences in fitness."""
        if self.record is None or self.baseline is None:
            return 0.0
        scalarise = self.scalarisation(aims)
        return abs(float(scalarise(self.record) - scalarise(self.baseline)))

    def gap(self, aims: Aims, gains: Floats | None) -> float:
        """How far their fitness lies behind the best evolved brain's."""
        if gains is None:
            return np.inf
        scalarise, best = self.scalarisation(aims), self.archive.best_evolved
        return float(scalarise(aims.gains(self.archive.pool.scores[best])) - scalarise(gains))

    def best_network(self) -> Network:
        """A learnt brain has too many weights for a strategy."""
        return Network.of(self.archive.pool.brains[self.archive.best_evolved])


class Portfolio:
    def __init__(self, game: GameSpec, aims: Aims, sizes: Sizes) -> None:
        self._team_size, self._aims, self._sizes = game.team_size, aims, sizes
        self._linear = Network.first_for(game)
        self._shapes, linear = self._usable_shapes(self._linear), self._linear
        has_slots = sizes.instances > 1 and slots(game.interface).size
        self._has_slots = bool(has_slots) and with_slot_modes(linear, None).size <= _SLOT_WEIGHTS

    def first(self, statistics: Floats) -> list[Instance]:
        return [self.fresh(shape, statistics) for shape in [0] + [_SLOT_MODES] * self._has_slots]

    def fresh(self, shape: int, statistics: Floats | None) -> Instance:
        if shape == _SLOT_MODES:
            return Instance.on(with_slot_modes(self._linear, statistics), statistics, shape)
        return Instance.on(self._shapes[shape], statistics, shape)

    def scheduled(self, progress: Progress, share_used: float, random: Generator) -> Progress:
        """Cool or end the instances that have stalled, start others, and share out the trials."""

        def gap(instance: Instance) -> float:
            return progress.gap(self._aims, instance.validated)

        hopeless, sizes = _HOPELESS_GAP * progress.lead(self._aims), self._sizes.at(progress)
        going: list[Instance] = []
        trade_offs, refiners = [], []
        for instance in sorted(progress.instances, key=gap):
            if instance.emphasis is not None:
                trade_offs += [instance] if instance.age < _TRADE_OFF_GENERATIONS else []
            elif instance.is_learnt:
                refiners.append(instance)
            elif instance.race or not instance.has_stalled(self._sizes.samples // sizes.samples):
                going.append(instance)
            elif instance.level < COLDEST and not instance.novelty:
                # The first may have fallen behind a brain of its own, or of the elites'.
                is_first = all(each.is_from_elites for each in going)
                if is_first or gap(instance) <= hopeless:
                    going.append(instance.cooled_to(instance.level + 1))
        level, schedule = sum(share_used >= share for share in FINAL_LEVELS), self._sizes.schedule
        if schedule and share_used >= schedule.end and progress.archive.is_best_learnt:
            going = refiners or [_from_learnt(progress)]
        elif level:
            if not going or (gap(going[0]) > hopeless and not going[0].level):
                going = [_from(progress.best_network(), progress)]
            going = [going[0].cooled_to(level) if going[0].level < level else going[0]]
        elif not going or (
            sum(not each.is_from_elites for each in going) < sizes.instances + self._has_slots
            and progress.generation > _HEAD_START
            and progress.generation % _GENERATIONS_BETWEEN_STARTS == 0
        ):
            going.append(self._next_instance(progress, random))
            progress = progress.replace(started=progress.started + 1)
        if self._aims.objectives > 1 and not trade_offs and progress.generation >= _FIRST_TRADE_OFF:
            trade_offs = [self._trade_off(progress, random)]
            progress = progress.replace(trade_offs=progress.trade_offs + 1)
        if level:
            progress = progress.replace(elites=None)
        elif sizes.mutants and not progress.anchor:
            if sizes.elite_mutants:
                progress = self._with_elites(progress, going[0], share_used, random)
                progress, going = self._with_offers(progress, going)
            going = [
                each.racing(sizes.mutants, progress.elites, random)
                if each.is_due_to_race(sizes.race_wait) and self._can_race(each)
                else each
                for each in going
            ]
        is_early = not progress.is_varied and (sizes.varies_later or share_used < sizes.front_start)
        shares = [*self._shares(progress, going), _EARLY_SHARE if is_early else _TRADE_OFF_SHARE]
        instances = [
            each.replace(credit=each.credit % 1 + share)
            for each, share in zip([*going, *trade_offs], shares)
        ]
        if progress.anchor:
            instances = list(map(progress.anchor.holding, instances))
        return progress.replace(instances=instances)

    def _shares(self, progress: Progress, going: list[Instance]) -> list[float]:
        """How often each plays, the best first."""
        is_rising = progress.generation - progress.record_generation < _RECENT_GENERATIONS
        far = _HOPELESS_GAP * progress.lead(self._aims) if is_rising else np.inf
        shares, place = [], 0
        for rank, each in enumerate(going):
            share = _SHARE_WHEN_BEHIND if progress.gap(self._aims, each.validated) > far else 1
            if progress.generation <= _HEAD_START:
                shares.append(1.0)
            elif each.is_from_elites or each.shape == _SLOT_MODES:
                shares.append(share / (1 + rank) if rank else 1)
            else:
                # A quick start of those must not hold these back, so they have their own places.
                place += 1
                shares.append(share / place if place > 1 else 1)
        return shares

    def _with_elites(
        self, progress: Progress, best: Instance, share_used: float, random: Generator
    ) -> Progress:
        """They earn their trials before they play them."""
        if elites := progress.elites:
            is_rising = progress.generation - progress.record_generation < _ELITES_PATIENCE
            share = _SHARE_WHEN_BEHIND if is_rising else 1
            in_grace = elites.age < self._sizes.grace and share_used < _GRACE_SHARE
            if in_grace or (best.is_from_elites and best.age < _RECENT_OFFER):
                share = _ELITES_SHARE
            credit = progress.elites_credit + share * self._sizes.samples
            return progress.replace(elites_credit=credit)
        is_time = progress.generation > _ELITES_GENERATIONS[progress.steps > _ELITES_STEPS]
        if best.statistics is None or not is_time or MODES * self._linear.size > MOST_WEIGHTS:
            return progress
        elites = Elites.on(self._linear, best.statistics, len(self._aims), random)
        return progress.replace(elites=elites, elites_credit=-self._sizes.samples, elites_offered=0)

    def _with_offers(
        self, progress: Progress, going: list[Instance]
    ) -> tuple[Progress, list[Instance]]:
        """One instance refines the elites' best. A newer best must beat it on new trials."""
        own = sorted((each for each in going if each.is_from_elites), key=lambda each: -each.age)
        if len(own) > 1 and own[1].validated is not None:
            old, new = (progress.gap(self._aims, each.validated) for each in own[:2])
            loser = own[int(new >= old - _OFFER_MARGIN * progress.lead(self._aims))]
            going = [each for each in going if each is not loser]
        elites = progress.elites
        waited = elites.age - progress.elites_offered if elites else 0
        if not elites or waited < _OFFER_PERIOD or elites.ages[0] >= waited:
            return progress, going
        offer = Instance.on(Network.of(elites.best()), elites.statistics, 0).cooled_to(1)
        going = [*going, offer.replace(is_from_elites=True)]
        return progress.replace(elites_offered=elites.age), going

    def _can_race(self, instance: Instance) -> bool:
        seen = instance.statistics
        if seen is None or instance.usage is None:
            return False
        interface = instance.encoding.brain.interface
        size = max(instance.strategy.mean.size, len(interface.sensors) * interface.output_count)
        if instance.race or instance.novelty or size > MOST_WEIGHTS:
            return False
        return bool(instance.usage.any() and (seen[MAXIMUM] > seen[MINIMUM]).any())

    def _next_instance(self, progress: Progress, random: Generator) -> Instance:
        """After the first shapes: the best brain grown, a new shape, the best, and the first."""
        if progress.anchor:
            same = _from(progress.best_network(), progress)
            return same.cooled_to(int(random.integers(1, COLDEST)))
        rounds, turn = divmod(progress.started - _FIRST_SHAPES, 4)
        if rounds < 0 or turn == 1:
            shape = progress.started if rounds < 0 else _FIRST_SHAPES + rounds
            return self.fresh(shape % len(self._shapes), progress.statistics)
        if turn > 1:
            return self.fresh(progress.best_shape if turn == 2 else 0, progress.statistics)
        growth = GROWTHS[random.integers(len(GROWTHS))]
        best = progress.best_network()
        grown = growth.grown_from(best, [int(random.integers(len(best.modes)))])
        if self._sizes.mixed:
            grown = grown.with_members(self._team_size)
        instance = _from(grown if grown.size <= MOST_WEIGHTS else best, progress)
        return instance.cooled_to(int(random.integers(COLDEST)))

    def _trade_off(self, progress: Progress, random: Generator) -> Instance:
        """Every other one aims at a single objective, the last first, and the rest in between."""
        emphasis, objectives = np.zeros(len(self._aims)), self._aims.objectives
        turn, is_extreme = divmod(progress.trade_offs + 1, 2)
        # Cubed, so that one objective often counts for much more than the rest.
        emphasis[:objectives] = 0.01 + np.prod([random.random(objectives)] * 3, axis=0)
        if is_extreme:
            emphasis[:objectives] = 0.01 + (np.arange(objectives) == (-1 - turn) % objectives)
        # It starts where the front is thinnest, as a rule.
        pool = progress.archive.pool
        gains = self._aims.gains(pool.scores)[:, :objectives]
        ranks = pareto_ranks(gains)
        room = 0.01 + np.minimum(crowding(gains, ranks), 1) * (ranks == 0)
        network = Network.of(pool.brains[sampled(room, 1, random)[0]])
        network = network.shrunk(random.choice(_TRADE_OFF_SHRINKS))
        return _from(network, progress).replace(emphasis=emphasis)

    def _usable_shapes(self, linear: Network) -> list[Network]:
        networks = [shape.grown_from(linear, range(len(linear.modes))) for shape in SHAPES]
        if networks[0].size > _MANY_WEIGHTS:
            smaller = _SMALLER_FIRST.grown_from(linear, range(len(linear.modes)))
            networks[:2] = smaller if smaller.size <= _MANY_WEIGHTS else networks[1], networks[0]
        if self._sizes.mixed:
            # Copies learn sooner, but only members with weights of their own can take on parts.
            networks.insert(2, linear.with_recurrence().with_members(self._team_size))
        return [each for each in networks if each.size <= MOST_WEIGHTS] or [linear]


def _from(network: Network, progress: Progress) -> Instance:
    """An instance on a descendant of the archive, which senses what the leader does."""
    return Instance.on(network, progress.instances[0].statistics, progress.best_shape)


def _from_learnt(progress: Progress) -> Instance:
    """The policy gradient plays with noise and discounts late scores. This makes up for both."""
    assert progress.learner
    network, statistics = Network.of(progress.archive.pool.brains[0]), progress.learner.statistics
    return Instance.on(network, statistics, progress.best_shape, is_learnt=True).cooled_to(2)
