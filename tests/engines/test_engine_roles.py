"""A game with roles, in an engine."""

import numpy as np
import pytest
from engine_cases import play, require_engine

import modewright
from modewright.backends.batch import MEAN, Batch, Variants
from modewright.backends.roles import Matchup, fixed_opponents
from modewright.contract.roles import role_games
from modewright.search.auto.topology import Encoding, Network

GAME = """
import { trials } from "./modewright.mjs";
const GAME = {
  name: "guess",
  roles: [
    { name: "hider", side: "in", sensors: ["clock"], actions: [{ name: "spot" }],
      objectives: [{ name: "miss", goal: "maximise" }] },
    { name: "seeker", side: "out", team: 2, sensors: ["index", "hint"], actions: [{ name: "look" }],
      objectives: [{ name: "miss", goal: "minimise" }, { name: "look", goal: "record" }] },
  ],
};
for await (const trial of trials(GAME)) {
  const [hider, ...seekers] = trial.npcs, spot = hider.step([7])[0] / 2 + trial.random() / 2;
  const looks = seekers.map((seeker, index) => seeker.step([index, spot])[0]);
  trial.score("miss", Math.abs(looks[0] - spot) + Math.abs(looks[1] - spot));
  looks.forEach((look, index) => trial.score("look", look, 1 + index));
}
"""


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    require_engine("js")
    folder = modewright.new(tmp_path_factory.mktemp("roles") / "guess", "js")
    (folder / "game.mjs").write_text(GAME)
    return modewright.load_game(f"engine:{folder}")


def test_variants_play_as_their_brains_do_and_observe_their_own_sensors(game):
    role = role_games(game)["seeker"]
    brain = Encoding.of(Network.linear(role.interface, [None]), None)[0].brain
    own = Variants(brain, np.random.default_rng(0).normal(size=(12, 3)))
    [matchup], seeds = (
        Matchup.on_each_side(role, {}, fixed_opponents(game)["random"]),
        np.arange(12),
    )
    batches = [Batch(each, 0, seeds[:, None], observed=True) for each in (own, list(own))]
    first, second = map(matchup.own, play(game, *map(matchup.whole, batches)))
    assert np.array_equal(first.scores, second.scores)
    bias, index, hint = first.sensors[:, 0, MEAN].T
    assert (bias == 1).all() and (index == 0.5).all()
    assert first.scores[:, 0, 1, 0] == pytest.approx(
        np.tanh(own.weights[:, 0] + own.weights[:, 2] * hint), abs=1e-3
    )


def test_both_sides_evolve(game, tmp_path):
    run = modewright.evolve(game.source, tmp_path, budget=6000, seed=1, workers=1)
    assert (
        run.champion.origin.scores["seeker.miss"]
        < run.result.baselines["random"]["seeker.miss"] / 2
    )
    assert "Who beats whom" in modewright.report(run).path.read_text()
