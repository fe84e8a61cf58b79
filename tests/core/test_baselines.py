"""A fault that only a baseline meets costs a run that baseline, and nothing else."""

from dataclasses import replace

import pytest

import modewright
from modewright import GameError
from modewright import contract as mw

SHORT = {"generations": 2, "seed": 1, "workers": 1, "report_trials": 10}


def game_with(fault, **declared):
    def sense(state, rules, sensors):
        sensors.zero[0] = 0

    def step(state, rules, actions):
        state.total += actions.push[0]
        state.done = state.clock >= 3
        fault(state, rules)

    def score(state, rules, scores):
        scores.total[0] = state.total

    return mw.Game(
        name="push",
        sensors=["zero"],
        actions=[mw.Continuous("push")],
        objectives=[mw.Maximise("total")],
        state={"total": float},
        start=lambda state, rules: None,
        sense=sense,
        step=step,
        score=score,
        compiled=False,
        **declared,
    )


def test_the_check_plays_the_script():
    game = game_with(lambda state, rules: 1 / (not rules.scripted), rules={"scripted": False})
    with pytest.raises(GameError, match=r"(?s)rules\.scripted=true.*ZeroDivisionError"):
        modewright.check(game)


@pytest.mark.parametrize("has_roles", [False, True])
def test_a_script_that_fails_late_costs_no_champion(tmp_path, caplog, has_roles):
    updates = []
    game = game_with(
        lambda state, rules: 1 / (not (rules.scripted and updates)), rules={"scripted": False}
    )
    if has_roles:
        game = replace(game, roles=[mw.Role("pusher", script=lambda *_: 1 / (not updates))])
    run = modewright.evolve(game, tmp_path / "run", on_update=updates.append, **SHORT)
    assert run.champion.origin.scores and [*run.result.baselines] == ["random"]
    assert "is not scored" in caplog.text and "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize("roles", [[], [mw.Role("pusher")]])
def test_random_play_that_fails_costs_no_champion(tmp_path, monkeypatch, roles):
    def fail(*_):
        raise ValueError("only random play gets here")

    def spoil(_):
        for name in ("act_at_random", "act_without_brains"):
            monkeypatch.setattr(f"modewright.backends.stepwise.{name}", fail)

    game = game_with(lambda *_: None, roles=roles)
    run = modewright.evolve(game, tmp_path / "run", on_update=spoil, **SHORT)
    assert run.champion.origin.scores and not run.result.baselines
    assert run.result.beats_random is None and modewright.report(run.path)


def test_a_fault_that_the_champion_meets_stops_the_run(tmp_path):
    updates = []
    game = game_with(lambda *_: 1 / (len(updates) < 2))
    with pytest.raises(GameError, match="ZeroDivisionError"):
        modewright.evolve(game, tmp_path / "run", on_update=updates.append, **SHORT)
