import pytest
from study_cases import plan_for, write_game

import modewright


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    return write_game(tmp_path_factory.mktemp("walk"))


@pytest.fixture(scope="session")
def plan(walk):
    return plan_for(walk)


@pytest.fixture(scope="session")
def made(plan, tmp_path_factory):
    """The plan's study, made with no mishap. Tests that change it take a copy."""
    return modewright.study(plan, tmp_path_factory.mktemp("made"), workers=2)
