"""`play`: a person against a team. The page sends keys and paints frames; the game runs here.

The page asks for each step, so a hidden tab pauses the game. Other pages in the same browser can
reach 127.0.0.1 too, so every request must carry a secret path and name this server as its host,
and every command must come from this server's origin.
"""

import secrets
import socket
import time
import webbrowser
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from threading import Thread
from typing import Any, Self

import uvicorn
from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from modewright.backends.batch import Lineup
from modewright.backends.fresh import lineup_for
from modewright.backends.stepwise import controller_for
from modewright.brain import Brain, Team
from modewright.contract.game import Game, GameSpec, Player
from modewright.contract.world import GameWorld
from modewright.core.errors import ModewrightError
from modewright.core.schema import Schema
from modewright.core.seeds import reported_seed
from modewright.runs.settings import check_settings
from modewright.runs.subject import Target, open_subject
from modewright.viewer.diagram import mode_names
from modewright.viewer.frames import frames_of
from modewright.viewer.page import render
from modewright.viewer.replay import faults_explained, scores_of
from modewright.viewer.series import to_json

_HOST = "127.0.0.1"
_MOST_BYTES = 4096
# A page that has fallen behind may catch up by this many steps in one request.
_MOST_STEPS = 8
_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}


def play(
    target: Target,
    *,
    game: str | GameSpec | None = None,
    rules: Mapping[str, Any] | None = None,
    seed: int | None = None,
    task: str | None = None,
    port: int = 0,
    browser: bool = True,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve the game on 127.0.0.1 until Ctrl-C. `on_ready` is given its address.

    Port 0 is any free one. The player's rules apply, except those that `rules` sets.
    """
    seed = secrets.randbits(31) if seed is None else seed
    check_settings({"seed": seed})
    subject = open_subject(target, game, rules)
    played = subject.game()
    if played.player:
        played = played.with_rules({**played.player.rules, **subject.rules})
    server = PlayServer(subject.team, played, seed, task, port)
    with server, suppress(KeyboardInterrupt):
        on_ready(server.url)
        if browser:
            # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.wait()


class Match:
    """One trial in which keys take the player's part. `opening` is its first frame."""

    def __init__(
        self, world: GameWorld, player: Player, lineup: Lineup, task: int, seed: int
    ) -> None:
        self._world, self._player, self._task, self._seed = world, player, task, seed
        self._controller = controller_for(world, lineup)
        self._frames, self._steps = frames_of(world, self._controller), 0
        world.control(dict.fromkeys(player.controls, 0))
        with faults_explained(world.game, task, seed):
            world.start(task, seed)
            self.opening = self._frame()

    def advance(self, keys: Collection[str], steps: int) -> list[dict[str, Any]]:
        """Hold `keys` down for `steps`, or until the trial ends. Gives each step's frame."""
        frames: list[dict[str, Any]] = []
        self._press(keys)
        with faults_explained(self._world.game, self._task, self._seed):
            while len(frames) < steps and not self._world.done:
                self._world.step()
                self._steps += 1
                frames.append(self._frame())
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
        progress = {"step": self._steps, "done": world.done, "scores": scores_of(world, self._task)}
        return frame._asdict() | progress | {"shapes": shapes}

    def _press(self, keys: Collection[str]) -> None:
        for name, (minus, plus) in self._player.controls.items():
            value = any(key in keys for key in plus) - any(key in keys for key in minus)
            self._world.control({name: value})


class _Start(Schema):
    task: int


class _Step(Schema):
    match: int
    keys: list[str]
    steps: int = Field(ge=1, le=_MOST_STEPS)


class PlayServer:
    """Answers at `url` inside a `with` block, on a thread, so that it works in a notebook too."""

    def __init__(
        self, team: Brain | Team, game: GameSpec, seed: int, task: str | None = None, port: int = 0
    ) -> None:
        if not isinstance(game, Game) or game.player is None or game.draw is None:
            raise ModewrightError(
                f"nobody can play {game.name}: a game needs a `player` and a `draw` for that."
            )
        self._player, self._lineup, self._seed = game.player, lineup_for(team, game), seed
        self._world, first_task = GameWorld(game), game.trial_task(task) if task else 0
        data = {
            "startTask": first_task,
            "about": game.player.about,
            "controls": [(name, *map(list, keys)) for name, keys in game.player.controls.items()],
            "mostSteps": _MOST_STEPS,
            "modes": mode_names(max(self._lineup, key=lambda brain: len(brain.modes))),
        }
        self._page, self._matches = render("play", game, data), 0
        # Compiles the game, and shows its faults, before a browser is opened.
        self._match = self._new_match(first_task)
        self._socket = _listen(port)
        self._host = f"{_HOST}:{self._socket.getsockname()[1]}"
        secret = secrets.token_urlsafe(16)
        self.url = f"http://{self._host}/{secret}/"
        routes = [Route(f"/{secret}/{{command:path}}", self._answer, methods=["GET", "POST"])]
        settings: dict[str, Any] = {"log_config": None, "lifespan": "off", "ws": "none"}
        self._server = uvicorn.Server(
            uvicorn.Config(Starlette(routes=routes), _HOST, timeout_graceful_shutdown=1, **settings)
        )
        self._thread = Thread(target=self._server.run, args=[[self._socket]], daemon=True)
        self._fault: ModewrightError | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()

    def wait(self) -> None:
        """Block until Ctrl-C, or until a fault in the game, which is raised here."""
        while self._thread.is_alive() and not self._fault:
            time.sleep(0.1)
        if self._fault:
            raise self._fault

    async def _answer(self, request: Request) -> Response:
        headers, own = request.headers, f"http://{self._host}"
        origin = headers.get("origin", None if request.method == "POST" else own)
        if headers.get("host") != self._host or origin != own:
            return PlainTextResponse("Only the game's own page is served.", 403)
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MOST_BYTES:
                return PlainTextResponse("The request is too large.", 413)
        try:
            match request.method, request.path_params["command"]:
                case "GET" | "HEAD", "":
                    return HTMLResponse(self._page, headers=_HEADERS)
                case "POST", "start":
                    return self._start(_Start.model_validate_json(body))
                case "POST", "step":
                    return self._step(_Step.model_validate_json(body))
        except ValidationError:
            return PlainTextResponse("The request cannot be read.", 400)
        except ModewrightError as fault:
            self._fault = self._fault or fault
            return PlainTextResponse("The game failed; see the terminal.", 500)
        return PlainTextResponse("There is no such command.", 404)

    def _start(self, start: _Start) -> Response:
        if start.task not in self._world.game.trial_tasks:
            return PlainTextResponse("The game has no such task.", 400)
        self._match = self._new_match(start.task)
        self._matches += 1
        return self._frames([self._match.opening])

    def _step(self, step: _Step) -> Response:
        if step.match != self._matches:
            return PlainTextResponse("The game has gone on in another tab.", 409)
        return self._frames(self._match.advance(step.keys, step.steps))

    def _new_match(self, task: int) -> Match:
        seed = reported_seed(self._seed, task, self._matches)
        return Match(self._world, self._player, self._lineup, task, seed)

    def _frames(self, frames: list[dict[str, Any]]) -> Response:
        content = to_json({"match": self._matches, "frames": frames})
        return Response(content, media_type="application/json", headers=_HEADERS)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise ModewrightError(f"cannot listen on port {port}: {error}.") from None
    # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
