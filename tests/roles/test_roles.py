"""Games with roles: their declaration, both loops, a run, and the commands that use one."""

import json
import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import modewright
from modewright import GameError, ModewrightError
from modewright import contract as mw
from modewright.backends.backend import open_backend
from modewright.backends.batch import LAST, RANDOM, Batch, RoleVariants, Variants, linkless
from modewright.backends.fresh import brains_by_role, lineup_for
from modewright.backends.roles import Matchup, fixed_opponents
from modewright.cli import app
from modewright.contract.roles import role_games
from modewright.contract.world import GameWorld, open_world
from modewright.runs.rival import vacant_role, whole_lineup
from modewright.runs.roles import best_of_each_role
from modewright.runs.subject import open_subject
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.topology import Network
from modewright.search.choices import team_of
from modewright.search.state import Pool
from modewright.viewer.page import replay_data
from modewright.viewer.pilot import Pilot
from modewright.viewer.play import Match

FILE = str(Path(__file__).with_name("tug.py"))
EXAMPLES = Path(__file__).parents[2] / "examples"
TUG = modewright.load_game(FILE)
ROLES = role_games(TUG)
SMALL = {"seed": 3, "pick_trials": 4, "report_trials": 40}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return modewright.evolve(FILE, tmp_path_factory.mktemp("tug"), generations=90, **SMALL)


def variants(role, count):
    network = Network.linear(role.interface, [None]).with_hidden(2).with_mode(0)
    encoding, mean = Encoding.of(network, None)
    return encoding.variants(np.random.default_rng(0).normal(size=(count, len(mean))))


def scores(target, **options):
    return {each.name: each.scores for each in modewright.evaluate(target, **options).brains}


def test_npcs_are_numbered_by_role_and_then_by_side():
    runner, blocker = TUG.roles
    game = replace(TUG, roles=[replace(blocker, side=["a", "b"]), replace(runner, side="b")])
    assert [tuple(group) for group in game.groups] == [
        ("blocker", "a", range(2)),
        ("blocker", "b", range(2, 4)),
        ("runner", "b", range(4, 5)),
    ]
    assert TUG.scoreboard.names == [
        "runner.blocks",
        "blocker.blocks",
        "runner.ran",
        "blocker.shifts",
    ]
    assert TUG.interface.sensor_names == ["bias", "place", "to_first", "to_second", "to_runner"]
    assert ROLES["blocker"].interface.sensor_names == ["bias", "to_runner", "place"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "blocker"}, "more than one role"),
        ({"name": "a.b"}, "letters, digits"),
        ({"name": ["a"]}, "letters, digits"),
        ({"team": 0}, "a whole number from 1"),
        ({"team": 1.5}, "a whole number from 1"),
        ({"side": ["a", "a"]}, "more than one side"),
        ({"actions": [mw.Continuous("shift")]}, "declare the action 'shift' differently"),
        ({"sensors": [mw.SensorGroup("place", 2)]}, "declare the sensor 'place' differently"),
        ({"objectives": [mw.Record("ran")]}, "the role 'runner'.*at least one objective"),
    ],
)
def test_a_faulty_role_is_refused(change, message):
    with pytest.raises(GameError, match=message):
        replace(TUG, roles=[replace(TUG.roles[0], **change), TUG.roles[1]])


@pytest.mark.parametrize("name", ROLES)
@pytest.mark.parametrize("opponent", ["random", "idle", "script", "brains"])
def test_both_loops_agree_and_variants_play_as_their_brains_do(name, opponent):
    evolved = {each: variants(role, 1)[0][0] for each, role in ROLES.items()}
    others = (fixed_opponents(TUG) | {"brains": evolved})[opponent]
    [matchup], own = Matchup.on_each_side(ROLES[name], evolved, others), variants(ROLES[name], 5)
    seeds = np.arange(18).reshape(6, 3)
    batches = [
        Batch(own, 0, seeds[:5], observed=True),
        Batch([*own, RANDOM], 0, seeds, observed=True),
    ]
    played = []
    for game in (TUG, replace(TUG, compiled=False)):
        with open_backend(game, 1) as backend:
            played += map(matchup.own, backend.play([*map(matchup.whole, batches)]))
    assert len(np.unique(played[0].scores)) > 5
    for part in ("scores", "sensors", "usage"):
        first, second, third, fourth = (getattr(each, part) for each in played)
        assert np.array_equal(first, third) and np.array_equal(second, fourth)
        assert np.array_equal(first, second[:5])


def test_variants_of_several_roles_play_as_their_brains_do():
    varied = {role.places[0].npcs: variants(role, 5) for role in ROLES.values()}
    both = RoleVariants(tuple(varied[npcs].brain for npcs in varied for _ in npcs), varied)
    batches = [Batch(each, 0, np.arange(10).reshape(5, 2)) for each in (both, list(both))]
    with open_backend(TUG, 2) as backend:
        first, second = backend.play(batches)
    assert len(np.unique(first.scores)) > 5 and np.array_equal(first.scores, second.scores)


def test_a_brain_acts_on_its_own_sensors_and_only_those_are_observed():
    role = ROLES["blocker"]
    brain = Encoding.of(Network.linear(role.interface, [None]), None)[0].brain
    # Left or right, towards the runner.
    follower = Variants(brain, [[0, 0, 0, 0, -1, 0, 0, 1, 0]])
    [matchup] = Matchup.on_each_side(role, {}, fixed_opponents(TUG)["idle"])
    with open_backend(TUG, 1) as backend:
        [outcome] = backend.play(
            [matchup.whole(Batch(follower, 0, np.arange(9)[None], observed=True))]
        )
    own = matchup.own(outcome)
    assert (abs(own.sensors[0, :, LAST, 1]) < 0.31).all() and own.scores[:, :, 0].min() > 0
    assert not outcome.sensors[..., TUG.interface.sensor_names.index("to_first")].any()


def test_each_side_learns_and_the_run_records_how(run):
    summary, history = run.summary(), run.history
    assert summary["beats_random"] and list(summary["baselines"]["script"]) == [
        "blocker.blocks",
        "blocker.shifts",
    ]
    assert summary["baselines"]["script"]["blocker.shifts"] == 20
    assert (
        history["against_idle.blocker.blocks"][-1] > history["against_idle.blocker.blocks"][0] + 5
    )
    assert history["against_random.runner.blocks"][-1] < history["against_random.runner.blocks"][0]
    played = run.result.tournament
    assert played.teams == [*(f"generation {n}" for n in (10, 20, 40, 80)), "champion"]
    assert played.trials == 16
    assert played.opponents == ["random", "idle", "script", *played.teams]
    # The same trials, seen from the other side.
    runner, blocker = (np.array(played.scores[f"{role}.blocks"])[:, 3:] for role in ROLES)
    assert np.allclose(runner, 2 * blocker.T)


def test_the_same_bytes_for_any_workers_and_after_a_stop(tmp_path):
    settings = SMALL | {"generations": 45, "population": 3}
    whole = modewright.evolve(FILE, tmp_path / "whole", workers=1, **settings)

    def stop(update):
        if update.row["generation"] == 23:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        modewright.evolve(FILE, tmp_path / "stopped", workers=2, on_update=stop, **settings)
    resumed = modewright.resume(tmp_path / "stopped", workers=3)
    for name in ("champion.json", "history.csv"):
        assert (whole.path / name).read_bytes() == (resumed.path / name).read_bytes()
    assert whole.result.tournament == resumed.result.tournament


def test_evaluate_plays_whom_it_is_told(run, tmp_path):
    both = scores(run.path, seed=3, trials=40)
    assert both["blocker"]["blocks"] == run.champion.origin.scores["blocker.blocks"]
    assert both["runner"]["blocks"] == pytest.approx(2 * both["blocker"]["blocks"])
    runner, blocker = (tmp_path / f"{role}.json" for role in ROLES)
    for path in (runner, blocker):
        modewright.pick(run, out=path, role=path.stem)
    options = {"seed": 3, "trials": 40}
    assert scores(runner, against=blocker, game=FILE, **options) == {"runner": both["runner"]}
    assert scores(blocker, against=run.path, **options) == {"blocker": both["blocker"]}
    arguments = ["evaluate", str(run.path), "--against", "idle", "--role", "blocker", "--json"]
    printed = json.loads(CliRunner().invoke(app, arguments).stdout)
    assert printed["against"] == "idle" and printed["champion"]["scores"]["blocks"] > 10
    with pytest.raises(ModewrightError, match="needs an opponent in the role blocker"):
        scores(runner, game=FILE)
    with pytest.raises(ModewrightError, match=r"no file or folder 'scirpt'\. It also takes"):
        scores(runner, against="scirpt", game=FILE)
    with pytest.raises(ModewrightError, match="no brain for the role blocker"):
        scores(runner, against="random", role="blocker", game=FILE)
    with pytest.raises(ModewrightError, match="no opposed sides"):
        scores("ramming", against="random")


def test_pick_and_export_take_one_role(run, tmp_path):
    with pytest.raises(ModewrightError, match=r"--role runner\|blocker"):
        modewright.pick(run)
    with pytest.raises(ModewrightError, match=r"--role runner\|blocker"):
        modewright.export(run.path, tmp_path / "both.py")
    picked = modewright.pick(run, ["blocks>=1"], tmp_path / "b.json", role="blocker")
    assert picked.origin.scores["blocks"] >= 1 and picked.origin.team_size == 2
    file = json.loads((tmp_path / "b.json").read_text())
    assert (file["format"], file["role"]) == (2, "blocker")
    path = modewright.export(run.path, tmp_path / "runner.py", role="runner", game=FILE)
    exported = runpy.run_path(str(path))
    assert list(exported["ACTIONS"]) == ["run"]
    sensed = {"bias": 1.0, "place": 0.5, "to_first": -1.0, "to_second": 2.0}
    [action] = exported["Brain"]().step([sensed[name] for name in exported["SENSORS"]], 0)
    assert action == pytest.approx(
        modewright.Npc(run.champion.members[0]).step(sensed)["run"], abs=1e-5
    )


@pytest.mark.parametrize(("role", "npcs"), [("runner", [0]), ("blocker", [1, 2])])
def test_a_trace_holds_what_one_roles_export_does(run, role, npcs, tmp_path):
    path = modewright.export(run, tmp_path / "b.py", role=role, trace=tmp_path / "t.json")
    exported, trace = runpy.run_path(str(path)), json.loads((tmp_path / "t.json").read_text())
    assert trace["sensors"] == list(exported["SENSORS"]) and len(trace["steps"]) == 20
    brains = {npc: exported["Brain"]() for npc in npcs}
    for step in trace["steps"]:
        assert [record["npc"] for record in step["npcs"]] == npcs
        for record in step["npcs"]:
            brain, masks = brains[record["npc"]], [record["allowed"]] if role == "blocker" else []
            assert ("allowed" in record) == bool(masks)
            acted = brain.step(record["sensors"], 0, *masks)
            assert acted == pytest.approx(record["actions"], abs=1e-3)
            assert brain.memory == pytest.approx(record["memory"] or [0], abs=1e-3)


@pytest.fixture(scope="module")
def rungs(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rungs")
    arguments = ["pick", str(run.path), "--ladder", "3", "--role", "blocker", "-o", str(folder)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    return [folder / f"{number}.json" for number in (1, 2, 3)]


def test_a_roles_ladder_rises_against_each_opponent(run, rungs):
    for against in (run, "random"):
        options = {"against": against, "game": FILE, "seed": 77, "trials": 400}
        weak, middle, best = (scores(each, **options)["blocker"]["blocks"] for each in rungs)
        assert 1.1 * weak < middle < 0.9 * best
    assert modewright.load_brain(rungs[0]).interface.role == "blocker"


def test_a_ladder_needs_a_role_or_one_roles_brain(run, rungs):
    with pytest.raises(ModewrightError, match=r"--role runner\|blocker"):
        modewright.ladder(run, 3)
    assert 0 < modewright.ladder(rungs[-1], 2, game=FILE)[0].strength < 0.7
    picked = modewright.pick(run, role="blocker")
    assert [each.about for each in modewright.ladder(picked, 2)][1] == "the champion"


def test_a_role_that_both_files_lack_has_its_script_or_random_play(run, rungs, tmp_path):
    modewright.pick(run, out=(runner := tmp_path / "runner.json"), role="runner")
    assert scores(runner, against=runner, game=FILE) == scores(runner, against="script", game=FILE)
    weakest, _, best = rungs
    assert scores(weakest, against=best, game=FILE) == scores(weakest, against="random", game=FILE)


def test_one_roles_file_is_explained_and_traced_among_stand_ins(rungs, tmp_path):
    told = modewright.explain(rungs[-1], game=FILE)
    assert {*told.uses, *told.ignores} == {"to_runner", "place"}
    modewright.export(rungs[-1], tmp_path / "b.py", game=FILE, trace=tmp_path / "t.json")
    first, *_ = json.loads((tmp_path / "t.json").read_text())["steps"]
    assert [record["npc"] for record in first["npcs"]] == [1, 2]


def test_a_rung_is_scored_as_the_opponent_of_a_run(run, rungs):
    easy, hard = (scores(run, against=each, role="runner")["runner"] for each in rungs[::2])
    assert easy["blocks"] < hard["blocks"]


def test_a_roles_styles_differ_and_stay_good(run):
    first, second = modewright.styles(run, 2, role="runner")
    assert first.about == "the champion" and second.strength > 0.7
    assert "higher" in second.about or "lower" in second.about
    assert second.brain.interface.role == "runner"


def watched(path):
    data = json.loads(re.search(r"\{.*\"teams\".*\}", path.read_text())[0])
    return data["brain"], [trial["scores"] for trial in data["teams"][0]["trials"]]


@pytest.mark.parametrize(
    ("role", "against"), [("runner", "script"), ("blocker", "random"), (None, "idle")]
)
def test_watch_shows_the_trials_of_evaluate_against_an_opponent(run, role, against, tmp_path):
    options = {"against": against, "role": role, "trials": 3, "seed": 5}
    title, trials = watched(modewright.watch(run, tmp_path / "a.html", **options))
    role = role or "runner"
    shown = np.mean([each[f"{role}.blocks"] for each in trials])
    assert shown == pytest.approx(scores(run, **options)[role]["blocks"])
    assert title == f"champion against {against}"


def test_one_roles_file_is_watched_against_its_run(run, rungs, tmp_path):
    _, trials = watched(modewright.watch(rungs[0], tmp_path / "a.html", against=run, trials=3))
    expected = scores(rungs[0], against=run, trials=3)["blocker"]["blocks"]
    assert np.mean([each["blocker.blocks"] for each in trials]) == pytest.approx(expected)
    with pytest.raises(ModewrightError, match="needs an opponent in the role runner"):
        modewright.watch(rungs[0], tmp_path / "b.html", game=FILE)
    with pytest.raises(ModewrightError, match="only for --against"):
        modewright.watch(run, tmp_path / "b.html", role="runner")


def test_an_ally_that_a_file_lacks_comes_from_a_run(tmp_path):
    game = race(float, float, roles=ALLIES)
    run = modewright.evolve(game, tmp_path / "run", budget=1500, workers=1, **SMALL)
    modewright.pick(run, out=tmp_path / "a.json", role="a")
    assert scores(tmp_path / "a.json", against=run, trials=2)["a"]["prize"] > 9
    for target, against in ((run, run), (tmp_path / "a.json", "random")):
        with pytest.raises(ModewrightError, match="leave --against out"):
            modewright.evaluate(target, against=against, game=game)


def test_a_person_takes_the_role_that_a_file_lacks_and_their_mate_follows_its_script(run, tmp_path):
    modewright.pick(run, out=tmp_path / "runner.json", role="runner")
    game = replace(TUG, compiled=False)
    subject = open_subject(tmp_path / "runner.json")
    lineup, role = whole_lineup(game, subject), vacant_role(game, subject)
    world, pilot = GameWorld(game), Pilot(game, None, role)
    Match(world, pilot.player, lineup, 0, 1, pilot).advance([], 5)
    assert (role, list(world.state.shifts)) == ("blocker", [0, 0, 5])


def test_a_person_takes_an_opponent_before_an_ally():
    game = replace(TUG, roles=[replace(TUG.roles[0], name="ally"), *TUG.roles])
    runner = variants(role_games(game)["runner"], 1)[0][0]
    assert vacant_role(game, open_subject(runner)) == "blocker"


@pytest.mark.parametrize(("side", "sign"), [("a", 1), ("b", -1)])
def test_a_person_sees_the_scores_of_their_own_side(side, sign):
    game = race(lambda lead: 1.0, lambda lead: -1.0, roles=[mw.Role("racer", side=["a", "b"])])
    pilot = Pilot(game, None, side)
    lineup = lineup_for(variants(role_games(game)["racer"], 1)[0][0], game)
    *_, last = Match(GameWorld(game), pilot.player, lineup, 0, 1, pilot).advance([], 5)
    assert last["scores"] == {"prize": sign}


def test_a_short_run_keeps_what_its_last_generations_learnt(tmp_path):
    game = race(float, float, roles=ALLIES)
    run = modewright.evolve(game, tmp_path, generations=10, workers=1, **SMALL)
    assert run.result.beats_random


def test_explain_speaks_of_one_roles_sensors(run):
    told = modewright.explain(run, role="blocker")
    assert {*told.uses, *told.ignores} == {"to_runner", "place"}
    assert not any("run " in mode.does for mode in told.modes)


def test_a_run_starts_from_another(run, tmp_path):
    later = modewright.evolve(FILE, tmp_path, generations=1, start_from=run.path, **SMALL)
    column = "against_idle.blocker.blocks"
    assert later.history[column][0] > run.history[column][0] + 5


def test_a_start_is_kept_as_a_milestone(run, tmp_path):
    later = modewright.evolve(FILE, tmp_path, generations=12, start_from=run.path, **SMALL)
    assert later.result.tournament.teams[0] == "generation 0"


def test_a_clearly_better_milestone_takes_the_place_of_the_latest_leaders(run):
    trained = brains_by_role(run.champion, TUG)
    idle = {name: linkless(role.interface) for name, role in ROLES.items()}
    with open_backend(TUG, 1) as backend:
        for latest, earlier in ((idle, trained), (trained, idle)):
            pool = Pool([team_of([*latest.values()])], np.zeros((1, 4)), None)
            milestones = {10: team_of([*earlier.values()])}
            best = best_of_each_role(backend, run.settings, [pool], milestones, None)
            assert np.array_equal(best["blocker"].links, trained["blocker"].links)


def test_a_run_starts_from_another_after_a_role_has_changed(run, tmp_path):
    def sense(state, rules, sensors):
        TUG.sense(state, rules, sensors)
        sensors.to_first[1:] = state.x[1] - state.x[1:]

    runner, blocker = TUG.roles
    sensors = [mw.Sensor(name, scale=0.5) for name in ("to_runner", "place", "to_first")]
    roles = [runner, replace(blocker, sensors=sensors)]
    changed = replace(TUG, roles=roles, sense=sense, compiled=False)
    later = modewright.evolve(changed, tmp_path, generations=1, start_from=run.path, **SMALL)
    column = "against_idle.blocker.blocks"
    assert later.history[column][0] > run.history[column][0] + 5


def test_a_role_that_has_not_beaten_random_play_is_named(tmp_path):
    def gains_by_its_own_pace(state, rules, actions):
        state.lead += actions.pace[0]
        state.done = state.clock >= 5

    game = replace(race(float, lambda lead: 1.0, roles=ALLIES), step=gains_by_its_own_pace)
    run = modewright.evolve(game, tmp_path, generations=40, workers=1, **SMALL)
    assert run.summary()["roles_not_beating_random"] == ["b"]
    assert "not beaten random play as b." in modewright.report(run).path.read_text()


def test_pages_show_both_sides(run, tmp_path):
    diagrams = replay_data(run.champion, TUG, trials=1)["teams"][0]["diagrams"]
    assert [(each["role"], each["actions"]) for each in diagrams] == [
        ("runner, attack", [0]),
        *[("blocker, defence", [1])] * 2,
    ]
    page = modewright.report(run, tmp_path).path.read_text()
    assert "Who beats whom: blocker.blocks" in page and "The network of the runner" in page
    assert "against script" in (tmp_path / "figures/progress.svg").read_text()
    assert len((tmp_path / "tables/tournament.csv").read_text().splitlines()) == 1 + 5 * 8


KEYS = mw.Player(
    {"way": (["KeyA"], ["KeyD"])},
    actions=lambda state, rules: {"shift": state.controls.way < 0 and state.played_npc == 1},
)


@pytest.mark.parametrize(
    ("role", "player", "key", "npc"),
    [(None, None, "ArrowLeft", 0), ("defence", None, "ArrowLeft", 1), ("blocker", KEYS, "KeyA", 1)],
)
def test_a_person_takes_either_side(run, role, player, key, npc):
    game = replace(TUG, compiled=False, player=player)
    world, pilot = GameWorld(game), Pilot(game, None, role)
    frames = Match(world, pilot.player, lineup_for(run.champion, game), 0, 1, pilot).advance(
        [key], 5
    )
    assert (-world.state.ran, world.state.shifts[1])[npc] == 5
    assert [shape["npc"] for shape in frames[-1]["shapes"] if shape.get("label")] == [npc]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "mm-r"}, "only the method auto"),
        ({"until": ["blocker.blocks>=3"]}, "cannot be evolved with `until`"),
        ({"require": ["blocker.blocks>=3"]}, "cannot be evolved with `require`"),
        ({"mixed": True}, "cannot be evolved with `mixed`"),
    ],
)
def test_what_roles_cannot_do_is_refused(settings, message, tmp_path):
    with pytest.raises(ModewrightError, match=message):
        modewright.evolve(FILE, tmp_path, **settings)


def race(first, second, **more):
    """Two NPCs, whose scores are these functions of the first's lead."""

    def sense(state, rules, sensors):
        sensors.lead[:] = state.lead

    def step(state, rules, actions):
        state.lead += actions.pace[0] - actions.pace[1]
        state.done = state.clock >= 5

    def score(state, rules, scores):
        scores.prize[0], scores.prize[1] = first(state.lead), second(state.lead)

    declared = {"sensors": ["lead"], "actions": [mw.Continuous("pace")], "state": {"lead": float}}
    functions = {"start": lambda state, rules: None, "sense": sense, "step": step, "score": score}
    more = {"objectives": [mw.Maximise("prize")]} | more
    return mw.Game(name="race", compiled=False, **declared, **functions, **more)


ALLIES = [mw.Role("a"), mw.Role("b")]
WIN, LOSE = (lambda lead: float(lead > 0)), (lambda lead: float(lead <= 0))


@pytest.mark.parametrize(
    "game",
    [
        race(float, np.negative, team=2),
        race(float, np.negative, team=2, mixed=True),
        race(WIN, LOSE, team=2),
        race(float, lambda lead: -lead - 0.05 * abs(lead), team=2),
        race(float, np.negative, roles=ALLIES),
        race(float, float, roles=[ALLIES[0], mw.Role("b", objectives=[mw.Minimise("prize")])]),
    ],
)
def test_scores_that_cancel_within_a_team_are_refused(game, tmp_path):
    with pytest.raises(GameError, match=r'lose the .prize. that others gain.*side=\["left"'):
        modewright.evolve(game, tmp_path, generations=1)


@pytest.mark.parametrize(
    "game",
    [
        race(float, float, team=2),
        race(lambda lead: 0.0, lambda lead: 0.0, team=2),
        race(lambda lead: 1.0, lambda lead: 2.0, team=2),
        race(float, np.negative, roles=[mw.Role("racer", side=["a", "b"])]),
    ],
)
def test_other_scores_pass(game):
    assert "passed" in modewright.check(game)


def test_one_role_that_plays_itself_needs_no_name(tmp_path):
    game = race(float, np.negative, roles=[mw.Role("racer", side=["a", "b"])])
    run = modewright.evolve(game, tmp_path / "run", budget=1500, workers=1, **SMALL)
    modewright.pick(run, out=tmp_path / "racer.json")
    assert json.loads((tmp_path / "racer.json").read_text())["format"] == 1
    # Flat out, it gains 5 on an idle rival from either side.
    assert scores(run, against="idle", trials=10)["racer"]["prize"] > 4.5


def test_allies_learn_together_and_in_each_task(tmp_path):
    game = race(float, float, roles=ALLIES, tasks=["one", "two"])
    run = modewright.evolve(game, tmp_path, budget=4000, workers=1, **SMALL)
    assert run.result.tournament is None and run.result.beats_random
    assert [*run.champion.origin.scores] == [
        "a.one.prize",
        "a.two.prize",
        "b.one.prize",
        "b.two.prize",
    ]
    assert min(run.champion.origin.scores.values()) > 9


@pytest.mark.parametrize("name", ["volley", "hunt", "party"])
def test_the_examples_keep_the_contract(name):
    game = replace(modewright.load_game(EXAMPLES / f"{name}.py"), compiled=False)
    shorter = {"ticks" if name == "volley" else "steps": 60}
    assert "passed" in modewright.check(game, rules=shorter, compiled=False)


def test_volleys_ball_by_hand():
    world = open_world(replace(modewright.load_game(EXAMPLES / "volley.py"), compiled=False))
    world.start(0, 0)
    ball = world.state.ball
    # Straight down onto the left player, whose top is at 3, with an overlap of 0.25.
    ball.hangs, ball.x, ball.y, ball.vx, ball.vy = 0, -12.0, 3.75, 0.0, -15 + 29.4 / 30
    world.step()
    assert (ball.x, ball.y, ball.vy) == pytest.approx((-12, 3.55, 15))
    assert world.sensors[[1, 5, 9]].ravel() == pytest.approx([1.2, 1.2, 1.2, -1.2, 1.2, 1.2])
    ball.x, ball.y, ball.vy = 5.0, 2.1, -10.0
    world.step()
    assert world.scores()[0].tolist() == [1, -1] and (ball.y, ball.hangs) == (12, 30)
