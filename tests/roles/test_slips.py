"""What `check` finds in a game with roles, where each NPC has fields of its own to be written."""

from dataclasses import replace
from pathlib import Path

import pytest

import modewright
from modewright import GameError

TUG = replace(modewright.load_game(Path(__file__).with_name("tug.py")), compiled=False)
RUNNER, BLOCKER = TUG.roles


def test_a_shared_sensor_that_is_written_for_one_role_only_is_found():
    def sense(state, rules, sensors):
        sensors.to_first[0] = sensors.to_second[0] = sensors.place[0] = state.x[0]
        sensors.to_runner[1] = sensors.to_runner[2] = state.x[0]

    message = "the sensor 'place' is never written for the role blocker, which is NPCs 1 to 2"
    with pytest.raises(GameError, match=message):
        modewright.check(replace(TUG, sense=sense))


def moves_the_first(state, rules, actions, npc):
    actions.shift[1] = 1


def has_no_such_choice(state, rules, actions, npc):
    actions.shift[npc] = 3


def runs_too_fast(state, rules, actions, npc):
    actions.run[npc] = 1.5


@pytest.mark.parametrize(
    ("role", "script", "message"),
    [
        (BLOCKER, moves_the_first, r"blocker set shift\[1\], when it was asked about NPC 2"),
        (BLOCKER, has_no_such_choice, r"set shift\[1\] to 3. Its range is 0 to 2"),
        (RUNNER, runs_too_fast, r"runner set run\[0\] to 1.5. Its range is -1 to 1"),
    ],
)
def test_a_script_that_does_what_no_brain_could_is_found(role, script, message):
    roles = [replace(each, script=script) if each is role else each for each in TUG.roles]
    with pytest.raises(GameError, match=message):
        modewright.check(replace(TUG, roles=roles))


def test_an_objective_that_only_another_role_scores_is_noted():
    def score(state, rules, scores):
        scores.blocks[1], scores.blocks[2] = state.blocks[1], state.blocks[2]

    told = modewright.check(replace(TUG, score=score, compiled=True))
    assert "runner.blocks was 0 in every trial" in told and "blocker.blocks was" not in told
