"""`play`: a person against a team, in the browser."""

import secrets
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Thread
from typing import Any

from modewright.contract.game import GameSpec
from modewright.runs.settings import check_settings
from modewright.runs.subject import Target, open_subject
from modewright.viewer.server import PlayServer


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
    server = PlayServer(subject.team, played, seed=seed, task=task, port=port)
    with server, suppress(KeyboardInterrupt):
        on_ready(server.url)
        if browser:
            # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.wait()
