import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor
from viewer_cases import CORRIDOR, FOLLOWER, HERDER, data_of, restless, two_moods

import modewright
from modewright import GameError, ModewrightError, Team, load_game
from modewright.backends.backend import open_backend
from modewright.brain.file import save_brain
from modewright.contract import Body, Circle, Maximise, Minimise, Rectangle
from modewright.contract.objectives import Scoreboard
from modewright.runs.pick import named_choices
from modewright.viewer import theme
from modewright.viewer.frames import next_view
from modewright.viewer.front import front_of, spread_out
from modewright.viewer.page import replay_page
from modewright.viewer.replay import Pictures


def mean_scores(trials):
    names = {name for trial in trials for name in trial["scores"]}
    return {n: np.mean([t["scores"][n] for t in trials if n in t["scores"]]) for n in names}


def test_a_replays_scores_are_evaluates(tmp_path):
    path = modewright.watch(HERDER, tmp_path / "a.html", game="ramming", seed=7, trials=2)
    [team] = data_of(path.read_text())["teams"]
    for count in (1, 2):
        evaluation = modewright.evaluate(HERDER, game="ramming", seed=7, trials=count)
        first = [trial for trial in team["trials"] if trial["trial"] < count]
        assert mean_scores(first) == evaluation.brains[0].scores


def test_a_large_mixed_team_fits_2_mb_and_meets_every_opponent():
    game = load_game("battle")
    team = Team(tuple(restless(game, seed) for seed in range(15)))
    page = replay_page(team, game)
    data = data_of(page)
    assert len(page.encode()) < 2_000_000
    assert [name for _, name in data["stages"]] == ["spinning", "alternating", "chasing"]
    for stage, name in data["stages"]:
        trials = [trial for trial in data["teams"][0]["trials"] if trial["stage"] == stage]
        scored = modewright.evaluate(team, game=game, trials=len(trials), rules={"opponent": name})
        assert mean_scores(trials) == pytest.approx(scored.brains[0].scores, rel=1e-12)


def test_a_long_trial_is_cut_short_but_scored_whole():
    game = replace(CORRIDOR, score=lambda state, _, scores: scores.place.fill(state.clock))
    page = replay_page(FOLLOWER, game.with_rules({"steps": 5000}), trials=1)
    [trial] = data_of(page)["teams"][0]["trials"]
    assert (trial["steps"], trial["scores"]) == (5000, {"place": 5000})


def test_a_gif_shows_each_task_in_its_modes_colours(tmp_path):
    path = modewright.watch(two_moods(), tmp_path / "a.gif", game="ramming", steps=20)
    with Image.open(path) as gif:
        assert (gif.n_frames, gif.info["loop"]) == (11, 0)
        for left in (0, gif.width // 2):
            panel = gif.convert("RGB").crop((left, 40, left + gif.width // 2, gif.height))
            colours = {colour for count, colour in panel.getcolors() if count > 100}
            for mode in (0, 1):
                wanted = ImageColor.getrgb(theme.mode_colour(mode))
                assert abs(np.array(list(colours)) - wanted).max(axis=1).min() < 12


def test_without_a_file_the_page_opens_in_the_browser(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    path = modewright.watch(FOLLOWER, game=CORRIDOR)
    assert opened == [path.as_uri()]
    assert len(data_of(path.read_text())["teams"][0]["trials"]) == 3


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.png", {}, "should end in .html or .gif"),
        ("a.html", {"trials": 0}, "--trials should be from 1 to 50"),
        ("a.html", {"steps": 9}, "--steps is only for a GIF"),
        ("a.gif", {"steps": 10**9}, "--steps should be from 1 to 2,000"),
        ("a.html", {"task": "dya"}, "Did you mean 'day'"),
        ("a.html", {"seed": -1}, "seed"),
        ("kept.html", {}, "already exists"),
        ("a.gif", {"game": replace(CORRIDOR, draw=None)}, "draws nothing"),
    ],
)
def test_mistakes_are_refused_and_write_nothing(tmp_path, name, options, message):
    (tmp_path / "kept.html").write_text("mine")
    with pytest.raises(ModewrightError, match=message):
        modewright.watch(FOLLOWER, tmp_path / name, **{"game": CORRIDOR, **options})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept.html": "mine"}


@pytest.mark.parametrize("target", ["game.py", "gym:CartPole-v1"])
def test_a_game_in_place_of_a_brain_is_told_the_next_step(target):
    with pytest.raises(ModewrightError, match=f"is a game.*modewright evolve {target}"):
        modewright.watch(target)


@pytest.mark.parametrize("method", ["multitask", "auto"])
def test_the_champion_is_not_on_its_front_under_another_name(tmp_path, method):
    settings = {"seed": 2, "generations": 16, "workers": 1, "rules": {"steps": 150}}
    run = modewright.evolve("ramming", tmp_path, method=method, **settings)
    game = run.game()
    with open_backend(game, 1) as backend:
        choices, _ = named_choices(run, backend)
    shown = {point.name for point in front_of(run, game)}
    absent = [row for row in range(len(choices)) if choices.name(row) not in shown]
    twins = [modewright.pick(run, name=choices.name(row)).origin.scores for row in absent]
    assert run.champion.origin.scores in twins
    assert len(absent) < len(choices) / 2


def test_force_replaces_an_old_page_but_not_the_brain(tmp_path):
    brain, old = tmp_path / "brain.html", tmp_path / "old.html"
    save_brain(FOLLOWER, brain)
    saved = brain.read_bytes()
    with pytest.raises(ModewrightError, match="is the brain"):
        modewright.watch(brain, brain, game=CORRIDOR, force=True)
    old.write_text("mine")
    modewright.watch(brain, old, game=CORRIDOR, force=True)
    assert (brain.read_bytes(), data_of(old.read_text())["seed"]) == (saved, 0)


@pytest.mark.parametrize("name", ["a.html", "a.gif"])
@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda state, rules: [{}["wall"]], r"(?s)test_watch.py.*KeyError"),
        (lambda state, rules: ["wall"], "must give shapes.*got 'wall'"),
        (lambda state, rules: [Body(0, 0, 1, npc=3)], "NPC 3, who is not in the team"),
        (lambda state, rules: [Circle(0, float("nan"), 1)], "y is not a finite number"),
        (lambda state, rules: [Circle("left", 0, 1)], "x is not a finite number"),
        (lambda state, rules: [Circle(0, 0, 1, "reddish")], "write #rrggbb"),
    ],
)
def test_a_faulty_draw_is_explained(tmp_path, name, draw, message):
    with pytest.raises(GameError, match=message):
        modewright.watch(FOLLOWER, tmp_path / name, game=replace(CORRIDOR, draw=draw))


def test_the_command_writes_a_page(tmp_path):
    out = tmp_path / "a.html"
    command = [sys.executable, "-c", "from modewright.cli import main; main()", "watch", HERDER]
    command += ["--game", "ramming", "--set", "rules.steps=25", "--task", "back", "-o", out]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == {"out": str(out)}
    data = data_of(out.read_text())
    assert data["start"]["task"] == 1
    assert {trial["steps"] for trial in data["teams"][0]["trials"]} == {25}


def test_the_camera_keeps_a_fleeing_enemy_in_view_and_lets_stragglers_go():
    view = None
    for step in range(500):
        view = next_view(view, [Body(4 * step, 0, 10), Body(0, 0, 10, npc=0)])
        assert abs(view.x - 4 * step) + 10 < view.half_width < 160


def test_the_camera_shows_a_whole_board():
    view = next_view(None, [Rectangle(0, 0, 20, 10), Body(1, 1, 0.4, npc=0)])
    assert view == pytest.approx((10, 5, 10.6, 5.6))


def test_replays_go_to_the_champion_the_extremes_and_then_the_widest_gap():
    board = Scoreboard([Maximise("hits"), Minimise("wounds")], ["main"])
    scores = np.array([[1, 1], [9, 9], [1.2, 1.1], [5, 5], [4, 8], [0, 0], [5, 5]], float)
    points, undominated = board.scaled(scores), np.arange(7) != 4
    assert spread_out(points, undominated, 4) == [0, 1, 5, 3]
    assert spread_out(points, undominated, 20) == [0, 1, 5, 3, 2]


def test_pictures_thin_out_evenly_to_fit():
    pictures = Pictures(most_bytes=2000)
    for frame in range(200):
        pictures.offer(frame, lambda shade=frame: np.full((16, 16, 3), shade, np.uint8))
    assert sum(map(len, pictures.images)) <= 2000
    assert pictures.stride > 1
    for frame in range(0, 200, pictures.stride):
        assert pictures.at(frame).getpixel((8, 8))[0] == pytest.approx(frame, abs=3)


@pytest.mark.parametrize("kind", ["one", "two far apart", "no body"])
def test_the_camera_keeps_up_with_any_speed(kind):
    view = None
    for step in range(100):
        x, y = 3.0 * step, -2.0 * step
        shapes = [Circle(x, y, 1)] if kind == "no body" else [Body(x, y, 1, npc=0)]
        shapes += [Body(-x / 1.3, 0.1 * step, 1, npc=1)] * (kind == "two far apart")
        view = next_view(view, shapes)
        assert any(
            abs(view.x - s.x) < view.half_width and abs(view.y - s.y) < view.half_height
            for s in shapes
        )
