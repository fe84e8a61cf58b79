"""A running engine, and the messages to and from it. `docs/protocol.md` defines them."""

import hmac
import json
import logging
import os
import secrets
import selectors
import socket
import struct
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modewright.core import limits
from modewright.core.errors import GameError, quoted
from modewright.core.files import writing
from modewright.engines.process import SUCCESS, Process
from modewright.engines.project import Project

log = logging.getLogger("modewright")

_SIZES = struct.Struct("<II")
_NUMBER = np.dtype("<f8")
_HUNG_UP, _SILENCE = "closed the connection", "gave no answer"
# In seconds: between looks at the process, and for a caller to give the token.
_POLL, _TOKEN_TIME = 0.1, 2.0

# An editor cannot be started again, so its connection lasts as long as this process.
_editors: dict[Path, "Connection"] = {}


class EngineFault(GameError):
    """The engine crashed, hung or broke the protocol. The text follows the words `the engine`."""

    def __init__(self, deed: str, output: str = "") -> None:
        super().__init__(f"{deed}.{output}")
        self.deed = deed
        # It only left, as it does when a person closes its window.
        self.is_goodbye = deed in (SUCCESS, _HUNG_UP)


class Connection:
    """`hello` is the engine's first message. If it is `shown`, a person is watching."""

    def __init__(self, project: Project, shown: bool = False) -> None:
        self.project, self._settings = project, project.settings
        self._patience = inf if shown or project.settings.editor else project.settings.timeout
        self._process: Process | None = None
        self._resources = ExitStack()
        try:
            self._socket = self._resources.enter_context(self._called(shown))
            self.hello, _ = self.receive()
        except BaseException:
            self.close()
            raise

    @classmethod
    def to(cls, project: Project, shown: bool = False) -> "Connection":
        if not project.settings.editor:
            return cls(project, shown)
        return _editors.pop(project.folder, None) or cls(project)

    def release(self) -> None:
        """In place of `close`, when nothing that was sent is unanswered."""
        if self._settings.editor:
            _editors[self.project.folder] = self
        else:
            self.close()

    def close(self) -> None:
        self._resources.close()

    def send(self, text: str, numbers: ArrayLike = ()) -> None:
        encoded, array = text.encode(), np.asarray(numbers, _NUMBER)
        rest = memoryview(_SIZES.pack(len(encoded), array.size) + encoded + array.tobytes())
        deadline = time.monotonic() + self._patience
        while rest:
            rest = rest[self._moved(self._socket.send, rest, deadline) :]
        self._expect_answer()

    def receive(self) -> tuple[dict[str, Any], NDArray[np.float64]]:
        deadline = self._expect_answer()
        head = self._read(_SIZES.size, deadline)
        length, count = _SIZES.unpack(head)
        if length > limits.ENGINE_MESSAGE_BYTES or count > limits.ENGINE_MESSAGE_NUMBERS:
            raise self.fault(f"sent {quoted(bytes(head))}, which is no message, or too long")
        body = self._read(length + count * _NUMBER.itemsize, deadline)
        text, message = body[:length], None
        with suppress(ValueError, RecursionError):
            message = json.loads(text.decode())
        if not isinstance(message, dict):
            raise self.fault(f"sent {quoted(bytes(text))}, which is not a JSON object")
        self._require_no_errors()
        self._expect_answer()
        return message, np.frombuffer(body[length:], _NUMBER)

    def require_answer(self) -> None:
        """For one that is not `answering`: raise a fault if it has failed, or is overdue."""
        self._require_life(self._due, _SILENCE)

    def fileno(self) -> int:
        return self._socket.fileno()

    def fault(self, deed: str) -> EngineFault:
        output = self._process.output(self._settings.errors) if self._process else ""
        return EngineFault(deed, output)

    def _expect_answer(self) -> float:
        # An engine may hold its results back for a second.
        self._due = time.monotonic() + self._patience + 1
        return self._due

    def _called(self, shown: bool) -> socket.socket:
        """Listen until a caller gives the token. Any other is dropped unread."""
        token, file = secrets.token_hex(16), self.project.scratch / "connection"
        with socket.create_server(("127.0.0.1", 0)) as server, ExitStack() as waiting:
            address = f"{server.getsockname()[1]} {token}"
            if self._settings.editor:
                self.project.make_scratch()
                waiting.callback(file.unlink, missing_ok=True)
                with writing(file):
                    file.unlink(missing_ok=True)
                    with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT, 0o600), "w") as private:
                        private.write(address)
                log.warning("Waiting for the editor: play the scene there.")
            else:
                words = (shown and self._settings.watch) or self._settings.start
                self._process = self.project.run(words, address, shown)
                self._resources.callback(self._process.close)
            server.settimeout(_POLL)
            deadline = time.monotonic() + self._patience
            while True:
                with suppress(TimeoutError, ConnectionError):
                    caller, _ = server.accept()
                    if _gives(caller, token.encode()):
                        caller.settimeout(_POLL)
                        caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                        return caller
                    caller.close()
                self._require_life(deadline, "did not connect")

    def _read(self, size: int, deadline: float) -> bytearray:
        rest = memoryview(data := bytearray(size))
        while rest:
            rest = rest[self._moved(self._socket.recv_into, rest, deadline) :]
        return data

    def _moved(self, transfer: Any, buffer: memoryview, deadline: float) -> int:
        with suppress(OSError):
            try:
                if count := transfer(buffer):
                    return count
            except TimeoutError:
                self._require_life(deadline, _SILENCE)
                return 0
        if self._process:
            self._process.wait(1)
        self._require_life(inf, "")
        raise self.fault(_HUNG_UP)

    def _require_life(self, deadline: float, silence: str) -> None:
        self._require_no_errors()
        if self._process and self._process.ending:
            raise self.fault(self._process.ending)
        if time.monotonic() > deadline:
            raise self.fault(f"{silence} in {self._patience:g} s, the `timeout` in modewright.toml")

    def _require_no_errors(self) -> None:
        if self._process and (text := self._process.has_printed(self._settings.errors)):
            raise self.fault(f"printed {quoted(text)}")


def answering(engines: Sequence[Connection]) -> list[Any]:
    """Those with something to receive, as soon as there are any. After a short wait, none."""
    # `select` takes only low descriptors, and Windows has nothing else.
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        for engine in engines:
            selector.register(engine, selectors.EVENT_READ)
        return [key.fileobj for key, _ in selector.select(_POLL)]


def _gives(caller: socket.socket, token: bytes) -> bool:
    given, deadline = b"", time.monotonic() + _TOKEN_TIME
    with suppress(OSError):
        while len(given) < len(token):
            caller.settimeout(max(0, deadline - time.monotonic()))
            if not (part := caller.recv(len(token) - len(given))):
                break
            given += part
    return hmac.compare_digest(given, token)
