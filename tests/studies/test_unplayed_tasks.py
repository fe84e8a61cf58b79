"""A phase that the champion never reaches is named wherever the run is described."""

from importlib import import_module

import modewright
from modewright import contract as mw
from modewright.brain.file import from_data, save_brain
from modewright.cli.evolve import print_run


def sense(state, rules, sensors):
    sensors.noise[0] = mw.random(state)


def step(state, rules, actions):
    state.total += actions.push[0]
    state.done = state.clock >= 3


def score(state, rules, scores):
    scores.total[0] = state.total


GAME = mw.Game(
    name="phases",
    tasks=["early", "late"],
    task_changes=True,
    sensors=["noise"],
    actions=[mw.Continuous("push")],
    objectives=[mw.Maximise("total")],
    state={"total": float},
    start=lambda state, rules: None,
    sense=sense,
    step=step,
    score=score,
    compiled=False,
)
FROZEN_LATE = {
    "format": 2,
    "tasks": ["early", "late"],
    "sensors": ["bias"],
    "neurons": ["go", "rest"],
    "links": [["bias", "go", 1]],
    "modes": [
        {"actions": {"push": "go"}, "task": "early", "preference": "go"},
        {"actions": {"push": "rest"}, "task": "early", "preference": "rest"},
        {"actions": {"push": "rest"}, "task": "late"},
    ],
}
SAID = "never played the task"


def test_evolve_export_and_report_name_it(tmp_path, monkeypatch, caplog):
    run = modewright.evolve(GAME, tmp_path / "run", generations=2, seed=1, workers=1)
    lines = []
    monkeypatch.setattr(import_module("modewright.cli.evolve"), "print_result", lines.append)
    monkeypatch.setattr(import_module("modewright.cli.evolve"), "print_table", list)
    print_run(run, as_json=False)
    assert f"{SAID} 'late'" in " ".join(lines)

    save_brain(from_data(FROZEN_LATE), run.path / "champion.json", force=True)
    modewright.export(run, tmp_path / "brain.py")
    assert f"{SAID} 'late'" in caplog.text and "no links for the task 'late'" in caplog.text

    modewright.report(run.path, game=GAME)
    page = (run.path / "report.html").read_text()
    assert SAID in page and "Its busiest modes are mode 0 in early (100% of steps)." in page
