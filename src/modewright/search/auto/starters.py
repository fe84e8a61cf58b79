"""The networks that a role's learners start from, and how many are left as a run goes on."""

from modewright.contract.game import GameSpec
from modewright.search.auto.topology import MOST_WEIGHTS, Network, Shape

_SHAPES = (Shape(modes=3), Shape(hidden=10), Shape(latches=4), Shape(modes=1, hidden=6))
# With opposed sides, and among allies, whose scores say far more.
_TRIALS_A_WEIGHT, _ALLIES_TRIALS_A_WEIGHT = 400, 100
# From these shares of a run's limit on, half of a role's learners are left, and then one.
_HALVING_SHARES = (0.35, 0.8)


def starters(role: GameSpec, most: int, trials: float, is_opposed: bool) -> list[Network]:
    """Those that `trials` can pay for, or else one that is linear."""
    linear, networks = Network.first_for(role), list[Network]()
    affordable = trials / (_TRIALS_A_WEIGHT if is_opposed else _ALLIES_TRIALS_A_WEIGHT)
    for shape in _SHAPES:
        network = shape.grown_from(linear, range(len(linear.modes)))
        if network.size <= min(affordable, MOST_WEIGHTS):
            networks.append(network)
            affordable -= network.size
    return networks[:most] or [linear]


def survivors(most: int, share_used: float) -> int:
    """Successive halving."""
    most = min(most, len(_SHAPES))
    return (most, -(-most // 2), 1)[sum(share_used >= share for share in _HALVING_SHARES)]
