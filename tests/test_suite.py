"""The benchmark suite's games: each script plays far better than chance. No search runs here."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Batch
from modewright.backends.catalogue import load_game
from modewright.studies.plan import BUILT_IN_PLANS

SUITE = Path(__file__).parents[1] / "benchmarks" / "suite"
# Those that a built-in study plays are in the package.
GAMES = [*SUITE.glob("*/*.py"), *BUILT_IN_PLANS.glob("suite/*.py")]
# The script's mean score and random play's, over 200 trials.
SCORES = {
    "boulders": (327, 16),
    "hunter": (8.8, 0),
    "skirmish": (1.51, 0.33),
    "snake": (19.1, 0.2),
    "treasure": (1, 0.08),
    "vault": (0.86, 0),
    "connect_three": (0.76, 0.15),
    "firefighter": (26.4, 0.1),
    "fog_tennis": (1, 0.2),
    "raid": (1.57, 0.01),
    "tray": (340, 4),
    "orchard": (106, 1.8),
    "zombies": (33.9, 0.4),
    "regatta": (15, 0.1),
    "crossing": (201, 3),
    "barkeep": (243, 3),
    "sheepdogs": (9, 0.3),
    "smithy": (55.4, 0.1),
    "troll_bridge": (5.1, 0.7),
    "dropship": (84, 2.3),
    "gem_well": (92, 5),
    "six_shooter": (23.2, 0.1),
    "deckhands": (52.1, 1.2),
    "bucket_run": (82.3, 9.8),
    "pearl_diver": (17.8, 0),
    "boar_hunt": (83.6, 5.4),
    "rally": (59.9, 2.5),
    "serpent": (18.7, 0.1),
    "kalah": (21.8, 12.8),
    "peddler": (314, -55),
    "bellhop": (56.4, 3.3),
    "forager": (52, 0.9),
    "high_wire": (59.8, 2.2),
    "millpond": (9.6, 0.3),
    "night_camp": (52.8, 2.9),
    "dock_crane": (5, 0),
    "keep_away": (18.3, 1.2),
    "pantry_mouse": (10, 0),
    "powder_imp": (24.3, 1.8),
    "truffle_pig": (15.9, 0.1),
    "angler": (11.4, 0),
    "frost_witch": (18.4, 3.4),
    "grain_carts": (11.1, 0),
    "slalom": (21.8, 0.6),
    "village_green": (210, 36),
    "banner_field": (58.9, 0),
    "broadside": (19.1, 0.1),
    "bumper_ball": (6.8, 0),
    "card_table": (43.5, -47.3),
    "cat_burglar": (18.4, 0),
}


@pytest.mark.parametrize("path", sorted(GAMES), ids=lambda path: path.stem)
def test_the_script_is_far_above_random_play(path):
    game = replace(load_game(str(path)), compiled=False)

    trials = 12 if path.stem == "gem_well" else 4  # its scores vary widely

    def mean_score(scripted):
        with open_backend(game.with_rules({"scripted": scripted}), 1) as backend:
            (outcome,) = backend.play([Batch([RANDOM], 0, np.arange(trials)[None])])
        assert outcome.steps.max() <= 600
        return outcome.scores[:, :, 0].mean()

    script, random = SCORES[path.stem.removesuffix("_told")]
    assert mean_score(scripted=True) > random + 0.6 * (script - random)
    assert mean_score(scripted=False) < random + 0.2 * (script - random)
