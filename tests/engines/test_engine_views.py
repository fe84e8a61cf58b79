import pytest
from engine_cases import starter

import modewright
from modewright import ModewrightError


def test_an_engines_game_is_shown_by_the_engine_and_not_in_a_page(tmp_path, capfd):
    game = starter(tmp_path / "game", "js", ("resolve, 50", "resolve, 0"))
    run = modewright.evolve(game, tmp_path / "run", method="control", population=4, generations=1)
    assert modewright.watch(run.path, trials=1) is None
    assert capfd.readouterr().err.count("\x1b[H") == 200
    with pytest.raises(ModewrightError, match="cannot follow its steps"):
        modewright.watch(run.path, tmp_path / "replay.html")
    modewright.report(run.path, tmp_path)
    assert "in its engine" in (tmp_path / "report.html").read_text()
