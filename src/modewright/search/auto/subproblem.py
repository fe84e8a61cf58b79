"""The search on one task: what is learnt from the trials of a generation."""

from collections.abc import Callable, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Lineup, Outcome, Variants
from modewright.brain import Brain, Team
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Bounds, Floats
from modewright.search.auto.aims import Aims, Fitness
from modewright.search.auto.anchor import Anchor
from modewright.search.auto.archive import Archive
from modewright.search.auto.elites import Entrants
from modewright.search.auto.encoding import sensor_statistics
from modewright.search.auto.experience import Experience
from modewright.search.auto.instance import Instance, Samples
from modewright.search.auto.learning import Learning
from modewright.search.auto.plan import PERFECT_TRIALS, PROOF, Plan
from modewright.search.auto.portfolio import Portfolio, Progress, Sizes
from modewright.search.auto.topology import Network
from modewright.search.cloning import Examples
from modewright.search.matches import Stages

_SAMPLES_ARCHIVED = 4
_SHIFTS, _MOST_SHIFTS = (1.0, 0.25, 4.0, 0.5, 2.0), 100
# A new record needs this share of the lead.
_LEAST_IMPROVEMENT = 0.01


class Played(NamedTuple):
    scores: Floats  # [conditions, lineup, trial, column]
    observed: Floats
    usage: Floats  # [lineup, mode]
    steps: Floats


ByRequest = dict[tuple[str, int], Played]


class Subproblem:
    def __init__(self, game: GameSpec, task: int, sizes: Sizes, required: Sequence[str]) -> None:
        self._game, self.task, self._sizes = game, task, sizes
        self._board, self._aims = game.scoreboard, Aims(game, task, required)
        self._portfolio = Portfolio(game, self._aims, sizes)
        self._learning = sizes.schedule and Learning(game, self._aims, sizes.schedule)

    def start(self, brains: Sequence[Brain | Team]) -> Progress:
        """From another run's `brains`, the best first, if there are any."""
        task = self.task if len(self._game.trial_tasks) > 1 else None
        archive = Archive.empty(self._board, task)
        networks = [Network.of(brain) for brain in brains[: self._sizes.capacity]]
        if not self._sizes.mixed:
            networks = [network.with_members(1) for network in networks]
        if networks and self._aims.limits:
            # A limit is often met by less of one action, where a strategy's step would spoil all.
            shifts = product(_SHIFTS, range(self._game.interface.output_count), (1, -1))
            tried = islice(shifts, _MOST_SHIFTS)
            networks += [networks[0].shifted(output, sign * size) for size, output, sign in tried]
        carried = [Instance.on(network, None, 0).cooled_to(1) for network in networks]
        return Progress(
            instances=carried or [self._portfolio.fresh(0, None)],
            archive=archive,
            urgency=np.ones(len(self._aims)),
            seen=np.full((2, len(self._aims)), np.nan),
            started=int(not carried),
            inherited=[self._team(each.brains[0]) for each in carried[:1]],
            floors=self._aims.floors(np.zeros((1, len(self._board.names)))),
        )

    def anchored(self, progress: Progress, examples: Examples, share: float) -> Progress:
        """Bound to act like the brain that it starts from."""
        [first, *_] = progress.instances[0].brains[0]
        anchor = Anchor.at(first, examples, share)
        return progress.replace(anchor=anchor, instances=progress.instances[:1])

    def restarted(self, progress: Progress) -> Progress:
        """For a new stage or new conditions, in which old scores mean nothing."""
        learner = progress.learner
        balanced = [each for each in progress.instances if each.emphasis is None]
        return progress.replace(
            instances=[each.cooled_to(0).replace(validated=None, credit=1) for each in balanced],
            archive=Archive.empty(self._board, progress.archive.pool.task),
            elites=None,
            learner=learner and learner.replace(validated=None, peak=None),
            learner_credit=min(progress.learner_credit, 0),
            is_saturated=False,
            record=None,
            record_generation=progress.generation,
            record_steps=progress.steps,
        )

    def plan(
        self,
        progress: Progress,
        stages: Stages,
        random: Generator,
        as_played: Callable[[Variants, int], Variants],
    ) -> Plan:
        plan = Plan(progress, self.task, stages, random, as_played)
        plan.fill(self._sizes.at(progress), self._learning)
        return plan

    def conclude(
        self, plan: Plan, outcomes: Sequence[Outcome], share_used: float, random: Generator
    ) -> tuple[Progress, Floats | None]:
        """The next state and, in a curriculum, the leader's scores in each stage."""
        waiting, progress = iter(outcomes), plan.progress
        results = {key: [next(waiting) for _ in batches] for key, batches in plan.requests.items()}
        played = {key: self._played(each, plan.modes.get(key)) for key, each in results.items()}
        steps, key = sum(int(outcome.steps.sum()) for outcome in outcomes), ("experience", 0)
        progress = self._with_range(progress, played).replace(
            generation=progress.generation + (key not in played), steps=progress.steps + steps
        )
        if validated := results.get(("validation", 0)):
            progress = progress.replace(trial_steps=max(validated[0].steps.mean(), 1))
        by_stage = None
        if ("leader", 0) in played:
            by_stage = played["leader", 0].scores[-len(plan.stages) :].mean(axis=(1, 2))
            urgency = self._aims.urgency(progress.urgency, plan.stages[-1] or 0, by_stage[-1])
            progress = progress.replace(urgency=urgency)
        if self._aims.limits and key not in played:
            progress = self._with_limits(progress, played)
        progress = self._archived(progress, plan, played)
        if self._learning and key in played:
            gains = self._aims.gains(played[key].scores.mean(axis=(0, 1, 2)))
            seen = Experience.of(plan.requests[key], results[key])
            return self._learning.after(progress, seen, gains, steps, share_used, random), by_stage
        probes = [each.scores[0, 0] for (name, _), each in played.items() if name == "noise"]
        if self._learning and probes:
            progress = self._learning.after_probes(
                progress, self._aims.gains(np.mean(probes, axis=1))
            )
        schedule = self._sizes.at(progress).schedule
        if self._learning and schedule and plan.progress.generation:
            progress = self._learning.credited(progress, steps, share_used, schedule, random)
        instances = list(progress.instances)
        if plan.progress.generation:
            for index, vectors in plan.vectors.items():
                instances[index] = self._after_samples(progress, index, vectors, played, random)
            if ("probe", 0) in played:
                progress, instances = self._probed(progress, instances, played)
            for (name, index), (scores, _, usage, _) in played.items():
                if name == "race":
                    fitness = progress.scalarisation(self._aims)(
                        self._aims.gains(scores.mean(axis=0))
                    )
                    lead = progress.lead(self._aims)
                    instances[index] = instances[index].after_a_round(fitness, usage, lead)
            if plan.entrants:
                progress = self._with_elites(progress, plan.entrants, played["elites", 0])
        else:
            progress, instances = self._calibrated(progress, played["samples", 0])
        return self._portfolio.scheduled(
            progress.replace(instances=instances), share_used, random
        ), by_stage

    def _after_samples(
        self, progress: Progress, index: int, vectors: Floats, played: ByRequest, random: Generator
    ) -> Instance:
        instance, aims = progress.instances[index], self._aims
        scores, observed, *_ = played.get(("samples", index)) or played["openings", index]
        gains = aims.gains(scores.mean(axis=(0, 2)))
        scalarise = progress.scalarisation(aims, instance.emphasis)
        fitness: Fitness = scalarise
        if ("openings", index) in played:
            gains = progress.opening.extrapolated(gains)
            fitness = scalarise.linear_near(gains)
        # The leader has no one to catch up with.
        gap = progress.gap(aims, instance.validated) if index else 0
        samples = Samples(vectors, gains, observed, len(scores), progress.is_noisy)
        return instance.after(samples, fitness, gap, aims.ceiling(progress.seen), random)

    def _probed(
        self, progress: Progress, instances: list[Instance], played: ByRequest
    ) -> tuple[Progress, list[Instance]]:
        parts = [played["probe", index] for index in range(3)]
        gains = [self._aims.gains(each.scores.mean(axis=(0, 2))) for each in parts]
        steps, scalarise = [each.steps for each in parts], progress.scalarisation(self._aims)
        opening = progress.opening.probed(gains, steps, scalarise, progress.generation)
        if opening.is_used != progress.opening.is_used:
            instances = [each.afresh() if each.is_hot else each for each in instances]
        return progress.replace(opening=opening), instances

    def _played(self, outcomes: Sequence[Outcome], modes: int | None) -> Played:
        board, first = self._board, outcomes[0]
        scores = np.full((len(outcomes), *first.steps.shape, len(board.names)), np.nan)
        columns = board.columns_of(self.task)
        fields = board.column_fields[columns]
        for own, outcome in zip(scores, outcomes):
            own[..., columns] = outcome.scores.mean(axis=3)[..., fields]
        usage = first.usage[..., :modes].sum(axis=(1, 2), dtype=float)
        return Played(
            scores, outcomes[-1].sensors, usage, np.array([each.steps for each in outcomes])
        )

    def _with_elites(self, progress: Progress, entrants: Entrants, played: Played) -> Progress:
        assert progress.elites
        gains = self._aims.gains(played.scores.mean(axis=0))
        scalarise, credit = progress.scalarisation(self._aims), progress.elites_credit
        elites = progress.elites.after(
            entrants, gains, played.observed, played.usage, scalarise, progress.is_noisy
        )
        return progress.replace(elites=elites, elites_credit=credit - gains[..., 0].size)

    def _with_range(self, progress: Progress, played: ByRequest) -> Progress:
        whole = (each for (name, _), each in played.items() if name not in ("openings", "probe"))
        gains = [self._aims.gains(each.scores).reshape(-1, len(self._aims)) for each in whole]
        seen = Bounds.found_in([progress.seen, *gains])
        return progress.replace(seen=np.array([seen.low, seen.high]))

    def _with_limits(self, progress: Progress, played: ByRequest) -> Progress:
        """The leader sets the room that luck calls for, and moves the penalties."""
        if ("validation", 0) in played:
            trials = played["validation", 0].scores.mean(axis=0)[0]
            progress = progress.replace(floors=self._aims.floors(trials))
        if (gains := progress.instances[0].validated) is None:
            return progress
        shortfalls = progress.scalarisation(self._aims).shortfalls(gains)
        return progress.replace(urgency=self._aims.with_penalties(progress.urgency, shortfalls))

    def _calibrated(self, progress: Progress, first: Played) -> tuple[Progress, list[Instance]]:
        """The first generation only shows the sensors' ranges, and what a random brain scores."""
        statistics = sensor_statistics(first.observed)
        baseline = self._aims.gains(first.scores.mean(axis=(0, 1, 2)))
        progress = progress.replace(statistics=statistics, baseline=baseline)
        if progress.started:
            return progress, self._portfolio.first(statistics)
        best = progress.archive.pool.brains[0]
        if self._aims.limits:
            # It is easier to bring a good brain within a limit than to make a timid one good, and
            # the archive puts the timid first.
            best = self._team(progress.instances[0].brains[0])
        return progress, [Instance.on(Network.of(best), statistics, 0).cooled_to(1)]

    def _archived(self, progress: Progress, plan: Plan, played: ByRequest) -> Progress:
        """Take in the brains that were validated and, while scores are exact, the best samples."""
        archive, instances = progress.archive, list(progress.instances)
        is_noisy = progress.is_noisy
        newcomers = {}
        for (name, index), (by_stage, _, usage, _) in played.items():
            scores = by_stage.mean(axis=0)
            means, trials = scores.mean(axis=1), scores.shape[1]
            if name == "replay":
                archive = archive.replayed(index, means[0], trials)
            elif name == "inherited":
                archive = archive.joined_by(progress.inherited, means, trials)
            elif name == "learnt":
                assert self._learning and progress.learner
                gains, lineup = self._aims.gains(means[0]), (self._learning.brain(progress),)
                learner = progress.learner.with_validation(
                    gains, progress.scalarisation(self._aims)
                )
                progress = progress.replace(learner=learner)
                archive = archive.joined_by([self._team(lineup)], means, trials, is_learnt=True)
            elif name == "validation":
                instance, gains = instances[index], self._aims.gains(scores[0])
                instances[index] = instance.with_validation(gains.mean(axis=0), usage[0])
                brain = self._member(instance, instance.average)
                archive = archive.joined_by([brain], means, trials, instance.is_learnt)
                newcomers[brain] = instance
                is_noisy |= bool(np.ptp(gains, axis=0).any())
            elif name == "samples" and not (progress.is_noisy or progress.anchor):
                rows = self._undominated(means, archive, progress)
                brains = [self._member(instances[index], plan.vectors[index][row]) for row in rows]
                if rows:
                    is_learnt = instances[index].is_learnt
                    archive = archive.joined_by(brains, means[rows], trials, is_learnt)
        if archive is progress.archive:
            return progress
        archive = archive.cut_to(
            self._sizes.capacity, self._standing(archive.pool.scores, progress)
        )
        best = newcomers.get(archive.pool.brains[0])
        is_perfect = self._is_perfect(self._aims.gains(archive.pool.scores[0]), progress)
        progress = progress.replace(
            archive=archive,
            instances=instances,
            is_noisy=is_noisy,
            is_saturated=bool(is_noisy and is_perfect and archive.trials[0] >= PERFECT_TRIALS),
            best_shape=best.shape if best else progress.best_shape,
        )
        return self._with_record(progress, plan.progress.archive)

    def _is_perfect(self, gains: Floats, progress: Progress) -> bool:
        """No trial has scored more, or the declared best leaves no room for a record."""
        if self._aims.has_ceiling:
            scalarise = progress.scalarisation(self._aims)
            room = scalarise(scalarise.bounds.high) - scalarise(gains)
            if room < _LEAST_IMPROVEMENT / 2 * progress.lead(self._aims):
                return True
        return bool((gains >= progress.seen[1]).all())

    def _standing(self, scores: Floats, progress: Progress) -> Floats:
        """The objectives from 0 to 1, or far below for a brain that is beyond a hard limit."""
        gains, scalarise = self._aims.gains(scores), progress.scalarisation(self._aims)
        scaled = scalarise.bounds.scaled(gains)[:, : self._aims.objectives]
        return scaled - scalarise.demotions(gains)

    def _undominated(self, scores: Floats, archive: Archive, progress: Progress) -> list[int]:
        """A few rows that no member of the archive equals or beats in every objective."""
        new, old = (
            self._standing(each, progress)
            if self._aims.limits
            else self._aims.gains(each)[:, : self._aims.objectives]
            for each in (scores, archive.pool.scores)
        )
        rows = np.flatnonzero(~np.any(np.all(old >= new[:, None], axis=2), axis=1))
        # Sorted by their objectives, so the last of the distinct ones are best at the first.
        distinct = rows[np.unique(new[rows], axis=0, return_index=True)[1]] if len(rows) else rows
        return distinct[-_SAMPLES_ARCHIVED:].tolist()

    def _member(self, instance: Instance, vector: Floats) -> Brain | Team:
        return self._team(instance.encoding.variants(vector[None])[0])

    def _team(self, lineup: Lineup) -> Brain | Team:
        if not self._sizes.mixed:
            return lineup[0]
        return Team(lineup * (self._game.team_size // len(lineup)))

    def _with_record(self, progress: Progress, earlier: Archive) -> Progress:
        archive, scalarise = progress.archive, progress.scalarisation(self._aims)
        enough = PROOF * self._sizes.at(progress).samples // 2 if progress.is_noisy else 0
        proven = self._aims.gains(archive.pool.scores[archive.trials >= enough])
        if not len(proven):
            return progress
        best = proven[scalarise(proven).argmax()]
        improved = progress.record is None or scalarise(best) > scalarise(
            progress.record
        ) + _LEAST_IMPROVEMENT * progress.lead(self._aims)
        # Where scores are exact, a new point of a front with room for it is progress too.
        has_grown = (
            not progress.is_noisy
            and len(earlier.pool.brains) < self._sizes.capacity
            and self._aims.objectives > 1
            and bool(self._undominated(archive.pool.scores, earlier, progress))
        )
        if not (improved or has_grown):
            return progress
        return progress.replace(
            record=best if improved else progress.record,
            record_generation=progress.generation,
            record_steps=progress.steps,
        )
