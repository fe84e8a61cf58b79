"""`stay_near`: a trust region in behaviour around the brain that a search began with."""

from typing import Self

import numpy as np

from modewright.backends.recording import Recording, conduct
from modewright.brain import Brain, Limits
from modewright.contract.objectives import Floats
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.instance import Instance
from modewright.search.cloning import Examples, agreement
from modewright.search.state import FloatArray, IntArray, State

_EXAMPLES = 400
# Each try keeps this share of the way from the anchor. The last keeps none.
_KEPT = (1.0, 0.95, 0.85, 0.7, 0.5, 0.25, 0.0)


class Anchor(State):
    """The first brain's weights, and its actions on some examples. All instances have its links."""

    weights: FloatArray
    sensors: FloatArray
    actions: FloatArray
    tasks: IntArray
    share: float

    @classmethod
    def at(cls, brain: Brain, examples: Examples, share: float) -> Self:
        count = len(examples.tasks)
        sensors, _, tasks = examples.only(np.unique(np.arange(_EXAMPLES) * count // _EXAMPLES))
        done = conduct(brain.with_limits(Limits()), Recording.of_moments(sensors, tasks))
        weights, actions = brain.links["weight"].copy(), done.actions[0]
        return cls(weights=weights, sensors=sensors, actions=actions, tasks=tasks, share=share)

    def holding(self, instance: Instance) -> Instance:
        """Drawn back for as long as it acts too differently."""
        mean, average = (
            self._held(instance.encoding, each)
            for each in (instance.strategy.mean, instance.average)
        )
        return instance.replace(strategy=instance.strategy.replace(mean=mean), average=average)

    def _held(self, encoding: Encoding, vector: Floats) -> Floats:
        home = encoding.vector(np.tile(self.weights.astype(np.float64), (encoding.members, 1)))
        examples = Examples(self.sensors, self.actions, self.tasks)
        for kept in _KEPT:
            tried = home + kept * (vector - home)
            lineup = encoding.variants(tried[None])[0]
            if all(agreement(brain, examples) >= self.share for brain in lineup):
                break
        return tried
