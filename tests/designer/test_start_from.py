import logging
from dataclasses import replace

import numpy as np
import pytest
from designer_cases import ERRAND, carrier

from modewright import ModewrightError, Npc, evaluate, evolve, load_game, save_brain
from modewright.brain import BIAS, Brain, Continuous, Discrete, Interface, Mode, Sensor
from modewright.brain.network import LINK
from modewright.search.transfer import transferred

OLD = Interface(
    (BIAS, Sensor("a"), Sensor("b", offset=3, scale=0.5), Sensor("gone")),
    (Continuous("turn"), Discrete("gun", ["wait", "fire", "reload"]), Continuous("lost")),
    ("hunt", "flee"),
)
NEW = Interface(
    (BIAS, Sensor("new"), Sensor("b", offset=-1, scale=4), Sensor("a")),
    (Discrete("gun", ["throw", "reload", "wait", "fire"]), Continuous("jump"), Continuous("turn")),
    ("flee", "hide", "hunt"),
)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_keeps_its_name_acts_as_it_did(seed):
    random = np.random.default_rng(seed)
    links = [(random.integers(16), random.integers(12), random.normal(0, 0.7)) for _ in range(70)]
    links += [(1, neuron, random.normal()) for neuron in range(12)]  # No two choices tie.
    modes = Mode((0, 2, 4, 6, 8), 0), Mode((11, 9, 7, 5, 3), 1)
    brain = Brain(OLD, 12, np.array(links, LINK), modes)
    moved = transferred(brain, NEW, ["new"])
    for now, was in {"hunt": "hunt", "flee": "flee", "hide": "hunt"}.items():
        old, new = Npc(brain, was), Npc(moved, now)
        for a, b, extra in random.normal(size=(15, 3)):
            before = old.step({"a": a, "b": b, "gone": 0})
            after = new.step({"a": a, "b": b, "new": extra})
            assert after["turn"] == pytest.approx(before["turn"], abs=1e-3) and after["jump"] == 0
            assert NEW.actions[0].choices[after["gun"]] == OLD.actions[1].choices[before["gun"]]
    assert (moved.links["source"] == 1).sum() == moved.neuron_count


def test_a_run_goes_on_after_the_game_has_changed_and_says_what_it_kept(tmp_path, caplog):
    save_brain(carrier(), tmp_path / "carrier.json")
    first = evolve(ERRAND, tmp_path / "a", start_from=tmp_path / "carrier.json", generations=2)
    own = evaluate(carrier(), game=ERRAND, seed=first.settings.seed).brains[0].scores["legs"]
    assert first.champion.origin.scores["legs"] > 0.9 * own
    game = load_game(ERRAND)

    def sense(state, rules, sensors):
        game.sense(state, rules, sensors)
        sensors.thirst[0] = state.clock / 80

    changed = replace(
        game,
        sense=sense,
        sensors=["thirst", *game.sensors[::-1]],
        actions=[game.actions[0], Discrete("pace", ["walk", "run", "creep"])],
        compiled=False,
    )
    with caplog.at_level(logging.INFO, "modewright"):
        later = evolve(changed, tmp_path / "b", start_from=first.path, generations=1, workers=1)
    assert later.champion.origin.scores["legs"] > 0.75 * own
    assert "sensors: kept 4; new and not read yet: thirst" in caplog.text
    assert "choices of pace: kept 2; new and not taken yet: creep" in caplog.text


def test_a_brain_of_another_game_is_refused(tmp_path):
    save_brain(carrier(), tmp_path / "carrier.json")
    with pytest.raises(ModewrightError, match="none of its actions is in this game"):
        evolve("ramming", tmp_path / "a", start_from=tmp_path / "carrier.json")


def test_the_start_is_still_in_the_population_after_the_conditions_change(tmp_path):
    save_brain(carrier(), start := tmp_path / "carrier.json")
    game = replace(load_game(ERRAND), varied={"scripted": True})
    run = evolve(game, tmp_path / "run", start_from=start, generations=6, seed=1)
    assert run.checkpoint.method_state["tasks"][0]["is_varied"]
    weights = [set(brain.links["weight"].tolist()) - {0} for brain in run.state.pools[0].brains]
    assert set(carrier().links["weight"].tolist()) in weights
