"""Whatever is done to a file, it is either used or refused with a message."""

import copy
import hashlib
import json
import os
import random
import shutil
import tomllib
from collections import Counter

import numpy as np
import pytest
import tomli_w
from core_cases import STORED, small

from modewright import ModewrightError, Npc, Run, evaluate, evolve, load_brain, load_game, resume
from modewright.brain import members_of
from modewright.runs.evolve import prepare
from modewright.search.methods import METHODS

CASES = 80
ODD = [None, True, 0, -1, 1, 2, 99, 2**31, 10**30, 0.5, 1e300, float("nan"), float("inf")]
ODD += ["", "bias", "x" * 300, "\0", "\ud800", "../x", [], [[]], [0], [0, 10**15], {}, {"": {}}]


def some_place(data, chance):
    """A container and a key in it. Shallow places are as likely as deep ones."""
    while True:
        key = chance.choice(list(data) if isinstance(data, dict) else range(len(data)))
        if not (isinstance(data[key], dict | list) and data[key]) or chance.random() < 0.2:
            return data, key
        data = data[key]


def mangled(data, chance):
    data = copy.deepcopy(data)
    (holder, key), (other, other_key) = some_place(data, chance), some_place(data, chance)
    match chance.randrange(5):
        case 0:
            del holder[key]
        case 1:
            holder[key] = copy.deepcopy(other[other_key])
        case 2 if isinstance(holder, list):
            holder.append(holder[key])
        case _:
            holder[key] = chance.choice(ODD)
    return data


def with_mangled_bytes(content, chance):
    at = chance.randrange(len(content))
    return content[:at] + chance.choice([b"", chance.randbytes(1) + content[at + 1 :]])


def mangled_file(path, chance):
    content = path.read_bytes()
    if path.suffix == ".csv" or chance.random() < 0.1:
        return with_mangled_bytes(content, chance)
    if path.suffix == ".toml":
        try:
            return tomli_w.dumps(mangled(tomllib.loads(content.decode()), chance)).encode()
        except (TypeError, UnicodeError):
            return with_mangled_bytes(content, chance)
    data = json.loads(content)
    if "sha256" not in data:
        return json.dumps(mangled(data, chance)).encode()
    # Anyone can work out the checksum, so what lies behind it must be checked as well.
    state = mangled(data["state"], chance)
    digest = hashlib.sha256(json.dumps(state).encode()).hexdigest()
    return json.dumps(data | {"state": state, "sha256": digest}).encode()


def try_each(original, path, use, cases=CASES):
    outcomes = Counter()
    for seed in range(cases):
        path.write_bytes(mangled_file(original, random.Random(seed)))
        try:
            use()
            outcomes["used"] += 1
        except ModewrightError:
            outcomes["refused"] += 1
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert outcomes["used"] and outcomes["refused"]


def assert_indices_in_range(brain):
    neurons = [*brain.links["target"], *(n for mode in brain.modes for n in mode.neurons)]
    assert set(neurons) <= set(range(brain.neuron_count))
    assert set(brain.links["source"]) <= set(range(brain.sensor_count + brain.neuron_count))
    assert {len(mode.outputs) for mode in brain.modes} == {brain.interface.output_count}
    assert np.isfinite(brain.links["weight"]).all()


@pytest.mark.parametrize("name", ["brain.json", "team.json", "every-key.json"])
def test_brains(name, tmp_path):
    def use():
        team = load_brain(tmp_path / name)
        for brain in members_of(team):
            assert_indices_in_range(brain)
            task = (*brain.interface.tasks, None)[0]
            Npc(brain, task).step(dict.fromkeys(brain.interface.sensor_names, 1))
        if name != "every-key.json":
            evaluate(team, trials=1, rules={"steps": 5, "team_size": team_size})

    team_size = 15 if name == "team.json" else 4
    try_each(STORED / name, tmp_path / name, use)


@pytest.mark.parametrize("run", ["ramming-run", "battle-run"])
def test_settings(run, tmp_path):
    path = tmp_path / "settings.toml"
    try_each(STORED / run / path.name, path, lambda: prepare(None, path, {}))


def try_each_in_a_run(original, name, tmp_path, cases):
    def use():
        path = shutil.copytree(original, tmp_path / "run")
        shutil.copy(tmp_path / name, path)
        try:
            Run(path).summary()
            for pool in Run(path).state.pools:
                for team in pool.brains:
                    for brain in members_of(team):
                        assert_indices_in_range(brain)
            evaluate(path, trials=1)
            assert resume(path, generations=5).history["generation"][-1] == 5
        finally:
            shutil.rmtree(path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        try_each(original / name, tmp_path / name, use, cases)


@pytest.mark.parametrize("name", ["checkpoint.json", "run.json"])
@pytest.mark.parametrize("run", ["ramming-run", "battle-run"])
def test_a_stored_runs_files(run, name, tmp_path):
    try_each_in_a_run(STORED / run, name, tmp_path, CASES // 2)


@pytest.mark.parametrize("method", METHODS)
def test_the_checkpoint_of_every_method(method, tmp_path):
    run = evolve("ramming", tmp_path / "whole", generations=3, **small(method))
    for name in ("result.json", "checkpoint.earlier.json"):
        (run.path / name).unlink()
    try_each_in_a_run(run.path, "checkpoint.json", tmp_path, CASES)


def test_history(tmp_path):
    path = shutil.copytree(STORED / "battle-run", tmp_path / "run")
    try_each(STORED / "battle-run/history.csv", path / "history.csv", lambda: Run(path).history)


@pytest.mark.parametrize("game", ["ramming", "predator-prey", "battle"])
def test_rules_at_the_ends_of_their_ranges_give_finite_scores(game):
    brain = members_of(load_brain(STORED / "team.json"))[0] if game == "battle" else None
    rules = {n: rule for n, rule in load_game(game).rules.items() if not rule.choices}
    for seed in range(40):
        chance = random.Random(seed)
        ends = {n: chance.choice([r.low, r.high, r.value, r.value]) for n, r in rules.items()}
        ends |= {"team_size": rules["team_size"].value, "steps": 200}
        [scored] = evaluate(brain or STORED / "brain.json", game=game, rules=ends, trials=2).brains
        assert np.isfinite(list(scored.scores.values())).all()
