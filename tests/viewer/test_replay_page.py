import re
import shlex
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect
from typer.testing import CliRunner
from viewer_cases import CORRIDOR, FOLLOWER, HERDER, MARKUP, PHONE, RUSH, data_of, two_moods

import modewright
from modewright.backends.fresh import lineup_for
from modewright.brain import Mode
from modewright.brain.file import from_data
from modewright.cli import app
from modewright.contract import Discrete, Sensor
from modewright.contract.world import open_world
from modewright.core.seeds import reported_seed
from modewright.viewer import theme
from modewright.viewer.replay import Replay


@pytest.fixture
def watch(visit, tmp_path):
    def open_replay(target, device=None, **options):
        page = visit(
            modewright.watch(target, tmp_path / "replay.html", **options).as_uri(), **device or {}
        )
        page.wait_for_selector("#roster button")
        return page

    return open_replay


def seek(page, step):
    page.locator("#scrub").fill(str(step))
    expect(page.locator("#clock")).to_contain_text(f"{step} / ")


def pixels_of(page, canvas):
    return np.array(Image.open(BytesIO(page.locator(canvas).screenshot())).convert("RGB"))


def places_in(pixels, colour):
    return np.argwhere((pixels == ImageColor.getrgb(colour)).all(axis=2))


def expect_scores(page, scores, task=""):
    scores = {name: score for name, score in scores.items() if name.startswith(task)}
    expect(page.locator("#scores dt")).to_have_text(list(scores))
    for cell, score in zip(page.locator("#scores dd").all(), scores.values()):
        expect(cell).to_have_attribute("title", repr(score).removesuffix(".0"))


def test_it_plays_pauses_steps_and_scrubs(watch):
    page = watch(HERDER, game="ramming", trials=1)
    expect(page.locator("#clock")).not_to_have_text("0 / 600")
    seek(page, 300)
    middle = pixels_of(page, "#stage")
    page.get_by_label("Step forward").click()
    expect(page.locator("#clock")).to_have_text("301 / 600")
    assert (pixels_of(page, "#stage") != middle).any()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#clock")).to_have_text("300 / 600")
    assert (pixels_of(page, "#stage") == middle).all()
    page.get_by_label("Speed").select_option("4")
    page.get_by_label("Speed").focus()
    page.keyboard.press("Space")
    expect(page.locator("#clock")).to_have_text("600 / 600", timeout=9000)


def test_each_task_shows_evaluates_scores(watch):
    page = watch(HERDER, game="ramming", seed=3, trials=2)
    scores = modewright.evaluate(HERDER, game="ramming", seed=3, trials=1).brains[0].scores
    expect_scores(page, scores, "front")
    seek(page, 600)
    expect(page.locator("#status b").first).to_have_text(f"{scores['front.damage_dealt']:.0f}")
    page.get_by_role("button", name="back", exact=True).click()
    expect_scores(page, scores, "back")
    page.get_by_role("group", name="trial").get_by_text("2").click()
    expect(page.locator("#trial-name")).to_have_text("trial 2 of seed 3")


def test_clicking_an_npc_shows_its_mode_and_preferences(watch):
    brain, game = two_moods(), modewright.load_game("ramming")
    replay = Replay(open_world(game), lineup_for(brain, game), 0, reported_seed(0, 0), 1, 0)
    modes = replay.frames[0].modes
    page = watch(brain, game=game, trials=1)
    seek(page, 0)
    # Slot 1 starts due south of the enemy, so it is the lowest thing above the legend.
    y, x = max(places_in(pixels_of(page, "#stage")[:-40], theme.mode_colour(modes[1])).tolist())
    network = pixels_of(page, "#network")
    page.locator("#stage").click(position={"x": x, "y": y - 10})
    expect(page.locator("#acting")).to_have_text(f"NPC 1 acts in mode {modes[1]}")
    other = modes.index(1 - modes[0])
    page.get_by_label(f"NPC {other}").click()
    expect(page.locator("#acting")).to_have_text(f"NPC {other} acts in mode {modes[other]}")
    assert (pixels_of(page, "#network") != network).any()
    expect(page.locator("#modes-title")).to_have_text("Mode preferences over time")
    assert all(len(places_in(pixels_of(page, "#modes"), theme.mode_colour(m))) for m in (0, 1))


def test_a_task_with_several_modes_shows_their_preferences_in_their_colours(watch):
    brain, game = two_moods(), modewright.load_game("ramming").with_rules({"steps": 60})
    bold, shy = brain.modes
    modes = (Mode(bold.outputs, task=1), bold._replace(task=0), shy._replace(task=0))
    brain = replace(brain, interface=replace(brain.interface, tasks=game.tasks), modes=modes)
    page = watch(brain, game=game, trials=1)
    seek(page, 0)
    expect(page.locator("#acting")).to_have_text(re.compile("acts in front mode [12]"))
    curves = pixels_of(page, "#modes")[16:]
    # Mode 0 has no preference. Mode 1's is a flat line, too thin to show its pure colour.
    assert not len(places_in(curves, theme.mode_colour(0)))
    assert len(places_in(curves, theme.mode_colour(2)))


def test_a_sensor_that_is_not_finite_does_not_break_the_page(watch):
    def sense(state, rules, sensors):
        sensors.gap[0] = [1, float("nan"), float("inf")][state.clock % 3]

    page = watch(FOLLOWER, game=replace(CORRIDOR, sense=sense, bounds_checks=False), trials=1)
    seek(page, 1)
    expect(page.locator("#actions b")).to_have_text("left")


def test_the_front_shows_the_champion_once_and_every_point_can_be_picked(
    watch, tmp_path, monkeypatch
):
    settings = {"seed": 1, "generations": 3, "workers": 1, "rules": {"steps": 150}}
    run = modewright.evolve("ramming", tmp_path / "my run", method="multinetwork", **settings)
    page = watch(run, trials=1)
    facts = page.locator("#facts b")
    expect(facts).to_have_text(["my run", "champion", "steps=150"])
    evaluation = modewright.evaluate(run, trials=1)
    expect_scores(page, evaluation.champion.scores, "front")
    champion, *others = points = data_of(page.content())["points"]
    assert champion["scores"] == list(run.summary()["scores"].values())
    assert 2 < sum(point["team"] is not None for point in points) <= 16 < len(points)
    # Repeated clicks go through all the points in the most crowded place.
    dots = page.locator("#front circle:has(title)").evaluate_all(
        "(all) => all.map((dot) => [dot.textContent, dot.cx.baseVal.value, dot.cy.baseVal.value])"
    )
    crowd = max(([name for name, *at in dots if at == place] for _, *place in dots), key=len)
    box = page.locator("#front circle", has_text=re.compile(f"^{crowd[0]}$")).bounding_box()
    seen = set()
    for _ in points:
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        seen.add(page.locator("#point").input_value().split()[0])
        if seen >= set(crowd):
            break
    assert len(crowd) > 1 and seen >= set(crowd)
    name = next(point["name"] for point in others if point["team"])
    page.get_by_label("Brain").select_option(name)
    expect(facts.nth(1)).to_have_text(name)
    [picked] = [brain for brain in evaluation.brains if brain.name == name]
    expect_scores(page, picked.scores, "front")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    page.get_by_text("Copy").click()
    copied = shlex.split(page.evaluate("String(getSelection())"))
    assert CliRunner().invoke(app, copied[1:]).exit_code == 0
    assert modewright.load_brain(f"{name}.json").origin.game == "ramming"


def test_a_selected_npc_stays_in_view_however_far_it_flees(watch):
    page = watch("predator-prey", task="prey", trials=1)
    for npc, step in enumerate((150, 300, 450, 600)):
        page.get_by_label(f"NPC {npc}").click()
        seek(page, step)
        # Between the status bar and the legend, only the selection's ring is white and this wide.
        white = places_in(pixels_of(page, "#stage")[80:-45], theme.WHITE)
        assert len(white) and (np.ptp(white, axis=0) > 30).all()


def test_a_choice_shows_its_sums_and_a_sensor_its_value_and_meaning(watch):
    modes = [{"actions": {"go": ["left", "right"]}}]
    links = [["gap", "left", 2.0], ["gap", "right", 2.5]]
    brain = {"sensors": ["gap"], "neurons": ["left", "right"], "links": links, "modes": modes}
    game = replace(CORRIDOR, sensors=[Sensor("gap", "how far ahead")])
    page = watch(from_data(brain), game=game, trials=1)
    seek(page, 1)
    expect(page.locator("#sensors dt")).to_have_text("gaphow far ahead")
    expect(page.locator("#sensors dd")).to_have_text("4.75")
    expect(page.locator("#actions data")).to_have_text(["9.5", "11.88"])
    expect(page.locator("#actions .wide")).to_have_text(f"{MARKUP} wins by 2.38")


def test_a_choice_that_is_not_allowed_is_struck_through_and_is_no_runner_up(watch):
    def sense(state, rules, sensors):
        sensors.gap[0], state.allowed.go[2, 0] = 1, False

    names = ["left", "right", "up"]
    links = [["gap", name, weight] for name, weight in zip(names, (2, 2.5, 4))]
    modes = [{"actions": {"go": names}}]
    brain = from_data({"sensors": ["gap"], "neurons": names, "links": links, "modes": modes})
    game = replace(CORRIDOR, sense=sense, actions=[Discrete("go", names, masked=True)])
    page = watch(brain, game=game, trials=1)
    expect(page.locator("#actions .wide")).to_have_text("right wins by 0.5")
    expect(page.locator("#actions .forbidden")).to_have_text("up")
    expect(page.locator("#actions .forbidden")).to_have_css("text-decoration-line", "line-through")


def test_a_thumb_can_scrub(watch):
    page = watch(FOLLOWER, PHONE, game=CORRIDOR, trials=1)
    bar = page.locator("#scrub").bounding_box()
    assert bar["width"] > 340 and bar["height"] >= 44
    page.locator("#scrub").tap()
    expect(page.locator("#clock")).to_have_text("15 / 30")


def test_with_scripts_off_the_page_says_what_to_do(visit, tmp_path):
    path = modewright.watch(FOLLOWER, tmp_path / "a.html", game=CORRIDOR)
    page = visit(path.as_uri(), java_script_enabled=False)
    assert "Allow scripts" in page.locator("body").inner_text()


def test_the_opponent_can_be_chosen_in_a_narrow_window(watch):
    rules = {"steps": 120, "opponent": "alternating"}
    page = watch(RUSH, game="battle", trials=1, rules=rules)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.get_by_role("button", name="alternating")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="spinning").click()
    spun = modewright.evaluate(
        RUSH, game="battle", trials=1, rules=rules | {"opponent": "spinning"}
    )
    expect_scores(page, spun.brains[0].scores)
    expect(page.locator("#trial-name")).to_have_text("trial 1 of seed 0, opponent spinning")
    expect(page.locator("#facts b")).to_have_text(["rush", "spinning", "steps=120"])
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_games_text_stays_text(watch):
    page = watch(FOLLOWER, game=CORRIDOR)
    seek(page, 12)
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("#status b")).to_have_text([MARKUP, "5"])
    expect(page.locator("#actions b")).to_have_text(MARKUP)
    assert page.locator("#injected").count() == 0


def test_a_gymnasium_environment_shows_its_own_frames(watch, monkeypatch):
    pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    game = modewright.load_game("gym:CartPole-v1")
    modes = [{"actions": {game.actions[0].name: ["left", "right"]}}]
    brain = from_data({"sensors": [], "neurons": ["left", "right"], "links": [], "modes": modes})
    page = watch(brain, game=game, trials=1)
    seek(page, 0)
    upright = pixels_of(page, "#stage")
    seek(page, 7)
    assert np.median(upright) > 240
    assert (pixels_of(page, "#stage") != upright).any()
