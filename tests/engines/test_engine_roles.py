"""A game with roles, in each engine."""

import json
from contextlib import closing

import numpy as np
import pytest
from engine_cases import FILES, edit, play, starter

import modewright
from modewright.backends.batch import MEAN, Batch, RoleVariants, Variants
from modewright.backends.roles import Matchup, fixed_opponents
from modewright.contract.roles import role_games
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.topology import Network

GAME = {
    "name": "guess",
    "roles": [
        {
            "name": "hider",
            "side": "in",
            "sensors": ["clock"],
            "actions": [{"name": "spot"}],
            "objectives": [{"name": "miss", "goal": "maximise"}],
        },
        {
            "name": "seeker",
            "side": "out",
            "team": 2,
            "sensors": ["index", "hint"],
            "actions": [{"name": "look"}],
            "objectives": [
                {"name": "miss", "goal": "minimise"},
                {"name": "look", "goal": "record"},
            ],
        },
    ],
}
# Each seeker's index comes from its role's, which is 1.
SOURCES = {
    "js": """
import { trials } from "./modewright.mjs";
for await (const trial of trials(TABLE)) {
  const [hider, ...seekers] = trial.npcs, spot = hider.step([7])[0] / 2 + trial.random() / 2;
  const looks = seekers.map((seeker, index) => seeker.step([index * seeker.role, spot])[0]);
  trial.score("miss", Math.abs(looks[0] - spot) + Math.abs(looks[1] - spot));
  looks.forEach((look, index) => trial.score("look", look, 1 + index));
}
""",
    "c": """
#include "modewright.h"
int main(void) {
    MwClient *client = mw_connect(TEXT);
    for (MwTrial *trial; (trial = mw_next(client));) {
        float clock = 7, miss = 0;
        float spot = mw_step(&trial->npcs[0], &clock, 0, NULL)[0] / 2 + mw_random(trial) / 2;
        for (int npc = 1; npc < trial->npc_count; npc++) {
            float sensors[] = {(npc - 1) * trial->npcs[npc].network.role, spot};
            float look = mw_step(&trial->npcs[npc], sensors, 0, NULL)[0];
            miss += fabsf(look - spot);
            mw_score(trial, "look", look, npc);
        }
        mw_score(trial, "miss", miss, MW_ALL);
    }
}
""",
    "csharp": """
static class Guess {
    static void Main() {
        var client = Modewright.Client.Connect(TEXT);
        for (Modewright.Trial trial; (trial = client.Next()) != null;) {
            float miss = 0;
            float spot = trial.Npcs[0].Step(new[] { 7f })[0] / 2 + (float)trial.Random() / 2;
            for (int npc = 1; npc < trial.Npcs.Count; npc++) {
                var seeker = trial.Npcs[npc];
                float look = seeker.Step(new[] { (npc - 1) * seeker.Role, spot })[0];
                miss += System.Math.Abs(look - spot);
                trial.Score("look", look, npc);
            }
            trial.Score("miss", miss);
        }
    }
}
""",
    "godot": """extends Node2D
@onready var trial = preload("res://addons/modewright/modewright.gd").begin(self, TABLE)

func _physics_process(_delta):
	var spot = trial.npcs[0].step([7])[0] / 2 + randf() / 2
	var miss = 0.0
	for npc in range(1, trial.npcs.size()):
		var look = trial.npcs[npc].step([(npc - 1) * trial.npcs[npc].role, spot])[0]
		miss += abs(look - spot)
		trial.score("look", look, npc)
	trial.score("miss", miss)
	if trial.shown:
		print("links: ", trial.npcs.map(func(npc): return npc.weights.size()))
	trial.finish()
""",
}


@pytest.fixture(scope="module", params=SOURCES)
def game(request, tmp_path_factory):
    engine, table = request.param, json.dumps(GAME)
    source = starter(folder := tmp_path_factory.mktemp("roles"), engine)
    text = SOURCES[engine].replace("TABLE", table).replace("TEXT", json.dumps(table))
    (folder / FILES[engine]).write_text(text)
    if engine == "godot":
        edit(folder / "modewright.toml", ("build =", "# build ="))
    return modewright.load_game(source)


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


def test_variants_of_both_roles_play_as_their_brains_do(game):
    varied, random = {}, np.random.default_rng(0)
    for role in role_games(game).values():
        brain = Encoding.of(Network.linear(role.interface, [None]), None)[0].brain
        varied[role.places[0].npcs] = Variants(brain, random.normal(0, 0.2, (12, len(brain.links))))
    both = RoleVariants(tuple(varied[npcs].brain for npcs in varied for _ in npcs), varied)
    first, second = play(game, *(Batch(e, 0, np.arange(12)[:, None]) for e in (both, list(both))))
    assert np.array_equal(first.scores, second.scores) and first.scores[:, 0, 0].all()


def test_both_sides_evolve(game, tmp_path):
    run = modewright.evolve(game.source, tmp_path, budget=6000, seed=1, workers=1)
    assert (
        run.champion.origin.scores["seeker.miss"]
        < run.result.baselines["random"]["seeker.miss"] / 2
    )
    if "node" in game.project.settings.start:
        assert "Who beats whom" in modewright.report(run).path.read_text()
    if "godot" in game.project.settings.start:
        # Run by itself, the scene gives each NPC its role's champion.
        hider, seeker = (len(brain.links) for brain in run.champion.members)
        words = [*game.project.settings.start, "--quit-after", "3"]
        with closing(game.project.run(words)) as process:
            assert process.wait(60) and "ERROR" not in process.output()
            assert f"links: {[hider, seeker, seeker]}" in process.output()
