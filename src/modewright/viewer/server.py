"""The server behind `play`. The page sends keys and paints frames; the game runs only here.

The page asks for each step, so a hidden tab pauses the game. Other pages in the same browser can
reach 127.0.0.1 too, so every request must carry a secret path and name this server as its host,
and every command must come from this server's origin.
"""

import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from threading import Thread
from typing import Any, Self

import uvicorn
from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from modewright.backends.fresh import lineup_for
from modewright.brain import Brain, Team
from modewright.contract.game import Game, GameSpec
from modewright.contract.world import GameWorld
from modewright.core.errors import ModewrightError
from modewright.core.schema import Schema
from modewright.core.seeds import reported_seed
from modewright.viewer.diagram import mode_names
from modewright.viewer.match import Match
from modewright.viewer.packing import to_json
from modewright.viewer.scenes import Scenes
from modewright.viewer.templates import render

_HOST = "127.0.0.1"
_MOST_BYTES = 4096
# A page that has fallen behind may catch up by this many steps in one request.
_MOST_STEPS = 8
_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}


class _Start(Schema):
    task: int


class _Step(Schema):
    match: int
    keys: list[str]
    steps: int = Field(ge=1, le=_MOST_STEPS)


class PlayServer:
    """Answers at `url` inside a `with` block, on a thread, so that it works in a notebook too."""

    def __init__(
        self,
        team: Brain | Team,
        game: GameSpec,
        *,
        seed: int,
        task: str | None = None,
        port: int = 0,
    ) -> None:
        if not isinstance(game, Game) or game.player is None or game.draw is None:
            raise ModewrightError(
                f"nobody can play {game.name}: a game needs a `player` and a `draw` for that."
            )
        self._player, self._lineup, self._seed = game.player, lineup_for(team, game), seed
        self._scenes = Scenes(game)
        data = {
            "trialTasks": self._scenes.tasks(),
            "startTask": self._scenes.tasks(task)[0],
            "about": game.player.about,
            "controls": [(name, *map(list, keys)) for name, keys in game.player.controls.items()],
            "stepsPerSecond": game.steps_per_second,
            "mostSteps": _MOST_STEPS,
            "modes": mode_names(max(self._lineup, key=lambda brain: len(brain.modes))),
        }
        self._page = render("play", game, data)
        self._matches = 0
        # Compiles the game, and shows its faults, before a browser is opened.
        self._match = self._new_match(self._scenes.tasks(task)[0])
        self._socket = _listen(port)
        self._host = f"{_HOST}:{self._socket.getsockname()[1]}"
        secret = secrets.token_urlsafe(16)
        self.url = f"http://{self._host}/{secret}/"
        routes = [
            Route(f"/{secret}/", self._guarded(self._show)),
            Route(f"/{secret}/start", self._guarded(self._start), methods=["POST"]),
            Route(f"/{secret}/step", self._guarded(self._step), methods=["POST"]),
        ]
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
        self._scenes.close()

    def wait(self) -> None:
        """Block until Ctrl-C, or until a fault in the game, which is raised here."""
        while self._thread.is_alive() and not self._fault:
            time.sleep(0.1)
        if self._fault:
            raise self._fault

    def _guarded(self, answer: Callable[[bytes], Response]) -> Callable[..., Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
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
                return answer(body)
            except ValidationError:
                return PlainTextResponse("The request cannot be read.", 400)
            except ModewrightError as fault:
                self._fault = fault
                return PlainTextResponse("The game failed; see the terminal.", 500)

        return endpoint

    def _show(self, _: bytes) -> Response:
        return HTMLResponse(self._page, headers=_HEADERS)

    def _start(self, body: bytes) -> Response:
        start = _Start.model_validate_json(body)
        if start.task not in self._scenes.tasks():
            return PlainTextResponse("The game has no such task.", 400)
        self._match = self._new_match(start.task)
        self._matches += 1
        return self._frames([self._match.opening])

    def _step(self, body: bytes) -> Response:
        step = _Step.model_validate_json(body)
        if step.match != self._matches:
            return PlainTextResponse("The game has gone on in another tab.", 409)
        return self._frames(self._match.advance(step.keys, step.steps))

    def _new_match(self, task: int) -> Match:
        world = self._scenes.at(None)
        assert isinstance(world, GameWorld)
        seed = reported_seed(self._seed, task, self._matches)
        return Match(world, self._player, self._lineup, task, seed)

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
