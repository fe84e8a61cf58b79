"""The networks that a role's learners start from, and how many are left as a run goes on."""

from dataclasses import replace

import numpy as np

from modewright.backends.batch import MAXIMUM, MINIMUM
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.search.auto.topology import MOST_WEIGHTS, Network, Shape

# With opposed sides, any further starters take the last shape, and are `unwatchful`.
_SHAPES = (Shape(modes=3), Shape(hidden=10), Shape(latches=4), Shape(modes=1, hidden=6))
# With opposed sides, and among allies, whose scores say far more.
_TRIALS_A_WEIGHT, _ALLIES_TRIALS_A_WEIGHT = 400, 100
# The shares of a run's limit at which the learners are first and last halved.
_FIRST_HALVING, _LAST_HALVING = 0.35, 0.8
FIRST_FURTHER = len(_SHAPES)


def starters(role: GameSpec, most: int, trials: float, is_opposed: bool) -> list[Network]:
    """Those that `trials` can pay for, or else one that is linear."""
    linear, networks = Network.first_for(role), list[Network]()
    affordable = trials / (_TRIALS_A_WEIGHT if is_opposed else _ALLIES_TRIALS_A_WEIGHT)
    further = _SHAPES[-1:] * (most - FIRST_FURTHER) if is_opposed else ()
    for shape in (*_SHAPES, *further):
        network = shape.grown_from(linear, range(len(linear.modes)))
        if network.size <= min(affordable, MOST_WEIGHTS):
            networks.append(network)
            affordable -= network.size
    return networks[:most] or [linear]


def unwatchful(network: Network, against_idle: Floats, against_random: Floats) -> Network:
    """Without the sensors that only an opponent's acts move, by an idle NPC's `Outcome.sensors`.

    Samples learn to upset an opponent by what they show it, which works on no stranger. A brain
    that does not look cannot be upset, and where it need not look it also learns sooner.
    """
    idle, random = (
        (each[..., MAXIMUM, :] > each[..., MINIMUM, :]).any(axis=(0, 1))
        for each in (against_idle, against_random)
    )
    linked = network.linked.copy()
    linked[:, np.flatnonzero(random & ~idle)] = False
    return replace(network, linked=linked)


def survivors(started: int, share_used: float) -> int:
    """Successive halving, at even intervals."""
    shares = np.linspace(_LAST_HALVING, _FIRST_HALVING, (started - 1).bit_length())
    return -(-started >> int((shares <= share_used).sum()))
