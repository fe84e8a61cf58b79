"""The check of whole trials, compiled beside plain Python."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_games import blamed_line

import modewright
from modewright import GameError, load_game
from modewright.backends import dry_run
from modewright.backends.dry_run import DryRun
from modewright.backends.parity import Parity

FILE = Path(__file__).with_name("games") / "two_forms.py"
GAME = load_game(FILE)
GAME_32 = replace(GAME, precision=np.float32)
SOUND = ["chaos", "hash", "threshold", "heading", "cancelling", "sums", "draws"]


def fault_of(game=GAME, **rules):
    with pytest.raises(GameError) as caught:
        DryRun(game.with_rules(rules)).play_both_forms()
    return str(caught.value)


@pytest.mark.parametrize("game", [GAME, GAME_32], ids=["64", "32"])
@pytest.mark.parametrize(
    ("case", "step", "words"),
    [
        ("start", 0, "state.count is 1 in plain Python, but 0 when compiled"),
        ("count", 300, "state.count is 1 in plain Python, but 0 when compiled"),
        ("slight", 300, "state.y is"),
        ("array", 300, "state.row[2] is -0."),
        ("nested", 300, "state.balls.x[1] is 1.0 in plain Python, but 0.0"),
        ("ending", 300, "state.done is True in plain Python, but False"),
        ("sensor", 300, "sensors.x[0] is 1."),
        ("score", 301, "scores.x[0] is 1."),
    ],
)
def test_a_difference_is_named_with_its_step_field_and_line(game, case, step, words):
    fault = fault_of(game, case=case, at=300)
    assert f"at step {step} in task 'main'" in fault
    assert words in fault
    assert blamed_line(fault).endswith(f"# {case}")


def test_the_first_evolve_refuses_a_difference():
    with pytest.raises(GameError, match="when compiled"):
        modewright.evolve(FILE, "run", rules={"case": "count"}, method="control")
    assert not Path("run").exists()


@pytest.mark.parametrize("case", ["none", *SOUND])
@pytest.mark.parametrize("game", [GAME, GAME_32], ids=["64", "32"])
def test_rounding_is_no_difference(game, case):
    assert DryRun(game.with_rules({"case": case})).play_both_forms() == 310


@pytest.mark.parametrize("case", SOUND)
def test_those_cases_do_round_differently(case, monkeypatch):
    monkeypatch.setattr(Parity, "_beyond_rounding", lambda _, differing: differing)
    assert "when compiled" in fault_of(case=case)


def test_faults_late_in_a_long_trial_are_found():
    stale, invalid = fault_of(case="stale", at=3000), fault_of(case="invalid", at=3000)
    assert re.search(r"(?s)at step 3,000 .*'x' was not written", stale)
    assert "at step 3,000" in invalid
    assert blamed_line(invalid).endswith("# invalid")


def test_a_game_too_slow_to_compare_at_every_step_is_still_compared_to_its_end(monkeypatch):
    monkeypatch.setattr(dry_run, "_SECONDS_COMPARED", 1e-9)
    assert 0 < DryRun(GAME.with_rules({"at": 1000})).play_both_forms() < 10
    assert "at step 1,001" in fault_of(case="count", at=1000)
