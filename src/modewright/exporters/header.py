"""The comment that opens an export: all that is needed to put the brain in an engine."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial

from modewright.brain import Action, Continuous
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.exporters.languages import comment
from modewright.exporters.model import Model

_WIDEST_NAME_COLUMN = 24
_INSTRUCTIONS = (
    "Step each living NPC exactly once in each fixed tick of the game, never once a drawn frame: "
    "the brain knows no time but the step. Sense for all NPCs before any of them moves. If your "
    "game is played in turns, step an NPC only on its own.",
    "Reset an NPC when it spawns or comes back to life, and wherever else the game clears memory.",
    f"A sensor that is NaN, infinite or beyond {SENSOR_MAGNITUDE:g} after scaling reads as 0.",
)

_wrapped = partial(textwrap.wrap, width=96, break_long_words=False, break_on_hyphens=False)


def header(model: Model, usage: Sequence[str]) -> list[str]:
    """Lines that are safe behind a comment mark. `usage` shows the calls in the language."""
    interface, origin, count = model.interface, model.origin, len(model.members)
    facts = {"Game": origin.game, "Method": origin.method, "Seed": origin.seed}
    known = [f"{label}: {fact}." for label, fact in facts.items() if fact is not None]
    team = f"Team size: {origin.team_size or 'not recorded'}."
    if model.mixed:
        team = f"Team size: {count}, each with its own network; `member` is 0 to {count - 1}."
    use_of_task = "This brain is not told which is current, so it ignores `task`"
    if model.reads_task:
        use_of_task = "`task` is the index of the current one, and decides which modes may act"
    sensors = _table({sensor.name: sensor.about for sensor in interface.sensors})
    actions = _table({action.name: _meaning(action) for action in interface.actions})
    rules = _mentioned_rules(model)
    modes = _table(dict.fromkeys(model.members[0].mode_names, ""))
    is_named = not model.mixed and any(mode.name for mode in model.members[0].modes)
    limits = (each for member in model.members for each in member.limits._asdict().items())
    human = ", ".join(dict.fromkeys(f"{k} {json.dumps(value)}" for k, value in limits if value))
    sections = [
        # No user's text comes first: Python would obey a `coding:` in the first two lines.
        ["A brain exported by Modewright. To change it, export again."],
        _wrapped(" ".join([*known, origin.about])),
        [f"    {line}" for line in usage],
        *map(_wrapped, (f"{team} Every NPC needs an instance of its own.", *_INSTRUCTIONS)),
        ["SENSORS, in the order of `sensors`. Pass them raw; `step` does any scaling:", *sensors],
        ["ACTIONS, in the order of the result:", *actions],
        _wrapped(_mask_note(model)),
        ["MODES. `mode` is the one that acted last:", *modes] if is_named else [],
        _wrapped(f"`step` applies the human limits that the brain was trained with: {human}.")
        if human
        else [],
        [f"TASKS. {use_of_task}:", *_table(dict.fromkeys(interface.tasks, ""))],
        ["The rules that are named above:", *rules] if rules else [],
    ]
    lines = [line for section in sections if section for line in (*section, "")]
    return [comment(line) for line in lines[:-1]]


def _mask_note(model: Model) -> str:
    if not model.is_masked:
        return ""
    places = (f"{each.name} from {flags.start}" for each, flags in model.flags.items())
    return (
        "This brain was trained with masks. Pass `step` one more argument, `allowed`, with a flag "
        f"for each of the {model.flag_count} choices: {', '.join(places)}. It takes the best "
        "allowed choice of each action, or gives -1 if there is none."
    )


def _meaning(action: Action) -> str:
    if isinstance(action, Continuous):
        values = f"from {action.low:g} to {action.high:g}"
    else:
        values = ", ".join(f"{index} = {choice}" for index, choice in enumerate(action.choices))
    return f"{action.about} ({values})" if action.about else values


def _mentioned_rules(model: Model) -> list[str]:
    """A rule counts as named in backticks, or anywhere if no plain word could be spelt like it."""
    interface, origin = model.interface, model.origin
    text = " ".join([origin.about, *(s.about for s in interface.sensors)])
    text += " " + " ".join(action.about for action in interface.actions)
    named = set(re.findall(r"\w+", " ".join(re.findall("`[^`]*`", text))))
    named |= {word for word in re.findall(r"\w+", text) if "_" in word}
    rules = origin.rules.items()
    return [f"  {name} = {json.dumps(value)}" for name, value in rules if name in named]


def _table(meanings: dict[str, str]) -> Iterator[str]:
    width = min(max(map(len, meanings)), _WIDEST_NAME_COLUMN)
    for index, (name, meaning) in enumerate(meanings.items()):
        lead, indent = f"{index:3}  {name:{width}}  ", " " * (width + 7)
        yield from _wrapped(meaning, initial_indent=lead, subsequent_indent=indent) or [lead]
