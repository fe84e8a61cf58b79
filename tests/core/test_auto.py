from dataclasses import replace

import numpy as np
import pytest
from core_cases import promised_bytes
from tiny_games import MIRROR, RECALL

from modewright import ModewrightError, Npc, evaluate, evolve, load_game, pick, resume
from modewright.brain import BIAS, Continuous, Interface, Sensor
from modewright.brain.controller import Controller
from modewright.contract import Maximise, Minimise, random_below, random_between
from modewright.contract.objectives import Scoreboard
from modewright.search.auto import lessons
from modewright.search.auto.archive import Archive
from modewright.search.auto.gate import PATIENCE, GatePlan
from modewright.search.auto.race import field_size
from modewright.search.auto.strategy import Strategy

INTERFACE = Interface((BIAS, Sensor("hint")), (Continuous("y"),), ("first", "second"))
WAITING = 2


def start(state, rules):
    state.cue = 2 * random_below(state, 2) - 1


def sense(state, rules, sensors):
    sensors.cue[0] = state.cue
    sensors.hint[0] = 2 * state.task - 1 if state.clock == 0 else 0


# The tasks want opposite answers, and differ only by a hint in the first step.
HINTED = replace(MIRROR, sensors=["cue", "hint"], start=start, sense=sense)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    ("game", "method"), [(RECALL, "auto"), (MIRROR, "auto"), (HINTED, "auto-blind")]
)
def test_memory_and_a_switch_of_mode_are_learnt(game, method, seed, tmp_path):
    run = evolve(game, tmp_path, method=method, seed=seed, budget=24_000, workers=1)
    assert min(run.champion.origin.scores.values()) > 0.9
    assert run.champion.is_told_task == (game is MIRROR)
    assert 23_000 < run.state.trials <= 24_000
    assert len(evaluate(run, trials=2).brains) <= (20 * 20 if game is MIRROR else 52)


@pytest.mark.parametrize("game", ["ramming", "predator-prey"])
def test_the_built_in_games_keep_within_the_papers_population(game, tmp_path):
    run = evolve(game, tmp_path, seed=1, budget=2000, pick_trials=1, report_trials=1)
    assert len(evaluate(run, trials=1).brains) <= 52


def score_gamble(state, rules, scores):
    stake = (1 + state.agreement * state.cue) / 2
    scores.loot[0] = stake + random_between(state, -0.05, 0.05)
    scores.harm[0] = stake * stake + random_between(state, -0.05, 0.05)


# The product of its scaled scores is highest at the full stake, so the race ends there.
GAMBLE = replace(
    RECALL,
    objectives=[Maximise("loot", worst=0, best=1), Minimise("harm", worst=20, best=0)],
    score=score_gamble,
)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_scouts_set_out_late_and_the_whole_range_is_kept(seed, tmp_path):
    rows = []
    run = evolve(GAMBLE, tmp_path, seed=seed, budget=8000, on_update=lambda u: rows.append(u.row))
    costs = np.diff([row["trials"] for row in rows])
    assert costs[-5] > costs[int(0.75 * len(costs))]
    loot = np.sort([each.scores["loot"] for each in evaluate(run).brains])
    assert loot[0] < 0.1 and loot[-1] > 0.95 and np.diff(loot).max() < 0.25


@pytest.mark.parametrize(
    ("game", "method"), [(HINTED, "auto"), (HINTED, "auto-blind"), (GAMBLE, "auto")]
)
def test_a_stop_in_any_phase_gives_the_same_bytes(game, method, tmp_path):
    settings = {"method": method, "seed": 1, "budget": 6000, "starters": 3}

    def stop_now_and_then(update):
        if update.row["generation"] % 17 == 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evolve(game, tmp_path / "stopped", on_update=stop_now_and_then, **settings)
    stops = 0
    while not (tmp_path / "stopped/result.json").exists():
        try:
            resume(tmp_path / "stopped", game=game, on_update=stop_now_and_then)
        except KeyboardInterrupt:
            stops += 1
    assert stops > 3
    whole = evolve(game, tmp_path / "whole", **settings)
    assert promised_bytes(tmp_path / "stopped") == promised_bytes(whole.path)


def test_the_default_is_auto_on_the_papers_budget(tmp_path):
    def stop(_):
        raise KeyboardInterrupt

    for game, budget in {"ramming": 312_000, "battle": 9000}.items():
        with pytest.raises(KeyboardInterrupt):
            evolve(game, tmp_path / game, on_update=stop)
        text = (tmp_path / game / "settings.toml").read_text()
        assert 'method = "auto"' in text and f"budget = {budget}" in text


def test_a_setting_of_the_papers_is_never_ignored(tmp_path):
    run = evolve(MIRROR, tmp_path / "a", selection="tug", generations=1)
    assert run.settings.method == "multinetwork"
    with pytest.raises(ModewrightError, match="auto would ignore it"):
        evolve(MIRROR, tmp_path / "b", method="auto", selection="tug")


def test_a_run_starts_where_an_earlier_one_ended(tmp_path):
    evolve(MIRROR, tmp_path / "first", seed=1, budget=8000)
    later = evolve(MIRROR, tmp_path / "later", start_from=tmp_path / "first", generations=1)
    assert later.history["mean.oppose.agreement"][0] > 0.9


def test_a_picked_brain_finds_its_game_in_the_same_process(tmp_path):
    run = evolve(MIRROR, tmp_path, seed=1, budget=8000)
    brain = pick(run, ["repeat.agreement>0"])
    assert evaluate(brain).brains[0].scores["repeat.agreement"] > 0
    assert Npc(brain).step({"cue": 1}, "oppose")["answer"] < 0


def test_the_strategy_finds_a_badly_scaled_optimum():
    random, strategy = np.random.default_rng(0), Strategy.around(np.zeros(10))
    for _ in range(300):
        noise = strategy.draw(16, random)
        errors = (strategy.samples(noise) - 3) * np.logspace(0, 2, 10)
        strategy = strategy.after(noise, -(errors**2).sum(axis=1))
    assert strategy.mean == pytest.approx(3, abs=1e-3)


def test_a_race_thins_out_to_one():
    sizes = [field_size(7, share) for share in (0, 0.25, 0.4, 0.6, 0.8, 5)]
    assert sizes == [7, 7, 5, 2, 1, 1]


def test_a_lucky_newcomer_does_not_displace_a_proven_brain():
    board = Scoreboard([Maximise("score", worst=0, best=10)], ())
    archive = Archive.empty(board, None).joined_by(["proven"], np.array([[5.0]]), 1)
    for score in (3.0, 7.0) * 20:
        archive = archive.replayed([0], np.array([[score]]))
    assert archive.joined_by(["lucky"], np.array([[7.0]]), 1).pool.brains == ["proven"]
    assert archive.joined_by(["better"], np.array([[9.5]]), 1).pool.brains == ["better"]


def modes_for(hints, locks):
    """The modes of a gate whose verdicts follow the hint: -1 is the first task, 1 the second."""
    plan = GatePlan(INTERFACE, locks)
    latch, first, second = plan.verdicts.start - 1, *plan.verdicts
    wiring = {(1, 0): 5, (2, latch): 5, (2 + latch, first): -5, (2 + latch, second): 5}
    weights = [wiring.get(link[:2], 0) for link in plan.links.tolist()]
    controller, sensors, _ = Controller.of(plan.brain(np.array(weights)))
    modes = []
    for hint in hints:
        sensors[:] = 1, hint
        controller.step(0)
        modes.append(int(controller.modes[0]))
    return modes


def test_a_gate_waits_until_it_is_sure_and_then_holds():
    assert modes_for([0, 0, 1, -1, 0], locks=True) == [WAITING, WAITING, 1, 1, 1]
    assert modes_for([-1, 1, 1], locks=True) == [0, 0, 0]
    assert modes_for([0, 1, -1], locks=False) == [WAITING, 1, 0]


def test_an_unsure_gate_acts_in_the_end_and_can_still_change_its_mind():
    modes = modes_for([0.005] * 30 + [-1, 1], locks=True)
    assert PATIENCE - 1 <= modes.count(WAITING) <= PATIENCE + 2
    assert modes[-3:] == [1, 0, 0]


def test_the_gates_gradient_is_that_of_its_loss():
    random, plan = np.random.default_rng(0), GatePlan(INTERFACE, locks=False)
    weights, hints = plan.first_weights(random), random.normal(size=5)

    def loss(weights):
        values, total = np.zeros(2 + plan.verdicts.stop), 0.0
        for hint in hints:
            values[:2] = 1, hint
            for neuron in range(plan.verdicts.stop):
                own = plan.links["target"] == neuron
                summed = weights[own] @ values[plan.links["source"][own]]
                values[2 + neuron] = np.tanh(summed)
                if neuron in plan.verdicts:
                    total += np.logaddexp(
                        0, -2 * summed * (1 if neuron == plan.verdicts[0] else -1)
                    )
        return total

    values = np.zeros((6, 2 + plan.verdicts.stop, 1), np.float32)
    values[1:, 0], values[1:, 1, 0] = 1, hints
    labels = np.tile(np.float32([[1], [-1]]), (5, 1, 1))
    gradient = lessons.gradient_of(plan, weights, values, labels, np.ones(1, np.float32))
    nudges = np.eye(len(weights)) * 1e-5
    expected = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-5 for nudge in nudges]
    assert gradient == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("name", ["ramming", "predator-prey", "battle"])
def test_the_shipped_teams_trained_on_the_mix_and_score_as_recorded(name):
    from modewright.runs.subject import open_subject

    origin = open_subject(name).team.origin
    assert origin.rules.items() >= load_game(name).varied.items()
    [scored] = evaluate(name, seed=origin.seed).brains
    assert scored.scores == pytest.approx(origin.scores)
