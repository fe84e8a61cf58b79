"""The search. It sees scores, and never a game's insides.

`search.Search` drives one `Method` through a game's stages. `methods` lists the built-in
ones, which are in `papers` and `auto`, and loads a user's own. `choices` lists what a population
offers, `champion` picks from it, and `simplify` trims the brain picked.

The names below are public: they are what a user's method imports. docs/methods.md shows one.
"""

from modewright.backends.batch import Batch, Outcome
from modewright.search.construction import sparse_brain
from modewright.search.matches import Matches
from modewright.search.method import Generation, Method
from modewright.search.papers import mutation
from modewright.search.settings import SearchSettings, setting
from modewright.search.state import FloatArray, IntArray, Pool, State, StoredBrain

__all__ = [
    "Batch",
    "FloatArray",
    "Generation",
    "IntArray",
    "Matches",
    "Method",
    "Outcome",
    "Pool",
    "SearchSettings",
    "State",
    "StoredBrain",
    "mutation",
    "setting",
    "sparse_brain",
]
