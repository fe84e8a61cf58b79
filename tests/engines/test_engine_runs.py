"""Commands on a game in an engine, and engines that misbehave. Node stands for them all."""

import json
import random
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest
from engine_cases import chaser, edit, play, starter, wait_until

import modewright
from modewright import GameError, ModewrightError
from modewright.backends.batch import Batch
from modewright.backends.engine_exchange import Exchange, Layout
from modewright.engines import connection
from modewright.engines.game import declared_game
from modewright.engines.project import Project
from modewright.search.auto import learning
from modewright.search.auto.experience import Experience

SHORT = {"seed": 1, "method": "control", "population": 8, "generations": 6}
START, FS = "const place =", ("import {", 'import fs from "node:fs";\nimport {')
SPY = 'import net from "node:net";\nconst { write } = net.Socket.prototype;\nlet link;\n'
SPY += "net.Socket.prototype.write = function (...all) { return write.apply((link = this), all); };"
FAULTS = {
    "process.exit(3);": "exit code 3",
    'process.kill(process.pid, "SIGSEGV");': "signal 11",
    "for (;;);": "gave no answer in 2 s",
    'return trial.score("catches", NaN);': "'catches' of NPC 0 unset, or set it to nan",
    'link.write("rubbish, and more");': "no message",
    'console.error("SCRIPT ERROR: oops");': "printed 'SCRIPT ERROR'",
    "for (;;) trial.npcs[0].step([0, 0, 0]);": "passed 100000 steps",
}


def faulty(folder, condition, fault):
    change = f'if ({condition}) {{ console.error("last words"); {fault} }}\n{START}'
    source = starter(folder, "js", FS, ("const GAME", f"{SPY}\nconst GAME"), (START, change))
    edit(folder / "modewright.toml", ("start =", 'errors = ["SCRIPT ERROR"]\nstart ='))
    return source


def working_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


def stored(path):
    return [(path / name).read_bytes() for name in ("champion.json", "history.csv")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("whole")
    chatty = (START, f'console.log("\\0{{}}", trial.seed);\n{START}')
    return modewright.evolve(starter(home / "game", "js", chatty), home / "run", workers=1, **SHORT)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_second_failure_stops_with_the_seed_and_the_last_output(fault, tmp_path):
    game = modewright.load_game(faulty(tmp_path, "trial.seed === 77", fault))
    if "answer" in FAULTS[fault]:
        game.project.settings = game.project.settings.model_copy(update={"timeout": 2})
    with pytest.raises(GameError, match="trial seed 77") as caught:
        play(game, Batch([(chaser(game),)], 0, np.array([[1, 2, 77, 4]])))
    assert FAULTS[fault] in str(caught.value)
    assert ("oops" if "SCRIPT" in fault else "last words") in str(caught.value)
    wait_until(lambda: not working_in(tmp_path))


def test_a_crash_changes_no_byte_and_a_stopped_run_resumes(run, tmp_path):
    folder = tmp_path / "game"
    once = '!fs.existsSync("crashed") && !fs.writeFileSync("crashed", "")'
    condition = f'fs.existsSync("broken") || trial.seed % 16 === 0 && {once}'
    source = faulty(folder, condition, 'process.kill(process.pid, "SIGKILL");')

    def sabotage(update):
        if update.row["generation"] == 4:
            (folder / "broken").touch()

    with pytest.raises(GameError, match="signal 9"):
        modewright.evolve(source, tmp_path / "run", workers=2, on_update=sabotage, **SHORT)
    assert (folder / "crashed").exists()
    (folder / "broken").unlink()
    edit(folder / "game.mjs", ("tick < 200", "tick < 201"))
    with pytest.raises(ModewrightError, match="the game has changed"):
        modewright.resume(tmp_path / "run")
    edit(folder / "game.mjs", ("tick < 201", "tick < 200"))
    assert stored(modewright.resume(tmp_path / "run").path) == stored(run.path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_no_engine_outlives_the_command_even_if_it_hangs(run, ending, tmp_path):
    folder, out = tmp_path / "game", tmp_path / "run"
    condition = '++played > 40 && !fs.existsSync("mended")'
    source = faulty(folder, condition, 'fs.writeFileSync("stuck", ""); for (;;);')
    edit(folder / "game.mjs", ("const GAME", "let played = 0;\nconst GAME"))
    settings = [f"--set={key}={value}" for key, value in SHORT.items()]
    words = ["evolve", source, "--out", out, "--workers", "2", *settings]
    with subprocess.Popen([sys.executable, "-m", "modewright", *words]) as process:
        try:
            wait_until((folder / "stuck").exists)
            assert working_in(folder)
            process.send_signal(ending)
            process.wait(20)
        finally:
            process.kill()
    wait_until(lambda: not working_in(folder))
    (folder / "mended").touch()
    assert stored(modewright.resume(out).path) == stored(run.path)


def test_the_other_commands_work(run, tmp_path):
    assert run.champion.origin.game == "engine:game"
    scores = modewright.evaluate(run.path, seed=1, trials=30).brains[0].scores
    assert scores == run.champion.origin.scores
    assert (
        modewright.evaluate(run.path, seed=1, rules={"prey_speed": 2.5}).brains[0].scores != scores
    )
    modewright.pick(run.path, ["catches>=0"])
    assert (
        "prey_x"
        in modewright.export(run.path, tmp_path / "a.h", game=run.settings.game).read_text()
    )
    starter(tmp_path / "game", "js")
    (tmp_path / "plan.toml").write_text(
        'games = ["engine:game"]\nmethods = ["control"]\nruns = 1\ngenerations = 1\npopulation = 4'
    )
    modewright.study(tmp_path / "plan.toml", tmp_path / "study", workers=1)
    assert (tmp_path / "study" / "game_control_1" / "champion.json").exists()


def test_auto_keeps_to_the_budget_that_the_game_declares(tmp_path):
    budget = ("const GAME = {", "const GAME = {\n  settings: { budget: 400 },")
    run = modewright.evolve(starter(tmp_path / "game", "js", budget), tmp_path / "run", workers=1)
    summary = run.summary()
    assert summary["stopped_by"] == "budget" and summary["trials"] <= 400


def test_auto_learns_by_gradient_if_scores_are_set_in_mid_trial(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "_ENGINE_START", 0)
    settings = {"seed": 1, "total_steps": 400_000}
    source = starter(tmp_path / "game", "js")
    one, two = (modewright.evolve(source, tmp_path / f"{n}", workers=n, **settings) for n in (1, 2))
    assert stored(one.path) == stored(two.path) and "first tick" not in one.summary()["advice"]
    # Its learning counts towards the limit, beside the steps that were played.
    assert one.summary()["steps"] < 0.9 * settings["total_steps"]
    late = [
        ('  trial.score("catches", catches);\n', ""),
        ('trial.score("catches", ++catches);', "catches++;"),
        ("  hunters.forEach(", '  trial.score("catches", catches);\n  hunters.forEach('),
    ]
    run = modewright.evolve(starter(tmp_path / "late", "js", *late), tmp_path / "3", **settings)
    assert "first tick" in run.summary()["advice"]
    assert run.summary()["steps"] >= settings["total_steps"]


def test_the_policy_gradient_outlasts_a_batch_with_no_steps(tmp_path, monkeypatch):
    seen, of = [], Experience.of
    monkeypatch.setattr(Experience, "of", lambda *played: seen.append(of(*played)) or seen[-1])
    source = starter(tmp_path / "game", "js", ("tick < 200", "tick < (trial.seed % 2) * 200"))
    monkeypatch.setattr(learning, "_PLAIN", learning._PLAIN._replace(start=0, batch=1))
    modewright.evolve(source, tmp_path / "run", seed=1, workers=1, budget=600)
    is_empty = [each is None for each in seen]
    assert not all(is_empty[is_empty.index(True) :])


def test_noisy_steps_keep_their_ticks_when_an_npc_is_away(tmp_path):
    away = "if (hunter === hunters[1] && (tick >= 50 && tick < 80 || tick >= 150)) continue;"
    game = modewright.load_game(starter(tmp_path, "js", ("const sensors", away + "const sensors")))
    noise = np.arange(4 * 997, dtype=np.float32).reshape(-1, 4) / 1e4
    batch = Batch([(chaser(game),)], 0, np.array([[5]]), traced=True, noise=noise)
    seen = Experience.of([batch], play(game, batch))
    ticks = np.r_[0:50, 80:150]
    assert seen.starts.tolist() == [0, 200, 320] and seen.clocks[200:].tolist() == ticks.tolist()
    assert np.array_equal(seen.noise[200:], noise[5 + 2 * ticks + 1])


def test_check_says_whether_a_seed_repeats(run, tmp_path):
    assert "The same seed gives the same scores" in modewright.check(run.settings.game)
    leak = [
        ("const GAME", "let played = 0;\nconst GAME"),
        ('"catches", catches', '"catches", played++'),
    ]
    assert "not deterministic" in modewright.check(starter(tmp_path, "js", *leak))


@pytest.mark.parametrize("call", [modewright.check, modewright.evolve])
def test_a_sensor_that_is_never_a_number_is_refused(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GameError, match="'stamina' was NaN, infinite or undefined"):
        call(starter(tmp_path / "game", "js", ("hunter.stamina];", "hunter.stamnia];")))


def test_a_masked_action_gives_an_onnx_export_its_input(tmp_path):
    onnx = pytest.importorskip("onnx")
    source = starter(tmp_path / "game", "js", ('"dash"] }', '"dash"], masked: true }'))
    run = modewright.evolve(source, tmp_path / "run", budget=500, seed=1, workers=1)
    model = onnx.load(modewright.export(run, tmp_path / "brain.onnx"))
    assert "allowed" in [each.name for each in model.graph.input]
    assert modewright.explain(run).modes


def test_a_file_added_in_mid_run_costs_no_champion_and_is_named(tmp_path):
    source = starter(tmp_path / "game", "js", ("rules: {", "rules: { scripted: false,"))
    added = tmp_path / "game" / "brain.mjs"
    run = modewright.evolve(source, tmp_path / "run", on_update=lambda _: added.touch(), **SHORT)
    assert run.champion and [*run.result.baselines] == ["random"]
    with pytest.raises(ModewrightError, match=r"\(brain\.mjs\).*move it away"):
        modewright.resume(run.path, generations=7)


def test_a_header_is_a_source_and_a_lost_program_is_built_again(tmp_path):
    source = starter(tmp_path, "c", ("typedef struct", '#include "own.hpp"\ntypedef struct'))
    (tmp_path / "own.hpp").write_text("")
    modewright.load_game(source)
    (tmp_path / ".modewright" / "game").unlink()
    modewright.load_game(source)
    (tmp_path / "own.hpp").write_text("#error edited")
    with pytest.raises(GameError, match="edited"):
        modewright.load_game(source)
    (tmp_path / "own.hpp").write_text("")
    edit(tmp_path / "modewright.toml", ("sources = [", 'sources = ["src/*.c"]  # '))
    with pytest.raises(ModewrightError, match="matches no file"):
        modewright.load_game(source)


def test_a_strangers_run_or_brain_starts_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another user"))
    monkeypatch.setattr(Project, "__init__", lambda *_: pytest.fail("the engine was touched"))
    monkeypatch.chdir(run.path.parent)
    copy, brain = shutil.copytree(run.path, tmp_path / "run"), tmp_path / "brain.json"
    shutil.copy(copy / "champion.json", brain)
    for command in (
        lambda: modewright.evaluate(copy),
        lambda: modewright.evaluate(brain),
        lambda: modewright.watch(brain),
        lambda: modewright.resume(copy, generations=9),
        lambda: modewright.evolve(config=copy / "settings.toml", out=tmp_path / "new"),
    ):
        with pytest.raises(ModewrightError, match="engine:"):
            command()
    modewright.export(brain, tmp_path / "brain.h")
    modewright.report(copy, tmp_path / "report")


def test_a_missing_program_or_a_failed_build_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GODOT", str(tmp_path / "nowhere"))
    modewright.new(tmp_path / "godot", "godot")
    with pytest.raises(ModewrightError, match=r"cannot find the program.*GODOT variable"):
        modewright.load_game(f"engine:{tmp_path / 'godot'}")
    with pytest.raises(GameError, match=r"(?s)`build` ended with exit code 1.*no such thing"):
        modewright.load_game(starter(tmp_path / "c", "c", ("#include", "#error no such thing\n//")))
    with pytest.raises(ModewrightError, match=r"has no modewright\.toml"):
        modewright.load_game(f"engine:{tmp_path}")


def test_an_editor_connects_only_with_the_token(run, tmp_path):
    folder = tmp_path / "game"
    source, file = starter(folder, "js"), folder / ".modewright" / "connection"
    edit(folder / "modewright.toml", ("start =", "editor = true\nstart ="))

    def press_play():
        wait_until(lambda: file.exists() and file.read_text())
        private = sys.platform == "win32" or not file.stat().st_mode & 0o077
        with socket.create_connection(("127.0.0.1", file.read_text().split()[0])) as stranger:
            stranger.sendall(b"0" * 32)
            answer = stranger.recv(1)
        return private, answer, subprocess.Popen(["node", "game.mjs"], cwd=folder)

    with ThreadPoolExecutor() as pool:
        pressed = pool.submit(press_play)
        try:
            edited = modewright.evolve(source, tmp_path / "run", workers=2, **SHORT)
        finally:
            connection._editors.pop(folder).close()
    private, answer, editor = pressed.result()
    assert (private, answer, editor.wait(20), file.exists()) == (True, b"", 0, False)
    assert stored(edited.path) == stored(run.path)


ODD = [None, True, -1, 0, 1.5, 1e300, 10**30, float("nan"), "", "bias", "a.b", "\0", [], {}, [[]]]


def mangled(data, chance):
    """With one value, at any depth, replaced or removed."""
    if not (isinstance(data, dict | list) and data and chance.random() < 0.9):
        return chance.choice(ODD)
    data, key = (
        data.copy(),
        chance.choice(list(data if isinstance(data, dict) else range(len(data)))),
    )
    data[key] = mangled(data[key], chance)
    if chance.random() < 0.05:
        del data[key]
    return data


def test_mangled_declarations_settings_and_answers_are_refused_plainly(run, tmp_path):
    game, chance, refused = run.game(), random.Random(0), 0
    hello = (engine := game.connect()).hello
    engine.close()
    hello["game"] |= {"stages": [{"name": "easy", "rules": {"hunters": 2}, "goals": []}]}
    hello["game"]["rules"]["foe"] = {"value": "a", "choices": ["a", "b"], "whole": False}
    assert declared_game(hello, game.project).rule_values["foe"] == "a"
    for _ in range(1500):
        try:
            declared_game({"protocol": 1, "game": mangled(hello["game"], chance)}, game.project)
        except ModewrightError:
            refused += 1
    assert 750 < refused < 1500
    with pytest.raises(ModewrightError, match="protocol 2"):
        declared_game({"protocol": 2}, game.project)

    patterns = ["/etc/*", "**x", ".", "a/**", "../none/*", "[", "C:x", "a" * 300]
    for _ in range(200):
        table = {"start": ["a"], "sources": [chance.choice(patterns)], "timeout": 1}
        table |= {key: mangled(table[key], chance) for key in chance.sample(list(table), 1)}
        lines = [f"{key} = {json.dumps(value)}" for key, value in table.items()]
        (tmp_path / "modewright.toml").write_text("\n".join(lines))
        with suppress(ModewrightError):
            Project(tmp_path).digest()

    answer = [1, 2, 1, 0, 1, 5, 6, 7] * 2
    for attempt in range(300):
        batch = Batch([(chaser(game),)], 0, np.array([[1]]), None, True, True)
        exchange = Exchange(Layout(game), batch)
        numbers = np.array(answer, float)
        if attempt:
            numbers[chance.randrange(16)] = chance.choice([-1, 0.5, 2, 1e300, np.nan, np.inf])
            numbers = np.resize(numbers, chance.choice([0, 3, 15, 16, 16, 16, 17]))
        try:
            exchange.take(range(1), numbers)
        except ValueError as error:
            assert attempt and str(error).startswith(("sent ", "left "))
        assert np.isfinite(exchange.outcome().scores).all()
        assert np.isfinite(exchange.outcome().sensors).all()

    # Two steps of each NPC, now with the tick, two scores and two flags.
    steps = [0, 1, 5, 6, 7, 0, 0, 0, 1, 1, 0, 0, 5, 6, 7, 1, 2, 0, 1, 0]
    answer, noise = [1, 2, 2, *steps] * 2, np.ones((7, 4), np.float32)
    for attempt in range(300):
        batch = Batch([(chaser(game),)], 0, np.array([[1]]), traced=True, noise=noise)
        exchange, numbers = Exchange(Layout(game), batch), np.array(answer, float)
        if attempt:
            numbers[chance.randrange(46)] = chance.choice([-1, 0.5, 2, 1e300, np.nan, np.inf])
        try:
            exchange.take(range(1), numbers)
        except ValueError as error:
            assert attempt and str(error).startswith(("sent ", "left "))
            continue
        seen = Experience.of([batch], [exchange.outcome()])
        assert attempt or seen.scores.tolist() == [[1, 0], [1, 2]]
        assert seen is None or (np.isfinite(seen.sensors).all() and np.isfinite(seen.scores).all())
