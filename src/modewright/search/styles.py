"""Brains that are nearly as good as a champion, and play unlike it and one another.

A brain's traits are its scores and the means of its sensors, which say where it goes and what
state it keeps itself in. Candidates come from the population, and from short searches that each
push one of the champion's traits up or down for as long as it stays good.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from modewright.backends.batch import MEAN, MEAN_SQUARE, RANDOM, Batch, Lineup
from modewright.brain import Team
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.core.seeds import Purpose, draw_seeds
from modewright.search.auto.encoding import Encoding, sensor_statistics
from modewright.search.auto.topology import Network
from modewright.search.champion import Picker
from modewright.search.optimizers import EvolutionStrategy
from modewright.search.strength import Strength
from modewright.search.transfer import transferred

# The least strength, and the least difference in some trait, in deviations between trials.
GOOD, DISTINCT = 0.8, 0.6
# Asked for on top of those while choosing, since the chosen are partly the lucky.
_ROOM = 0.04
_GENERATIONS, _SAMPLES, _STEP_SIZE, _PERIOD = 48, 32, 0.35, 6
_MOST_PUSHED, _SHORTLISTED = 8, 4


def distinct_styles(
    picker: Picker, champion: Lineup, others: Sequence[Lineup], strength: Strength, count: int
) -> list[tuple[Lineup, str]]:
    """The champion first, and then each time the one that is least like any before it.

    Each comes with a few words on how it differs.
    """
    search = _Search(picker, champion, strength)
    candidates = [champion, *others, *search.pushed(min(max(3, count), _MOST_PUSHED))]
    # A shortlist first, and then the choice on longer trials.
    for times, least, most in (3, GOOD, _SHORTLISTED * count), (10, GOOD + _ROOM, count):
        traits = search.traits(candidates, times * picker.trials).mean(axis=1)
        is_good = strength.overall(traits) / strength.overall(traits[0]) >= least
        chosen = _farthest_apart(traits / search.units, is_good, most, DISTINCT * (most == count))
        candidates, traits = [candidates[row] for row in chosen], traits[chosen]
    if len(chosen) < count:
        raise ModewrightError(
            f"found only {len(chosen)} of {count} styles that are distinct and keep {GOOD:.0%} "
            "of the champion's strength. Ask for fewer, or give the game a second objective."
        )
    abouts = ["the champion", *(search.how(traits, row) for row in range(1, count))]
    return list(zip(candidates, abouts))


def _farthest_apart(traits: Floats, is_good: Any, most: int, least_gap: float) -> list[int]:
    """Row 0, and then each time the good row that is farthest from all before it."""
    chosen = [0]
    while len(chosen) < most:
        gaps = abs(traits[:, None] - traits[chosen]).max(axis=2).min(axis=1) * is_good
        if gaps.max() <= least_gap:
            break
        chosen.append(int(gaps.argmax()))
    return chosen


class _Search:
    def __init__(self, picker: Picker, champion: Lineup, strength: Strength) -> None:
        self._picker, self._champion, self._strength = picker, champion, strength
        self._game = game = picker.backend.game
        self._random = np.random.default_rng([picker.seed, Purpose.PICK, 1])
        self._names = [*game.scoreboard.names, *(f"mean {n}" for n in game.interface.sensor_names)]
        randoms = self.traits([RANDOM], 3 * picker.trials)[0]
        ours = self.traits([champion], 5 * picker.trials)[0]
        self._statistics = statistics = sensor_statistics(self._observed)
        within = np.sqrt(np.maximum(statistics[MEAN_SQUARE] - statistics[MEAN] ** 2, 0))
        # Where trials hardly vary, a difference must still be large enough to see.
        least = abs(ours.mean(axis=0) - randoms.mean(axis=0)) / 8
        least[-len(within) :] = np.maximum(least[-len(within) :], within / 4)
        units = np.maximum(ours.std(axis=0), least)
        # With one objective, to be worse at it is no style.
        units[0] *= len(game.scoreboard.objectives) > 1
        self.units = np.where(units > 1e-6 * abs(ours).max(axis=0), units, np.inf)

    def traits(self, lineups: Sequence[Lineup], trials: int, observed: bool = True) -> Floats:
        """By [lineup, trial, trait], on new trials that all the lineups share.

        If they are not `observed`, which doubles their time, the traits are only the scores.
        """
        board, tasks = self._game.scoreboard, self._game.trial_tasks
        seeds = np.tile(draw_seeds(self._random, Purpose.PICK, trials), (len(lineups), 1))
        outcomes = self._picker.backend.play(
            [Batch(lineups, t, seeds, observed=observed) for t in tasks]
        )
        by_task = np.array([outcome.scores.mean(axis=3) for outcome in outcomes])
        scores = np.moveaxis(by_task[board.column_tasks, ..., board.column_fields], 0, -1)
        if not observed:
            return scores
        self._observed = np.array([outcome.sensors for outcome in outcomes])
        return np.concatenate([scores, self._observed[..., MEAN, :].mean(axis=0)], axis=-1)

    def pushed(self, count: int) -> Iterator[Lineup]:
        """Both ways in each of the `count` traits that small changes to the weights move most."""
        interface = self._champion[0].interface
        dense = tuple(transferred(b, b.interface, interface.sensor_names) for b in self._champion)
        encoding, start = Encoding.of(Network.of(Team(dense)), self._statistics)
        strategy = EvolutionStrategy.around(start).replace(step_size=_STEP_SIZE)
        tried = encoding.variants(strategy.ask(_SAMPLES, self._random))
        spreads = self.traits(tried, self._picker.trials).mean(axis=1).std(axis=0) / self.units
        for trait in np.argsort(-spreads, kind="stable")[: min(count, np.count_nonzero(spreads))]:
            for sign in (1, -1):
                yield from self._push(encoding, strategy, int(trait), sign)

    def _push(
        self, encoding: Encoding, strategy: EvolutionStrategy, trait: int, sign: int
    ) -> Iterator[Lineup]:
        trials, level = self._picker.trials, 1.0
        is_sensor = trait >= len(self._game.scoreboard.names)
        for generation in range(1, _GENERATIONS + 1):
            vectors = strategy.ask(_SAMPLES, self._random)
            lineups = encoding.variants(vectors)
            traits = self.traits(lineups, max(1, trials // 10), is_sensor).mean(axis=1)
            # The nearer it comes to being too weak, the more its strength counts.
            care = np.clip((0.97 - level) / (0.97 - GOOD), 0.2, 1)
            fitness = care * _standard(self._strength.overall(traits))
            strategy = strategy.tell(
                vectors, fitness + (1 - care) * sign * _standard(traits[:, trait])
            )
            centre = encoding.variants(strategy.mean[None])
            scores = self.traits(centre, trials, observed=False)
            level += 0.4 * (float(self._strength.overall(scores).mean()) - level)
            if generation % _PERIOD == 0:
                yield centre[0]

    def how(self, traits: Floats, row: int) -> str:
        """Its two largest differences from the champion, and any that tell it from the others."""
        gaps = abs(traits - traits[row]) / self.units
        named = [t for t in np.argsort(-gaps[0], kind="stable")[:2] if gaps[0, t] >= DISTINCT]
        named += [own.argmax() for own in gaps[1:row] if own[named].max() < DISTINCT]
        return "; ".join(
            f"{'higher' if traits[row, t] > traits[0, t] else 'lower'} {self._names[t]} "
            f"({traits[row, t]:.3g}, against {traits[0, t]:.3g})"
            for t in dict.fromkeys(named)
        )


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() or 1))
