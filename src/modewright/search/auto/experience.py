"""The steps of some noisy trials, laid out for learning by gradient."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import Batch, Outcome, Trace, noise_row
from modewright.backends.recording import Recording, conduct
from modewright.brain import Brain, Limits
from modewright.contract.objectives import Floats
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.jit.kernel import Kernel

Rows = NDArray[np.intp]
# The squares of returns must not overflow.
_LARGEST_SCORE = 1e100


class Experience(NamedTuple):
    """A row for each step of each living NPC. Those of one life stand together, in order."""

    sensors: NDArray[np.float32]  # [row, sensor], as the brain reads them
    allowed: NDArray[np.bool_]  # [row, output], with no outputs in a game without masks
    noise: NDArray[np.float32]  # [row, output]
    tasks: Rows
    clocks: Rows
    starts: Rows  # of the lives, and then where the last ends
    # These go by the team's steps, with the trials end to end.
    scores: Floats  # [step, field]
    is_last: NDArray[np.bool_]
    alive: NDArray[np.bool_]  # [npc, step]

    @classmethod
    def of(cls, batches: Sequence[Batch], outcomes: Sequence[Outcome]) -> Self | None:
        """None if the game did not give its scores at each step. The batches share their noise."""
        traces = [trace for outcome in outcomes for trace in outcome.traces if len(trace.tasks)]
        if not traces or any(trace.scores is None for trace in traces):
            return None
        whole: Any = Trace(*map(np.concatenate, zip(*traces)))
        lengths = np.array([len(trace.tasks) for outcome in outcomes for trace in outcome.traces])
        seeds = np.concatenate([batch.seeds[0] for batch in batches]).repeat(lengths)
        clocks = np.arange(len(seeds)) - (lengths.cumsum() - lengths).repeat(lengths)
        is_last, team, noise = np.roll(clocks == 0, -1), whole.alive.shape[1], batches[0].noise
        scores = whole.scores / team
        # Some scores, such as jitter, are only known at the end.
        finals = np.concatenate([outcome.scores[0] for outcome in outcomes])
        scores[is_last] = finals[lengths > 0].mean(axis=-1)
        npcs, steps = np.nonzero(whole.alive.T)
        if not (len(steps) and (abs(scores) < _LARGEST_SCORE).all()):
            return None
        lives = npcs * len(seeds) + steps - clocks[steps]
        is_first = whole.forgetting[steps, npcs] | (np.diff(lives, prepend=-1) != 0)
        # A brain that reacts late reads an earlier step of its life, or else the first.
        rows, reaction = np.arange(len(steps)), batches[0].lineups[0][0].interface.limits.reaction
        read = np.maximum(rows - reaction, np.maximum.accumulate(rows * is_first))
        sensors = whole.sensors[steps[read], :, npcs]
        return cls(
            np.where(abs(sensors) < SENSOR_MAGNITUDE, sensors, 0),
            whole.allowed[steps, :, npcs],
            noise[noise_row(noise, seeds[steps], clocks[steps], npcs, team)],
            np.broadcast_to(whole.tasks.T, whole.alive.T.shape)[npcs, steps],
            clocks[steps],
            np.append(np.flatnonzero(is_first), len(steps)),
            scores,
            is_last,
            np.ascontiguousarray(whole.alive.T),
        )

    def actions_of(self, brain: Brain) -> NDArray[np.float32]:
        """What another brain would have done, by [row, action]. Its memory follows each life."""
        # Short lives share a lane, or many of them beside a long one would take much room.
        firsts = np.unique(self.starts[:-1] // np.diff(self.starts).max(), return_index=True)[1]
        edges = self.starts[[*firsts, -1]]
        rows = edges[:-1] + np.arange(np.diff(edges).max())[:, None]
        alive, is_first = rows < edges[1:], np.isin(rows, self.starts)
        rows *= alive
        lives = Recording(self.sensors[rows], alive, is_first, self.tasks[rows], self.allowed[rows])
        # The sensors are already as late as its reaction would make them.
        return lives.while_alive(conduct(brain.with_limits(Limits()), lives).actions)

    def returns(self, worths: Floats, values: Floats, discount: float, reliance: float) -> Floats:
        """TD(lambda) returns by row, where lambda is 1 less the `reliance` on the rows' `values`.

        A reward is the change in the scores, each at its worth. The dead share in their team's.
        """
        fitness = (self.scores * worths).sum(axis=1)
        rewards = np.diff(fitness, prepend=0)
        # What a trial is worth as it starts is no action's doing, unless it is already over.
        is_first = np.roll(self.is_last, 1)
        rewards[is_first] = (fitness * self.is_last)[is_first]
        returns = np.array(values, np.float64)
        _kernel()(rewards, self.is_last, self.alive, discount, reliance, returns)
        return returns


@cache
def _kernel() -> Kernel:
    return Kernel(_discounted, "learning by gradient")


def _discounted(
    rewards: Any, is_last: Any, alive: Any, discount: float, reliance: float, returns: Any
) -> None:
    """`returns` comes with the values."""
    row, later = len(returns), 0.0
    for npc in range(len(alive) - 1, -1, -1):
        for step in range(len(rewards) - 1, -1, -1):
            later = rewards[step] + (0.0 if is_last[step] else discount * later)
            if alive[npc, step]:
                row -= 1
                returns[row], later = later, later + reliance * (returns[row] - later)
