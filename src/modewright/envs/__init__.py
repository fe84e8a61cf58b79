"""Gymnasium and PettingZoo environments as games, and our games as PettingZoo environments.

- `sources` turns a name or a factory into an `environment.Environment`, which is a game.
- `makers` constructs the environments, and `generators` tames those that ignore their seed.
- `spaces` turns spaces into sensors and actions, and `seats` gives each agent its share of them.
- `intake` reads observations, and `stepping` is the compiled loop around a Gymnasium environment.
- `worlds` plays the trials, and `survey` plays a few at random to learn the sensors' scales.
- `parallel` goes the other way round.

Importing this package imports neither library.
"""

from modewright.envs.sources import from_gymnasium, from_pettingzoo

__all__ = ["from_gymnasium", "from_pettingzoo"]
