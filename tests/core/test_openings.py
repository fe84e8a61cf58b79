from dataclasses import replace

import numpy as np
import pytest
from core_cases import evolve_with_stops, promised_bytes

from modewright import evolve, load_game
from modewright.backends.backend import open_backend
from modewright.backends.batch import NO_HORIZON, Batch
from modewright.contract import Continuous, Game, Maximise, random_between
from modewright.contract.objectives import Bounds
from modewright.runs.defaults import resolve
from modewright.search.auto.aims import Scalarisation
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.opening import Opening
from modewright.search.auto.topology import Network
from modewright.search.search import Search

STEPS = 400


def start(state, rules):
    state.target = random_between(state, -0.9, 0.9)


def sense(state, rules, sensors):
    sensors.target[0], sensors.late[0] = state.target, state.clock >= rules.late


def step(state, rules, actions):
    if state.clock > rules.idle:
        state.points += 1 - abs(actions.aim[0] - state.target)
    state.done = state.clock >= rules.steps
    start(state, rules)


def score(state, rules, scores):
    scores.points[0] = state.points


def score_or_fail(state, rules, scores):
    scores.points[0] = state.points / int(state.done)


def score_or_nan(state, rules, scores):
    scores.points[0] = state.points if state.done else np.nan


STEADY = Game(
    name="steady",
    sensors=["target", "late"],
    actions=[Continuous("aim")],
    objectives=[Maximise("points")],
    rules={"idle": 0, "late": STEPS, "steps": STEPS},
    state={"target": float, "points": float},
    start=start,
    sense=sense,
    step=step,
    score=score,
)
FEW_TRIALS = {"seed": 1, "total_steps": 1_500_000}


def horizons_in(game, generations=12, **settings):
    """Of the last generation's samples."""
    search = Search(*resolve(game, FEW_TRIALS | settings))
    search.start()
    with open_backend(search.game, 1) as backend:
        for _ in range(generations):
            search.tell(backend.play(search.ask()))
    return {batch.horizon for batch in search.ask() if len(batch.lineups) > 1}


@pytest.mark.parametrize("task", [0, 1])
def test_a_trial_that_is_cut_short_scores_as_a_shorter_trial(task):
    game, random = load_game("ramming"), np.random.default_rng(0)
    encoding, vector = Encoding.of(Network.first_for(game), None)
    lineups = encoding.variants(random.standard_normal((7, len(vector))))
    batch = Batch(lineups, task, np.arange(14).reshape(7, 2))
    with open_backend(game, 2) as backend, open_backend(game.with_rules({"steps": 90}), 1) as short:
        cut, whole = backend.play([replace(batch, horizon=90), batch])
        [wanted] = short.play([batch])
    assert cut.steps.max() == 90 < whole.steps.max()
    # The third score, time alive, is the rules' whole length until an NPC dies.
    assert np.array_equal(cut.scores[:, :, :2], wanted.scores[:, :, :2])
    assert np.array_equal(cut.usage, wanted.usage)


def test_samples_play_only_the_openings_of_long_and_steady_trials():
    assert horizons_in(STEADY) == {STEPS // 4}


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (STEADY, {"rules": {"idle": STEPS // 2}}),
        (STEADY, {"rules": {"late": STEPS // 4}}),
        (STEADY, {"rules": {"steps": 40}}),
        (STEADY, {"total_steps": 200_000_000}),
        (STEADY, {"budget": 10_000}),
        (STEADY, {"require": ["points>0"]}),
        (replace(STEADY, score=score_or_fail), {}),
        (replace(STEADY, score=score_or_nan), {}),
    ],
)
def test_other_trials_are_played_whole(game, settings):
    assert horizons_in(game, **settings) == {NO_HORIZON}


def test_openings_are_given_up_once_they_tell_little_and_are_extrapolated_from_the_start():
    random, scalarise = np.random.default_rng(0), Scalarisation(Bounds(*np.c_[[0, 99]]), np.ones(1))
    steps = [np.full(32, each) for each in (400, 100, 1)]
    full, lost = np.full((1, 1), 50.0), random.random((32, 1))
    opening = Opening().probed([full - 4 * lost, full - lost, full], steps, scalarise, 3)
    assert opening.is_used and np.allclose(opening.extrapolated(full - lost), full - 4 * lost)
    for _ in range(3):
        opening = opening.probed([full + lost[::-1], full - lost, full], steps, scalarise, 3)
    assert not opening.is_used


def test_a_run_on_openings_learns_and_gives_the_same_bytes_after_a_stop(tmp_path):
    def stop_now_and_then(update):
        if update.row["generation"] % 23 in (3, 4):
            raise KeyboardInterrupt

    evolve_with_stops(STEADY, tmp_path / "stopped", stop_now_and_then, **FEW_TRIALS)
    whole = evolve(STEADY, tmp_path / "whole", workers=1, **FEW_TRIALS)
    assert promised_bytes(tmp_path / "stopped") == promised_bytes(whole.path)
    assert whole.summary()["scores"]["points"] > 0.9 * STEPS
    # The history leaves out openings, none of which can score over a quarter.
    means = np.array(whole.history["mean.points"][10:])
    assert np.isnan(means).any() and np.nanmin(means) > STEPS / 4
