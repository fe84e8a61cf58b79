from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from core_cases import brain_of, small

from modewright import (
    Evolution,
    ModewrightError,
    Npc,
    OutsideGame,
    evolve,
    load_brain,
    load_game,
    save_brain,
    search,
)
from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Variants
from modewright.contract import Continuous, Maximise, Minimise, Sensor
from modewright.contract.world import open_world
from modewright.search.methods import METHODS

COPYING = OutsideGame(
    name="copying",
    sensors=["x"],
    actions=[Continuous("y")],
    objectives=[Minimise("error")],
)
WINDY = replace(COPYING, rules={"wind": 0.0}, varied={"wind": 0.5})


def play(trial, world):
    """As an engine would: sensors and actions by name, and a reset where memory is cleared."""
    game = world.game
    world.start(game.tasks.index(trial.task), trial.seed)
    while not world.done:
        for slot in np.flatnonzero(world.alive):
            if world.forgetting[slot]:
                trial.npcs[slot].reset()
            sensors = dict(zip(game.interface.sensor_names, world.sensors[:, slot]))
            world.actions[:, slot] = list(trial.npcs[slot].step(sensors).values())
        world.forgetting[:] = False
        world.step()
    return dict(zip(game.scoreboard.fields, world.scores()))


def copy(npc, seed):
    xs = np.random.default_rng(seed).uniform(-0.5, 0.5, 3)
    return {"error": np.mean([abs(npc.step({"x": x})["y"] - x) for x in xs])}


@pytest.mark.parametrize(
    ("game", "method"), [*(("predator-prey", method) for method in METHODS), ("battle", "mm-r")]
)
def test_playing_the_trials_yourself_gives_the_population_that_evolve_gives(game, method, tmp_path):
    settings = small(method) | {
        "generations": 3,
        "population": 4,
        "trials": 1,
        "rules": {"steps": 40},
    }
    evolution = Evolution(game, **settings)
    world = cache(lambda **rules: open_world(load_game(game, rules)))
    for _ in range(3):
        evolution.tell(play(trial, world(**trial.rules)) for trial in evolution.ask())
    run = evolve(game, tmp_path, **settings)
    told = evolution._search.state
    assert (told.trials, told.steps) == (run.state.trials, run.state.steps)
    for ours, theirs in zip(told.pools, run.pools(run.game()), strict=True):
        assert [b.links.tolist() for b in ours.brains] == [b.links.tolist() for b in theirs.brains]
        np.testing.assert_array_equal(ours.scores, theirs.scores)


def test_a_game_that_only_declares_itself_is_learnt_and_its_brain_saved(tmp_path):
    evolution = Evolution(COPYING, method="control", seed=1, population=10, trials=2)
    while evolution.generation < 25:
        evolution.tell([copy(trial.npcs[0], trial.seed) for trial in evolution.ask()])
    save_brain(evolution.population()[0], tmp_path / "best.json")
    npc = Npc(load_brain(tmp_path / "best.json"))
    assert np.mean([copy(npc, seed)["error"] for seed in range(20)]) < 0.03


@pytest.mark.parametrize(
    "bad", [{}, {"error": np.nan}, {"error": "x"}, {"error": [1, 2]}, {"error": None}, 3.0, [1.0]]
)
def test_a_bad_score_is_refused_and_can_be_told_again(bad):
    evolution = Evolution(COPYING, method="control", population=2, trials=1)
    trials = evolution.ask()
    with pytest.raises(ModewrightError, match=f"seed {trials[3].seed} needs .* finite 'error'"):
        evolution.tell([{"error": 1}] * 3 + [bad])
    evolution.tell([{"error": 1}] * 4)
    assert evolution.generation == 1


def test_calls_out_of_turn_are_explained():
    evolution = Evolution(COPYING, method="control", population=2, trials=1)
    with pytest.raises(ModewrightError, match=r"ask\(\) before tell"):
        evolution.tell([])
    with pytest.raises(ModewrightError, match="no population"):
        evolution.population()
    assert [trial.seed for trial in evolution.ask()] == [trial.seed for trial in evolution.ask()]
    with pytest.raises(ModewrightError, match="4 trials; got 1"):
        evolution.tell([{"error": 1}])
    with pytest.raises(ModewrightError, match="'x' is missing"):
        evolution.ask()[0].npcs[0].step({})


def test_evolve_refuses_an_outside_game_before_it_writes(tmp_path):
    with pytest.raises(ModewrightError, match=r"use ask\(\) and tell\(\)"):
        evolve(COPYING, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_your_trials_give_a_method_all_that_a_backend_gives():
    class Listener(search.Method):
        def ask(self, generation):
            brain = search.sparse_brain(self.game.interface, generation.random)
            weights = generation.random.normal(size=(2, 4, len(brain.links)))
            self.brain, seeds = brain, np.arange(4).reshape(2, 2)
            return [
                search.Batch(lineups, 0, seeds, observed=True)
                for lineups in (
                    Variants(brain, weights[:, 0]),
                    Variants(brain, weights),
                    [RANDOM, (brain,)],
                )
            ]

        def tell(self, outcomes):
            self.outcomes = outcomes

        def population(self):
            return [search.Pool([self.brain], np.zeros((1, len(self.game.scoreboard.names))))]

    game = load_game("ramming", {"steps": 10})
    evolution, world = Evolution(game, method=Listener, seed=1), open_world(game)
    batches = evolution._search.ask()
    evolution.tell([play(trial, world) for trial in evolution.ask()])
    with open_backend(replace(game, compiled=False), 1) as backend:
        expected = backend.play(batches)
    for told, played in zip(evolution._search.method.outcomes, expected, strict=True):
        assert told.sensors.any()
        for name in ("scores", "steps", "usage", "sensors"):
            np.testing.assert_array_equal(getattr(told, name), getattr(played, name))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e300, 1e21])
def test_a_sensor_that_is_not_finite_reads_as_zero_and_spares_the_memory(bad):
    links = [["x", "go", 1], ["go", "go", 0.5], ["bias", "go", 0.1]]
    ours, usual = (Npc(brain_of(links)) for _ in range(2))
    for x in (0.3, bad, 0.2):
        assert ours.step({"x": x}) == usual.step({"x": x if abs(x) < 1 else 0})


def chase(evolution, together):
    """Two NPCs close in on 0, in trials of 3 to 5 steps. The second one sits out the second."""

    def played(seeds, step):
        x = np.array([[seed % 7 - 3, seed % 5 - 2] for seed in seeds], np.float64)
        for clock in range(5):
            alive = (clock < 3 + np.array(seeds) % 3)[:, None] & [True, clock != 1]
            x += alive * step(x, alive)
        return abs(x)

    if together:
        trials = evolution.ask_together()
        errors = played(trials.seeds, lambda x, alive: trials.step({"x": x}, alive)["y"])
        evolution.tell({"error": errors})
        return
    trials = evolution.ask()

    def one_by_one(x, alive):
        moves = np.zeros_like(x)
        for row, npc in np.ndindex(x.shape):
            if alive[row, npc]:
                moves[row, npc] = trials[row].npcs[npc].step({"x": x[row, npc]})["y"]
            else:
                trials[row].npcs[npc].reset()
        return moves

    evolution.tell([{"error": each} for each in played([t.seed for t in trials], one_by_one)])


CHASE = replace(COPYING, team=2, tasks=["a", "b"])


def test_all_npcs_in_one_call_act_as_they_do_one_by_one():
    settings = {"method": "mm-r", "population": 8, "link_rate": 1.0, "mode_rate": 0.5, "seed": 1}
    apart, together = Evolution(CHASE, **settings), Evolution(CHASE, **settings)
    for _ in range(8):
        chase(apart, together=False)
        chase(together, together=True)
    ours, theirs = (each.population()[0] for each in (apart, together))
    assert ours.links.tolist() == theirs.links.tolist() and ours.origin == theirs.origin
    with pytest.raises(ModewrightError, match=r"'x' should be numbers of the shape \(96, 2\)"):
        together.ask_together().step({"x": [1, 2]})


def test_a_folder_resumes_to_the_same_bytes(tmp_path):
    with Evolution(CHASE, tmp_path / "whole", seed=1) as whole:
        for _ in range(12):
            chase(whole, together=True)
    with Evolution(CHASE, tmp_path / "split", seed=1) as first:
        for _ in range(5):
            chase(first, together=True)
        with pytest.raises(ModewrightError, match="in use"):
            Evolution.resume(first.path, CHASE)
    with pytest.raises(ModewrightError, match="closed"):
        chase(first, together=True)
    with Evolution.resume(first.path, CHASE) as second:
        while second.generation < 12:
            chase(second, together=True)
    for name in ("history.csv", "champion.json"):
        assert (whole.path / name).read_bytes() == (second.path / name).read_bytes()
    assert second.population(1)[0].origin.scores["a.error"] < 0.7


def told_once(game, folder, **settings):
    with Evolution(game, out=folder, seed=1, **settings) as evolution:
        evolution.tell([{"error": trial.seed % 7} for trial in evolution.ask()])


@pytest.mark.parametrize(
    "change",
    [
        {"sensors": ["x", "z"]},
        {"actions": [Continuous("y", high=10)]},
        {"objectives": [Maximise("error")]},
        {"objectives": [Minimise("error", worst=1, best=0)]},
        {"team": 2},
        {"rules": {"wind": 1.0}},
        {"varied": {"wind": 2.0}},
    ],
)
def test_a_changed_outside_game_is_not_resumed(change, tmp_path):
    told_once(WINDY, tmp_path)
    with pytest.raises(ModewrightError, match="the game has changed"):
        Evolution.resume(tmp_path, replace(WINDY, **change))


def test_varied_rules_outlast_a_resume(tmp_path, caplog):
    told_once(WINDY, tmp_path, generations=10)
    winds = set()
    with Evolution.resume(tmp_path, WINDY) as evolution:
        while evolution.generation < 10:
            winds |= {trial.rules["wind"] for trial in evolution.ask()}
            evolution.tell([copy(trial.npcs[0], trial.seed) for trial in evolution.ask()])
    Evolution(WINDY, varied=True)
    assert winds == {0, 0.5} and "Pass generations=" not in caplog.text
    Evolution(WINDY)
    assert "Pass generations=" in caplog.text


def test_a_varied_rule_that_was_set_as_a_whole_number_is_no_change(tmp_path):
    told_once(WINDY, tmp_path, rules={"wind": 1})
    with Evolution.resume(tmp_path, WINDY) as evolution:
        assert evolution.ask()[0].rules == {"wind": 1}


def test_training_scores_are_not_saved_as_the_champions(tmp_path):
    told_once(COPYING, tmp_path)
    assert load_brain(tmp_path / "champion.json").origin.scores == {}


def test_ctrl_c_while_a_checkpoint_is_written_stays_what_it_is(tmp_path, monkeypatch):
    def interrupt(data):
        raise KeyboardInterrupt

    told_once(COPYING, tmp_path)
    with Evolution.resume(tmp_path, COPYING) as evolution, pytest.raises(KeyboardInterrupt):
        monkeypatch.setattr("base64.b64encode", interrupt)
        evolution.tell([{"error": 0} for _ in evolution.ask()])


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({"actions": [Continuous("y", -0.5, 0.5)]}, "low=, high="),
        ({"sensors": [Sensor("x", 0.1)]}, "offset=, scale="),
        ({"objectives": [Minimise("error", 1, 0)]}, "worst=, best="),
    ],
)
def test_numbers_in_the_place_of_a_description_are_refused(change, names):
    with pytest.raises(ModewrightError, match=f"`about` should be text.*{names}"):
        replace(COPYING, **change)


def test_a_mixed_games_champion_is_a_team(tmp_path):
    told_once(replace(COPYING, team=3, mixed=True), tmp_path, method="control")
    team = load_brain(tmp_path / "champion.json")
    assert len({member.links.tobytes() for member in team.members}) == 3
