"""A batch's brains as an engine is sent them: files, and rows of weights for `Variants`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import cycle
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import Lineup, RandomBrain, RoleVariants, Variants
from modewright.brain import Brain, Origin
from modewright.brain.file import to_data
from modewright.engines.game import EngineGame

# A parent is played again in every generation.
_files: WeakKeyDictionary[Brain, str] = WeakKeyDictionary()


class SentLineups(NamedTuple):
    files: list[str]
    # Where each lineup's files start, and the last's end. With none, all lineups share all files.
    starts: list[int]
    # For each lineup and NPC: its file, and where its weights start or else -1.
    places: NDArray[np.int64]
    weights: NDArray[Any]  # a row for each lineup


def sent_lineups(lineups: Sequence[Lineup], game: EngineGame, roles: Sequence[int]) -> SentLineups:
    """`roles` has the index of each NPC's role, or only 0 in a game with none."""
    count = len(lineups)
    places = np.zeros((count, game.team_size, 2), np.int64)
    if not isinstance(lineups, Variants):
        files, starts = [], [0]
        for index, lineup in enumerate(lineups):
            files += (own := _entries(lineup, roles))
            places[index, :, 0], places[index, :, 1] = starts[-1] + np.arange(len(own)), -1
            starts.append(len(files))
        return SentLineups(files, starts, places, np.zeros((count, 0)))
    weights: NDArray[Any]
    if isinstance(lineups, RoleVariants):
        files, places[..., 0] = _entries(lineups.topology, roles), range(len(roles))
        parts = [each.weights.take(_by_target(each.brain), 1) for each in lineups.varied.values()]
        weights, start, places[..., 1] = np.hstack([each[:count] for each in parts]), 0, -1
        for npcs, part in zip(lineups.varied, parts):
            places[:, npcs, 1] = start + weights.shape[1] * np.arange(count)[:, None]
            start += part.shape[1]
    else:
        files = _entries([lineups.brain], roles)
        weights = lineups.weights.take(_by_target(lineups.brain), -1).reshape(count, -1)
        members = np.arange(count * len(lineups.topology)).reshape(count, -1)
        places[..., 1] = members * len(lineups.brain.links)
    if game.bits == 64:
        # With the digits that a brain's file and its export would have.
        weights = weights.astype(str).astype(np.float64)
    return SentLineups(files, [], places, weights)


def _entries(lineup: Sequence[Brain | None], roles: Sequence[int]) -> list[str]:
    """One for each NPC, unless the game has no roles and all share it."""
    return [
        f'{{"role": {role}}}'
        if brain is None or isinstance(brain, RandomBrain)
        else f'{{"role": {role}, "file": {_file(brain)}}}'
        for brain, role in zip(lineup or [None] * len(roles), cycle(roles))
    ]


@lru_cache(maxsize=64)
def _by_target(brain: Brain) -> NDArray[np.intp]:
    return np.argsort(brain.links["target"], kind="stable")


def _file(brain: Brain) -> str:
    if brain not in _files:
        bare = replace(brain, links=brain.links[_by_target(brain)], origin=Origin())
        _files[brain] = json.dumps(to_data(bare, with_meanings=False), ensure_ascii=False)
    return _files[brain]
