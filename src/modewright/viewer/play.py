"""`play`: a person against a team. The page sends keys and paints frames; the game runs here.

The page asks for each step, so the fight waits whenever no page is showing it.
"""

import secrets
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field
from starlette.exceptions import HTTPException

from modewright.backends.batch import Lineup
from modewright.backends.fresh import lineup_for
from modewright.backends.stepwise import controller_for
from modewright.brain import Brain, Team
from modewright.contract.game import Game, GameSpec
from modewright.contract.parts import Player, Status
from modewright.contract.world import GameWorld
from modewright.core.errors import GameError, ModewrightError, quoted
from modewright.core.files import PathLike
from modewright.core.schema import Schema
from modewright.core.seeds import reported_seed
from modewright.runs.rival import vacant_role, whole_lineup
from modewright.runs.settings import check_settings
from modewright.runs.subject import Target, open_subject
from modewright.viewer.diagram import mode_names
from modewright.viewer.frames import frames_of
from modewright.viewer.page import Source, game_data, render
from modewright.viewer.pilot import Pilot
from modewright.viewer.replay import faults_explained, scores_of
from modewright.viewer.server import Server, open_in_browser
from modewright.viewer.theme import TRAIL_STEPS

# A page that has fallen behind may catch up by this many steps in one request.
_MOST_STEPS = 8
# By the number of roles. With several, each score names its own.
_SCORES_TITLES = {0: "The NPCs' scores", 1: "Your side's scores"}


def play(
    target: Target,
    *,
    game: str | GameSpec | None = None,
    rules: Mapping[str, Any] | None = None,
    seed: int | None = None,
    task: str | None = None,
    role: str | None = None,
    port: int = 0,
    browser: bool = True,
    record: PathLike | None = None,
    force: bool = False,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve the game on 127.0.0.1 until Ctrl-C. `on_ready` is given its address.

    Port 0 is any free one. The player's rules apply, except those that `rules` sets. With `record`,
    the person steers the first NPC instead, and that CSV file gets its sensors and actions. In
    a game with roles they always steer an NPC: the first of `role`, which may also name a side.
    By default that is an opponent for which the target has no brain, or else the first role.
    """
    seed = secrets.randbits(31) if seed is None else seed
    check_settings({"seed": seed})
    subject = open_subject(target, game, rules)
    played = subject.game()
    if record is not None:
        subject.require_writable([Path(record)], force, played)
    elif played.player:
        played = played.with_rules({**played.player.rules, **subject.rules})
    path = None if record is None else Path(record)
    lineup, vacant = whole_lineup(played, subject), vacant_role(played, subject)
    pilot = Pilot(played, path, role or vacant) if path or role or played.roles else None
    server = PlayServer(lineup, played, seed, task, port, Source.of(subject), pilot)
    with server, suppress(KeyboardInterrupt):
        on_ready(server.url)
        if browser:
            open_in_browser(server.url)
        server.wait()


class Match:
    """One trial in which keys take the player's part. `recent` holds its last frames."""

    def __init__(
        self,
        world: GameWorld,
        player: Player,
        lineup: Lineup,
        task: int,
        seed: int,
        pilot: Pilot | None = None,
    ) -> None:
        self._pilot = pilot
        self._world, self._player, self.task, self._seed = world, player, task, seed
        self._controller = controller_for(world, lineup, seed)
        self._frames, self.steps = frames_of(world, self._controller), 0
        self.recent: deque[dict[str, Any]] = deque(maxlen=TRAIL_STEPS)
        self._press(())
        with faults_explained(world.game, task, seed):
            world.start(task, seed)
            if pilot and world.game.roles:
                world.state.played_npc = pilot.npc
            self._frame()

    def advance(self, keys: Collection[str], steps: int) -> list[dict[str, Any]]:
        """Hold `keys` down for `steps`, or until the trial ends. Gives each step's frame."""
        frames: list[dict[str, Any]] = []
        self._press(keys)
        with faults_explained(self._world.game, self.task, self._seed):
            while len(frames) < steps and not self._world.done:
                if self._pilot:
                    self._pilot.steer(self._world, keys)
                self._world.step()
                self.steps += 1
                frames.append(self._frame())
        if self._pilot and frames and self._world.done:
            self._pilot.save()
        return frames

    def _frame(self) -> dict[str, Any]:
        """Let the NPCs choose their next move, and show the world."""
        world = self._world
        if not world.done:
            self._controller.step(world.task)
        frame = next(self._frames)
        shapes = [
            {"kind": type(shape).__name__, "id": hash(key) % 2**48, **vars(shape)}
            for key, shape in frame.shapes.items()
            if getattr(shape, "of_npc", None) is None
        ]
        for shape in shapes:
            if self._pilot and shape["kind"] == "Body" and shape["npc"] == self._pilot.npc:
                shape["label"] = "YOU"
        scores = scores_of(world, self.task, self._pilot.npc if self._pilot else 0)
        progress = {"step": self.steps, "done": world.done, "scores": scores}
        self.recent.append(
            frame._asdict() | progress | {"shapes": shapes, "status": self._status()}
        )
        return self.recent[-1]

    def _status(self) -> dict[str, Any] | None:
        if self._player.status is None:
            return None
        status = self._world.look(self._player.status)
        if not isinstance(status, Status):
            raise GameError(f"a player's `status` must return a Status; got {quoted(status)}.")
        won = None if status.won is None else bool(status.won)
        return {"goal": str(status.goal), "news": str(status.news), "won": won}

    def _press(self, keys: Collection[str]) -> None:
        if self._pilot and not self._player.actions:
            return  # The game's own script takes the player's part.
        for name, (minus, plus) in self._player.controls.items():
            value = any(key in keys for key in plus) - any(key in keys for key in minus)
            self._world.control({name: value})


class _Start(Schema):
    task: int


class _Place(Schema):
    """The last frame that a page has."""

    match: int
    step: int


class _Step(_Place):
    keys: list[str]
    steps: int = Field(ge=1, le=_MOST_STEPS)


class PlayServer(Server):
    """Holds one match for all tabs. A tab that has missed some of it is sent the present."""

    def __init__(
        self,
        team: Brain | Team | Lineup,
        game: GameSpec,
        seed: int,
        task: str | None = None,
        port: int = 0,
        source: Source = Source(),  # noqa: B008
        pilot: Pilot | None = None,
    ) -> None:
        player, self._pilot = pilot.player if pilot else game.player, pilot
        if not isinstance(game, Game) or player is None or game.draw is None:
            raise ModewrightError(
                f"nobody can play {game.name}: a game needs a `player` and a `draw` for that. "
                "The game that `modewright new` writes has both."
            )
        self._player, self._lineup, self._seed = player, lineup_for(team, game), seed
        self._world, self._number = GameWorld(game), 0
        # Compiles the game, and shows its faults, before a browser is opened.
        self._match = self._new_match(game.trial_task(task) if task else 0)
        data = game_data(game, source) | {
            "about": player.about,
            "controls": [(name, *map(list, keys)) for name, keys in player.controls.items()],
            "scoresTitle": _SCORES_TITLES.get(len(game.roles), "Scores"),
            "mostSteps": _MOST_STEPS,
            "modes": mode_names(max(self._lineup, key=lambda brain: len(brain.modes))),
        }
        commands = {"start": self._start, "step": self._step, "look": self._look}
        super().__init__(render("play", game.name, data), commands, port)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._pilot:
            self._pilot.save()

    def _start(self, body: bytes) -> dict[str, Any]:
        task = _Start.model_validate_json(body).task
        if task not in self._world.game.trial_tasks:
            raise HTTPException(400, "The game has no such task.")
        self._number += 1
        self._match = self._new_match(task)
        return self._present()

    def _step(self, body: bytes) -> dict[str, Any]:
        step = _Step.model_validate_json(body)
        if not self._is_at(step):
            return self._present()
        return {"frames": self._match.advance(step.keys, step.steps)}

    def _look(self, body: bytes) -> dict[str, Any]:
        return {"frames": []} if self._is_at(_Place.model_validate_json(body)) else self._present()

    def _is_at(self, place: _Place) -> bool:
        return (place.match, place.step) == (self._number, self._match.steps)

    def _present(self) -> dict[str, Any]:
        return {"match": self._number, "task": self._match.task, "frames": [*self._match.recent]}

    def _new_match(self, task: int) -> Match:
        seed = reported_seed(self._seed, task, self._number)
        return Match(self._world, self._player, self._lineup, task, seed, self._pilot)
