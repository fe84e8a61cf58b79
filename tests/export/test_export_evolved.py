"""Champions of every method, exported and run on recorded trials."""

import pytest
from export.comparing import check, recorded
from export.runtimes import RUNTIMES

import modewright
from modewright.search.methods import METHODS

# Enough growth in a few generations for memory and several modes.
GROWING = {"link_rate": 1.0, "neuron_rate": 0.5, "mode_rate": 0.3}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")

    def evolved(game, method):
        out = folder / f"{game}-{method}"
        run = modewright.evolve(
            game,
            out,
            method=method,
            seed=1,
            # Until its gate has learnt, a blind brain does no better than one without links.
            generations=150 if method == "auto-blind" else 40,
            workers=1,
            rules={"steps": 100},
            population=8,
            trials=1,
            **({} if method.startswith("auto") else GROWING),
        )
        return recorded(run.champion, None, folder)

    return {method: evolved("ramming", method) for method in METHODS}


def test_every_champion_has_memory(cases):
    for method, case in cases.items():
        assert case.expected[:, len(case.names[1]) + 1 :].any(), method


@pytest.mark.parametrize("to", RUNTIMES)
def test_an_exported_champion_acts_as_in_training(cases, to, tmp_path):
    check(cases, to, tmp_path)
