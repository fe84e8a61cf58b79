"""The pages in Debian's Firefox and WebKit, which Playwright cannot drive."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest
from viewer_cases import CORRIDOR, FOLLOWER, HERDER

import modewright
from modewright.viewer.live import LivePage
from modewright.viewer.play import PlayServer


def soon(attempt, seconds=90):
    """The first true value that `attempt` gives."""
    deadline = time.monotonic() + seconds
    while not (result := attempt()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@contextmanager
def listening(port, *command, **variables):
    def is_open():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, env=os.environ | variables, start_new_session=True) as process:
        try:
            soon(is_open)
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def firefox(port, folder):
    """Marionette carries WebDriver's commands as JSON, each after its length and a colon."""

    def receive():
        length = b"".join(iter(lambda: stream.read(1).strip(b":"), b""))
        return json.loads(stream.read(int(length)))

    def send(name, _path, **body):
        message = json.dumps([0, 0, f"WebDriver:{name}", body]).encode()
        connection.sendall(b"%d:%s" % (len(message), message))
        *_, error, result = receive()
        assert not error
        return result.get("value", result)

    (folder / "user.js").write_text(f'user_pref("marionette.port", {port});')
    command = "firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder
    with (
        listening(port, *command, HOME=str(folder)),
        socket.create_connection(("127.0.0.1", port), 90) as connection,
        connection.makefile("rb") as stream,
    ):
        receive()
        send("NewSession", "")
        yield send


@contextmanager
def webkit(port, folder):
    def post(path, body):
        with closing(HTTPConnection("127.0.0.1", port, timeout=90)) as connection:
            connection.request("POST", path, json.dumps(body))
            response = connection.getresponse()
            assert response.status == 200, response.read()
            return json.load(response)["value"]

    command = "xvfb-run", "-a", "WebKitWebDriver", "--host=127.0.0.1", f"--port={port}"
    with listening(port, *command, HOME=str(folder), WEBKIT_DISABLE_COMPOSITING_MODE="1"):
        session = post("/session", {"capabilities": {}})["sessionId"]
        yield lambda _name, path, **body: post(f"/session/{session}/{path}", body)


class Browser:
    def __init__(self, send):
        self.send = send

    def open(self, url):
        self.send("Navigate", "url", url=url)

    def wait_for(self, expression):
        script = (
            f"const text = (id) => document.getElementById(id).textContent; return {expression}"
        )
        return soon(lambda: self.send("ExecuteScript", "execute/sync", script=script, args=[]))

    def keys(self, *events):
        actions = [{"type": kind, "value": key} for kind, key in events]
        self.send(
            "PerformActions", "actions", actions=[{"type": "key", "id": "k", "actions": actions}]
        )


@pytest.fixture(
    scope="module",
    params=[(firefox, ["firefox-esr"]), (webkit, ["WebKitWebDriver", "xvfb-run"])],
    ids=["firefox", "webkit"],
)
def other(request, tmp_path_factory):
    start, programs = request.param
    if not all(map(shutil.which, programs)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {programs} on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with start(port, tmp_path_factory.mktemp("browser")) as send:
        yield Browser(send)


def test_a_replay_paints_and_space_pauses_it(other, tmp_path):
    other.open(modewright.watch(HERDER, tmp_path / "a.html", game="ramming", trials=1).as_uri())
    other.wait_for("parseInt(text('clock')) > 5 && text('sensors').includes('enemy_bearing')")
    other.wait_for("document.getElementById('speed').focus() ?? true")
    other.keys(("keyDown", " "), ("keyUp", " "))
    other.wait_for("document.querySelector('#pause.is-paused') !== null")
    pixels = "document.getElementById('stage').getContext('2d').getImageData(0, 0, 500, 400).data"
    other.wait_for(f"new Set({pixels}).size > 50")


def test_a_fight_is_won_and_a_lost_connection_is_told(other):
    with PlayServer(FOLLOWER, CORRIDOR, seed=0) as server:
        other.open(server.url)
        other.wait_for("text('headline') === 'Ready?'")
        other.keys(("keyDown", "l"))
        other.wait_for("text('headline') === 'You won!'")
        other.keys(("keyUp", "l"))
    other.wait_for("text('advice').includes('Run modewright play again')")


def test_a_run_is_followed(other, tmp_path):
    settings = {"method": "multitask", "generations": 2, "workers": 1, "rules": {"steps": 50}}
    with LivePage(other.open) as live:
        modewright.evolve("ramming", tmp_path, on_update=live.update, **settings)
        other.wait_for("parseInt(text('clock')) > 0 && text('front').includes('best so far')")
    other.wait_for("text('next').includes('modewright watch')")
