"""One brain that learns by proximal policy optimisation (Schulman et al., 2017).

A strategy learns one number from a trial, and this learns from every step. It is far the quicker
where scores come often, and can afford many more weights. It is poor at finding a way to play that
its noise does not come upon, which the elites and the strategies are good at. So it may have one of
their brains as a teacher, whose actions it also imitates at first (Schmitt et al., 2018).
"""

from functools import cache
from math import log, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import MAXIMUM, MEAN, MEAN_SQUARE, MINIMUM, STATISTICS
from modewright.brain import Brain, Discrete, Interface
from modewright.contract.objectives import Floats
from modewright.search.auto.actor_critic import ADVANTAGE, CLOCK, TARGET, ActorCritic
from modewright.search.auto.aims import Scalarisation
from modewright.search.auto.backprop import Adam, Unrolled
from modewright.search.auto.encoding import running_mean, sensor_statistics, standardisation
from modewright.search.auto.experience import Experience, Rows
from modewright.search.auto.features import Features
from modewright.search.state import FloatArray, State, StoredBrain

# Returns are TD(lambda), with lambda at 1 less the reliance on the critic.
_DISCOUNT, _RELIANCE = 0.995, 0.05
# The share of its life that the average reaches back over.
_AVERAGED = 0.03
# The noise on a continuous action's sum, at the start of a cycle and at its end.
_SPREADS = (0.7, 0.25)
# Steps in a window, which is as far back as a gradient reaches, and in an update.
_WINDOW, _UPDATE = 32, 512
_NOISE_ROWS, _QUANTILES = 4096, 1024
_RETURNS_RATE = 0.01
# The lasso draws small weights to 0, and the brain leaves out those that get there.
_SMALL, _NEGLIGIBLE = 0.2, 0.01
# In a batch, however long they are. Learning from one trial at a time is unstable.
FEWEST_TRIALS = 3
# A teacher's actions have this weight, and add this share to the rate. Both fall to 0 over so much
# of the first cycle.
_IMITATION, _TAUGHT_RATE, _TAUGHT = 8, 2, 0.3
# In deviations. A reading further out would overflow the squared gradients.
_OUTLIER = 1000


class Schedule(NamedTuple):
    """The rate and the entropy fall to 0 in a cycle. Each cycle is twice as long as the last."""

    batch: int  # in the steps of one NPC, as is the first cycle
    cycle: int
    epochs: int
    rate: float
    entropy: float
    start: int  # the task's steps before it begins
    # Its work for each step of evolution's, while it is behind, near and ahead.
    odds: tuple[float, float, float]
    # From this far behind, as a share of the best brain's lead, it is not worth its first cycle.
    hopeless: float = 0.7
    # Between these shares of a run, one that is behind starts again with a teacher.
    teaching: tuple[float, float] = (0.3, 0.65)
    end: float = np.inf  # the share of a run after which a strategy takes over its brain
    lasso: float = 0  # at a cycle's end
    feature_scale: float = 1  # of the weights on signs and trends, and so of how fast they learn
    cost: float = 0  # of learning from a step, for each link, in steps played

    def impatient(self) -> Self:
        """Some start slowly and still win, but a run with few trials cannot wait for that.

        Nor can it spare the steps for a second start.
        """
        behind, near, ahead = self.odds
        return self._replace(odds=(behind / 2, near, ahead), hopeless=0.4, teaching=(0, 0))


class PolicyGradient(State):
    adam: Adam
    # The recent weights, averaged. That is less noisy than the last, and is what is validated.
    average: FloatArray
    statistics: FloatArray  # of the sensors
    features: Features
    returns: FloatArray = np.zeros(2)  # their mean and mean square
    spread: float
    trial_steps: float  # of all its NPCs, lately
    teacher: StoredBrain | None = None
    # Of the usual noise on continuous actions. None until its teacher has been tried under noise.
    noise_share: float | None = 1
    longest: int = 1  # trial
    validated: FloatArray | None = None  # the average's gains, as a running mean
    peak: FloatArray | None = None  # the best of those
    validated_age: int = 0
    age: int = 0
    steps: int = 0

    @classmethod
    def on(
        cls, network: ActorCritic, statistics: Floats, trial_steps: float, random: Generator
    ) -> Self:
        weights = network.first_weights(random)
        return cls(
            adam=Adam.around(weights),
            average=weights,
            spread=_SPREADS[0],
            trial_steps=trial_steps,
            statistics=statistics,
            features=Features.unseen(network.sensors),
        )

    def trials(self, schedule: Schedule) -> int:
        return max(FEWEST_TRIALS, round(schedule.batch / self.trial_steps))

    def with_validation(self, gains: Floats, scalarise: Scalarisation) -> Self:
        validated = gains if self.validated is None else (self.validated + gains) / 2
        new = self.replace(validated=validated, validated_age=self.age)
        is_peak = self.peak is None or scalarise(validated) > scalarise(self.peak)
        return new.replace(peak=validated) if is_peak else new

    def with_noise_share(self, share: float) -> Self:
        return self.replace(noise_share=share, spread=share * self.spread)

    def noise(
        self, interface: Interface, random: Generator, on_choices: bool = True
    ) -> NDArray[np.float32]:
        """Gumbel noise on its choices' sums makes the highest of them a draw from their softmax."""
        sizes = [action.neuron_count for action in interface.actions]
        is_discrete = np.repeat([isinstance(a, Discrete) for a in interface.actions], sizes)
        gumbel, normal = _quantiles()[
            :, random.integers(_QUANTILES, size=(_NOISE_ROWS, sum(sizes)))
        ]
        return np.asarray(np.where(is_discrete, gumbel * on_choices, normal * self.spread))

    def brain(self, network: ActorCritic, weights: Floats) -> Brain:
        centres, deviations = standardisation(network.interface, self.statistics)
        return network.brain(weights, centres, deviations, self.features)

    def averaged_brain(self, network: ActorCritic) -> Brain:
        """Without its negligible links."""
        is_left_out = network.is_prunable & (abs(self.average) < _NEGLIGIBLE)
        return self.brain(network, self.average * ~is_left_out).without_idle_links().pruned()

    def after(
        self,
        network: ActorCritic,
        seen: Experience,
        worths: Floats,
        schedule: Schedule,
        share_used: float,
        random: Generator,
    ) -> Self:
        """`worths` says what each of the scores adds to fitness."""
        longest, count = max(self.longest, int(seen.clocks.max())), len(seen.sensors)
        offsets, scales = network.interface.scalings.T.astype(np.float32)
        readings = (seen.sensors - offsets) * scales
        inputs = self.features.inputs(readings, seen.starts[:-1])
        table = self._table(network, readings, inputs, seen.clocks / longest)
        unrolled, windows, memories, sums = self._replayed(network, table, seen.starts)
        network.fill_in_actions(table, seen, sums[:-1], self.spread)

        plain = seen.returns(worths, np.zeros(count), _DISCOUNT, 0.0)
        moments = np.array([plain.mean(), (plain * plain).mean()])
        moments = running_mean(self.returns, moments, max(1 / (1 + self.age), _RETURNS_RATE))
        mean, unit = moments[0], np.sqrt(max(moments[1] - moments[0] ** 2, 0)) or 1.0
        targets = (seen.returns(worths, mean + unit * sums[-1], _DISCOUNT, _RELIANCE) - mean) / unit
        advantages = targets - sums[-1]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        table[:-1, network.sensors + ADVANTAGE] = advantages
        table[:-1, network.sensors + TARGET] = targets

        left = min(
            _left_of_cycle(self.steps, schedule.cycle),
            max(1 - share_used / min(schedule.end, 1), 0),
        )
        lessons_left = max(1 - self.steps / (_TAUGHT * schedule.cycle), 0) if self.teacher else 0
        if self.teacher and lessons_left:
            network.fill_in_teachers(table, seen.actions_of(self.teacher))
        noise_share, heed = self.noise_share or 1, lessons_left * lessons_left
        # Under less noise, a smaller step changes the likelihood of its actions as much.
        rate = schedule.rate * left * (sqrt(noise_share) + _TAUGHT_RATE * heed)
        imitation = _IMITATION * heed * heed
        adam, width = self.adam, unrolled.memory.shape[1]
        factors, smallness = network.scales / _UPDATE, 1 / (1 + np.square(self.average / _SMALL))
        lasso = schedule.lasso * (1 - left) * (1 - left) * smallness * network.is_prunable
        for _ in range(schedule.epochs):
            updates = max(1, round(len(memories) / width))
            for own in np.resize(random.permutation(len(memories)), (updates, width)):
                unrolled.memory[network.memory] = memories[own].T
                unrolled.forward(network.in_links(adam.weights), table, windows[own].T)
                network.fill_in_errors(unrolled, self.spread, schedule.entropy * left, imitation)
                adam = adam.after(unrolled.gradient() * factors, rate, lasso)
        return self.replace(
            adam=adam,
            average=self.average + (adam.weights - self.average) / (1 + _AVERAGED * self.age),
            spread=noise_share * (_SPREADS[1] + left * (_SPREADS[0] - _SPREADS[1])),
            statistics=sensor_statistics(_tally(seen.sensors), self.statistics, 1 / (2 + self.age)),
            features=self.features.refitted(inputs, 1 / (2 + self.age)),
            returns=moments,
            longest=longest,
            trial_steps=count / seen.is_last.sum(),
            age=self.age + 1,
            steps=self.steps + count,
        )

    def _table(self, network: ActorCritic, readings: Any, inputs: Any, times: Floats) -> Any:
        """With all that is known before the replay. Its last row, of zeros, fills up windows."""
        centres, deviations = np.array(
            standardisation(network.interface, self.statistics), np.float32
        )
        table = np.zeros((len(readings) + 1, network.inputs), np.float32)
        table[:-1, : network.sensors] = np.clip(
            (readings - centres) / deviations, -_OUTLIER, _OUTLIER
        )
        table[:-1, network.sensors + CLOCK] = 3 * times - 1.5
        self.features.fill_in(table, inputs)
        return table

    def _replayed(self, network: ActorCritic, table: Any, starts: Rows) -> tuple[Any, ...]:
        """The network, each window's rows and first memory, and the outputs and value by row."""
        lengths, steps = np.diff(starts), _WINDOW
        while steps > max(lengths.mean() / 2, 4):
            steps //= 2
        unrolled = Unrolled(network.links, network.inputs, steps, _UPDATE // steps)
        nodes, width = [*network.outputs, -1], unrolled.memory.shape[1]
        weights = network.in_links(self.adam.weights)
        windows, memories, sums = [], [], np.zeros((len(nodes), len(table)), np.float32)
        order = np.argsort(-lengths, kind="stable")
        for group in np.split(order, range(width, len(order), width)):
            firsts, ends = np.zeros((2, width), np.intp)
            firsts[: len(group)], ends[: len(group)] = starts[group], starts[group + 1]
            unrolled.memory[:] = 0
            for start in range(0, lengths[group[0]], steps):
                rows = firsts + np.arange(start, start + steps)[:, None]
                rows[rows >= ends] = -1
                windows.append(rows.T[rows[0] >= 0])
                memories.append(unrolled.memory[network.memory].T[rows[0] >= 0])
                unrolled.forward(weights, table, rows)
                sums[:, rows] = unrolled.sums[nodes, 1:-1]
                unrolled.memory[:] = unrolled.values[network.inputs :, -2]
        return unrolled, np.concatenate(windows), np.concatenate(memories), sums[:, :-1]


def _left_of_cycle(steps: int, cycle: int) -> float:
    while steps >= cycle:
        steps, cycle = steps - cycle, 2 * cycle
    return 1 - steps / cycle


def _tally(sensors: NDArray[np.float32]) -> Floats:
    """From every few rows, which is as good and much quicker."""
    few, tally = sensors[::7].astype(np.float64), np.zeros((len(STATISTICS), sensors.shape[1]))
    tally[MEAN], tally[MEAN_SQUARE] = few.mean(axis=0), (few * few).mean(axis=0)
    tally[MINIMUM], tally[MAXIMUM] = few.min(axis=0), few.max(axis=0)
    return tally


@cache
def _quantiles() -> NDArray[np.float32]:
    """Rounded, since the last bit of a logarithm differs between maths libraries."""
    shares = ((np.arange(_QUANTILES) + 0.5) / _QUANTILES).tolist()
    both = [(-log(-log(share)), NormalDist().inv_cdf(share)) for share in shares]
    return np.round(both, 5).T.astype(np.float32)
