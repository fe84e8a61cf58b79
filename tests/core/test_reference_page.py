import re
from pathlib import Path

import modewright
from modewright.cli import app
from modewright.runs.settings import setting_names

PAGE = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")


def test_it_names_every_command_setting_and_public_name():
    commands = {command.callback.__name__ for command in app.registered_commands}
    named = set(re.findall(r"`(\w+)", PAGE))
    assert {*commands, *setting_names(), *modewright.__all__} - named == set()


def test_its_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, {})
    assert {"picked.json", "copy.json"} <= {path.name for path in tmp_path.iterdir()}
