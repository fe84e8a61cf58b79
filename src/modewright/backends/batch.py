"""A request for trials, and its answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modewright.backends.jitter import SIDES
from modewright.brain import Brain, Interface, Mode
from modewright.brain.network import LINK
from modewright.brain.ports import VECTOR
from modewright.contract.game import Conditions, GameSpec
from modewright.contract.trial import AT_RANDOM, BY_BRAIN, BY_SCRIPT
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.jit.addresses import disjoint_arguments
from modewright.jit.lanes import float_at, maximum, minimum, where

# One brain that the whole team shares, or one for each NPC. They must be `fitted_to` the game.
# In a game with roles there is one for each NPC, fitted to its role.
Lineup = tuple[Brain, ...]
# No brain: each NPC takes a fresh uniform action at each step, drawn from the trial's seed.
RANDOM: Lineup = ()
NO_HORIZON = 2**62

# The statistics in `Outcome.sensors`.
MEAN, MEAN_SQUARE, MINIMUM, MAXIMUM, LAST = STATISTICS = range(5)
_LARGEST, _INFINITY = np.float32(SENSOR_MAGNITUDE), np.float32(np.inf)


class RandomBrain(Brain):
    """In a game with roles, it stands in a lineup for one NPC's random play."""


class ScriptBrain(Brain):
    """It stands in a lineup for the script of that NPC's role."""


def players_of(lineup: Lineup) -> list[int]:
    kinds = {RandomBrain: AT_RANDOM, ScriptBrain: BY_SCRIPT}
    return [kinds.get(type(brain), BY_BRAIN) for brain in lineup]


def linkless(interface: Interface, kind: type[Brain] = Brain) -> Brain:
    outputs = tuple(range(interface.output_count))
    return kind(interface, len(outputs), np.zeros(0, LINK), (Mode(outputs),))


def brains_of(lineup: Lineup, game: GameSpec) -> Lineup:
    """The brains to run. For `RANDOM` that is one with no links, which only counts its steps."""
    if not lineup:
        return (linkless(game.interface),)
    return tuple(_widened(brain, game) for brain in lineup) if game.roles else lineup


# An opponent is played again and again.
@lru_cache(maxsize=256)
def _widened(brain: Brain, game: GameSpec) -> Brain:
    """A role's brain on the sensors and actions of all roles. Its links keep their order."""
    own, names = brain.interface, brain.neuron_names
    if extra := tuple(a for a in game.actions if a.name not in own.action_names):
        interface = replace(own, actions=own.actions + extra)
        # One more neuron, with no links, serves for all of them.
        idle = (brain.neuron_count,) * (interface.output_count - own.output_count)
        brain = replace(
            brain,
            interface=interface,
            neuron_count=brain.neuron_count + 1,
            modes=tuple(mode._replace(outputs=mode.outputs + idle) for mode in brain.modes),
            neuron_names=names and (*names, "idle"),
        )
    return brain.fitted_to(game.interface)


class Variants(Sequence[Lineup]):
    """A lineup for each of `weights[vector, link]`: `brain` with those weights, for a whole team.

    With `weights[vector, npc, link]` the lineups are mixed teams.
    Backends play them without making a `Brain` of each, and several at once.
    """

    def __init__(self, brain: Brain, weights: ArrayLike) -> None:
        self.brain, self.weights = brain, np.asarray(weights, np.float32)
        if self.weights.ndim not in (2, 3) or self.weights.shape[-1] != len(brain.links):
            raise ValueError(
                f"expected a row of {len(brain.links)} weights for each variant; "
                f"got the shape {self.weights.shape}"
            )

    def __len__(self) -> int:
        return len(self.weights)

    @overload
    def __getitem__(self, index: int) -> Lineup: ...
    @overload
    def __getitem__(self, index: slice) -> "Variants": ...
    def __getitem__(self, index: int | slice) -> "Lineup | Variants":
        if isinstance(index, slice):
            return Variants(self.brain, self.weights[index])
        links = np.tile(self.brain.links, (len(self.topology), 1))
        links["weight"] = self.weights[index]
        return tuple(replace(self.brain, links=each) for each in links)

    @property
    def topology(self) -> Lineup:
        """Any of the lineups, but for its weights."""
        return (self.brain,) * (self.weights.shape[1] if self.weights.ndim == 3 else 1)


class RoleVariants(Variants):
    """For a game with roles: `brains`, but each range of NPCs in `varied` plays its variants."""

    def __init__(self, brains: Lineup, varied: Mapping[range, Variants]) -> None:
        self.brains, self.varied = brains, varied

    def __len__(self) -> int:
        return min(map(len, self.varied.values()))

    def __getitem__(self, index: Any) -> Any:
        own = {npcs: each[index] for npcs, each in self.varied.items()}
        return RoleVariants(self.brains, own) if isinstance(index, slice) else self._with(own)

    @property
    def topology(self) -> Lineup:
        return self._with({npcs: each.topology for npcs, each in self.varied.items()})

    def _with(self, own: Mapping[range, Lineup]) -> Lineup:
        changed = {npc: brain for npcs, [brain] in own.items() for npc in npcs}
        return tuple(changed.get(npc, brain) for npc, brain in enumerate(self.brains))


class Chunk(NamedTuple):
    """The part of a batch that one worker plays in one go."""

    batch: int
    lineups: slice
    trials: slice


@dataclass(frozen=True)
class Batch:
    """Each lineup plays `task` once for each of its `seeds[lineup, trial]`.

    All lineups but `RANDOM` are equally long. `stage` picks the rules of one of the game's stages.
    `traced` asks for `Outcome.traces`, `observed` for `Outcome.sensors` (of `observed_npcs`), and
    `jitter` for `Outcome.reversals`. A traced batch may have `noise[row, output]`, which is added
    to the sums of the outputs, as `noise_row` says. Its traces then have scores.
    The compiled loop cuts a trial short at the `horizon`, in steps, and scores it as it stands.
    Other backends play on, as it does if the game cannot be scored then.
    """

    lineups: Sequence[Lineup]
    task: int
    seeds: NDArray[np.int64]
    stage: Conditions = None
    traced: bool = False
    observed: bool = False
    observed_npcs: slice = field(default_factory=lambda: slice(None))
    jitter: bool = False
    noise: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    horizon: int = NO_HORIZON

    @property
    def topologies(self) -> Sequence[Lineup]:
        """The lineups, except that one stands for all `Variants`."""
        return [self.lineups.topology] if isinstance(self.lineups, Variants) else self.lineups

    @property
    def has_horizon(self) -> bool:
        return self.horizon < NO_HORIZON

    def part(self, chunk: Chunk) -> "Batch":
        seeds = self.seeds[chunk.lineups, chunk.trials]
        return replace(self, lineups=self.lineups[chunk.lineups], seeds=seeds)


class Trace(NamedTuple):
    """What each NPC met in one trial. The first index is the step."""

    sensors: NDArray[np.float32]  # [step, sensor, npc]
    alive: NDArray[np.bool_]  # [step, npc]
    forgetting: NDArray[np.bool_]  # [step, npc]: memory was cleared before this step
    tasks: NDArray[np.int64]  # [step], or [step, npc] in an engine's noisy trial
    allowed: NDArray[np.bool_] | None = None  # [step, output, npc], where the masks are known
    scores: NDArray[np.float64] | None = None  # [step, field]: the team's totals after the step


def noise_row(noise: Any, seed: Any, step: Any, npc: Any, team: int) -> Any:
    return (seed + step * team + npc) % len(noise)


@dataclass(frozen=True)
class Outcome:
    scores: NDArray[np.float64]  # [lineup, trial, field of the scoreboard, npc]
    steps: NDArray[np.int64]  # [lineup, trial]
    usage: NDArray[np.int64]  # [lineup, brain in it, task, mode]: NPC steps
    # [lineup, trial, statistic, sensor], as `tally_sensors` says. Empty unless `observed`.
    sensors: NDArray[np.float64]
    # [lineup, trial, row, npc], as `tally_reversals` says. Empty unless `jitter`.
    reversals: NDArray[np.int32]
    traces: list[Trace] = field(default_factory=list)  # for a traced batch, by lineup and trial

    @classmethod
    def blank(cls, game: GameSpec, batch: Batch) -> "Outcome":
        lineups, trials = batch.topologies, batch.seeds.shape
        brains = max(1, *map(len, lineups))
        modes = max((len(brain.modes) for lineup in lineups for brain in lineup), default=1)
        observed = trials if batch.observed else (0, 0)
        counted = trials if batch.jitter else (0, 0)
        return cls(
            np.zeros((*trials, len(game.scoreboard.fields), game.team_size)),
            np.zeros(trials, np.int64),
            np.zeros((len(batch.lineups), brains, len(game.tasks), modes), np.int64),
            np.zeros((*observed, len(STATISTICS), len(game.interface.sensors))),
            np.zeros((*counted, SIDES + len(game.actions), game.team_size), np.int32),
        )

    def fill(self, chunk: Chunk, part: "Outcome") -> None:
        """Take in the outcome of `batch.part(chunk)`."""
        place = chunk.lineups, chunk.trials
        self.scores[place], self.steps[place] = part.scores, part.steps
        self.sensors[place] = part.sensors
        # A backend also counts them for a game that scores jitter, though the batch did not ask.
        if self.reversals.size:
            self.reversals[place] = part.reversals
        _, brains, _, modes = part.usage.shape
        self.usage[chunk.lineups, :brains, :, :modes] += part.usage
        self.traces.extend(part.traces)


def tally_sensors(statistics: Any, count: int, sensors: Any, counted: Any, team: int) -> int:
    """Add one step's `sensors[sensor, npc]` to a trial's `statistics[statistic, sensor]`.

    They cover `count` readings so far, one for each `counted` NPC in each step; the new count is
    returned. `LAST` is the mean in the last step with such an NPC. A reading that is NaN or beyond
    `SENSOR_MAGNITUDE` counts as 0. Where `team` is a constant, LLVM takes several sensors at once.
    """
    disjoint_arguments()
    living = 0
    for npc in range(team):
        living += 1 if counted[npc] else 0
    if not living:
        return count
    for sensor in range(0 if count else len(sensors)):
        statistics[MINIMUM, sensor], statistics[MAXIMUM, sensor] = np.inf, -np.inf
    per_npc, rate = 1 / living, living / (count + living)
    for sensor in range(len(sensors)):
        total, squares, low, high = 0.0, 0.0, _INFINITY, -_INFINITY
        for npc in range(team):
            value = float_at(sensors, sensor * team + npc)
            value = where((abs(value) < _LARGEST) & counted[npc], value, np.float32(0))
            low = minimum(low, where(counted[npc], value, _INFINITY))
            high = maximum(high, where(counted[npc], value, -_INFINITY))
            wide = np.float64(value)
            total, squares = total + wide, squares + wide * wide
        statistics[MINIMUM, sensor] = minimum(statistics[MINIMUM, sensor], low)
        statistics[MAXIMUM, sensor] = maximum(statistics[MAXIMUM, sensor], high)
        statistics[LAST, sensor] = total * per_npc
        statistics[MEAN, sensor] += (total * per_npc - statistics[MEAN, sensor]) * rate
        mean_square = statistics[MEAN_SQUARE, sensor]
        statistics[MEAN_SQUARE, sensor] += (squares * per_npc - mean_square) * rate
    return count + living


def joined(
    game: GameSpec, batches: Sequence[Batch], chunks: Sequence[Chunk], parts: Sequence[Outcome]
) -> list[Outcome]:
    """The outcome of each batch, from those of its chunks."""
    outcomes = [Outcome.blank(game, batch) for batch in batches]
    for chunk, part in zip(chunks, parts):
        outcomes[chunk.batch].fill(chunk, part)
    return outcomes


def split(batches: Sequence[Batch], workers: int, most_trials: int) -> Iterator[Chunk]:
    """Chunks that shrink towards the end, so that all workers finish together."""
    left = sum(batch.seeds.size for batch in batches)
    for index, batch in enumerate(batches):
        count, trials = batch.seeds.shape
        lineup, least = 0, 1
        if isinstance(batch.lineups, Variants):
            # They share a kernel's lanes, which a small chunk would leave idle.
            least = max(VECTOR, batch.seeds.size // (4 * workers))
        while lineup < count:
            share = max(least, left // (2 * workers))
            size = most_trials if workers == 1 else min(most_trials, share)
            taken = min(max(1, size // trials), count - lineup)
            for trial in range(0, trials, most_trials):
                yield Chunk(index, slice(lineup, lineup + taken), slice(trial, trial + most_trials))
            lineup += taken
            left -= taken * trials
