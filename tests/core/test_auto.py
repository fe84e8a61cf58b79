from dataclasses import replace

import numpy as np
import pytest
from core_cases import evolve_with_stops, promised_bytes
from tiny_games import MIRROR, RECALL

from modewright import ModewrightError, Npc, Team, evaluate, evolve, load_game, pick
from modewright.backends.backend import open_backend
from modewright.contract import (
    Continuous,
    Game,
    Maximise,
    Minimise,
    SensorGroup,
    bearing,
    random_below,
    random_between,
)
from modewright.contract.objectives import Scoreboard
from modewright.runs.defaults import resolve
from modewright.search.auto.archive import Archive
from modewright.search.auto.method import Auto
from modewright.search.search import Search


def deal(state, rules):
    state.left, state.right = 2 * random_below(state, 2) - 1, 2 * random_below(state, 2) - 1


def show(state, rules, sensors):
    sensors.left[0], sensors.right[0] = state.left + rules.shift, state.right
    sensors.shift[0] = rules.shift


def judge(state, rules, actions):
    state.agreement += actions.answer[0] * state.left * (state.right if rules.crossed else 1) / 12
    state.done = state.clock >= 12
    deal(state, rules)


def score_agreement(state, rules, scores):
    scores.agreement[0] = state.agreement


# The answer is the product of two signs, which no linear brain can give.
CROSSED = Game(
    name="crossed",
    sensors=["left", "right", "shift"],
    actions=[Continuous("answer")],
    objectives=[Maximise("agreement")],
    rules={"crossed": True, "shift": 0.0},
    state={"left": int, "right": int, "agreement": float},
    start=deal,
    sense=show,
    step=judge,
    score=score_agreement,
)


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


# The product of its scaled scores is highest at the full stake, so the best balance lies there.
GAMBLE = replace(
    RECALL,
    objectives=[Maximise("loot", worst=0, best=1), Minimise("harm", worst=20, best=0)],
    score=score_gamble,
)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_whole_range_of_trade_offs_is_kept(seed, tmp_path):
    run = evolve(GAMBLE, tmp_path, seed=seed, budget=24_000)
    loot = np.sort([each.scores["loot"] for each in evaluate(run).brains])
    assert loot[0] < 0.1 and loot[-1] > 0.95 and np.diff(loot).max() < 0.25


def test_the_default_is_auto_with_limits_of_its_own_unless_the_game_has_any():
    ramming, battle = (resolve(load_game(name), {})[1] for name in ("ramming", "battle"))
    assert ramming.method == battle.method == "auto"
    assert ramming.early_stopping and ramming.total_steps and not ramming.budget
    blind = resolve(load_game("ramming"), {"method": "auto-blind"})[1]
    assert blind.total_steps == 0.75 * ramming.total_steps
    # As many trials as the papers' methods would play with a brain for the whole team.
    assert battle.budget == 300 * 2 * 45 * 5


def test_a_setting_of_the_papers_is_never_ignored(tmp_path):
    run = evolve(MIRROR, tmp_path / "a", selection="tug", generations=1)
    assert run.settings.method == "multinetwork"
    with pytest.raises(ModewrightError, match="auto would ignore it"):
        evolve(MIRROR, tmp_path / "b", method="auto", selection="tug")


def test_a_run_starts_where_an_earlier_one_ended(tmp_path):
    evolve(MIRROR, tmp_path / "first", seed=1, budget=8000)
    later = evolve(MIRROR, tmp_path / "later", start_from=tmp_path / "first", generations=1)
    assert later.history["best.oppose.agreement"][0] > 0.9


def test_a_picked_brain_finds_its_game_in_the_same_process(tmp_path):
    run = evolve(MIRROR, tmp_path, seed=1, budget=8000)
    brain = pick(run, ["repeat.agreement>0"])
    assert evaluate(brain).brains[0].scores["repeat.agreement"] > 0
    assert Npc(brain).step({"cue": 1}, "oppose")["answer"] < 0


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_modes_are_found_where_one_will_not_do(seed, tmp_path):
    champion = evolve(CROSSED, tmp_path, seed=seed, budget=12_000).champion
    assert champion.origin.scores["agreement"] > 0.9
    assert 2 <= len(champion.modes) <= 4


def show_rays(state, rules, sensors):
    sensors.ray[:, 0] = state.left


@pytest.mark.parametrize(("sensors", "modes"), [(3, 4), (50, 2), (100, 1)])
def test_a_game_with_more_sensors_starts_with_fewer_modes(sensors, modes, tmp_path):
    game = replace(CROSSED, sensors=[SensorGroup("ray", sensors, "ray {}")], sense=show_rays)
    run = evolve(game, tmp_path, seed=1, generations=3, workers=1)
    [progress] = run.checkpoint.state_of(Auto(game, Auto.Settings(seed=1))).tasks
    assert [len(each.encoding.brain.modes) for each in progress.instances] == [modes]


def show_with_hint(state, rules, sensors):
    show(state, rules, sensors)
    sensors.hint[0] = 2 * state.task - 1 if state.clock == 0 else 0


def score_by_task(state, rules, scores):
    scores.agreement[0] = state.agreement * (2 * state.task - 1)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_blind_brain_finds_modes_within_each_task(seed, tmp_path):
    sensors, tasks = [*CROSSED.sensors, "hint"], ["against", "with"]
    game = replace(CROSSED, sensors=sensors, tasks=tasks, sense=show_with_hint, score=score_by_task)
    run = evolve(game, tmp_path / "first", method="auto-blind", seed=seed, budget=24_000)
    assert min(run.champion.origin.scores.values()) > 0.9
    assert len(run.champion.modes) >= 4 and not run.champion.is_told_task
    later = evolve(game, tmp_path / "on", method="auto-blind", start_from=run.path, generations=1)
    assert min(later.champion.origin.scores.values()) > 0.9


def batches_in(generation, game, **settings):
    search = Search(*resolve(game, {"seed": 1, **settings}))
    search.start()
    with open_backend(search.game, 1) as backend:
        for _ in range(generation):
            search.tell(backend.play(search.ask()))
    return search.ask()


@pytest.mark.parametrize(
    ("limit", "samples"),
    [
        ({"budget": 300_000}, 64),
        ({"budget": 100_000}, 32),
        ({"total_steps": 12 * 300_000}, 64),
        ({"total_steps": 12 * 100_000}, 32),
        ({"generations": 10}, 64),
    ],
)
def test_a_limit_that_pays_for_few_trials_buys_smaller_generations(limit, samples):
    assert len(batches_in(2, CROSSED, **limit)[0].lineups) == samples


def test_samples_take_the_plain_and_the_varied_conditions_in_turn():
    game = replace(CROSSED, varied={"shift": 1.5})
    stages = [
        [each.stage for each in batches_in(generation, game, generations=20) if len(each.seeds) > 1]
        for generation in (5, 6, 13, 14)
    ]
    assert stages[:2] == [[None], [None]]
    assert sorted(map(len, stages[2:])) == [1, 1] and stages[2] != stages[3]


def test_the_champion_of_an_easy_game_has_one_mode_and_few_links(tmp_path):
    easy = replace(CROSSED, rules={"crossed": False, "shift": 0.0})
    champion = evolve(easy, tmp_path, seed=1, budget=12_000).champion
    assert champion.origin.scores["agreement"] > 0.95
    assert len(champion.modes) == 1 and len(champion.links) <= 3


def test_a_default_run_stops_once_scores_are_level_and_says_so(tmp_path):
    run = evolve(CROSSED, tmp_path / "whole", seed=1)
    assert run.result.stopped_by == "converged" and "unlikely to help" in run.result.advice
    cut = evolve(CROSSED, tmp_path / "cut", seed=1, generations=2)
    assert "still improving" in cut.result.advice


def test_the_champion_also_holds_under_varied_conditions_unless_told_not_to(tmp_path):
    game = replace(CROSSED, rules={"crossed": False, "shift": 0.0}, varied={"shift": 1.5})

    def shifted(name, **settings):
        run = evolve(game, tmp_path / name, seed=1, budget=12_000, **settings)
        assert run.champion.origin.rules["shift"] == 0
        return evaluate(run.champion, game=game, rules=game.varied).brains[0].scores["agreement"]

    assert shifted("both") > 0.9
    assert shifted("plain", varied=False) < 0.5 and shifted("set", rules={"shift": 0}) < 0.5


def start_in_pit(state, rules):
    state.place = -0.5


def sense_pit(state, rules, sensors):
    sensors.place[0], sensors.speed[0] = state.place, state.speed


def swing(state, rules, actions):
    """Only a pendulum that is pumped in time swings out, and only far out does anything score."""
    state.speed += 0.002 * actions.push[0] - 0.02 * state.place
    state.place += state.speed
    state.done = state.clock >= 400 or state.place > rules.rim


def score_escape(state, rules, scores):
    scores.escaped[0] = state.place > rules.rim


PIT = Game(
    name="pit",
    sensors=["place", "speed"],
    actions=[Continuous("push")],
    objectives=[Maximise("escaped")],
    rules={"rim": 3.85},
    state={"place": float, "speed": float},
    start=start_in_pit,
    sense=sense_pit,
    step=swing,
    score=score_escape,
)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_it_explores_by_behaviour_until_a_score_moves(seed, tmp_path):
    run = evolve(PIT, tmp_path, seed=seed, budget=12_000)
    assert run.history["best.escaped"][3] == 0
    assert run.champion.origin.scores["escaped"] == 1


def score_pass(state, rules, scores):
    scores.passed[0] = state.agreement > 0.3


def leaders_until(generation, best):
    """In a game that every sample soon passes. With whether each was about to be validated."""
    easy = replace(CROSSED, rules={"crossed": False, "shift": 0.0}, score=score_pass)
    game = replace(easy, objectives=[Maximise("passed", worst=0, best=best)])
    search = Search(*resolve(game, {"seed": 1, "starters": 1, "budget": 4000}))
    search.start()
    with open_backend(search.game, 1) as backend:
        for _ in range(generation):
            batches = search.ask()
            yield search.method.state.tasks[0].instances[0], len(batches) > 1
            search.tell(backend.play(batches))


def test_the_brain_that_an_exploration_sets_out_from_is_validated_once():
    validations = [is_due for leader, is_due in leaders_until(80, best=2) if leader.novelty]
    assert validations[:12] == [True] + [False] * 11


def test_it_does_not_explore_beyond_the_declared_best():
    assert not any(leader.novelty for leader, _ in leaders_until(80, best=1))


def score_at_two_levels(state, rules, scores):
    scores.level[0] = (rules.second if state.task else 0.2) + state.agreement / 1000


@pytest.mark.parametrize(
    ("second", "best", "settings", "share"),
    [
        (0.2, 1, {}, 1),
        (0.6, 1, {}, 0.5),
        (1.5, 1, {}, 0.25),
        (1.5, None, {}, 1),
        (1.5, 1, {"require": ["low.level>0"]}, 1),
    ],
)
def test_tasks_play_in_proportion_to_their_room_until_the_end(second, best, settings, share):
    objectives, rules = [Maximise("level", worst=0, best=best)], {"crossed": True, "shift": 0.0}
    game = replace(CROSSED, tasks=["low", "high"], objectives=objectives, score=score_at_two_levels)
    game = replace(game, rules=rules | {"second": second})
    search, played = Search(*resolve(game, {"seed": 1, "generations": 100, **settings})), []
    search.start()
    with open_backend(search.game, 1) as backend:
        for _ in range(100):
            played.append([any(b.task == task for b in search.ask()) for task in range(2)])
            search.tell(backend.play(search.ask()))
    assert np.mean(played[1:81], axis=0) == pytest.approx([1, share], abs=0.03)
    assert np.all(played[82:])


def sense_nothing(state, rules, sensors):
    sensors.nothing[:] = 0


def spread_out(state, rules, actions):
    state.gap, state.done = abs(actions.place[0] - actions.place[1]), True


def score_gap(state, rules, scores):
    scores.gap[:] = state.gap


# Twins sense the same, so only different brains can go different ways.
TWINS = Game(
    name="twins",
    team=2,
    mixed=True,
    sensors=["nothing"],
    actions=[Continuous("place")],
    objectives=[Maximise("gap")],
    state={"place": float, "gap": float},
    start=start_in_pit,
    sense=sense_nothing,
    step=spread_out,
    score=score_gap,
)


def test_a_mixed_team_takes_on_different_parts(tmp_path):
    run = evolve(TWINS, tmp_path, seed=1, budget=8000)
    assert run.champion.origin.scores["gap"] > 1.9


@pytest.mark.parametrize(
    ("game", "method"),
    [(HINTED, "auto"), (HINTED, "auto-blind"), (GAMBLE, "auto"), (PIT, "auto"), (TWINS, "auto")],
)
def test_a_stop_in_any_phase_gives_the_same_bytes(game, method, tmp_path):
    settings = {"method": method, "seed": 1, "budget": 6000, "starters": 3}

    def stop_now_and_then(update):
        if update.row["generation"] % 17 == 0:
            raise KeyboardInterrupt

    assert evolve_with_stops(game, tmp_path / "stopped", stop_now_and_then, **settings) > 3
    whole = evolve(game, tmp_path / "whole", **settings)
    assert promised_bytes(tmp_path / "stopped") == promised_bytes(whole.path)


def judge_finely(state, rules, actions):
    state.agreement -= abs(actions.answer[0] - 0.5 * state.left * state.right)
    state.done = state.clock >= 12
    deal(state, rules)


def test_a_stop_in_each_round_of_a_race_or_among_the_elites_gives_the_same_bytes(tmp_path):
    settings, trials = {"seed": 1, "generations": 270, "workers": 1}, [0]
    game = replace(CROSSED, step=judge_finely)

    def stop_while_racing(update):
        trials.append(update.row["trials"])
        # Only a race's first round has so many trials. The elites begin at 200.
        if np.diff(trials[-6:]).max() > 1000 or 200 < update.row["generation"] < 221:
            raise KeyboardInterrupt

    evolve_with_stops(game, tmp_path / "stopped", stop_while_racing, **settings)
    whole = evolve(game, tmp_path / "whole", **settings)
    assert promised_bytes(tmp_path / "stopped") == promised_bytes(whole.path)


def test_a_lucky_member_of_the_archive_is_played_again_and_falls():
    board = Scoreboard([Maximise("score", worst=0, best=10)], ())
    archive = Archive.empty(board, None).joined_by([Team(())], np.array([[5.0]]), 300)
    proven, lucky = archive.pool.brains[0], Team(())
    archive = archive.joined_by([lucky], np.array([[7.0]]), 4).cut_to(2, np.array([[0.5], [0.7]]))
    assert archive.pool.brains[archive.next_to_replay(100, 200)] is lucky
    archive = archive.replayed(0, np.array([2.0]), 16)
    assert archive.pool.scores[0, 0] == 3
    assert archive.cut_to(1, archive.pool.scores / 10).pool.brains == [proven]


@pytest.mark.parametrize(("score", "trials", "stays"), [(5.02, 300, 0), (6, 300, 1), (5.02, 8, 1)])
def test_a_learnt_brain_gives_way_to_a_proven_evolved_one_as_good(score, trials, stays):
    archive = Archive.empty(Scoreboard([Maximise("score", worst=0, best=10)], ()), None)
    archive = archive.joined_by([Team(())], np.array([[score]]), 300, is_learnt=True)
    archive = archive.joined_by([Team(())], np.array([[5.0]]), trials)
    archive = archive.cut_to(5, archive.pool.scores / 10)
    assert archive.is_learnt.tolist() == [True] * stays + [False]
    assert archive.best_evolved == stays


@pytest.mark.parametrize("name", ["ramming", "predator-prey", "battle"])
def test_the_shipped_teams_trained_on_the_mix_and_score_as_recorded(name):
    from modewright.runs.subject import open_subject

    origin = open_subject(name).team.origin
    assert origin.rules.items() >= load_game(name).varied.items()
    [scored] = evaluate(name, seed=origin.seed).brains
    assert scored.scores == pytest.approx(origin.scores)


def test_a_game_in_which_all_score_alike_is_not_said_to_be_improving(tmp_path):
    flat = replace(CROSSED, score=lambda state, rules, scores: scores.agreement.fill(1))
    run = evolve(flat, tmp_path, compiled=False, seed=1, generations=1, workers=1)
    assert run.summary()["advice"].startswith("Every trial scored the same.")


def judge_slowly(state, rules, actions):
    for _ in range(rules.loops):
        state.agreement += 0.0
    judge(state, rules, actions)


@pytest.mark.parametrize(("loops", "millions"), [(0, 240), (200, 120), (600, 60), (10**9, 15)])
def test_a_default_run_has_fewer_steps_the_more_lines_a_step_takes(loops, millions):
    game = replace(CROSSED, step=judge_slowly, rules={**CROSSED.rules, "loops": loops})
    _, settings, _ = resolve(replace(game, compiled=True), {})
    assert settings.total_steps == millions * 1e6


def judge_by_bearings(state, rules, actions):
    for _ in range(25):
        state.agreement += 0.0 * bearing(0.0, 1.0, 1.0)
    judge(state, rules, actions)


def test_geometry_counts_for_more_than_its_lines():
    _, settings, _ = resolve(replace(CROSSED, step=judge_by_bearings, compiled=True), {})
    assert settings.total_steps == 120e6


def judge_by_a_list(state, rules, actions):
    state.agreement += 0.0 * len([turn for turn in range(9) if turn > state.clock])
    judge(state, rules, actions)


def judge_by_a_sorted_array(state, rules, actions):
    state.agreement += sorted([np.zeros(3)[0], np.ones(3)[0]])[0]
    judge(state, rules, actions)


def judge_by_rules_named_like_arrays(state, rules, actions):
    state.agreement += rules.full * rules.empty * rules.full
    judge(state, rules, actions)


def test_a_field_that_is_named_like_an_allocator_costs_no_more_than_its_line():
    rules = {**CROSSED.rules, "full": 0.0, "empty": 0.0}
    game = replace(CROSSED, step=judge_by_rules_named_like_arrays, rules=rules, compiled=True)
    assert resolve(game, {})[1].total_steps == 240e6


@pytest.mark.parametrize(
    ("step", "millions"), [(judge_by_a_list, 240), (judge_by_a_sorted_array, 60)]
)
def test_each_new_list_or_array_counts_once_and_for_more_than_its_line(step, millions):
    _, settings, _ = resolve(replace(CROSSED, step=step, compiled=True), {})
    assert settings.total_steps == millions * 1e6
