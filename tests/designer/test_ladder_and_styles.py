import json
from pathlib import Path

import numpy as np
import pytest
from designer_cases import CARRIER, ERRAND, carrier, command

from modewright import ModewrightError, evaluate, explain, ladder, load_brain, save_brain, styles
from modewright.brain.file import from_data
from modewright.search.strength import Strength


def unseen(brain):
    return evaluate(brain, game=ERRAND, trials=1000, seed=77).brains[0].scores


def test_a_ladder_is_evenly_spaced_and_its_weakest_still_knows_the_way(tmp_path):
    save_brain(carrier(), path := tmp_path / "best.json")
    words = "pick", path, "--game", ERRAND, "--ladder", 5, "-o", tmp_path / "ladder"
    listed = json.loads(command(*words, "--json"))["brains"]
    brains = [load_brain(tmp_path / "ladder" / f"{number}.json") for number in range(1, 6)]
    legs = [unseen(brain)["legs"] for brain in brains]
    gaps = np.diff(legs)
    assert gaps.min() > 0.5 * gaps.mean() and gaps.max() < 1.5 * gaps.mean()
    assert legs[0] < 0.5 * legs[-1] and legs[-1] == unseen(carrier())["legs"]
    assert [each["scores"]["legs"] for each in listed] == pytest.approx(legs, abs=0.4)
    delays = [brain.interface.limits.reaction for brain in brains]
    assert delays == sorted(delays, reverse=True) and delays[0] > 2 * delays[-2]
    weakest = explain(brains[0], game=ERRAND)
    assert weakest.fidelity == 1 and weakest.modes[0].does.startswith("push follows to_well")
    assert "already exists" in command(*words, code=2)
    assert "stand alone" in command(*words, "--styles", 2, code=2)


def test_styles_are_good_and_differ_as_they_say():
    champion, other = styles(carrier(), 2, game=ERRAND)
    ours, theirs = unseen(champion.brain), unseen(other.brain)
    assert theirs["legs"] > 0.8 * ours["legs"] and abs(theirs["noise"] - ours["noise"]) > 10
    assert f"{'higher' if theirs['noise'] > ours['noise'] else 'lower'} noise" in other.about


def test_a_style_cannot_make_up_for_giving_up_the_first_objective():
    strength = Strength(np.arange(2), np.arange(1), np.array([10.0, 1]), np.zeros(2))
    champion, cautious, idle = strength.overall(np.array([[10, 1], [7, 1.2], [0, 5]]))
    assert (champion, cautious, idle) == pytest.approx((1, 0.95, 0.3))


@pytest.mark.parametrize("make", [ladder, styles])
def test_a_brain_that_cannot_play_is_refused(make):
    with pytest.raises(ModewrightError, match="does not beat random play"):
        make(from_data(CARRIER | {"links": []}), 3, game=ERRAND)
    with pytest.raises(ModewrightError, match="2 to 20"):
        make(carrier(), 1, game=ERRAND)


def test_a_forced_ladder_replaces_the_earlier_one_whole_and_nothing_else(tmp_path):
    for number in (1, 2, 3, 4, 9):
        save_brain(carrier(), tmp_path / f"{number}.json")
    (tmp_path / "5.json").write_text('{"level": 5}')
    with pytest.raises(ModewrightError, match=r"5\.json is in the way"):
        ladder(carrier(), 5, tmp_path, game=ERRAND, force=True)
    ladder(carrier(), 2, tmp_path, game=ERRAND, force=True)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["1", "2", "5", "9"]
    assert load_brain(tmp_path / "1.json").interface.limits.reaction > 0


def test_a_ladder_names_its_stage_and_rules(tmp_path):
    stages = '[mw.Stage("calm", {"scripted": False}, ["legs>=99"])]'
    text = Path(ERRAND).read_text().replace("draw=draw", f"compiled=False, stages={stages}")
    (game := tmp_path / "errand.py").write_text(text)
    save_brain(carrier(), path := tmp_path / "best.json")
    printed = command("pick", path, "--game", game, "--ladder", 2, "-o", tmp_path / "ladder")
    assert printed.endswith("Stage: calm\nRules: scripted=false\n")
