"""Checks on what a method hands over. Compiled code trusts its indices, so they come first."""

from collections.abc import Iterable, Sequence
from weakref import WeakSet

import numpy as np

from modewright.backends.batch import Batch, Variants
from modewright.brain import Brain, Interface
from modewright.contract.game import GameSpec, Varied
from modewright.core import limits
from modewright.core.errors import quoted
from modewright.core.files import naming

_FITTED = ("sensor_names", "action_names", "output_slices", "tasks", "limits")
# A parent is played again in every generation.
_sound: WeakSet[Brain] = WeakSet()


def require_playable(game: GameSpec, trials: int, cause: str) -> None:
    """Refuse to play more `trials` of each task at once than memory should be asked to hold."""
    scores = trials * len(game.trial_tasks) * game.team_size * len(game.scoreboard.fields)
    with naming(cause):
        limits.require_within("trials of one task at once", trials, limits.TRIALS)
        limits.require_within("scores at once, over all trials and NPCs", scores, limits.SCORES)


def require_batches(game: GameSpec, batches: Sequence[Batch]) -> None:
    if not (isinstance(batches, Sequence) and all(isinstance(each, Batch) for each in batches)):
        raise TypeError(f"ask() should return a list of Batch; got {quoted(batches)}")
    if not batches:
        raise ValueError("ask() gave no trials")
    trials = sum(np.size(batch.seeds) for batch in batches)
    require_playable(game, trials // len(game.trial_tasks), "one generation")
    for batch in batches:
        seeds = batch.seeds
        stage = batch.stage.stage if isinstance(batch.stage, Varied) else batch.stage
        if not (np.size(seeds) and np.shape(seeds)[:-1] == (len(batch.lineups),)):
            raise ValueError("a batch needs lineups, and a row of seeds for each")
        if getattr(seeds, "dtype", None) != np.int64 or seeds.min() < 0 or seeds.max() >= 2**31:
            raise ValueError("a batch's seeds should be an array of int64, from 0 to 2**31 - 1")
        if batch.task not in game.trial_tasks:
            raise ValueError(f"no trial starts in the task {batch.task!r}")
        if stage is not None and stage not in range(len(game.stages)):
            raise ValueError(f"the game has no stage {stage!r}")
        if isinstance(batch.lineups, Variants):
            _require_weights(batch.lineups.weights)
        require_lineups(game, batch.topologies)


def require_lineups(game: GameSpec, lineups: Iterable[Sequence[Brain]]) -> None:
    sizes = set()
    for lineup in lineups:
        if not (isinstance(lineup, tuple) and all(isinstance(each, Brain) for each in lineup)):
            raise TypeError(f"a lineup should be a tuple of brains; got {quoted(lineup)}")
        sizes.add(len(lineup))
        for brain in lineup:
            _require_brain(brain, game.interface)
    if sizes - {0} not in (set(), {1}, {game.team_size}):
        raise ValueError(f"lineups should all have 1 brain, or all have {game.team_size}")


def _require_brain(brain: Brain, game: Interface) -> None:
    own = brain.interface
    if own is not game and not all(getattr(own, n) == getattr(game, n) for n in _FITTED):
        raise ValueError("a brain should be made on `game.interface`, or be `fitted_to` it")
    if brain in _sound:
        return
    links, count = brain.links, brain.neuron_count
    limits.require_within("neurons in a brain", count, limits.NEURONS)
    limits.require_within("links in a brain", len(links), limits.LINKS)
    limits.require_within("modes in a brain", len(brain.modes), limits.MODES)
    _require_weights(links["weight"])
    for what, indices, end in (
        ("a link's source", links["source"], brain.sensor_count + count),
        ("a link's target", links["target"], count),
        ("a mode's neuron", np.array([n for mode in brain.modes for n in mode.neurons]), count),
    ):
        if len(indices) and not 0 <= indices.min() <= indices.max() < end:
            raise ValueError(f"{what} should be from 0 to {end - 1}")
    if {len(mode.outputs) for mode in brain.modes} != {game.output_count}:
        raise ValueError(f"a brain needs modes, each with {game.output_count} outputs")
    if {mode.task for mode in brain.modes} not in ({None}, set(range(len(game.tasks)))):
        raise ValueError("either no mode should have a task, or each task should have a mode")
    # A brain keeps its flat form, so a change in place would never be played.
    links.flags.writeable = False
    _sound.add(brain)


def _require_weights(weights: np.ndarray) -> None:
    if not (abs(weights) <= limits.MAGNITUDE).all():
        raise ValueError(f"a weight should be a number of at most {limits.MAGNITUDE:g} in size")
