"""Human limits, against a plain reading of their definition, and through a run."""

from dataclasses import replace

import numpy as np
import pytest
from naive_brain import layered
from test_masks import BRAIN, DOORS, PLAIN

import modewright
from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Batch
from modewright.backends.jitter import jitter_of, tally_reversals
from modewright.brain import Brain, Limits, Mode
from modewright.brain.file import from_data, to_data
from modewright.brain.network import LINK
from modewright.contract.trial import action_ranges
from modewright.core.errors import ModewrightError

READINGS = [dict(zip("abc", row)) for row in np.random.default_rng(0).normal(0, 3, (200, 3))]


def played(brain, limits, readings=READINGS, tasks=("one",), masks=(None,)):
    """Each step's mode, push and pick."""
    npc, rows = modewright.Npc(from_data(to_data(brain.with_limits(limits)))), []
    npc.step(READINGS[-1], "two")
    npc.reset()
    for step, reading in enumerate(readings):
        actions = npc.step(reading, tasks[step % len(tasks)], masks[step % len(masks)])
        rows.append((npc.mode, actions["push"], actions["pick"]))
    return [list(each) for each in zip(*rows)]


def held(choices, hold):
    kept = []
    for choice in choices:
        is_free = not kept or kept[-hold:] == [kept[-1]] * hold
        kept.append(choice if is_free else kept[-1])
    return kept


@pytest.mark.parametrize("reaction", [1, 4])
def test_a_brain_reads_the_sensors_of_some_steps_ago(reaction):
    late = READINGS[:1] * reaction + READINGS[:-reaction]
    assert played(layered(1), Limits(reaction=reaction)) == played(layered(1), Limits(), late)


def test_modes_and_choices_are_held():
    for brain, column in ((layered(1), 0), (layered(4), 2)):
        free, limited = (played(brain, Limits(hold=hold))[column] for hold in (0, 5))
        assert free != limited == held(free, 5)


def test_a_hold_gives_way_to_the_task_and_the_mask():
    masks = [None, None, {"pick": [1, 0]}, {"pick": [0, 1]}]
    modes, _, picks = played(layered(3), Limits(hold=50), READINGS, ["one"] * 9 + ["two"], masks)
    assert set(picks[2::4]) == {0} and set(picks[3::4] + picks[4::4] + picks[5::4]) == {1}
    assert [mode == "mode 1" for mode in modes] == ([True] * 9 + [False]) * 20


def test_a_continuous_action_keeps_a_share_of_its_last_value():
    smooth = []
    for push in played(layered(1), Limits())[1]:
        smooth.append(0.75 * smooth[-1] + 0.25 * push if smooth else push)
    assert played(layered(1), Limits(smoothing=0.75))[1] == pytest.approx(smooth, abs=1e-5)


@pytest.mark.parametrize(("name", "column", "other"), [("push", 1, 2), ("pick", 2, 1)])
def test_an_exempt_action_is_neither_held_nor_smoothed(name, column, other):
    brain = layered(4).specialist(0)
    brain = replace(brain, modes=(brain.modes[0]._replace(preference=None),))
    limits = Limits(), Limits(0, 5, 0.75), Limits(0, 5, 0.75, (name,))
    free, limited, partly = (played(brain, each) for each in limits)
    assert partly[column] == free[column] != limited[column]
    assert partly[other] == limited[other]


def test_the_compiled_loop_plays_each_lineup_with_its_own_limits():
    random = np.random.default_rng(1)
    links = [(s, t, random.normal() * (3 if s == 1 else 1)) for t in range(14) for s in range(4)]
    modes = tuple(Mode(tuple(range(at, at + 6)), None, at + 6) for at in (0, 7))
    brain = Brain(DOORS.interface, 14, np.array(links, LINK), modes)
    limits = [Limits(3, 4, 0.5), Limits(), Limits(hold=9), Limits(reaction=7), Limits(0, 0, 0.9)]
    limits[0] = limits[0]._replace(exempt=("hand",))
    batch = Batch([(brain.with_limits(each),) for each in limits], 0, np.tile(range(5), (5, 1)))
    with open_backend(DOORS, 1) as compiled, open_backend(PLAIN, 1) as plain:
        [fast], [slow] = compiled.play([batch]), plain.play([batch])
    np.testing.assert_allclose(fast.scores, slow.scores, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(fast.usage, slow.usage)
    assert len(set(fast.scores[:, 0, 0, 0])) == 5 and not fast.scores[:, :, 1].any()


def test_only_a_file_with_limits_needs_the_newer_format():
    data = to_data(layered(0).with_limits(Limits(hold=3)))
    assert (data["format"], data["limits"], to_data(layered(0))["format"]) == (2, {"hold": 3}, 1)
    faults = {"smoothing": 1}, {"reaction": 0.5}, {"exempt": ["pull"]}
    for change in ({"format": 1}, *({"limits": each} for each in faults)):
        with pytest.raises(ModewrightError):
            from_data(data | change)


def test_jitter_counts_the_steps_in_which_any_action_reverses():
    ranges, tally = action_ranges(DOORS), np.zeros((5, 2), np.int32)
    # A wobble about the middle is none, and neither is a change across a death.
    leans = [0.5, 0.05, -0.05, 0.5, -0.5, -0.5, 0.5, 0.5, 0.5, -0.5]
    doors = [0, 0, 0, 0, 0, 1, 2, 2, 0, 0]
    for step, (lean, door) in enumerate(zip(leans, doors)):
        tally_reversals(tally, ranges, np.tile([[lean], [door], [0]], 2), [step != 8, False])
    assert jitter_of(tally, 30).tolist() == [10, 10]


def test_both_loops_give_jitter_as_a_score_and_to_evaluate():
    brain = replace(BRAIN, links=BRAIN.links[:3])
    batch = Batch([(brain,), RANDOM], 0, np.tile(range(10), (2, 1)))
    with open_backend(PLAIN.with_jitter(), 1) as plain, open_backend(DOORS, 1) as compiled:
        [slow], [fast] = plain.play([batch]), compiled.play([replace(batch, jitter=True)])
    np.testing.assert_array_equal(slow.scores[:, :, 2], jitter_of(fast.reversals, 30))
    # Its best door is shut in a third of the steps, so it changes door in four ninths of them.
    assert slow.scores[0, :, 2].mean() == pytest.approx(30 * 4 / 9, abs=1.2)
    assert slow.scores[1, :, 2].mean() > 25
    [scored] = modewright.evaluate(brain, game=DOORS, workers=1).brains
    assert scored.jitter == pytest.approx(30 * 4 / 9, abs=0.6) and scored.mode_names == ["calm"]


@pytest.mark.parametrize("method", ["auto", "mm-r"])
def test_a_run_trains_with_limits_records_them_and_can_limit_jitter(method, tmp_path):
    limits = Limits(reaction=2, hold=30, smoothing=0.5, exempt=("hand",))
    short = {"method": method, "seed": 1, "workers": 1, "pick_trials": 2, "report_trials": 4}
    game = replace(DOORS, settings={"hold": limits.hold, "exempt": "hand"})
    modewright.evolve(
        game, tmp_path / "run", generations=2, reaction=2, smoothing=0.5, jitter=True, **short
    )
    run = modewright.resume(tmp_path / "run", generations=3, game=game)
    assert run.champion.interface.limits == limits
    assert run.pools(DOORS)[0].brains[0].interface.limits == limits
    evaluation = modewright.evaluate(run.path, game=DOORS, trials=4, seed=1, workers=1)
    assert evaluation.champion.jitter == pytest.approx(run.champion.origin.scores["jitter"], 1e-4)
    assert "jitter" in modewright.pick(run.path, ["jitter<=30"], game=game).origin.scores


def test_a_script_is_not_given_the_jitter_of_the_actions_that_it_ignores(tmp_path):
    game = replace(PLAIN, rules={**PLAIN.rules, "scripted": False})
    short = {"generations": 1, "population": 2, "pick_trials": 1, "report_trials": 2, "workers": 1}
    baselines = modewright.evolve(game, tmp_path / "run", jitter=True, **short).result.baselines
    assert baselines["random"].keys() - baselines["script"].keys() == {"jitter"}


def test_only_an_action_can_be_exempt():
    with pytest.raises(ModewrightError, match="Did you mean 'hand'"):
        modewright.Evolution(DOORS, hold=2, exempt=["door", "hnad"])


def test_a_goal_that_names_jitter_adds_the_score():
    evolution = modewright.Evolution(DOORS, until="jitter<=2")
    assert evolution.settings.jitter and not modewright.Evolution(DOORS).settings.jitter
