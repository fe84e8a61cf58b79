import json
import re
from dataclasses import replace

import numpy as np
import pytest
from designer_cases import CARRIER, ERRAND, carrier, command

from modewright import (
    ModewrightError,
    Team,
    evolve,
    explain,
    load_brain,
    load_game,
    name_modes,
    resume,
    save_brain,
)
from modewright.analysis.rules import hits, rules_for
from modewright.brain import Limits
from modewright.brain.file import from_data
from modewright.runs.mode_names import save_champion


def test_a_brain_made_by_hand_is_read_back():
    told = explain(carrier(), game=ERRAND)
    fetch, bring = told.modes
    assert (fetch.when, bring.when, told.fidelity) == ("carrying is 0", "carrying is 1", 1)
    assert fetch.does == "push follows to_well; pace: run (100%)"
    assert bring.does == "push follows to_field; pace: walk (100%)"
    assert bring.lasts > 1.5 * fetch.lasts and fetch.share + bring.share == pytest.approx(1)
    assert [(c.before, c.after) for c in told.changes] == [
        ("mode 0", "mode 1"),
        ("mode 1", "mode 0"),
    ]
    assert told.ignores == ["weather"] and told.memory.steps == 0


def test_a_sensor_that_only_goes_along_with_the_cause_is_not_named():
    game = load_game(ERRAND)

    def sense(state, rules, sensors):
        game.sense(state, rules, sensors)
        sensors.echo[0] = sensors.to_well[0]

    echoing = replace(game, sense=sense, sensors=["echo", *game.sensors], compiled=False)
    told = explain(carrier(), game=echoing)
    assert told.modes[0].does.startswith("push follows to_well") and "echo" in told.ignores


def test_a_delay_hides_no_rule_and_is_no_memory():
    told = explain(carrier().with_limits(Limits(reaction=2)), game=ERRAND)
    assert told.fidelity == 1 and told.memory.steps == 0


def test_memory_is_found_and_lowers_the_fidelity():
    # `late` is updated after `laden`, so the mode follows the last step's weather.
    links = [*CARRIER["links"][:3], ["weather", "late", 1], ["late", "laden", 2.16]]
    brain = from_data(CARRIER | {"neurons": [*CARRIER["neurons"], "late"], "links": links})
    told = explain(brain, game=ERRAND)
    assert told.memory.steps == 1 and list(told.memory.sensors) == ["weather"]
    assert told.fidelity < 0.6 and told.ignores == ["carrying"]


def test_rules_have_at_most_three_conditions_and_are_judged_as_printed():
    rows = np.random.default_rng(0).uniform(0, 100, (4000, 5)).astype(np.float32)
    labels = np.where(rows[:, 0] < 30, 2, (rows[:, 1] > 50) & (rows[:, 2] > 25))
    rules = rules_for(rows, labels, "abcde")
    assert [str(rule) for rule in rules if rule.label] == [
        "a <= 30",
        "a > 30 and b > 50 and c > 25",
    ]
    assert hits(rules, rows, labels) == len(rows)
    parity = (rows > 50).sum(axis=1) % 2
    assert max(len(rule.conditions) for rule in rules_for(rows, parity, "abcde")) <= 3


def test_modes_are_named_in_the_file(tmp_path):
    path = tmp_path / "brain.json"
    save_brain(carrier(), path)
    told = json.loads(command("explain", path, "--game", ERRAND, "--name", "0=fetch", "--json"))
    assert [mode["name"] for mode in told["modes"]] == ["fetch", "mode 1"]
    name_modes(path, {"fetch": "run for water", 1: "bring"})
    assert "run for water: " in command("explain", path, "--game", ERRAND)
    for names, message in [({0: "bring"}, "more than one mode"), ({7: "x"}, "unknown mode '7'")]:
        with pytest.raises(ModewrightError, match=message):
            name_modes(path, names)
    assert load_brain(path).mode_names == ["run for water", "bring"]


def test_a_mixed_team_is_explained_a_member_at_a_time():
    game = replace(load_game(ERRAND), team=2, compiled=False)
    team = name_modes(Team((carrier(), carrier())), {0: "idle"}, member=1)
    idle, other = explain(team, game=game, member=1).modes
    # The game gives the second NPC no readings.
    assert (idle.name, idle.when, other.share) == ("idle", "always", 0)


def test_a_refused_command_names_no_mode(tmp_path):
    save_brain(carrier(), path := tmp_path / "best.json")
    before = path.read_bytes()
    assert "cannot be read" in command("explain", path, "--name", "0=a", "--game", "no.py", code=2)
    assert path.read_bytes() == before


def test_a_mode_whose_rules_miss_some_of_its_steps_says_so():
    # The second mode acts while carrying, and after any step with high weather: no rule sees that.
    links = [*CARRIER["links"], ["weather", "late", 1], ["late", "laden", 1.5]]
    brain = from_data(CARRIER | {"neurons": [*CARRIER["neurons"], "late"], "links": links})
    fetch, bring = explain(brain, game=ERRAND).modes
    taken = re.fullmatch(r"carrying is 0; but other modes take (\d+)% of such steps", fetch.when)
    assert taken and int(taken[1]) == pytest.approx(100 * (1 - np.arctanh(1 / 1.5)), abs=3)
    assert re.fullmatch(r"carrying is 1; but \d+% of its steps fit no rule here", bring.when)


def test_a_rare_label_gets_a_rule_and_no_rule_has_a_needless_condition():
    rows = np.random.default_rng(0).uniform(0, 100, (20_000, 2)).astype(np.float32)
    labels = np.where(rows[:, 1] > 99.5, 2, rows[:, 0] > 50)
    assert [str(rule) for rule in rules_for(rows, labels, "ab") if rule.label == 2] == ["b > 99.5"]


def test_a_resume_keeps_the_names_of_unchanged_modes_and_tells_of_the_rest(tmp_path, caplog):
    run = evolve(ERRAND, tmp_path / "run", generations=3, seed=1, workers=1).path
    name_modes(run, {0: "fetch"})
    assert resume(run, budget=10**6, generations=3).champion.mode_names[0] == "fetch"
    assert not [*run.glob("named-*")]

    save_brain(name_modes(carrier(), {0: "fetch", 1: "bring"}), run / "champion.json", force=True)
    changed = from_data(CARRIER | {"links": [*CARRIER["links"], ["weather", "bring", 1]]})
    save_champion(replace(changed, modes=changed.modes[::-1]), run)
    assert load_brain(run / "champion.json").mode_names == ["mode 0", "fetch"]
    assert load_brain(run / "named-1.json").mode_names == ["fetch", "bring"]
    assert "'bring' have changed" in caplog.text and "named-1.json" in caplog.text
