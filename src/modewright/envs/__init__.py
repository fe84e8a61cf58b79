"""Gymnasium and PettingZoo environments as games, and our games as PettingZoo environments.

- `sources` turns a name or a function into an `environment.Environment`, which is a game.
- `factory` constructs the environments, and `generators` seeds what `reset(seed)` does not.
- `spaces` turns spaces into each agent's sensors and actions, and `codec` carries values across.
- `worlds` plays the trials, and `calibration` plays a few at random to learn the sensors' scales.
- `parallel` goes the other way round.

Importing this package imports neither library.
"""

from modewright.envs.sources import from_gymnasium, from_pettingzoo

__all__ = ["from_gymnasium", "from_pettingzoo"]
