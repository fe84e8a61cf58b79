"""Recordings, roles and an engine's messages: mangled ones, and ones far past the limits."""

import json
import random
import socket
import struct
import time
from collections import Counter
from dataclasses import fields, replace

import numpy as np
import pytest
from test_mangled_files import ODD, mangled

from modewright import ModewrightError, OutsideGame
from modewright import contract as mw
from modewright.contract.roles import role_games
from modewright.engines.connection import Connection
from modewright.engines.game import declared_game
from modewright.engines.project import Project
from modewright.runs.examples import examples_text, read_examples
from modewright.runs.settings import check_settings, located, parse_assignments
from modewright.search.cloning import Examples

PARTS = {
    "sensors": ["push", mw.SensorGroup("ray", 2)],
    "actions": [mw.Continuous("push"), mw.Discrete("pace", ["1", "-walk", "0"])],
    "objectives": [mw.Maximise("legs")],
}
GAME = OutsideGame(name="errand", tasks=["in", "out"], **PARTS)
ROLE = {"name": "a", "sensors": ["x"], "actions": [{"name": "go"}]}
SCORES = [{"name": f"score_{index}", "goal": "maximise"} for index in range(1000)]
DECLARED = ROLE | {"objectives": SCORES[:1], "rules": {"size": 2}}


def outcomes_of(use, cases):
    """`use` may give an answer or a message, and must give both at times."""
    outcomes = Counter()
    for seed in range(cases):
        try:
            use(random.Random(seed))
            outcomes["used"] += 1
        except ModewrightError:
            outcomes["refused"] += 1
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert min(outcomes["used"], outcomes["refused"]) > cases // 20, outcomes


def some_examples(count):
    draw = np.random.default_rng(count)
    sensors = draw.normal(size=(count, 4)) * 10.0 ** draw.integers(-9, 9, (count, 4))
    sensors[:, 0] = 1
    actions = np.column_stack([draw.uniform(-1, 1, count), draw.integers(3, size=count)])
    return Examples(sensors.astype("f4"), actions.astype("f4"), draw.integers(2, size=count))


def read(folder, text, interface=GAME.interface):
    (folder / "a.csv").write_bytes(text.encode())
    return read_examples(folder / "a.csv", interface)


@pytest.mark.parametrize(("gap", "mark"), [(",", "."), (";", ","), ("\t", "."), (" | ", ",")])
def test_a_recording_comes_back_exactly(gap, mark, tmp_path):
    header, rows = examples_text(GAME.interface, examples := some_examples(200)).split("\n", 1)
    text = header.replace(",", gap) + "\n" + rows.translate({ord(","): gap, ord("."): mark})
    assert all(map(np.array_equal, read(tmp_path, text), examples))


def test_a_mangled_recording_is_refused_or_is_within_range(tmp_path):
    clean = examples_text(GAME.interface, some_examples(3))
    pieces = [*",;.\"'\n\r\t\0 -+e_9", "", "nan", "inf", "e999", "\u0663", "\u00bd", "true", "task"]

    def use(chance):
        text = clean
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.randrange(3) :]
        sensors, actions, tasks = read(tmp_path, text)
        assert np.isfinite(sensors).all() and (abs(actions[:, 0]) <= 1).all()
        assert set(actions[:, 1]) <= {0, 1, 2} and set(tasks) <= {-1, 0, 1}

    outcomes_of(use, 1000)


def test_a_stray_decimal_mark_is_shown_beside_the_files_own(tmp_path):
    text = "push;ray_0;ray_1;action.push;pace\n1;2;3;1;0\n0,5;2;3;1;0\n1;0.5;3;1;0"
    with pytest.raises(ModewrightError, match=r"line 4.*'ray_0'.*decimal comma as on line 3"):
        read(tmp_path, text)


def test_the_widest_recording_is_read_at_once(tmp_path):
    interface = replace(GAME, sensors=[mw.SensorGroup("a_long_name_" * 3, 4095)]).interface
    examples = some_examples(2)._replace(sensors=np.ones((2, 4096), "f4"))
    began = time.process_time()
    found = read(tmp_path, examples_text(interface, examples), interface)
    assert all(map(np.array_equal, found, examples)) and time.process_time() - began < 2


def test_a_mangled_role_is_refused_or_has_its_own_npcs():
    roles = [mw.Role("a", side=["left", "right"]), mw.Role("b", "size", "left", ["x"])]
    names = [each.name for each in fields(mw.Role) if each.name != "script"]

    def use(chance):
        odd = chance.choice([*ODD, "b", "size", mw.TEAM, ["x"], ["ray_0"], *PARTS.values()])
        changed = [replace(roles[0], **{chance.choice(names): odd}), roles[1]]
        game = OutsideGame(name="g", roles=changed, rules={"size": 2}, **PARTS)
        own = [npc for role in role_games(game).values() for g in role.places for npc in g.npcs]
        assert own == list(range(game.team_size))

    outcomes_of(use, 600)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "modewright.toml").write_text('start = ["never started"]')
    return Project(tmp_path)


def test_an_engines_mangled_roles_are_refused_or_used(project):
    roles = [ROLE | {"side": ["a", "b"], "objectives": SCORES[:2]}, ROLE | {"name": "b", "team": 2}]

    def use(chance):
        game = DECLARED | {"roles": mangled(roles, chance)}
        role_games(declared_game({"protocol": 1, "game": game}, project))

    outcomes_of(use, 500)


def test_an_engines_mangled_bytes_are_refused_or_used(project, monkeypatch):
    text = json.dumps({"protocol": 1, "game": DECLARED}).encode()
    message = struct.pack("<II", len(text), 2) + text + bytes(16)

    def use(chance):
        at = chance.randrange(chance.choice([8, len(message)]))
        rest = chance.choice([b"", *[message[at + 1 :]] * 4])
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.sendall(message[:at] + chance.randbytes(1) + rest)
        monkeypatch.setattr(Connection, "_called", lambda *_: ours)
        (engine := Connection(project)).close()
        declared_game(engine.hello, project)

    outcomes_of(use, 500)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"stages": [{"name": "a", "rules": {}, "goals": []}] * 1001}, "stages.*1000"),
        ({"stages": [{"name": "a", "rules": {}, "goals": [""] * 1001}]}, "goals.*1000"),
        ({"rules": dict.fromkeys(map(str, range(1001)), 1)}, "rules.*1000"),
        ({"objectives": SCORES, "roles": [ROLE] * 256}, "scores over all roles: 256,000"),
    ],
)
def test_a_declaration_past_a_limit_is_refused(more, cause, project):
    with pytest.raises(ModewrightError, match=cause):
        declared_game({"protocol": 1, "game": DECLARED | more}, project)


@pytest.mark.parametrize(
    "use",
    [
        lambda: GAME.scoreboard.goal("in.legs<" + "1" * 50_000 + "x"),
        lambda: check_settings({"time": "1s" + " " * 40 + "1" * 1000 + "x"}),
        lambda: check_settings(parse_assignments(["seed=" + "1" * 5000])),
        lambda: check_settings(located({"game": "gym:" + "a" * 200_000, "seed": -1}, ".")),
        lambda: replace(GAME, sensors=[mw.SensorGroup("ray", 10**10)]),
    ],
)
def test_a_huge_value_is_refused_at_once(use):
    began = time.process_time()
    with pytest.raises(ModewrightError):
        use()
    assert time.process_time() - began < 1
