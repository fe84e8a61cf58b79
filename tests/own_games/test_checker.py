"""Faults that raise nothing by themselves, and when the check runs."""

import logging

import pytest
from small_games import blamed_line, write, write_game

import modewright
from modewright import GameError, load_game
from modewright.backends.checker import check_if_changed
from modewright.backends.dry_run import DryRun

PLAIN = "compiled=False"


def fault_of(game):
    with pytest.raises(GameError) as caught:
        modewright.check(load_game(game))
    return str(caught.value)


def test_a_sensor_never_written_is_named():
    fault = fault_of(write_game(declared="sensors=['clock', 'forgotten']"))
    assert "the sensor 'forgotten' is never written" in fault
    assert blamed_line(fault).startswith("def sense")


def test_many_sensors_never_written_are_one_fault():
    fault = fault_of(write_game(declared="sensors=['clock', *[f'ray_{i}' for i in range(90)]]"))
    assert "the sensors 'ray_0', 'ray_1'" in fault and "and 78 more are never written" in fault
    assert fault.count("failed") == 1


def test_a_sensor_left_with_an_old_value_is_named():
    sense = "if state.clock == 1:\n    sensors.clock[0] = 1"
    fault = fault_of(write_game(sense=sense, declared="rules={'steps': 5}"))
    assert "at step 2" in fault
    assert "'clock' was not written for NPC 0" in fault


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("state.value = random.random()", "randomness from outside"),
        ("state.value = np.random.rand() > 2", "randomness from outside"),
        ("state.value = np.random.default_rng().random()", "two different trials"),
        ("state.value = time.perf_counter()", "two different trials"),
        ("SEEN.append(1); state.value = len(SEEN)", "two different trials"),
        ("rules.steps = 1", "rules are shared"),
        ("state.valeu = 1", "unknown field 'valeu'. Did you mean 'value'?"),
        ("state.value = np.sqrt(state.value - 1)", "invalid value"),
    ],
)
@pytest.mark.parametrize("declared", ["", PLAIN])
def test_a_trial_may_depend_on_nothing_outside_its_state(line, reason, declared):
    fault = fault_of(write_game(line, "import random, time\nSEEN = []", declared=declared))
    assert reason in fault
    assert blamed_line(fault) == line


def test_an_uncompiled_game_may_keep_objects_that_start_resets():
    top = "SEEN = []"
    step = "if state.clock == 1:\n    SEEN.clear()\nSEEN.append({})\nstate.value = len(SEEN)"
    assert "passed" in modewright.check(write_game(step, top, declared=PLAIN))


@pytest.mark.parametrize(
    ("declared", "reason"),
    [
        ("step=lambda state, actions: None", "must be a function that takes (state, rules, act"),
        ("score=None", "`score` must be a function"),
        ("draw=lambda state, rules: [(1, 2)]", "`draw` must give shapes"),
        ("draw=lambda state, rules: [mw.Circle(state.x, 0, 1)]", "unknown field 'x'"),
        ("draw=lambda state, rules: [mw.Circle(0, 0, 1, color='red')]", "Did you mean 'colour'"),
        ("draw=lambda state, rules: [mw.Circle(0, 0, 1, 'reddish')]", "the colour 'reddish'"),
        ("draw=lambda state, rules: [mw.Body(0, 0, 1, npc=1)]", "not in the team"),
        ("stages=[mw.Stage('easy', {'step': 1}, [])]", "stage 'easy': unknown rule 'step'"),
        ("stages=[mw.Stage('easy', {}, ['valu>1'])]", "stage 'easy': unknown score 'valu'"),
        ("team='steps', stages=[mw.Stage('more', {'steps': 2}, [])]", "Sizes are fixed"),
    ],
)
def test_a_wrong_function_or_stage_is_explained(declared, reason):
    assert reason in fault_of(write_game(declared=declared))


@pytest.mark.parametrize("name", ["ramming", "predator-prey", "battle"])
def test_the_built_in_games_pass(name):
    assert f"{name} passed" in modewright.check(name)


def test_a_preview_that_is_cut_short_is_no_sign_of_outside_influence():
    # The first play fills the cache, and so has fewer lines left for its steps.
    top = "import functools\n@functools.cache\ndef table():\n    return [i for i in range(20_000)]"
    step = "for _ in range(1000):\n    state.value += 1"
    draw = "rules={'steps': 200}, draw=lambda state, rules: table()[:0]"
    dry_run = DryRun(load_game(write_game(step, top, declared=draw)))
    assert 0 < dry_run.play_plain() < 400
    dry_run.repeat_plain()


def test_evolve_checks_first_and_leaves_no_folder(tmp_path):
    with pytest.raises(GameError, match="never written"):
        modewright.evolve(write_game(sense="pass"), "run", method="control")
    assert not (tmp_path / "run").exists()


def was_checked(game, caplog):
    caplog.clear()
    with caplog.at_level(logging.INFO, "modewright"):
        check_if_changed(load_game(game))
    return "passed" in caplog.text


def test_the_check_runs_again_only_after_a_change(caplog):
    write("helpers.py", "SIZE = 1")
    game = write_game(top="import helpers", declared=PLAIN)
    assert [was_checked(game, caplog), was_checked(game, caplog)] == [True, False]
    write("helpers.py", "SIZE = 2")
    assert was_checked(game, caplog)
    write("helpers.py", "SIZE = 3")
    modewright.check(game)
    assert not was_checked(game, caplog)
    assert not was_checked("ramming", caplog)


def test_a_failed_check_is_not_remembered():
    game = load_game(write_game(sense="pass"))
    for _ in range(2):
        with pytest.raises(GameError):
            check_if_changed(game)


def test_the_check_works_with_nowhere_to_remember_it(caplog, monkeypatch):
    monkeypatch.setattr("modewright.backends.checker.user_cache_path", lambda _: write("file", ""))
    game = write_game(declared=PLAIN)
    assert [was_checked(game, caplog), was_checked(game, caplog)] == [True, True]


def test_independent_faults_are_reported_together_and_once_each():
    sense = "sensors.clock[0] = state.row[3]"
    step = "state.value = state.valeu if state.task else 1 / state.value"
    declared = """tasks=['a', 'b'], draw=lambda state, rules: [state.x],
        score=lambda state, rules, scores: scores.points"""
    faults = fault_of(write_game(step, sense=sense, declared=declared)).split("\n\n")
    reasons = ["IndexError", "field 'x'", "ZeroDivisionError", "field 'points'", "field 'valeu'"]
    assert len(faults) == len(reasons)
    assert all(reason in fault for reason, fault in zip(reasons, faults))
    assert blamed_line(faults[0]) == sense


def test_a_sensor_first_written_late_is_no_fault():
    sense = "if state.clock > 250:\n    sensors.clock[0] = 1"
    assert "passed" in modewright.check(write_game(sense=sense, declared="rules={'steps': 300}"))
