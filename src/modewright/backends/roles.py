"""Playing one role of a game, with fixed brains in all other places."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modewright.backends.backend import Backend
from modewright.backends.batch import (
    Batch,
    Lineup,
    Outcome,
    RandomBrain,
    RoleVariants,
    ScriptBrain,
    Variants,
    linkless,
)
from modewright.backends.jitter import SIDES
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.roles import RoleGame, role_games
from modewright.core.errors import ModewrightError

# A brain for each role, by name, fitted to that role.
Brains = Mapping[str, Brain]


def fixed_opponents(game: GameSpec) -> dict[str, Brains]:
    """Those that need no evolving. An idle NPC takes each action's first choice, or its middle.

    Beside scripted roles, any that has no script plays at random.
    """
    interfaces = {name: role.interface for name, role in role_games(game).items()}
    random, idle = (
        {n: linkless(i, kind) for n, i in interfaces.items()} for kind in (RandomBrain, Brain)
    )
    scripted = {r.name: linkless(interfaces[r.name], ScriptBrain) for r in game.roles if r.script}
    return {"random": random, "idle": idle} | ({"script": random | scripted} if scripted else {})


class Matchup(NamedTuple):
    """A role's `npcs` on one side, and in `others` the brains of every NPC but those."""

    role: RoleGame
    npcs: range
    others: Lineup

    @classmethod
    def on_each_side(cls, role: RoleGame, mates: Brains, opponents: Brains) -> list["Matchup"]:
        def others(place: range, side: str) -> Lineup:
            brains: Lineup = ()
            for group in role.whole.groups:
                source = mates if group.side == side else opponents
                if group.npcs == place:
                    continue
                if group.role not in source:
                    kind = "an ally" if group.side == side else "an opponent"
                    raise ModewrightError(
                        f"{role.role} needs {kind} in the role {group.role}. Give a run's folder, "
                        "or name what it plays --against."
                    )
                brains += (source[group.role],) * len(group.npcs)
            return brains

        return [cls(role, each.npcs, others(each.npcs, each.side)) for each in role.places]

    def lineup(self, brain: Brain) -> Lineup:
        """Of the whole game, with `brain` in the role."""
        start = self.npcs.start
        return self.others[:start] + (brain,) * len(self.npcs) + self.others[start:]

    def whole(self, batch: Batch) -> Batch:
        """A batch of the role's game, as one of the whole game."""
        lineups: Sequence[Lineup]
        if isinstance(batch.lineups, Variants):
            lineups = RoleVariants(self.lineup(*batch.lineups.topology), {self.npcs: batch.lineups})
        else:
            random = (linkless(self.role.interface, RandomBrain),)
            lineups = [self.lineup(*(own or random)) for own in batch.lineups]
        return replace(batch, lineups=lineups, observed_npcs=slice(self.npcs.start, self.npcs.stop))

    def own(self, outcome: Outcome) -> Outcome:
        """The role's part of what came of such a batch."""
        role, whole, npcs = self.role, self.role.whole, slice(self.npcs.start, self.npcs.stop)
        fields = [*map(whole.scoreboard.fields.index, role.scoreboard.fields)]
        sensors = [*map(whole.interface.sensor_names.index, role.interface.sensor_names)]
        return Outcome(
            outcome.scores[:, :, fields, npcs],
            outcome.steps,
            outcome.usage[:, npcs].sum(axis=1, keepdims=True),
            outcome.sensors[..., sensors],
            outcome.reversals[:, :, : SIDES + len(role.actions), npcs],
        )


class RoleBackend(AbstractContextManager["RoleBackend"]):
    """A backend for one role's game, so that whatever scores a brain can score a role's.

    A trial's seed picks one of `opponents`, and a side if the role plays on several. The lineups
    of a batch must all have the same seeds.
    """

    def __init__(
        self, backend: Backend, role: RoleGame, mates: Brains, opponents: Sequence[Brains]
    ) -> None:
        self.game, self._backend = role, backend
        self._matchups = [m for each in opponents for m in Matchup.on_each_side(role, mates, each)]

    def __exit__(self, *_: object) -> None:
        """The whole game's backend stays open."""

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        outcomes = [Outcome.blank(self.game, batch) for batch in batches]
        parts, places = [], []
        for batch, outcome in zip(batches, outcomes):
            assert not batch.traced and (batch.seeds == batch.seeds[0]).all()
            drawn = batch.seeds[0] % len(self._matchups)
            for index in np.unique(drawn).tolist():
                matchup, trials = self._matchups[index], drawn == index
                parts.append(matchup.whole(replace(batch, seeds=batch.seeds[:, trials])))
                places.append((outcome, matchup, trials))
        for (outcome, matchup, trials), played in zip(places, self._backend.play(parts)):
            own = matchup.own(played)
            outcome.scores[:, trials], outcome.steps[:, trials] = own.scores, own.steps
            outcome.usage[:] += own.usage[..., : outcome.usage.shape[-1]]
            for whole, part in ((outcome.sensors, own.sensors), (outcome.reversals, own.reversals)):
                if part.size:
                    whole[:, trials] = part
        return outcomes
