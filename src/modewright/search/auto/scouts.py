"""Once a race is won, copies of the winner walk along the front, each towards one objective.

The race ends at one trade-off. What the scouts pass on their way gives the user the others.
"""

import numpy as np

from modewright.contract.objectives import Floats
from modewright.search.auto.merit import Scale
from modewright.search.auto.race import LAST_DROP, Runner

# What a scout would give up of the other objectives, as the log of a factor, to close the winner's
# whole gap to the best seen on its own: at the start of its walk, and at the end.
_FIRST_PRICE, _LAST_PRICE = 1.0, 16.0
# As a share of the objective's scale.
_LEAST_GAP = 1e-3


def scouting(
    scouts: list[Runner], winner: Runner, scale: Scale, ideal: Floats, share_run: float
) -> list[Runner]:
    """The scouts for this point of the run, each with its emphasis for it."""
    walked = (share_run - LAST_DROP) / (1 - LAST_DROP)
    if not (0 <= walked < 1 and len(ideal) > 1):
        return []
    if not winner.age:
        return scouts
    gaps = (ideal - winner.form) / scale.spread
    aims = [int(scout.emphasis.argmax()) for scout in scouts]
    if not scouts:
        aims = np.flatnonzero(gaps > _LEAST_GAP).tolist()
        scouts = [winner] * len(aims)
    price = _FIRST_PRICE * (_LAST_PRICE / _FIRST_PRICE) ** walked
    emphases = 1 + np.diag(price / np.maximum(gaps, _LEAST_GAP))
    return [scout._replace(emphasis=emphases[aim]) for scout, aim in zip(scouts, aims)]
