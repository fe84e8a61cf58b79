"""A brain: a small recurrent network with one or more modes of behaviour.

- `Brain`, `Team`: the network, and a mixed team of them.
- `Interface`, `Sensor`, `Continuous`, `Discrete`: what a brain senses and does.
- `Limits`: how slow and steady it must be.
- `file` loads and saves them. It is not imported here, since a worker starts sooner without it.
- `program` is the flat form that runs, which `words` describes and `assembler` writes.
- `forward` is one step of it, made of `neurons`, `actions` and `human_limits`, through `ports`.
- `controller` is a running team.
- `npc` runs one brain for a user's own Python code.
"""

from modewright.brain.interface import BIAS, Action, Continuous, Discrete, Interface, Limits, Sensor
from modewright.brain.network import Brain, Mode, Origin, Team, members_of

__all__ = [
    "BIAS",
    "Action",
    "Brain",
    "Continuous",
    "Discrete",
    "Interface",
    "Limits",
    "Mode",
    "Origin",
    "Sensor",
    "Team",
    "members_of",
]
