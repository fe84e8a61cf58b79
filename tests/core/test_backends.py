"""The compiled loop against the plain one, and both against what each kind of batch promises."""

import pickle
import threading
from dataclasses import replace

import numpy as np
import pytest
from naive_brain import layered, mutants
from tiny_games import RECALL

from modewright import contract as mw
from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Batch, Chunk, Outcome, Variants
from modewright.backends.stepwise import controller_for, play_batch, steps_of
from modewright.brain import Brain
from modewright.brain.interface import Limits
from modewright.brain.network import LINK
from modewright.brain.program import program_of
from modewright.brain.words import SWITCHED_LINKS, WORDS
from modewright.contract.world import open_world
from modewright.core import processes
from modewright.core.errors import GameError


def start(state, rules):
    state.length = 1 + mw.random_below(state, 12)


def sense(state, rules, sensors):
    for npc in range(rules.size):
        sensors.a[npc] = mw.random_between(state, -2, 2)
        sensors.b[npc] = state.clock - npc
        # Often false in a trial's first step, or after a death, when memory must go all the same.
        state.forget[npc] = mw.random(state) < 0.1
        sensors.c[npc] = rules.spike if state.clock == 1 else mw.random(state)


def step(state, rules, actions):
    for npc in range(rules.size):
        # Any difference in any step's action shows in the score.
        state.pushes[npc] += state.clock * np.float64(actions.push[npc])
        state.picks[npc] = 2 * state.picks[npc] + actions.pick[npc]
        state.alive[npc] = mw.random(state) < 0.85
    state.task = mw.random_below(state, 2)
    state.done = state.clock == state.length


def score(state, rules, scores):
    for npc in range(rules.size):
        scores.pushes[npc], scores.picks[npc] = state.pushes[npc], state.picks[npc]


def game_for(size):
    return mw.Game(
        name="dice",
        tasks=["one", "two"],
        task_changes=True,
        team="size",
        sensors=["a", "b", "c"],
        actions=[mw.Continuous("push", low=0, high=4), mw.Discrete("pick", ["x", "y"])],
        objectives=[mw.Maximise("pushes"), mw.Maximise("picks")],
        rules={"size": size, "spike": 0.5},
        state={"length": int, "pushes": (float, mw.TEAM), "picks": (int, mw.TEAM)},
        start=start,
        sense=sense,
        step=step,
        score=score,
        bounds_checks=False,
    )


@pytest.fixture(params=[(1, 1), (3, 1), (3, 3)], ids=["lone", "shared", "mixed"])
def game(request):
    size, brains = request.param
    return replace(game_for(size), mixed=brains > 1)


def batch_of(lineups, trials, **more):
    return Batch(lineups, 0, np.arange(len(lineups) * trials).reshape(-1, trials), **more)


def variants_for(game, brain, count=7):
    shape = (count, *[game.team_size] * game.mixed, len(brain.links))
    return Variants(brain, np.random.default_rng(0).normal(size=shape))


def compiled(game, batch, workers=1):
    with open_backend(game, workers) as backend:
        return backend.play([batch])[0]


def plain(game, batch):
    return play_batch(open_world(replace(game, compiled=False)), batch)


def assert_same(one, other):
    for name in ("scores", "steps", "usage", "sensors"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)


@pytest.mark.parametrize("seed", range(6))
def test_variants_play_as_their_brains_do_one_by_one(game, seed):
    batch = batch_of(variants_for(game, layered(seed)), trials=1 + seed % 3, observed=True)
    expected = plain(game, replace(batch, lineups=list(batch.lineups)))
    assert_same(plain(game, batch), expected)
    assert_same(compiled(game, batch), expected)
    assert_same(compiled(game, batch, workers=3), expected)


@pytest.mark.parametrize("change", ["limits", "present", "past", "read", "uneven"])
def test_idle_modes_are_left_out_only_where_that_changes_nothing(game, change):
    brain = layered(1)
    first, outputs = brain.sensor_count, [n for mode in brain.modes for n in mode.outputs]
    added = {
        "limits": [],
        "present": [(first, output, 0) for output in outputs],
        "past": [(first + brain.modes[-1].preference, output, 0) for output in outputs],
        "read": [(first + outputs[-1], brain.modes[0].preference, 0)],
        "uneven": [(1, outputs[-1], 0)],
    }[change]
    brain = replace(brain, links=np.concatenate([brain.links, np.array(added, LINK)]))
    brain = brain.with_limits(Limits(1, 3, 0.5)) if change == "limits" else brain
    assert bool(program_of(brain)[WORDS, SWITCHED_LINKS]) == (change in ("limits", "present"))
    batch = batch_of(variants_for(game, brain), trials=2)
    assert_same(compiled(game, batch), plain(game, batch))


def test_unlike_lineups_share_a_batch(game):
    brains = [*map(layered, range(4)), *([*mutants(seed)][-1] for seed in range(3))]
    lineups = [tuple(brains[i : i + (3 if game.mixed else 1)]) for i in range(len(brains) - 2)]
    batch = batch_of([*lineups, RANDOM, lineups[0], (brains[-1],) * len(lineups[0])], trials=5)
    assert_same(compiled(game, batch), plain(game, batch))


def test_traces_are_the_same_in_both_loops(game):
    batch = batch_of(variants_for(game, layered(2)), trials=3, traced=True, observed=True)
    outcome, expected = compiled(game, batch, workers=2), plain(game, batch)
    assert_same(outcome, expected)
    np.testing.assert_equal(outcome.traces, expected.traces)


def test_random_play_is_the_same_in_both_loops(game):
    batch = batch_of([RANDOM] * 2, trials=5, observed=True)
    assert_same(compiled(game, batch), plain(game, batch))


def test_random_play_is_uniform_and_fresh_at_each_step():
    world = open_world(replace(game_for(3), compiled=False))
    controller = controller_for(world, RANDOM)
    trials = (steps_of(world, controller, 0, seed) for seed in range(150))
    pushes, picks = np.hstack([world.actions.copy() for steps in trials for _ in steps])
    assert len(set(pushes)) > 0.99 * len(pushes)
    assert np.histogram(pushes, 4, (0, 4))[0] / len(pushes) == pytest.approx([0.25] * 4, abs=0.03)
    assert np.bincount(picks.astype(int)) / len(picks) == pytest.approx([0.5] * 2, abs=0.03)


def test_sensor_statistics_cover_the_living_in_every_step():
    game, batch = game_for(3), batch_of([(layered(0),)], trials=6, observed=True, traced=True)
    outcome = plain(game, batch)
    for statistics, trace in zip(outcome.sensors[0], outcome.traces, strict=True):
        steps = [each[:, alive].astype(float) for each, alive in zip(trace.sensors, trace.alive)]
        seen, last = np.hstack(steps), [each for each in steps if each.size][-1]
        expected = [seen.mean(1), (seen**2).mean(1), seen.min(1), seen.max(1), last.mean(1)]
        np.testing.assert_allclose(statistics, expected, atol=1e-12)


@pytest.mark.parametrize("spike", [np.nan, np.inf, -np.inf, 1e30])
def test_a_wild_sensor_reads_as_zero_in_the_compiled_loop(game, spike):
    batch = batch_of(variants_for(game, layered(0)), trials=2, observed=True)
    wild, calm = (replace(game, rules={**game.rules, "spike": each}) for each in (spike, 0.0))
    assert_same(compiled(wild, batch), compiled(calm, batch))


def test_variants_travel_in_parts_without_becoming_brains(monkeypatch):
    game = game_for(1)
    batch = batch_of(variants_for(game, layered(1)), trials=4, observed=True)
    expected, outcome = plain(game, batch), Outcome.blank(game, batch)
    monkeypatch.setattr(Brain, "__init__", None)
    for chunk in [Chunk(0, slice(first, None, 2), slice(None)) for first in range(2)]:
        outcome.fill(chunk, plain(game, pickle.loads(pickle.dumps(batch.part(chunk)))))
    assert_same(outcome, expected)
    assert_same(compiled(game, batch), expected)


def test_variants_need_a_weight_for_each_link():
    with pytest.raises(ValueError, match="weights for each variant"):
        Variants(layered(0), np.zeros((2, 1)))


def test_a_fault_names_its_own_stage_when_stages_share_a_seed():
    def fails_in_b(state, rules, actions):
        state.done = 1 // (int(rules.shown_steps) - 2) != 0

    stages = [mw.Stage(name, {"shown_steps": steps}, []) for name, steps in [("a", 3), ("b", 2)]]
    game = replace(RECALL, step=fails_in_b, stages=stages, compiled=False)
    batches = [Batch([RANDOM], 0, np.array([[5]]), stage) for stage in range(2)]
    with open_backend(game, 1) as backend, pytest.raises(GameError, match="'b', with trial seed 5"):
        backend.play(batches)


def test_threads_are_kept_for_the_next_work_and_end_when_idle(monkeypatch):
    def own_thread():
        return processes.map_on_threads([lambda _: threading.current_thread()], [0])[0]

    monkeypatch.setattr(processes, "_idle_inboxes", [])
    thread = own_thread()
    assert own_thread() is thread
    thread.join(60)
    assert not thread.is_alive() and own_thread() is not thread
