import json
import re
import signal
import subprocess
import sys
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from viewer_cases import CORRIDOR, FOLLOWER, HERDER, MARKUP, MAZE, PHONE, RUSH, hide, in_phase

import modewright
from modewright import GameError, ModewrightError, load_brain, load_game
from modewright.backends.fresh import lineup_for
from modewright.brain.file import from_data
from modewright.contract import Player, random
from modewright.contract.world import open_world
from modewright.runs.subject import open_subject
from modewright.viewer.play import Match, PlayServer

ENDLESS = CORRIDOR.with_rules({"steps": 10**5})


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


def step_of(page):
    return int(page.locator("body").get_attribute("data-step"))


def play_to(page, key, step):
    page.keyboard.press(key)
    page.wait_for_function(f"() => document.body.dataset.step >= {step}")


def played_out(team, game, task, keys=(), seed=0, **rules):
    """The status after each step, with `keys` held throughout."""
    game = game.with_rules({**game.player.rules, **rules})
    match = Match(open_world(game), game.player, lineup_for(team, game), task, seed)
    return [frame["status"] for frame in match.advance(keys, 2000)]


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
                page.get_by_role("button", name="Restart").click()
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
    expect(page.locator("#briefing p")).to_have_text([MARKUP, f"Goal {MARKUP}"])
    expect(page.locator("#controls button")).to_have_text(["J", "L"])
    page.keyboard.down("l")
    in_phase(page, "over")
    page.keyboard.up("l")
    expect(page.locator("#scores dd")).to_have_text("10")
    expect(page.locator("#banner")).to_contain_text("You won! You are at 10.", use_inner_text=True)
    arena, banner = (page.locator(each).bounding_box() for each in (".arena", "#banner"))
    assert arena["x"] + arena["width"] <= banner["x"]
    page.keyboard.press("Enter")
    in_phase(page, "ready")
    page.get_by_role("button", name="J", exact=True).hover()
    page.mouse.down()
    in_phase(page, "over")
    expect(page.locator("#scores dd")).to_have_text("0")
    expect(page.locator("#headline")).to_have_text("You lost")
    assert page.locator("#injected").count() == 0


def test_the_fight_waits_through_a_reload_a_hidden_tab_and_a_second_tab(visit):
    with PlayServer(FOLLOWER, ENDLESS, seed=0) as server:
        page = visit(server.url)
        in_phase(page, "ready")
        play_to(page, "l", 3)
        hide(page)
        in_phase(page, "paused")
        page.wait_for_timeout(300)
        waited = step_of(page)
        page.reload()
        in_phase(page, "paused")
        other = visit(server.url.replace("127.0.0.1", "localhost"))
        in_phase(other, "paused")
        assert step_of(page) == step_of(other) == waited
        play_to(other, "l", waited + 5)
        other.keyboard.press("Escape")
        other.wait_for_timeout(300)
        expect(page.locator("body")).to_have_attribute("data-step", str(step_of(other)))
        play_to(page, "l", step_of(other) + 2)


@pytest.mark.parametrize("keys", [(["Space"], ["Enter"]), (["KeyJ"], ["KeyL"])])
def test_space_and_enter_never_press_a_button_that_was_clicked(visit, keys):
    with PlayServer(FOLLOWER, replace(ENDLESS, player=Player({"run": keys})), seed=0) as server:
        page = visit(server.url)
        in_phase(page, "ready")
        with page.expect_response("**/start"):
            page.get_by_role("button", name="Restart").click()
        page.wait_for_timeout(100)
        sent = []
        page.on("request", sent.append)
        play_to(page, "Space", 3)
        page.keyboard.press("Enter")
        # Counted from after the press: a slow page takes several steps in one request.
        for _ in range(2):
            page.wait_for_function(f"() => document.body.dataset.step > {step_of(page) + 1}")
        assert not [request for request in sent if request.url.endswith("start")]
        pressed = {key for request in sent for key in request.post_data_json.get("keys", [])}
        assert pressed == {"Space", "Enter"} & {*keys[0], *keys[1]}


def test_a_thumb_slides_between_directions(visit):
    with PlayServer(load_brain(HERDER), load_game("ramming"), seed=0) as server:
        page = visit(server.url, **PHONE)
        in_phase(page, "ready")
        pad, touch = page.locator("#pad").bounding_box(), page.context.new_cdp_session(page)
        assert pad["y"] + pad["height"] <= PHONE["viewport"]["height"]
        x, y = pad["x"] + pad["width"] / 2, pad["y"] + pad["height"] / 2
        for kind, points, keys in (
            ("touchStart", [{"x": x, "y": y - 50}], ["ArrowUp"]),
            ("touchMove", [{"x": x + 40, "y": y - 40}], ["ArrowRight", "ArrowUp"]),
            ("touchMove", [{"x": x - 120, "y": y}], ["ArrowLeft"]),
            ("touchEnd", [], []),
        ):
            with page.expect_request(
                lambda sent, keys=keys: sorted(sent.post_data_json.get("keys", "-")) == keys
            ):
                touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        assert page.locator("#pad").bounding_box() == pad


@pytest.mark.parametrize("name", ["ramming", "predator-prey", "battle"])
def test_a_persons_speed_is_never_drawn(name):
    subject = open_subject(name)
    assert subject.game().rule_values["enemy_speed_spread"] > 0
    game = subject.game().with_rules(subject.game().player.rules)
    world = open_world(game)
    for seed in range(3):
        Match(world, game.player, lineup_for(subject.team, game), 0, seed)
        assert world.state.enemy.pace == 1


def test_the_built_in_games_say_why_one_died_and_who_won():
    *told, end = played_out(load_brain(RUSH), load_game("ramming"), 0, steps=200)
    news = list(dict.fromkeys(status["news"] for status in told if status["news"]))
    assert news[0] == "Hit by a ram: 40 health left."
    assert news[4].startswith("You died: a ram")
    assert (end["won"], end["news"][:13]) == (False, "Time ran out.")
    end = played_out(load_brain(RUSH), load_game("ramming"), 1)[-1]
    assert (end["won"], end["news"][:15]) == (True, "You knocked out")
    idle, game = load_brain(RUSH.with_name("idle.json")), load_game("predator-prey")
    assert played_out(idle, game, 0, ["ArrowUp"], health=1e3, body_radius=1)[-1]["won"] is True
    assert played_out(idle, game, 0, steps=50)[-1]["won"] is False
    assert played_out(idle, game, 1, steps=50)[-1]["news"] == "Time ran out, and 4 got away."


def test_the_maze_and_the_new_game_end_in_a_result(tmp_path):
    ways = [f"to_player_{way}" for way in range(4)]
    links = [[way, f"go_{way}", 1] for way in ways]
    neurons = [neuron for _, neuron, _ in links]
    modes = [{"actions": {"move": neurons}}]
    ghost = from_data({"sensors": ways, "neurons": neurons, "links": links, "modes": modes})
    *told, end = played_out(ghost, replace(load_game(MAZE), compiled=False), 0)
    assert told[-1]["news"] == "A ghost caught you. Lives left: 1."
    assert end["won"] is False
    assert re.fullmatch(r"The ghosts took your last life. You ate \d+ of \d+ dots.", end["news"])
    modes = [{"actions": {"east": "still", "south": "still"}}]
    still = from_data({"sensors": [], "neurons": ["still"], "links": [], "modes": modes})
    tag = replace(load_game(modewright.new(tmp_path / "tag.py")), compiled=False)
    assert [played_out(still, tag, task)[-1]["won"] for task in (0, 1)] == [True, False]
    match = Match(open_world(tag), tag.player, lineup_for(still, tag), 0, 0)
    before, after = person_in(match.recent[0]), person_in(match.advance(["ArrowLeft"], 1)[0])
    assert (after["x"] - before["x"], after["y"]) == pytest.approx((-1.2, before["y"]))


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
        ("step", {"match": 1, "step": 0, "keys": [], "steps": 10**6}, {}, 400),
        ("step", {"match": 1, "keys": ["x" * 5000], "steps": 1}, {}, 413),
    ],
)
def test_the_server_answers_only_its_own_page(corridor, command, body, headers, status):
    assert ask(corridor.url, command, body, **headers)[0] == status


def test_the_server_hides_behind_a_secret_on_the_loopback_address(corridor):
    address = urlsplit(corridor.url)
    assert address.hostname == "127.0.0.1"
    status, advice = ask(f"http://{address.netloc}/", Host=f"localhost:{address.port}", Origin=None)
    assert (status, advice[:22]) == (404, "Open the whole address")
    assert ask(f"http://{address.netloc}/", "start", {"task": 0})[0] == 404
    with pytest.raises(ModewrightError, match="cannot listen on port"):
        PlayServer(FOLLOWER, CORRIDOR, seed=0, port=address.port)


@pytest.mark.parametrize(("rules", "steps"), [({}, 12), ({"steps": 3}, 3)])
def test_the_players_rules_apply_unless_the_user_sets_them(rules, steps):
    frames = []

    def play_out(url):
        match = json.loads(ask(url, "start", {"task": 0})[1])["match"]
        for _ in range(4):
            answer = ask(
                url, "step", {"match": match, "step": len(frames), "keys": [], "steps": 8}
            )[1]
            frames.extend(json.loads(answer)["frames"])
        raise KeyboardInterrupt

    modewright.play(FOLLOWER, game=CORRIDOR, rules=rules, browser=False, on_ready=play_out)
    assert [frame["done"] for frame in frames] == [False] * (steps - 1) + [True]


def test_a_fault_in_the_game_ends_play_with_the_games_own_line():
    def take_a_step(url):
        assert ask(url, "step", {"match": 0, "step": 0, "keys": [], "steps": 1})[0] == 500

    game = replace(CORRIDOR, step=lambda state, rules, actions: {}["door"])
    with pytest.raises(GameError, match=r"(?s)test_play.py.*KeyError: 'door'"):
        modewright.play(FOLLOWER, game=game, browser=False, on_ready=take_a_step)


def test_a_game_without_a_player_is_refused():
    with pytest.raises(ModewrightError, match="needs a `player`"):
        modewright.play(FOLLOWER, game=replace(CORRIDOR, player=None))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_page_says_what_to_do_when_the_command_is_suspended_or_stopped(visit):
    # A test run in the background would hand on a SIGINT that is ignored.
    script = "import signal; signal.signal(2, signal.default_int_handler)\n"
    script += "from modewright.cli import main; main()"
    command = [sys.executable, "-c", script, "play", HERDER, "--game", "ramming", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            page = visit(run.stdout.readline().strip())
            in_phase(page, "ready")
            play_to(page, "w", 3)
            run.send_signal(signal.SIGSTOP)
            in_phase(page, "lost")
            expect(page.locator("#advice")).to_contain_text("type fg")
            run.send_signal(signal.SIGCONT)
            in_phase(page, "paused")
            assert step_of(page) >= 3
        finally:
            run.send_signal(signal.SIGCONT)
            run.send_signal(signal.SIGINT)
        assert run.wait(30) == 0
        expect(page.locator("#advice")).to_contain_text("Run modewright play again")
        assert "Traceback" not in run.stderr.read()


@pytest.mark.parametrize("compiled", [False, True])
def test_watching_never_changes_a_trial(compiled):
    def meddling(function):
        def meddle(state, *others):
            result = function(state, *others)
            state.chaser += 1 + random(state)
            return result

        return meddle

    def state_after(game):
        world = open_world(game)
        Match(world, game.player, lineup_for(FOLLOWER, game), 0, 1).advance([], 10)
        return world.state.chaser, world.state.draws

    def score(state, rules, scores):
        state.chaser += 1

    player = replace(CORRIDOR.player, status=meddling(CORRIDOR.player.status))
    game = replace(CORRIDOR, draw=meddling(CORRIDOR.draw), score=score, player=player)
    assert state_after(replace(game, compiled=compiled)) == state_after(CORRIDOR)
