"""The papers' three games, written on the public contract like anyone's.

`arena` holds the bodies and their movement, `sensors` what NPCs sense, `enemy` the scripts, and
`scene` the shapes. Each game's own file adds who hits whom. A change to how a game plays needs a
new `version` of it.
"""

from modewright.games import battle, predator_prey, ramming

BUILT_IN = {game.name: game for game in (ramming.GAME, predator_prey.GAME, battle.GAME)}

__all__ = ["BUILT_IN"]
