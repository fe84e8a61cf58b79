"""Picking, simplifying and judging a champion. The games are plain Python, so nothing compiles."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from core_cases import brain_of

from modewright import ModewrightError, Team, evaluate, evolve
from modewright import contract as mw
from modewright.backends import fresh
from modewright.backends.backend import open_backend
from modewright.backends.fresh import lineup_for, score_fresh
from modewright.brain import Limits
from modewright.brain.file import to_data
from modewright.contract.objectives import Scoreboard
from modewright.runs.champion import final_champion
from modewright.runs.evaluate import score_population
from modewright.runs.settings import check_settings
from modewright.search.auto.topology import CELL_RANGE, Network
from modewright.search.champion import Picker, is_better
from modewright.search.choices import assembled, best_first, combinations, named
from modewright.search.simplify import simplified
from modewright.search.state import Pool


def game_of(score, objectives, tasks=1, team=1):
    """One step: the NPCs sense `x`, and `y` and `z` which mean nothing, and set `level`."""

    def start(state, rules):
        state.x = mw.random_between(state, -1, 1)

    def sense(state, rules, sensors):
        sensors.x[:] = state.x
        sensors.y[:] = mw.random_between(state, -1, 1)
        sensors.z[:] = mw.random_between(state, -1, 1)

    def step(state, rules, actions):
        state.level[:] = actions.level
        state.done = True

    return mw.Game(
        name="dial",
        tasks=[f"t{task}" for task in range(tasks)],
        team=team,
        sensors=["x", "y", "z"],
        actions=[mw.Continuous("level")],
        objectives=objectives,
        state={"x": float, "level": (float, team)},
        start=start,
        sense=sense,
        step=step,
        score=score,
        compiled=False,
    )


def trade_off(tasks, team=1):
    def score(state, rules, scores):
        scores.up[:] = (1 + state.level) / 2
        scores.down[:] = (1 - state.level) / 2

    objectives = [mw.Maximise(name, worst=0, best=1) for name in ("up", "down")]
    return game_of(score, objectives, tasks, team)


def rewarding(reward, **more):
    def score(state, rules, scores):
        scores.reward[:] = reward(state)

    return game_of(score, [mw.Maximise("reward")], **more)


def dial(game, links, neurons=("out",), modes=({"actions": {"level": "out"}},)):
    return brain_of(links, neurons, list(modes)).fitted_to(game.interface)


def steady(game, up):
    return dial(game, [["bias", "out", float(np.arctanh(2 * up - 1))]])


UPS = np.linspace(0.1, 0.9, 9)


def specialists(game, wrap=lambda brain: brain):
    """For each task, a brain for each of `UPS`, in an order of the task's own."""
    pools, board = [], game.scoreboard
    for task in game.trial_tasks:
        ups = np.roll(UPS, task)
        scores = np.full((len(ups), len(board.names)), np.nan)
        scores[:, board.columns_of(task)] = np.column_stack([ups, 1 - ups])
        pools.append(Pool([wrap(steady(game, up)) for up in ups], scores, task))
    return pools


def picker_of(game, mixed=False):
    return Picker(open_backend(game, 1), 2, 0, [None], mixed)


def ups_of(team, game):
    means = score_fresh(open_backend(game, 1), [lineup_for(team, game)], 1, 0).means[0]
    return pytest.approx(means[: len(game.tasks)], abs=1e-3)


@pytest.mark.parametrize("tasks", [2, 5, 64])
def test_each_of_many_tasks_gets_its_best_balanced_specialist(tasks):
    game = trade_off(tasks)
    pools = specialists(game)
    assert ups_of(picker_of(game).best(pools), game) == [0.5] * tasks
    choices = combinations(pools, game.scoreboard)
    assert ups_of(choices[best_first(game.scoreboard, choices.scores)[0]], game) == [0.5] * tasks
    assert all(len(set(rows)) == len(UPS) for rows in choices.rows[:, 0].T)


@pytest.mark.parametrize("kind", ["brains", "dealt teams", "whole teams"])
def test_goals_are_met_task_by_task(kind):
    game = trade_off(6, team=2)
    pools = specialists(game, lambda one: Team((one, one)) if kind == "whole teams" else one)
    picker = picker_of(game, mixed=kind != "brains")
    goals = [game.scoreboard.goal(text) for text in ("t1.up>0.75", "t4.down>0.75")]
    picked = picker.best(pools, goals)
    assert isinstance(picked, Team) == (kind != "brains")
    ups = ups_of(picked, game).expected
    assert ups[1] > 0.75 and ups[4] < 0.25 and 0.4 < ups[0] < 0.6
    with pytest.raises(ModewrightError, match=r"nearest scores t2\.up 0\.[89]"):
        picker.best(pools, [game.scoreboard.goal("t2.up>0.95")])


def test_until_finds_goals_that_only_one_combination_of_many_meets():
    game = trade_off(6)
    wanted = [0.3, 0.6, 0.2, 0.7, 0.4, 0.8]
    texts = [
        f"t{t}.up{sign}{up + gap}"
        for t, up in enumerate(wanted)
        for sign, gap in ((">", -0.05), ("<", 0.05))
    ]
    goals = [game.scoreboard.goal(text) for text in texts]
    assert ups_of(picker_of(game).meeting(specialists(game), goals), game) == wanted


def test_any_combination_has_a_name():
    game = trade_off(5)
    pools = specialists(game)
    assert ups_of(named(pools, "brain-0-0-8-3-1"), game) == [0.1, 0.9, 0.7, 0.1, 0.7]
    for name in ("brain-0-0", "brain-0-0-9-3-1", "team-0-0-0-0-0", "brain-0-0-0-0-x"):
        with pytest.raises(ModewrightError, match="brain-0-0-0-0-0 to brain-8-8-8-8-8"):
            named(pools, name)


@pytest.mark.parametrize("teams", [False, True])
def test_a_listed_combination_scores_as_the_brain_of_its_name(teams):
    game = trade_off(5, team=2)
    pools = specialists(game, lambda one: Team((one, steady(game, 0.5))) if teams else one)
    run = SimpleNamespace(pools=lambda _: pools, settings=SimpleNamespace(mixed=teams))
    listed, _ = score_population(open_backend(game, 1), run, 2, 0)
    assert len(listed) == len(UPS)
    for each in listed[::4]:
        [alone] = evaluate(named(pools, each.name), game=game, trials=2, workers=1).brains
        # Only a single brain's evaluation has jitter and the names of its modes.
        alone = replace(alone, jitter=None, mode_names=[])
        assert alone == replace(each, name="brain", undominated=False)


def judged(game, brains, deadline=None, **given):
    settings = check_settings({"method": "control", "seed": 1, "report_trials": 30} | given)
    pools = [Pool(brains, np.zeros((len(brains), len(game.scoreboard.names))))]
    return final_champion(open_backend(game, 1), settings, [None], pools, deadline=deadline)


@pytest.mark.parametrize(
    ("reward", "beats"),
    [(lambda s: s.level, True), (lambda s: -s.level, False), (lambda s: s.x, False)],
)
def test_a_champion_is_judged_beside_random_play(reward, beats):
    game = rewarding(reward)
    team, scoring = judged(game, [steady(game, 0.9)])
    assert (scoring.beats_random, scoring.trials) == (beats, 30)
    low, high = scoring.baseline_intervals["random"]["reward"]
    assert low < scoring.baselines["random"]["reward"] < high and low < 0 < high
    low, high = scoring.intervals["reward"]
    assert low <= team.origin.scores["reward"] <= high


def test_beating_takes_a_significant_lead_and_a_better_balance():
    board = Scoreboard(
        [mw.Maximise("dealt", worst=0, best=10), mw.Minimise("hurt", worst=10, best=0)], []
    )
    cautious = np.tile([1.0, 0], (30, 1))
    assert is_better(board, np.add(cautious, [7, 2]), cautious)
    assert not is_better(board, np.add(cautious, [0.1, 5]), cautious)
    assert not is_better(board, cautious * (1 + 1e-14), cautious)
    assert not is_better(board, np.add(cautious, [7, 0])[:3], cautious[:3])


@pytest.mark.parametrize("trials", [2, 6, 30, 300])
def test_equal_players_are_rarely_called_better(trials):
    board = Scoreboard([mw.Maximise("a"), mw.Maximise("b")], [])
    draws = np.random.default_rng(0).integers(2, size=(300, 2, trials, 2)).astype(float)
    assert np.mean([is_better(board, *pair) for pair in draws]) <= 0.05


@pytest.fixture
def slow(monkeypatch):
    """A game whose trials each take a second of a clock that nothing else moves."""
    now = [0.0]
    monkeypatch.setattr(fresh, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def reward(state):
        now[0] += 1
        return state.level

    return rewarding(reward), now


@pytest.mark.parametrize("seconds", [-5, 3, 20, 100, 400])
def test_picking_and_scoring_shrink_to_a_deadline(slow, seconds):
    game, now = slow
    team, scoring = judged(game, [steady(game, up) for up in UPS], seconds, report_trials=500)
    # At the least, one trial is timed, and the champion and random play get two each.
    assert 0.8 * seconds <= now[0] <= max(5, seconds)
    assert 2 <= scoring.trials <= now[0] / 2
    assert seconds < 100 or team.origin.scores["reward"] == pytest.approx(0.8, abs=1e-3)


def test_a_distant_deadline_changes_nothing(slow):
    game, _ = slow
    brains = [steady(game, up) for up in UPS]
    timed, free = judged(game, brains, 1e6), judged(game, brains)
    assert (timed[0].origin, timed[1]) == (free[0].origin, free[1])


def links_of(brain):
    return sorted(source for source, _, _ in to_data(brain)["links"])


def agreeing(state):
    return np.sign(state.level) == np.sign(state.x)


def test_what_does_nothing_is_dropped():
    game = rewarding(agreeing)
    links = [["x", "out", 50], ["y", "out", 0.01], ["z", "hidden", 1], ["hidden", "out", 0.02]]
    links += [["out", "out", 3], ["bias", "used", 1], ["bias", "unused", -1], ["y", "other", 2]]
    modes = [
        {"actions": {"level": "other"}, "preference": "unused"},
        {"actions": {"level": "out"}, "preference": "used"},
    ]
    brain = dial(game, links, ["hidden", "out", "other", "used", "unused"], modes)
    small = simplified(brain, picker_of(game), 600)
    assert (links_of(small), small.neuron_count, small.has_preferences) == (["x"], 1, False)
    assert simplified(brain, picker_of(game), 100) is brain


def test_a_mode_that_is_rarely_needed_stays():
    game = rewarding(lambda state: (state.level > 0) == (state.x > 0.85))
    links = [["bias", "low", -1], ["bias", "high", 1], ["x", "rare", 1], ["bias", "usual", 0.85]]
    modes = [
        {"actions": {"level": "low"}, "preference": "usual"},
        {"actions": {"level": "high"}, "preference": "rare"},
    ]
    brain = dial(game, links, ["low", "high", "usual", "rare"], modes)
    for seed in range(4):
        small = simplified(brain, replace(picker_of(game), seed=seed), 1000)
        assert score_fresh(open_backend(game, 1), [(small,)], 200, 0).means == 1


def test_a_memory_cell_is_kept_whole_or_dropped_whole():
    game = rewarding(lambda state: -abs(state.level - np.tanh(np.tanh(state.x))))
    network = Network.first_for(game).with_cells(2)
    gate, candidate, cell, out = 0, 1, len(game.interface.sensors) + 7, 9
    network.weights[0, [gate, candidate, out], [0, 1, cell]] = 5, 1, 1 / CELL_RANGE
    brain = network.brain()
    brain.links["weight"] = network.weights[0][network.linked]
    brain.links["weight"][brain.links["weight"] == 0] = 1e-5
    small = simplified(brain, picker_of(game), 2000)
    assert small.neuron_count == 6 and len(small.links) <= 15
    assert score_fresh(open_backend(game, 1), [(small,)], 50, 0).means > -0.002


def test_small_losses_do_not_add_up_and_goals_are_kept():
    game = rewarding(lambda state: state.level)
    brain = dial(game, [["bias", "out", 0.34]] + [["bias", "out", 0.001]] * 60)

    def reward(*goals):
        small = simplified(brain, picker_of(game), 2000, [*map(game.scoreboard.goal, goals)])
        return score_fresh(open_backend(game, 1), [(small,)], 1, 0).means.item()

    assert 0.99 * np.tanh(0.4) < reward() < 0.999 * np.tanh(0.4)
    assert reward("reward>0.3795") > 0.3795


def test_each_specialist_of_each_member_is_simplified():
    game = rewarding(agreeing, tasks=2, team=2)
    brain = assembled([dial(game, [["x", "out", 50], [noise, "out", 0.01]]) for noise in "yz"])
    small = simplified(Team((brain, brain)), picker_of(game), 1200)
    assert [links_of(member) for member in small.members] == [["x", "x"]] * 2
    assert score_fresh(open_backend(game, 1), [lineup_for(small, game)], 20, 0).means.min() == 1


def dense(game, gain):
    """Few of its links can go, since each adds as much."""
    return dial(game, [["x", "out", gain / 300]] * 300)


@pytest.mark.parametrize("gains", [[1], [1, 0.3]])
def test_a_dense_brain_gives_way_to_a_small_copy_for_each_task(gains):
    game = rewarding(lambda state: state.level * state.x, tasks=len(gains))
    brain = assembled([dense(game, gain) for gain in gains])
    small = simplified(brain, picker_of(game), 2000 * len(gains))
    assert len(small.links) <= 44 * len(gains)
    ours, theirs = score_fresh(open_backend(game, 1), [(small,), (brain,)], 500, 1).means
    assert (ours > 0.95 * theirs).all()


def test_a_copy_learns_what_was_meant_before_the_human_limits():
    def step(state, rules, actions):
        state.done = state.level[0] > 0  # In the second step.
        state.level[:], state.x = 2 + actions.level, -state.x

    game = replace(rewarding(lambda state: (state.level - 2) * state.x), step=step)
    limits = Limits(reaction=1)
    small = simplified(dense(game, 1).with_limits(limits), picker_of(game), 2000)
    assert len(small.links) <= 44 and small.interface.limits == limits


def test_nothing_is_learnt_from_a_game_that_is_over_as_it_starts(tmp_path):
    def start(state, rules):
        state.done = True

    game = replace(rewarding(lambda state: state.level), start=start)
    assert len(simplified(dense(game, 1), picker_of(game), 1000).links) == 0
    with pytest.raises(ModewrightError, match="0 steps are too few"):
        evolve(game, tmp_path, imitate=lambda sensors: 0, generations=1, workers=1)


@pytest.mark.parametrize(("gain", "is_taken"), [(0.1, False), (0.9, False), (0.99, True)])
def test_a_copy_must_be_as_good(monkeypatch, gain, is_taken):
    game = rewarding(lambda state: state.level * state.x)
    copy = dial(game, [["x", "out", gain]])
    monkeypatch.setattr("modewright.search.simplify.distilled", lambda *_: [copy])
    assert (simplified(dense(game, 1), picker_of(game), 1000) is copy) == is_taken


def test_simplifying_ends_by_the_deadline(slow):
    game, now = slow
    brain = dial(game, [["bias", "out", 0.001]] * 400)
    simplified(brain, replace(picker_of(game), deadline=500), 10**6)
    assert 100 < now[0] <= 500


@pytest.mark.parametrize("is_told", [True, False])
def test_a_task_that_is_never_reached_is_kept_whole_and_named(is_told):
    game = replace(rewarding(agreeing, tasks=2), task_changes=True)
    links = [["x", "out", 50], ["y", "out", 0.01], ["z", "late", 1], ["bias", "first", 1]]
    own = (
        [{"task": "t0"}, {"task": "t1"}]
        if is_told
        else [{"preference": p} for p in ("first", "late")]
    )
    modes = [{"actions": {"level": n}} | more for n, more in zip(("out", "late"), own)]
    brain = brain_of(links, ["out", "late", "first"], modes, tasks=["t0", "t1"])
    small = simplified(brain.fitted_to(game.interface), picker_of(game), 600)
    assert links_of(small) == (["x", "z"] if is_told else ["bias", "x", "y", "z"])
    with open_backend(game, 1) as backend:
        settings = check_settings({"seed": 0, "pick_trials": 2, "report_trials": 4})
        _, scoring = final_champion(backend, settings, [None], (), found=small, simplify=False)
    assert scoring.unplayed_tasks == ["t1"]
