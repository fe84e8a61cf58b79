"""A page and its commands, served on 127.0.0.1.

Other pages in the same browser can reach that address too, so every request must carry a secret
path and name this server as its host, and every command must come from this server's origin.
"""

import secrets
import socket
import webbrowser
from collections.abc import Callable, Mapping
from threading import Thread
from typing import Any, Self

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from modewright.core.errors import ModewrightError
from modewright.viewer.series import to_json

_HOST = "127.0.0.1"
_MOST_BYTES = 4096
_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}
_ADVICE = "Open the whole address that Modewright printed in the terminal; it is new at each start."

# Takes a request's body, and gives the answer's data.
Command = Callable[[bytes], Any]


class Server:
    """Answers at `url` inside a `with` block, on a thread, so that it works in a notebook too."""

    def __init__(self, page: str, commands: Mapping[str, Command], port: int = 0) -> None:
        self._page, self._commands, self._socket = page, commands, _listen(port)
        port, self._secret = self._socket.getsockname()[1], secrets.token_urlsafe(16)
        self._hosts = f"{_HOST}:{port}", f"localhost:{port}"
        self.url = f"http://{_HOST}:{port}/{self._secret}/"
        app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["GET", "POST"])])
        settings: dict[str, Any] = {"log_config": None, "lifespan": "off", "ws": "none"}
        self._server = uvicorn.Server(
            uvicorn.Config(app, _HOST, timeout_graceful_shutdown=1, **settings)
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
        """Block until Ctrl-C, or until a fault in a command, which is raised here."""
        while self._thread.is_alive() and not self._fault:
            self._thread.join(0.1)
        if self._fault:
            raise self._fault

    async def _answer(self, request: Request) -> Response:
        host, is_command = request.headers.get("host"), request.method == "POST"
        own = f"http://{host}"
        origin = request.headers.get("origin", None if is_command else own)
        if host not in self._hosts or origin != own:
            raise HTTPException(403, f"{_ADVICE} Over SSH, forward the same port number.")
        secret, slash, name = request.path_params["path"].partition("/")
        is_ours = secrets.compare_digest(secret.encode(), self._secret.encode()) and slash
        if not is_ours or name not in (self._commands if is_command else [""]):
            raise HTTPException(404, _ADVICE)
        if not is_command:
            return HTMLResponse(self._page, headers=_HEADERS)
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MOST_BYTES:
                raise HTTPException(413, "The request is too large.")
        try:
            return Response(to_json(self._commands[name](body)), 200, _HEADERS, "application/json")
        except ValidationError:
            raise HTTPException(400, "The request cannot be read.") from None
        except ModewrightError as fault:
            self._fault = self._fault or fault
            raise HTTPException(500, "The game failed. The terminal shows where.") from None


def open_in_browser(url: str) -> None:
    # Some browsers do not return until they are closed.
    Thread(target=webbrowser.open, args=[url], daemon=True).start()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise ModewrightError(f"cannot listen on port {port}: {error}.") from None
    # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
