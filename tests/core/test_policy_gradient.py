from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from core_cases import evolve_with_stops, promised_bytes

from modewright import Npc, evolve, resume
from modewright import contract as mw
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch
from modewright.brain import Brain, Limits, Mode
from modewright.brain.network import LINK
from modewright.search.auto import features, learning, policy_gradient
from modewright.search.auto.actor_critic import ActorCritic
from modewright.search.auto.aims import Aims
from modewright.search.auto.backprop import LANES, Unrolled
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.experience import Experience
from modewright.search.auto.method import Auto
from modewright.search.auto.policy_gradient import PolicyGradient, Schedule
from modewright.search.auto.subproblem import Subproblem
from modewright.search.auto.topology import FROM_DELAY, Network

QUICK = Schedule(2000, 200_000, 4, rate=0.006, entropy=0.01, start=1, odds=(1, 1, 4), lasso=0.04)
STATISTICS = np.array([[1, 0, 0], [1, 1, 1], [1, -1, -1], [1, 1, 1], [1, 0, 0]], float)


def deal(state, rules):
    state.left, state.right = mw.random_below(state, 2), mw.random_below(state, 2)
    state.task = mw.random_below(state, 2)


def start(state, rules):
    state.length = 20 + mw.random_below(state, 20)
    deal(state, rules)


def sense(state, rules, sensors):
    for npc in range(2):
        sensors.left[npc], sensors.right[npc] = 2 * state.left - 1, 2 * state.right - 1
        state.allowed.door[2, npc] = state.left == 1


def step(state, rules, actions):
    """Lean to the side that was last shown, and take the last door or else the task's own."""
    door = 2 if state.left == 1 and state.right == state.task else state.task
    for npc in range(2):
        if state.alive[npc]:
            miss = abs(actions.lean[npc] - 0.5 * (2 * state.earlier - 1))
            state.points[npc] += (actions.door[npc] == door) - miss
    state.earlier = state.right
    state.alive[1] = state.clock < 10 or state.clock > 14
    state.done = state.clock >= state.length
    deal(state, rules)


def score(state, rules, scores):
    for npc in range(2):
        scores.points[npc] = state.points[npc] / state.length


# It has all that learning must allow for: masks, both kinds of action, memory, death and tasks.
DOORS = mw.Game(
    name="doors",
    tasks=["first", "second"],
    task_changes=True,
    sensors=["left", "right"],
    actions=[mw.Continuous("lean"), mw.Discrete("door", "abc", masked=True)],
    objectives=[mw.Maximise("points")],
    state={
        "points": (float, mw.TEAM),
        **dict.fromkeys(["left", "right", "earlier", "length"], int),
    },
    team=2,
    start=start,
    sense=sense,
    step=step,
    score=score,
)


def noisy_batch(learner, network, random, trials):
    brain, noise = (
        learner.brain(network, learner.adam.weights),
        learner.noise(network.interface, random),
    )
    return Batch([(brain,)], 0, random.integers(2**30, size=(1, trials)), traced=True, noise=noise)


def new_learner(random, game=DOORS):
    network = ActorCritic(Network.first_for(game))
    return network, PolicyGradient.on(network, STATISTICS, 60, random)


@pytest.mark.parametrize("layers", [[0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 1, 1, 1]])
def test_the_gradient_through_time_is_that_of_the_loss(layers):
    """One layer reads itself, and two read one another, which has them summed in blocks."""
    random, inputs, neurons, steps = np.random.default_rng(0), 2, len(layers), 5
    linked = np.not_equal.outer(layers, [-1] * inputs + layers) | (not any(layers))
    links = np.array([(source, neuron, 0) for neuron, source in np.argwhere(linked)], LINK)
    weights, memory = random.normal(0, 0.7, len(links)), random.uniform(-1, 1, (neurons, LANES))
    table = random.normal(size=(30, inputs)).astype(np.float32)
    rows, costs = random.integers(30, size=(steps, LANES)), random.normal(size=(neurons, steps, 1))

    def loss(weights):
        values, total = np.vstack([np.zeros((inputs, LANES)), memory]), 0.0
        matrix = np.zeros(linked.shape)
        matrix[linked] = weights
        for step in range(steps):
            values[:inputs] = table[rows[step]].T
            for neuron, own in enumerate(matrix):
                total += (costs[neuron, step] * (own @ values)).sum()
                values[inputs + neuron] = np.tanh(own @ values)
        return total

    network = Unrolled(links, inputs, steps, LANES)
    network.memory[:] = memory
    network.forward(weights, table, rows)
    network.errors[inputs:, 1:-1] = costs
    expected = [(loss(weights + d) - loss(weights - d)) / 2e-5 for d in np.eye(len(links)) * 1e-5]
    assert network.gradient() == pytest.approx(expected, abs=0.02)


def test_every_backend_gives_the_same_noisy_traces():
    random = np.random.default_rng(0)
    network, learner = new_learner(random)
    batches = [noisy_batch(learner, network, random, trials) for trials in (1, 30, 30)]
    seen = []
    for compiled, workers in [(False, 1), (True, 1), (True, 2)]:
        with open_backend(replace(DOORS, compiled=compiled), workers) as backend:
            # One by one, since the room for a trace is guessed from the earlier ones.
            seen.append([Experience.of([each], backend.play([each])) for each in batches])
    for plain, *others in zip(*seen):
        assert len(np.unique(plain.scores)) > len(plain.scores) / 2
        assert all(np.array_equal(*pair) for other in others for pair in zip(plain, other))


def test_the_dead_share_in_their_teams_rewards_but_not_in_the_next_trials():
    scores, is_last = np.array([[7.0], [8], [12], [3]]), np.array([False, False, True, True])
    alive = np.array([[True] * 4, [True, False, False, False]])
    seen = Experience(*[None] * 6, scores, is_last, alive)
    assert seen.returns(np.ones(1), np.zeros(5), 0.5, 0.0).tolist() == [1.5, 3, 4, 3, 1.5]
    assert seen.returns(np.ones(1), np.full(5, 10), 0.5, 1.0).tolist() == [5, 6, 4, 3, 1.5]


def after_a_cycle(game, schedule, seed, teacher=None, worth=1):
    """The learnt brain, and its first NPC's mean score."""
    random = np.random.default_rng(seed)
    network, learner = new_learner(random, game)
    learner = learner.replace(teacher=teacher)
    with open_backend(game, 1) as backend:
        while learner.steps < 0.95 * schedule.cycle:
            batches = [noisy_batch(learner, network, random, learner.trials(schedule))]
            seen = Experience.of(batches, backend.play(batches))
            learner = learner.after(network, seen, np.full(1, worth), schedule, 0, random)
        brain = learner.averaged_brain(network)
        [outcome] = backend.play([Batch([(brain,)], 0, np.arange(50)[None])])
    return brain, outcome.scores[0, :, 0, 0].mean()


@pytest.mark.parametrize("seed", [1, 2])
def test_it_learns_all_that_a_game_asks(seed):
    # Without memory it would be 0.5 at best.
    assert after_a_cycle(DOORS, QUICK, seed)[1] > 0.85


def test_the_lasso_leaves_fewer_links_that_play_as_well():
    dense, _ = after_a_cycle(DOORS, QUICK._replace(lasso=0), 1)
    sparse, points = after_a_cycle(DOORS, QUICK._replace(lasso=0.3), 1)
    assert len(sparse.links) < len(dense.links) / 2 and points > 0.85


def test_a_teacher_is_asked_what_it_would_do_with_its_own_memory():
    teacher, points = after_a_cycle(DOORS, QUICK, 1)
    batches = [
        Batch([(teacher,)], 0, np.arange(9)[None], traced=True, noise=np.zeros((1, 4), "f4"))
    ]
    with open_backend(DOORS, 1) as backend:
        seen = Experience.of(batches, backend.play(batches))
    actions = seen.actions_of(teacher)
    for first, end in pairwise(seen.starts):
        npc = Npc(teacher)
        for row in range(first, end):
            _, left, right = seen.sensors[row]
            task, allowed = DOORS.tasks[seen.tasks[row]], {"door": seen.allowed[row, 1:]}
            taken = npc.step({"left": left, "right": right}, task=task, allowed=allowed)
            assert taken["lean"] == actions[row, 0]
    assert points > 0.85 and len(set(actions[:, 1])) == 3


def test_it_learns_from_a_teacher_where_scores_teach_nothing(monkeypatch):
    teacher, _ = after_a_cycle(DOORS, QUICK, 1)
    monkeypatch.setattr(policy_gradient, "_TAUGHT", 2)
    assert after_a_cycle(DOORS, QUICK, 2, teacher, worth=0)[1] > 0.85
    assert after_a_cycle(DOORS, QUICK, 2, worth=0)[1] < 0.3


def choose_level(state, rules):
    state.level = mw.random_between(state, -0.8, 0.8)


def show_level_once(state, rules, sensors):
    is_shown = state.clock == 0
    sensors.shown[0] = is_shown
    sensors.level[0] = state.level if is_shown else mw.random_between(state, -0.8, 0.8)


def ask_for_level(state, rules, actions):
    if state.clock > 12:
        state.miss += abs(actions.level[0] - state.level) / 48
    state.done = state.clock >= 60


def score_miss(state, rules, scores):
    scores.points[0] = -state.miss


RECALL = mw.Game(
    name="recall",
    sensors=["shown", "level"],
    actions=[mw.Continuous("level")],
    objectives=[mw.Maximise("points")],
    state={"level": float, "miss": float},
    start=choose_level,
    sense=show_level_once,
    step=ask_for_level,
    score=score_miss,
)


def test_it_holds_a_quantity_through_distractions():
    # A brain with no memory misses by 0.4, and one that holds only the sign by 0.2.
    scores = [after_a_cycle(RECALL, QUICK._replace(cycle=400_000), seed)[1] for seed in range(3)]
    assert np.median(scores) > -0.16


def wander(state, rules):
    state.speed = mw.random_between(state, -0.01, 0.01)
    state.place += state.speed


def start_far_off(state, rules):
    state.place, state.aim = mw.random_between(state, 20, 80), 0.0


def sense_place(state, rules, sensors):
    sensors.place[0], sensors.aim[0] = state.place, state.aim


def ask_for_ways(state, rules, actions):
    state.miss += abs(actions.going[0] - np.sign(state.speed)) / 40
    state.miss += abs(actions.side[0] - np.sign(state.aim)) / 40
    wander(state, rules)
    state.aim = mw.random_between(state, -1, 1) ** 7
    state.done = state.clock >= 40


WAYS = mw.Game(
    name="ways",
    sensors=["place", "aim"],
    actions=[mw.Continuous("going"), mw.Continuous("side")],
    objectives=[mw.Maximise("points")],
    state=dict.fromkeys(["place", "speed", "aim", "miss"], float),
    start=start_far_off,
    sense=sense_place,
    step=ask_for_ways,
    score=score_miss,
)


def test_it_reads_faint_signs_and_trends(monkeypatch):
    assert after_a_cycle(WAYS, QUICK, 1)[1] > -0.45
    monkeypatch.setattr(features, "_MOST_SENSORS", 1)
    assert after_a_cycle(WAYS, QUICK, 1)[1] < -1


def test_the_brain_acts_as_the_network_that_learns():
    random = np.random.default_rng(0)
    network, learner = new_learner(random, WAYS)
    with open_backend(WAYS, 1) as backend:
        for _ in range(30):
            batches = [noisy_batch(learner, network, random, 20)]
            seen = Experience.of(batches, backend.play(batches))
            learner = learner.after(network, seen, np.ones(1), QUICK, 0, random)
    inputs = learner.features.inputs(seen.sensors, seen.starts[:-1])
    table = learner._table(network, seen.sensors, inputs, seen.clocks / 40)
    *_, sums = learner._replayed(network, table, seen.starts)
    brain = learner.brain(network, learner.adam.weights)
    for first, end in pairwise(seen.starts):
        npc = Npc(brain)
        taken = [
            npc.step({"place": place, "aim": aim}) for _, place, aim in seen.sensors[first:end]
        ]
        taken = np.array([[*each.values()] for each in taken])
        # A change here is 1 part in 10,000 of the reading, so 32-bit rounding shows.
        assert taken == pytest.approx(np.tanh(sums[:2, first:end].T), abs=0.03)
    assert np.ptp(taken, axis=0).min() > 1


def keep_side(state, rules, actions):
    ask_for_ways(state, rules, actions)
    state.miss = -actions.side[0]


@pytest.mark.parametrize("reaction", [0, 3])
def test_experience_has_the_sensors_that_a_late_brain_read(reaction):
    game = replace(WAYS, step=keep_side, human_limits=Limits(reaction))
    brain = Brain(game.interface, 2, np.array([(2, 1, 1)], LINK), (Mode((0, 1)),))
    noise = np.zeros((1, 2), np.float32)
    batches = [Batch([(brain,)], 0, np.arange(3)[None], traced=True, noise=noise)]
    with open_backend(game, 1) as backend:
        seen = Experience.of(batches, backend.play(batches))
    assert seen.scores[:, 0] == pytest.approx(np.tanh(seen.sensors[:, 2]), abs=1e-3)
    assert len(set(seen.sensors[40:46, 2])) == 6 - reaction


def test_a_strategy_on_a_learnt_brain_leaves_its_trends_as_they_are():
    brain, _ = after_a_cycle(WAYS, QUICK._replace(cycle=20_000), 1)
    encoding, mean = Encoding.of(Network.of(brain).shrunk(0.5), None)
    [[moved]] = encoding.variants(mean[None] + 1)
    trends = brain.links[brain.links["weight"] == FROM_DELAY]
    neurons = [*trends["target"], *trends["source"] - brain.sensor_count]
    old, new = (b.links[np.isin(b.links["target"], neurons)] for b in (brain, moved))
    assert len(trends) == 2 and np.array_equal(old, new[new["weight"] != 0])


@pytest.fixture
def early_start(monkeypatch):
    monkeypatch.setattr(learning, "_COMPILED", QUICK._replace(end=0.8))


def test_a_learnt_champion_is_the_same_after_stops_and_on_more_workers(early_start, tmp_path):
    def stop_now_and_then(update):
        if update.row["generation"] % 13 == 0:
            raise KeyboardInterrupt

    whole = evolve(DOORS, tmp_path / "whole", seed=1, generations=110, workers=1)
    assert whole.champion.origin.scores["points"] > 0.7
    evolve_with_stops(DOORS, tmp_path / "stopped", stop_now_and_then, seed=1, generations=110)
    assert promised_bytes(tmp_path / "stopped") == promised_bytes(whole.path)


def progress_of(run):
    return run.checkpoint.state_of(Auto(DOORS, Auto.Settings(seed=1))).tasks[0]


def test_a_strategy_ends_the_run_on_the_outputs_of_the_learnt_brain(early_start, tmp_path):
    run = evolve(DOORS, tmp_path, seed=1, generations=110, workers=1)
    progress = progress_of(run)
    [instance] = progress.instances
    assert instance.is_learnt and instance.age > 10 and progress.archive.is_best_learnt
    [[first]], [[last]] = instance.encoding.variants(0 * instance.average[None]), instance.brains
    outputs = [neuron for mode in last.modes for neuron in mode.outputs]
    assert np.array_equal(first.links != last.links, np.isin(last.links["target"], outputs))
    # With more room, the policy gradient learns on.
    longer = progress_of(resume(tmp_path, game=DOORS, generations=200))
    assert longer.learner.age > progress.learner.age + 20


def test_a_hopeless_learner_loses_its_share_before_its_first_cycle_ends(early_start, tmp_path):
    progress = progress_of(evolve(DOORS, tmp_path, seed=1, generations=40, workers=1))
    archive = progress.archive
    progress = progress.replace(
        archive=archive.replace(is_learnt=np.zeros_like(archive.is_learnt)), learner_credit=0.0
    )
    aims = Aims(DOORS, None)
    usual = QUICK._replace(cycle=2e6, odds=(1, 2, 3))
    sharing = learning.Learning(DOORS, aims, usual)

    def odds(steps, peak, schedule=usual):
        own = progress.replace(learner=progress.learner.replace(steps=steps, peak=peak))
        return sharing.credited(own, 1, 0.1, schedule, None).learner_credit

    assert odds(100_000, progress.baseline) == odds(1_000_000, progress.record) == 3
    assert odds(1_000_000, progress.baseline) == 1
    halfway = (progress.baseline + progress.record) / 2
    assert [odds(1_000_000, halfway, each) for each in (usual, usual.impatient())] == [3, 0.5]


def aim_at_level(state, rules, actions):
    state.miss -= abs(actions.level[0] - rules.gain * state.level) < rules.width * abs(state.level)
    state.done = state.clock >= 30
    choose_level(state, rules)


def show_level(state, rules, sensors):
    sensors.level[0] = state.level


@pytest.mark.parametrize(
    ("rules", "shares"),
    [({"gain": 100.0, "width": 99.9}, [1]), ({"gain": 0.5, "width": 0.15}, [0.125, 0.0625])],
)
def test_one_that_is_behind_starts_again_under_noise_that_its_teacher_bears(
    rules, shares, monkeypatch, tmp_path
):
    def stop_now_and_then(update):
        if update.row["generation"] % 7 == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(learning, "_COMPILED", QUICK._replace(rate=0, cycle=30_000))
    monkeypatch.setattr(Subproblem, "_is_perfect", lambda *_: False)
    changes = {"sensors": ["level"], "sense": show_level, "step": aim_at_level}
    game = replace(RECALL, **changes, rules=rules)
    run = evolve(game, tmp_path / "whole", seed=1, generations=150, workers=1)
    learner = run.checkpoint.state_of(Auto(game, Auto.Settings(seed=1))).tasks[0].learner
    assert learner.teacher and learner.age and learner.noise_share in shares
    evolve_with_stops(game, tmp_path / "stopped", stop_now_and_then, seed=1, generations=150)
    assert promised_bytes(tmp_path / "stopped") == promised_bytes(run.path)


def sense_wildly(state, rules, sensors):
    sense(state, rules, sensors)
    if state.clock == 7 and state.length < 24:
        sensors.left[0], sensors.right[0], sensors.left[1] = np.nan, 1e11, -np.inf


def test_wild_readings_leave_the_weights_finite():
    random = np.random.default_rng(0)
    network, learner = new_learner(random)
    game = replace(DOORS, sense=sense_wildly, bounds_checks=False, compiled=False)
    with open_backend(game, 1) as backend:
        batches = [noisy_batch(learner, network, random, 60)]
        seen = Experience.of(batches, backend.play(batches))
    assert seen.sensors.max() > 1e10
    learner = learner.after(network, seen, np.ones(1), QUICK, 0, random)
    assert np.isfinite([learner.adam.weights, learner.adam.squares]).all()


def score_only_at_the_end(state, rules, scores):
    for npc in range(2):
        scores.points[npc] = state.points[npc] / int(state.done)


def test_a_game_that_cannot_score_in_mid_trial_is_left_to_evolution(early_start, tmp_path):
    game = replace(DOORS, score=score_only_at_the_end)
    run = evolve(game, tmp_path, seed=1, generations=30, workers=1)
    assert run.summary()["stopped_by"] == "generations"
    assert max(len(brain.links) for brain in run.state.pools[0].brains) < 200
