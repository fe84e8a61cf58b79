"""A mistake stops the check or the run at the user's own line, compiled or not."""

import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from small_games import blamed_line, write_game

import modewright
from modewright import GameError

MISTAKES = Path(__file__).with_name("mistakes") / "mistakes.py"
REASONS = {
    "index": "IndexError: index .* is out of bounds for axis 0 with size 3",
    "helper_index": "IndexError",
    "module_index": "IndexError",
    "nested_index": "IndexError",
    "tuple_index": "IndexError",
    "list_index": "IndexError",
    "division": "ZeroDivisionError",
    "modulo": "ZeroDivisionError",
    "root": "ValueError",
    "unset": "UnboundLocalError.*'local'",
    "fraction": "a fraction is stored in an int",
    "infinite_integer": "infinity",
    "assertion": "my own words",
    "no_task": "not the index of a task: it is 5",
    "infinite_sensor": "the sensor 'value' must be a finite number, but is inf",
    "infinite_score": "the score 'value' must be a finite number, but is inf",
}
# Well into a trial.
LATE = 300
QUICK = {"method": "control", "seed": 1, "workers": 1, "report_trials": 2, "pick_trials": 2}


@pytest.mark.parametrize("at", [1, LATE])
@pytest.mark.parametrize("mistake", REASONS)
def test_the_check_shows_a_mistake_at_its_line(mistake, at):
    # Only a file is searched for further faults, which takes a compile.
    game = (
        MISTAKES if at == 1 and mistake.startswith(("in", "un")) else modewright.load_game(MISTAKES)
    )
    with pytest.raises(GameError, match=REASONS[mistake]) as caught:
        modewright.check(game, rules={"mistake": mistake, "at": at})
    assert "\n\n" not in str(caught.value)
    assert blamed_line(caught.value).endswith(f"# {mistake}")
    step = at + (mistake == "infinite_score")
    assert f"at step {step} in task 'main' with trial seed" in str(caught.value)
    files = re.findall(r'File "(.*)"', str(caught.value))
    assert {Path(file).parent for file in files} == {MISTAKES.parent}


def test_the_game_passes_without_a_mistake():
    assert "mistakes passed" in modewright.check(MISTAKES, rules={"at": LATE})


def test_an_endless_loop_is_found_at_its_line():
    with pytest.raises(GameError, match="never to end") as caught:
        modewright.check(modewright.load_game(MISTAKES, {"mistake": "endless_while"}))
    assert blamed_line(caught.value).endswith("# endless_while")


def test_a_trial_that_never_ends_is_stopped():
    with pytest.raises(GameError, match="passed 100,000 steps") as caught:
        modewright.check(modewright.load_game(MISTAKES, {"mistake": "endless_trial"}))
    assert blamed_line(caught.value).startswith("def step")


@pytest.mark.parametrize("compiled", [True, False])
def test_a_mistake_that_the_check_misses_stops_the_run_with_its_seed(compiled):
    rules = {"mistake": "module_index", "one_in": 499, "at": 7}
    assert "passed" in modewright.check(MISTAKES, rules=rules, compiled=compiled)
    with pytest.raises(GameError) as caught:
        modewright.evolve(MISTAKES, "run", rules=rules, compiled=compiled, generations=50, **QUICK)
    step, seed = re.search(r"at step (\d+) .* trial seed (\d+)", str(caught.value)).groups()
    assert (int(step), int(seed) % 499) == (7, 0)
    assert re.findall(r", in (\w+)", str(caught.value)) == [
        "step",
        "mistake_in_indexing",
        "look_up",
    ]


def test_a_run_stopped_by_an_exception_resumes_as_if_it_had_not_been(monkeypatch):
    step = """
        if "BROKEN" in os.environ:
            raise OSError("the level server is down")
        state.value = actions.push[0]
    """
    game = write_game(step, "import os", declared="compiled=False")
    modewright.evolve(game, "whole", generations=4, **QUICK)
    with pytest.raises(GameError, match=r"(?s)trial seed \d+.*the level server is down"):
        modewright.evolve(
            game,
            "broken",
            generations=4,
            on_update=lambda _: monkeypatch.setenv("BROKEN", "1"),
            **QUICK,
        )
    monkeypatch.delenv("BROKEN")
    modewright.resume("broken", workers=1)
    for name in ("history.csv", "champion.json"):
        assert Path("broken", name).read_bytes() == Path("whole", name).read_bytes()


def interrupted(arguments, cue):
    """Run a command, press Ctrl-C a second after it says `cue`, and give its status and words."""
    command = [sys.executable, "-c", "from modewright.cli import main; main()", *arguments]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        # A shell makes its background jobs ignore Ctrl-C, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any(cue in line for line in process.stderr)
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            return process.wait(60), process.stderr.read()
        finally:
            process.kill()


def test_ctrl_c_stops_a_run_whose_compiled_step_loops_for_ever():
    rules = ["--set=rules.mistake=endless_for", "--set=rules.one_in=499"]
    status, words = interrupted(
        ["evolve", MISTAKES, "--method=control", "--seed=1", *rules], "passed"
    )
    assert status == 130
    assert "Traceback" not in words


def test_ctrl_c_stops_a_check_and_says_where_it_was():
    step = "print('looping', flush=True)\nwhile True:\n    time.sleep(0.01)"
    status, words = interrupted(["check", write_game(step, "import time")], "looping")
    assert status == 130
    assert blamed_line(words) in ("while True:", "time.sleep(0.01)")
