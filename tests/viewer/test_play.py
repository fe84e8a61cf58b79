import json
import signal
import subprocess
import sys
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from viewer_cases import CORRIDOR, FOLLOWER, HERDER, MARKUP, RUSH

import modewright
from modewright import GameError, ModewrightError, load_brain, load_game
from modewright.viewer.play import PlayServer


def ask(url, command="", body=None, **changed):
    """The status and text of an answer to a request like the page's own, but for `changed`."""
    address = urlsplit(url)
    headers = {"Host": address.netloc, "Origin": f"http://{address.netloc}"} | changed
    connection = HTTPConnection("127.0.0.1", address.port, timeout=30)
    connection.request(
        "GET" if body is None else "POST",
        address.path + command,
        None if body is None else json.dumps(body),
        {name: value for name, value in headers.items() if value},
    )
    response = connection.getresponse()
    answer = response.status, response.read().decode()
    connection.close()
    return answer


def in_phase(page, phase):
    expect(page.locator("body")).to_have_attribute("data-phase", phase, timeout=20_000)


def person_in(frame):
    return next(shape for shape in frame["shapes"] if shape.get("label") == "YOU")


@pytest.fixture(scope="module")
def corridor():
    with PlayServer(FOLLOWER, CORRIDOR, seed=0) as server:
        yield server


@pytest.mark.parametrize(
    ("name", "team"), [("ramming", HERDER), ("predator-prey", HERDER), ("battle", RUSH)]
)
def test_real_keys_steer_the_enemy(visit, name, team):
    with PlayServer(load_brain(team), load_game(name), seed=0) as server:
        page = visit(server.url)
        in_phase(page, "ready")
        for key, turns, moves in (("ArrowRight", True, False), ("w", False, True)):
            with page.expect_response("**/start") as started:
                page.keyboard.press("Enter")
            in_phase(page, "ready")
            with page.expect_response("**/step") as stepped:
                page.keyboard.press(key)
            before, after = (person_in(r.value.json()["frames"][0]) for r in (started, stepped))
            turn = (after["heading"] - before["heading"]) % 6.283185
            assert turn == pytest.approx(0.2618 * turns, abs=1e-3)
            assert (after["x"] ** 2 + after["y"] ** 2) ** 0.5 == pytest.approx(2 * moves, abs=1e-3)
        page.keyboard.press("Escape")
        in_phase(page, "paused")
        expect(page.locator("#status")).to_contain_text("You dealt")
        page.close()


def test_any_game_with_a_player_plays_to_its_score_and_restarts(visit, corridor):
    page = visit(corridor.url)
    in_phase(page, "ready")
    expect(page.locator("#headline")).to_have_text(MARKUP)
    expect(page.locator("#controls button")).to_have_text(["J", "L"])
    page.keyboard.down("l")
    in_phase(page, "over")
    page.keyboard.up("l")
    expect(page.locator("#scores dd")).to_have_text("10")
    page.get_by_role("button", name="Restart").click()
    in_phase(page, "ready")
    page.get_by_role("button", name="J", exact=True).hover()
    page.mouse.down()
    in_phase(page, "over")
    expect(page.locator("#scores dd")).to_have_text("0")
    assert page.locator("#injected").count() == 0


@pytest.mark.parametrize(
    ("command", "body", "headers", "status"),
    [
        ("", None, {"Origin": None}, 200),
        ("start", {"task": 0}, {}, 200),
        ("", None, {"Host": "games.invalid"}, 403),
        ("", None, {"Origin": "http://games.invalid"}, 403),
        ("start", {"task": 0}, {"Origin": "http://games.invalid"}, 403),
        ("start", {"task": 0}, {"Origin": "null"}, 403),
        ("start", {"task": 0}, {"Origin": None}, 403),
        ("start", {"task": 1}, {}, 400),
        ("start", "nonsense", {}, 400),
        ("step", {"match": 1, "keys": [], "steps": 10**6}, {}, 400),
        ("step", {"match": -1, "keys": [], "steps": 1}, {}, 409),
        ("step", {"match": 1, "keys": ["x" * 5000], "steps": 1}, {}, 413),
    ],
)
def test_the_server_answers_only_its_own_page(corridor, command, body, headers, status):
    assert ask(corridor.url, command, body, **headers)[0] == status


def test_the_server_hides_behind_a_secret_on_the_loopback_address(corridor):
    address = urlsplit(corridor.url)
    assert address.hostname == "127.0.0.1"
    assert ask(f"http://{address.netloc}/")[0] == 404
    assert ask(f"http://{address.netloc}/", "start", {"task": 0})[0] == 404
    with pytest.raises(ModewrightError, match="cannot listen on port"):
        PlayServer(FOLLOWER, CORRIDOR, seed=0, port=address.port)


@pytest.mark.parametrize(("rules", "steps"), [({}, 12), ({"steps": 3}, 3)])
def test_the_players_rules_apply_unless_the_user_sets_them(rules, steps):
    frames = []

    def play_out(url):
        match = json.loads(ask(url, "start", {"task": 0})[1])["match"]
        for _ in range(4):
            answer = ask(url, "step", {"match": match, "keys": [], "steps": 8})[1]
            frames.extend(json.loads(answer)["frames"])
        raise KeyboardInterrupt

    modewright.play(FOLLOWER, game=CORRIDOR, rules=rules, browser=False, on_ready=play_out)
    assert [frame["done"] for frame in frames] == [False] * (steps - 1) + [True]


def test_a_fault_in_the_game_ends_play_with_the_games_own_line():
    def take_a_step(url):
        assert ask(url, "step", {"match": 0, "keys": [], "steps": 1})[0] == 500

    game = replace(CORRIDOR, step=lambda state, rules, actions: {}["door"])
    with pytest.raises(GameError, match=r"(?s)test_play.py.*KeyError: 'door'"):
        modewright.play(FOLLOWER, game=game, browser=False, on_ready=take_a_step)


def test_a_game_without_a_player_is_refused():
    with pytest.raises(ModewrightError, match="needs a `player`"):
        modewright.play(FOLLOWER, game=replace(CORRIDOR, player=None))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_and_stops_quietly_on_ctrl_c():
    # A test run in the background would hand on a SIGINT that is ignored.
    script = "import signal; signal.signal(2, signal.default_int_handler)\n"
    script += "from modewright.cli import main; main()"
    command = [sys.executable, "-c", script, "play", HERDER, "--game", "ramming", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            status, page = ask(run.stdout.readline().strip())
        finally:
            run.send_signal(signal.SIGINT)
        assert (status, run.wait(30)) == (200, 0)
        assert "<title>ramming" in page
        assert "Traceback" not in run.stderr.read()
