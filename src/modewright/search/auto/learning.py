"""A task's policy gradient: when it begins, and how it shares the work with evolution."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Batch
from modewright.brain import Brain, members_of
from modewright.contract.game import Conditions, GameSpec
from modewright.contract.objectives import Floats
from modewright.core.seeds import Purpose, draw_seeds
from modewright.engines.game import EngineGame
from modewright.search.auto.actor_critic import ActorCritic
from modewright.search.auto.aims import Aims
from modewright.search.auto.experience import Experience
from modewright.search.auto.policy_gradient import FEWEST_TRIALS, PolicyGradient, Schedule
from modewright.search.auto.portfolio import FINAL_LEVELS, Progress
from modewright.search.auto.topology import Network

# Evolution has a head start, in which it solves an easy game with a small brain.
_COMPILED = Schedule(
    batch=8192,
    cycle=2_000_000,
    epochs=2,
    rate=0.004,
    entropy=0.025,
    start=3_000_000,
    odds=(0.1, 0.7, 1.3),
    end=0.91,
    lasso=0.04,
    feature_scale=0.8,
)
# An engine's default run has fewer steps.
_ENGINE_START = 1_000_000
# No lasso, which would slow learning where steps are dear. So many epochs would fit the features'
# jitter, were they not faint.
_PLAIN = Schedule(
    batch=2048,
    cycle=500_000,
    epochs=8,
    rate=0.006,
    entropy=0.012,
    start=50_000,
    odds=(0.5, 2, 4),
    feature_scale=0.3,
)
# Learning from so many steps times links takes as long as a usual run of a compiled game.
# A life costs a few more, which tells where lives are short.
_LINK_STEPS_A_RUN, _STEPS_A_LIFE = 50e9, 3
# Playing its brain takes this share of the time that learning does.
_PLAYING_SHARE = 0.12
# As a share of the best brain's lead. From nearer than this it often catches up.
_FAR_BEHIND = 0.35
# It is not judged hopeless before so many steps.
_GRACE_STEPS = 700_000
# Evolution seldom catches up from so far behind, once so much of the run has gone.
_FAR_AHEAD, _LATE = 0.05, 0.4
# From nearer than this it keeps its own way to play, which may turn out the better one: when it
# could first get a teacher, and last.
_NEEDS_A_TEACHER = (_FAR_BEHIND, 0.1)
# One with a teacher is worth its work while it is no further behind than this: at its start, and
# from the end of its first cycle on.
_BEHIND_A_TEACHER = (0.5, 0.035)
# A teacher is tried under these shares of the usual noise. Its pupil gets the largest that leaves
# so much of its lead, since a game of fine aim cannot be learnt under more.
_NOISE_SHARES, _LEAD_UNDER_NOISE = (1, 0.5, 0.25, 0.125, 0.0625, 0), 0.5
_FEWEST_BATCHES, _TRIALS_A_VALIDATION = 12, 8
# In the network, and in the table of one batch.
_MOST_LINKS, _MOST_NUMBERS = 30_000, 20_000_000


def schedule_for(game: GameSpec, usual_steps: float, has_small_budget: bool) -> Schedule | None:
    if isinstance(game, EngineGame) and not game.plays_noise:
        return None
    fast = _COMPILED._replace(cost=usual_steps / _LINK_STEPS_A_RUN)
    if game.runs_compiled:
        # It plays few trials, but would double the time of a short run.
        return None if has_small_budget else fast
    if isinstance(game, EngineGame) and not has_small_budget:
        return fast._replace(start=_ENGINE_START)
    return _PLAIN


class Learning:
    def __init__(self, game: GameSpec, aims: Aims, schedule: Schedule) -> None:
        self._aims, self._schedule, self._team_size = aims, schedule, game.team_size
        self._network = ActorCritic(Network.first_for(game), schedule.feature_scale)

    def brain(self, progress: Progress) -> Brain:
        assert progress.learner
        return progress.learner.averaged_brain(self._network)

    def batches(
        self, progress: Progress, task: int, conditions: Sequence[Conditions], random: Generator
    ) -> list[Batch]:
        learner = progress.learner
        assert learner
        lineup = (learner.brain(self._network, learner.adam.weights),)
        noise = learner.noise(self._network.interface, random)
        shape = len(conditions), 1, -(-learner.trials(self._schedule) // len(conditions))
        return [
            Batch([lineup], task, seeds, stage, traced=True, noise=noise)
            for stage, seeds in zip(conditions, draw_seeds(random, Purpose.TRAIN, shape))
        ]

    def noise_probes(
        self, progress: Progress, task: int, conditions: Sequence[Conditions], random: Generator
    ) -> list[list[Batch]]:
        """A new teacher's trials, under each share of the noise."""
        learner = progress.learner
        if not (learner and learner.teacher and learner.noise_share is None):
            return []
        noise = learner.noise(self._network.interface, random, on_choices=False)
        seeds = draw_seeds(random, Purpose.TRAIN, (1, 2 * learner.trials(self._schedule)))
        batch = Batch([(learner.teacher,)], task, seeds, conditions[-1], traced=True)
        return [[replace(batch, noise=noise * share)] for share in _NOISE_SHARES]

    def after_probes(self, progress: Progress, gains: Floats) -> Progress:
        """`gains` has a row for each."""
        assert progress.learner
        fitness = progress.scalarisation(self._aims)(gains)
        is_borne = fitness[-1] - fitness <= (1 - _LEAD_UNDER_NOISE) * progress.lead(self._aims)
        share = max(_NOISE_SHARES[is_borne.argmax()], _NOISE_SHARES[-2])
        return progress.replace(learner=progress.learner.with_noise_share(share))

    def is_due(self, progress: Progress, trials: int) -> bool:
        """For a validation of so many `trials`."""
        learner = progress.learner
        assert learner
        period = _TRIALS_A_VALIDATION * trials // learner.trials(self._schedule)
        return learner.age - learner.validated_age >= max(period, _FEWEST_BATCHES)

    def after(
        self,
        progress: Progress,
        seen: Experience | None,
        gains: Floats,
        steps: int,
        share_used: float,
        random: Generator,
    ) -> Progress:
        """`gains` are the means of the trials `seen`. If its first are unseen, it plays no more."""
        assert progress.learner
        if seen is None and progress.learner.age:
            return progress.replace(learner_credit=0)
        if seen is None or not self._has_room_for(len(seen.sensors)):
            return progress.replace(learner_credit=-np.inf)
        worths = self._aims.worths(progress.scalarisation(self._aims), gains)
        network, schedule = self._network, self._schedule
        work = len(seen.sensors) + _STEPS_A_LIFE * len(seen.starts)
        extra = round(work * len(network.links) * schedule.cost)
        return progress.replace(
            learner=progress.learner.after(network, seen, worths, schedule, share_used, random),
            learner_credit=progress.learner_credit - steps - extra,
            extra_steps=progress.extra_steps + extra,
        )

    def credited(
        self,
        progress: Progress,
        steps: int,
        share_used: float,
        schedule: Schedule,
        random: Generator,
    ) -> Progress:
        """For `steps` that evolution has played, by the `schedule` that now holds."""
        network, trial_steps = self._network, progress.trial_steps * self._team_size
        if progress.instances[0].is_learnt:
            work = _PLAYING_SHARE * steps * self._team_size * len(network.links)
            extra = round(work * schedule.cost)
            return progress.replace(extra_steps=progress.extra_steps + extra)
        if progress.learner and self._needs_a_teacher(progress, share_used, schedule):
            teacher = members_of(progress.archive.pool.brains[0])[0]
            new = PolicyGradient.on(network, progress.learner.statistics, trial_steps, random)
            new = new.replace(teacher=teacher, noise_share=None)
            return progress.replace(learner=new, learner_credit=0)
        if progress.learner:
            odds = self._odds(progress, share_used, schedule)
            return progress.replace(learner_credit=progress.learner_credit + steps * odds)
        statistics = progress.instances[0].statistics
        is_possible = not progress.anchor and self._has_room_for(FEWEST_TRIALS * trial_steps)
        if statistics is None or progress.steps < schedule.start or not is_possible:
            return progress
        return progress.replace(learner=PolicyGradient.on(network, statistics, trial_steps, random))

    def _needs_a_teacher(self, progress: Progress, share_used: float, schedule: Schedule) -> bool:
        """Evolution is better at finding a way to play, and a large brain at perfecting it."""
        learner, (start, end) = progress.learner, schedule.teaching
        if not learner or learner.teacher or learner.peak is None or not start <= share_used < end:
            return False
        if progress.archive.is_best_learnt or progress.is_saturated:
            return False
        is_near = self._is_within(np.interp(share_used, (start, end), _NEEDS_A_TEACHER), progress)
        return not (is_near or self._deserves_its_first_cycle(progress, schedule))

    def _is_within(self, share: float, progress: Progress) -> bool:
        """Whether it has come within that share of the best evolved brain's lead."""
        assert progress.learner
        return progress.gap(self._aims, progress.learner.peak) <= share * progress.lead(self._aims)

    def _deserves_its_first_cycle(self, progress: Progress, schedule: Schedule) -> bool:
        learner = progress.learner
        assert learner
        most = schedule.hopeless
        if learner.teacher:
            most = np.interp(learner.steps, (0, schedule.cycle), _BEHIND_A_TEACHER)
        has_hope = learner.steps < _GRACE_STEPS or self._is_within(most, progress)
        return learner.steps < schedule.cycle and has_hope

    def _has_room_for(self, steps: float) -> bool:
        network = self._network
        return len(network.links) <= _MOST_LINKS and steps * network.inputs <= _MOST_NUMBERS

    def _odds(self, progress: Progress, share_used: float, schedule: Schedule) -> float:
        """Its work for each step of evolution's."""
        learner = progress.learner
        assert learner
        behind, near, ahead = schedule.odds
        # By the archive, whose best is played again, since a peak owes much to luck.
        is_ahead = progress.archive.is_best_learnt
        if progress.is_saturated or share_used >= schedule.end:
            return 0
        if share_used >= FINAL_LEVELS[0]:
            # As among the instances, only the best plays at the end.
            return 10 * ahead if is_ahead else 0
        if is_ahead:
            lead = progress.lead(self._aims)
            margin = -progress.gap(self._aims, self._aims.gains(progress.archive.pool.scores[0]))
            return 4 * ahead if share_used > _LATE and margin > _FAR_AHEAD * lead else ahead
        if self._deserves_its_first_cycle(progress, schedule):
            return ahead
        if learner.teacher and learner.peak is not None:
            return near if self._is_within(_BEHIND_A_TEACHER[1], progress) else 0
        return near if self._is_within(_FAR_BEHIND, progress) else behind
