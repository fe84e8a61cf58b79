import json

import numpy as np
import pytest
from designer_cases import CARRIER, ERRAND, carrier, command

from modewright import ModewrightError, evaluate, explain, ladder, load_brain, save_brain, styles
from modewright.brain.file import from_data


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
    assert brains[0].interface.limits.reaction > 0
    weakest = explain(brains[0], game=ERRAND)
    assert weakest.fidelity == 1 and weakest.modes[0].does.startswith("push follows to_well")
    assert "already exists" in command(*words, code=2)
    assert "stand alone" in command(*words, "--styles", 2, code=2)


def test_styles_are_good_and_differ_as_they_say():
    champion, other = styles(carrier(), 2, game=ERRAND)
    ours, theirs = unseen(champion.brain), unseen(other.brain)
    assert theirs["legs"] > 0.8 * ours["legs"] and abs(theirs["noise"] - ours["noise"]) > 10
    assert f"{'higher' if theirs['noise'] > ours['noise'] else 'lower'} noise" in other.about


@pytest.mark.parametrize("make", [ladder, styles])
def test_a_brain_that_cannot_play_makes_no_roster(make):
    with pytest.raises(ModewrightError, match="does not beat random play"):
        make(from_data(CARRIER | {"links": []}), 3, game=ERRAND)
    with pytest.raises(ModewrightError, match="2 to 20"):
        make(carrier(), 1, game=ERRAND)
