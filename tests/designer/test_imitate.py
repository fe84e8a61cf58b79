import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from designer_cases import ERRAND, carrier, command
from errand import GAME, RUN, stealthy

from modewright import Evolution, ModewrightError, Npc, evaluate, evolve, explain, resume
from modewright.runs.examples import examples_text, read_examples
from modewright.search.cloning import Examples
from modewright.search.methods import METHODS

CLEAN = """to_well,to_field,carrying,weather,push,pace
1,-1,0,0.25,1,run
-1,1,1,1234.5,-0.5,walk
"""
VALUES = [[1, 1, -1, 0, 0.25], [1, -1, 1, 1, 1234.5]], [[1, 1], [-0.5, 0]]


def scores_of_the_teacher(run):
    return evaluate(carrier(), game=ERRAND, seed=run.settings.seed).brains[0].scores


def test_a_function_is_learnt_before_any_evolution_and_the_run_needs_it_no_more(tmp_path):
    teacher = tmp_path / "teacher.py"
    teacher.write_text(Path(ERRAND).read_text())
    out = tmp_path / "run"
    command("evolve", ERRAND, "--imitate", f"{teacher}:stealthy", "--generations", 1, "--out", out)
    error = command("evolve", "--config", out / "settings.toml", "--out", tmp_path / "b", code=2)
    assert "pass it as --imitate" in error
    teacher.unlink()
    run = resume(out, generations=2)
    assert run.champion.origin.scores["legs"] > 0.9 * scores_of_the_teacher(run)["legs"]


def test_the_imitation_alone_is_kept_however_badly_it_scores(tmp_path):
    def shirk(sensors):
        return {"push": -sensors.to_well, "pace": "walk"}

    run = evolve(ERRAND, tmp_path, imitate=shirk, generations=1, stay_near=1, seed=3)
    assert explain(run).modes[0].does == "push opposes to_well; pace: walk (100%)"


def test_a_recording_is_learnt(tmp_path):
    random = np.random.default_rng(0)
    sensors = np.column_stack(
        [np.ones(400), *random.choice([-1, 1], (2, 400)), random.integers(2, size=400), range(400)]
    )
    sensors[:, 4] = random.random(400)
    actions = np.where(sensors[:, [3]], sensors[:, [2, 0]] * [1, 0], sensors[:, [1, 0]])
    text = examples_text(GAME.interface, Examples(sensors, actions, np.zeros(400, int)))
    (tmp_path / "me.csv").write_text(text)
    run = evolve(ERRAND, tmp_path / "run", imitate=tmp_path / "me.csv", generations=1, seed=1)
    assert run.champion.origin.scores["legs"] > 0.9 * scores_of_the_teacher(run)["legs"]


@pytest.mark.parametrize("tasks", [["main"], ["in", "out"]])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_starts_from_the_imitation(method, tasks, tmp_path):
    sensors = np.random.default_rng(0).choice([-1, 1], (100, 5))
    examples = Examples(sensors, sensors[:, [1, 0]] * [1, 0], np.arange(100) % len(tasks))
    game = replace(GAME, tasks=tasks)
    (tmp_path / "me.csv").write_text(examples_text(game.interface, examples))
    with Evolution(game, imitate=tmp_path / "me.csv", method=method, seed=1) as evolution:
        trials = evolution.ask_together()
        for _ in range(100):  # auto-blind's gate waits at first.
            pushes = trials.step(dict.fromkeys(GAME.sensors, 1) | {"to_well": -1})["push"]
    if method == "auto-blind":  # It goes on waiting where its untrained gate picks the wrong task.
        assert np.mean(pushes != 0) > 0.4
        pushes = pushes[pushes != 0]
    assert np.median(pushes) < -0.8


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,,\r\n",
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "My best game\n\n" + CLEAN.replace(",", "\t").replace("1234", "1,234").upper(),
        CLEAN.replace("0.25", '"0,25"').replace("1234.5", '"1.234,5"').replace("-0.5", '"-,5"'),
        "Pace,note,push,weather,carrying,To field, to_well\n1,hm,1,2.5E-1,FALSE,\u22121,1\n"
        "0.0,,-.5,1 234.5,TRUE,+1,-1",
    ],
)
def test_a_spreadsheets_file_reads_as_a_clean_one(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    examples = read_examples(tmp_path / "a.csv", GAME.interface)
    assert (examples.sensors.tolist(), examples.actions.tolist()) == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column for 'to_well"),
        (CLEAN.replace("weather", "wether"), "no column for 'weather'"),
        (CLEAN.splitlines()[0], "no rows"),
        (CLEAN.replace("0.25", ""), "line 2, column 'weather'.*empty cell"),
        (CLEAN.replace("0.25", "#N/A"), "line 2, column 'weather'.*'#N/A'"),
        (CLEAN.replace("0.25", "0,25"), "line 2 has more cells"),
        (CLEAN.replace("-0.5", "-5"), "line 3, column 'push': should be from -1 to 1"),
        (CLEAN.replace("walk", "wlak"), "line 3, column 'pace'.*Did you mean 'walk'"),
        (CLEAN.replace("pace", "pace,push"), "more than one column is called 'push'"),
        (CLEAN[:44] + '1,1,1,"1,234",1,run', "1,234 could be 1234 or 1.234"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ModewrightError, match=message):
        read_examples(tmp_path / "a.csv", GAME.interface)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"imitate": lambda sensors: sensors.wether}, "Did you mean 'weather'"),
        ({"imitate": lambda sensors: 1}, r"should return push \(a number\), pace \(walk or run\)"),
        ({"imitate": lambda sensors: (1, 2)}, "should return"),
        ({"imitate": ERRAND}, "say which function"),
        ({"imitate": f"{ERRAND}:stelthy"}, "Did you mean 'stealthy'"),
        ({"imitate": stealthy, "start_from": "x"}, "not both"),
        ({"stay_near": 0.5}, "give --imitate too"),
        ({"imitate": stealthy, "stay_near": 0.5, "method": "control"}, "would ignore stay_near"),
    ],
)
def test_mistakes_are_named(settings, message, tmp_path):
    with pytest.raises(ModewrightError, match=message):
        evolve(ERRAND, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_staying_near_keeps_the_manner_that_free_evolution_gives_up(tmp_path):
    settings = {"imitate": stealthy, "seed": 1, "generations": 60}
    free = evolve(ERRAND, tmp_path / "free", **settings)
    evolve(ERRAND, tmp_path / "near", stay_near=0.9, **settings | {"generations": 30})
    near = resume(tmp_path / "near", generations=60)

    def share_at_the_teachers_pace(run):
        """It runs to the well, and walks back."""
        npc, paces = Npc(run.champion), []
        for way, carrying, weather in product((-1, 1), (0, 1), np.linspace(0, 1, 50)):
            sensors = {"to_well": way, "to_field": -way, "carrying": carrying, "weather": weather}
            paces.append(npc.step(sensors)["pace"] == (0 if carrying else RUN))
        return np.mean(paces)

    # The 90% holds on a sample of the examples, in which these cases are not equally common.
    assert share_at_the_teachers_pace(free) < 0.6 and share_at_the_teachers_pace(near) > 0.85


def test_imitation_keeps_to_the_time_limit_in_a_slow_game(tmp_path):
    calls = []

    def slow_step(state, rules, actions):
        time.sleep(0.002)
        GAME.step(state, rules, actions)

    def teacher(sensors):
        calls.append(sensors)
        return stealthy(sensors)

    game = replace(GAME, step=slow_step, compiled=False)
    run = evolve(game, tmp_path, imitate=teacher, time=6, seed=1, workers=1)
    # Steps of 2 ms, in half of the time and one more trial. With no limit it asks about 25,000.
    assert 80 <= len(calls) <= 1500 + 80 and run.summary()["stopped_by"] == "time"
