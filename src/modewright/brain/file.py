"""The brain file: JSON that a person can read and write, and that alone fixes the behaviour."""

import json
from collections import Counter
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, JsonValue, Strict

from modewright.brain.interface import (
    BIAS,
    MOST_SMOOTHING,
    MOST_STEPS,
    Action,
    Continuous,
    Discrete,
    Interface,
    Limits,
    Sensor,
    Unnamed,
)
from modewright.brain.network import LINK, Brain, Mode, Origin, Team
from modewright.core import limits
from modewright.core.errors import ModewrightError, quoted, unknown_name
from modewright.core.files import PathLike, naming, read_json, require_new, write_atomically
from modewright.core.schema import Schema, require_format, validated

# A file has the lowest format that fits: see `_needs_format_2`.
FORMAT = 2

Name = Annotated[str, Field(min_length=1, max_length=200)]
Text = Annotated[str, Field(max_length=10_000)]
Number = Annotated[float, Strict(), Field(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]


class _Mode(Schema):
    name: Name | None = None
    actions: dict[Name, Name | Annotated[list[Name], Field(min_length=1)]] = Field(min_length=1)
    task: Name | None = None
    preference: Name | None = None


class _Scaling(Schema):
    offset: Number = 0.0
    scale: Number = 1.0


class _Limits(Schema):
    reaction: Annotated[int, Strict()] = Field(default=0, ge=0, le=MOST_STEPS)
    hold: Annotated[int, Strict()] = Field(default=0, ge=0, le=MOST_STEPS)
    smoothing: Annotated[float, Strict()] = Field(default=0.0, ge=0, le=MOST_SMOOTHING)
    exempt: tuple[Name, ...] = Field(default=(), max_length=limits.ACTION_NEURONS)


class _Meanings(Schema):
    sensors: dict[Name, Text] = {}
    actions: dict[Name, Text] = {}
    choices: dict[Name, list[Name]] = {}


class _Described(Schema):
    game: Text | None = None
    about: Text = ""
    team_size: int | None = Field(None, ge=1, le=limits.TEAM)
    method: Name | None = None
    seed: int | None = None
    rules: dict[Name, JsonValue] = {}
    scores: dict[Text, float] = {}
    set_rules: list[Name] = []


class _BrainFile(_Described):
    format: Literal[1, 2] = 1
    role: Name | None = None
    tasks: list[Name] = Field([], max_length=limits.TASKS)
    sensors: list[Name] = Field(max_length=limits.SENSORS, fail_fast=True)
    scaling: dict[Name, _Scaling] = {}
    ranges: dict[Name, tuple[Number, Number]] = {}
    masked: list[Name] = []
    neurons: list[Name] = Field(max_length=limits.NEURONS, fail_fast=True)
    links: list[tuple[Name, Name, Number]] = Field(max_length=limits.LINKS, fail_fast=True)
    modes: list[_Mode] = Field(min_length=1, max_length=limits.MODES, fail_fast=True)
    meanings: _Meanings = Field(default_factory=_Meanings)
    limits: _Limits = Field(default_factory=_Limits)


class _TeamFile(_Described):
    format: Literal[1, 2]
    team: list[Any] = Field(min_length=1, max_length=limits.TEAM)


def load_brain(path: PathLike) -> Brain | Team:
    """Read a brain or a mixed team. Nothing that the file names is imported or run."""
    data = read_json(Path(path), limits.BRAIN_FILE_BYTES)
    with naming(path):
        return from_data(data)


def save_brain(brain: Brain | Team, path: PathLike, force: bool = False) -> None:
    require_new(Path(path), force)
    write_atomically(Path(path), _layout(to_data(brain)) + "\n")


def from_data(data: Any) -> Brain | Team:
    require_format(data, FORMAT)
    if not (isinstance(data, dict) and "team" in data):
        return _read_brain(data)
    file = validated(_TeamFile, data)
    members = []
    for index, member in enumerate(file.team):
        with naming(f"team member {index}"):
            members.append(_read_brain(member))
    return Team(tuple(members), _read_origin(file))


def to_data(brain: Brain | Team, with_meanings: bool = True) -> dict[str, Any]:
    origin = {key: value for key, value in asdict(brain.origin).items() if value or value == 0}
    if isinstance(brain, Team):
        team = [to_data(member) for member in brain.members]
        return {"format": max(member["format"] for member in team), **origin, "team": team}
    brain = brain.without_unread_sensors()
    sensors, actions = brain.interface.sensors, brain.interface.actions
    neurons = neuron_names(brain)
    sources = brain.interface.sensor_names + neurons
    meanings = {
        "sensors": {sensor.name: sensor.about for sensor in sensors if sensor.about},
        "actions": {action.name: action.about for action in actions if action.about},
        "choices": brain.interface.named_choices,
    }
    human = brain.interface.limits._asdict()
    # A role's brain has the limits of the whole game, which may name other roles' actions.
    human["exempt"] = [action.name for action in actions if action.name in human["exempt"]]
    body = {
        "role": brain.interface.role,
        "limits": {key: value for key, value in human.items() if value},
        "tasks": list(brain.interface.tasks),
        "sensors": brain.interface.sensor_names,
        "scaling": {
            sensor.name: {"offset": sensor.offset, "scale": sensor.scale}
            for sensor in sensors
            if sensor.is_scaled
        },
        "ranges": {
            action.name: [action.low, action.high]
            for action in actions
            if isinstance(action, Continuous) and (action.low, action.high) != (-1, 1)
        },
        "masked": list(brain.interface.masked_outputs),
        "neurons": neurons,
        "links": [
            # Through text, so that a weight is as short as 32 bits allow.
            [sources[source], neurons[target], float(str(np.float32(weight)))]
            for source, target, weight in brain.links.tolist()
        ],
        "modes": [_write_mode(mode, brain.interface, neurons) for mode in brain.modes],
        "meanings": {key: table for key, table in meanings.items() if table and with_meanings},
    }
    kept = {key: value for key, value in body.items() if value or key in ("sensors", "links")}
    return {"format": 2 if _needs_format_2(brain) else 1, **origin, **kept}


def _needs_format_2(brain: Brain) -> str | None:
    features = {
        "a mode with both a task and a preference": brain.is_told_task and brain.has_preferences,
        "a mode with a name": any(mode.name for mode in brain.modes),
        "a masked action": brain.interface.masked_outputs,
        "a brain with limits": any(brain.interface.limits),
        "a brain with a role": brain.interface.role,
    }
    return next((feature for feature, is_used in features.items() if is_used), None)


def neuron_names(brain: Brain) -> list[str]:
    """The names from the brain's file, or else names that say what each neuron is for."""
    if brain.neuron_names:
        return list(brain.neuron_names)
    names = [f"hidden_{neuron}" for neuron in range(brain.neuron_count)]
    roles = [
        action.name if isinstance(action, Continuous) else f"{action.name}_{choice}"
        for action in brain.interface.actions
        for choice in range(action.neuron_count)
    ]
    for index, mode in enumerate(brain.modes):
        for neuron, role in zip(mode.neurons, [*roles, "preference"]):
            names[neuron] = f"mode{index}_{role}"
    taken = set(brain.interface.sensor_names)
    for neuron in range(brain.neuron_count):
        while names[neuron] in taken:
            names[neuron] += "_"
        taken.add(names[neuron])
    return names


def _write_mode(mode: Mode, interface: Interface, neurons: list[str]) -> dict[str, Any]:
    actions: dict[str, Any] = {}
    for action, part in zip(interface.actions, interface.output_slices):
        names = [neurons[neuron] for neuron in mode.outputs[part]]
        actions[action.name] = names if isinstance(action, Discrete) else names[0]
    data: dict[str, Any] = {"name": mode.name} if mode.name else {}
    data["actions"] = actions
    if mode.task is not None:
        data["task"] = interface.tasks[mode.task]
    if mode.preference is not None:
        data["preference"] = neurons[mode.preference]
    return data


def _layout(value: Any, indent: str = "") -> str:
    """JSON with a line for each link, mode and setting."""
    flat = json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(value, dict) and len(flat) > 100:
        lines = [f"{inner}{_layout(key)}: {_layout(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list) and value and isinstance(value[0], list | dict):
        lines = [inner + _layout(item, inner) for item in value]
    else:
        return flat
    return flat[0] + "\n" + ",\n".join(lines) + "\n" + indent + flat[-1]


def _read_origin(file: _Described) -> Origin:
    return Origin(**{field.name: getattr(file, field.name) for field in fields(Origin)})


def _read_brain(data: Any) -> Brain:
    file = validated(_BrainFile, data)
    sensor_names = list(file.sensors)
    if BIAS.name not in sensor_names and any(link[0] == BIAS.name for link in file.links):
        sensor_names.insert(0, BIAS.name)
    sources = _numbered("sensor or neuron", sensor_names + file.neurons)
    neurons = _numbered("neuron", file.neurons)
    known_sensors = _numbered("sensor", sensor_names)
    for name in file.scaling:
        _find("sensor in 'scaling'", name, known_sensors)
    sensors = tuple(
        Sensor(name, file.meanings.sensors.get(name, ""), **dict(file.scaling.get(name, {})))
        for name in sensor_names
    )
    links = [
        (_find("sensor or neuron", source, sources), _find("neuron", target, neurons), weight)
        for source, target, weight in file.links
    ]
    own_limits, role = Limits(**dict(file.limits)), file.role or ""
    interface = Interface(sensors, _read_actions(file), _read_tasks(file), own_limits, role)
    limits.require_within("action neurons", interface.output_count, limits.ACTION_NEURONS)
    modes = tuple(_read_mode(mode, interface, neurons) for mode in file.modes)
    names = tuple(file.neurons)
    brain = Brain(interface, len(names), np.array(links, LINK), modes, names, _read_origin(file))
    _numbered("mode", brain.mode_names)
    # A name changes nothing that a brain does, so one may be typed into any file.
    unnamed = replace(brain, modes=tuple(mode._replace(name="") for mode in modes))
    if file.format < 2 and (feature := _needs_format_2(unnamed)):
        raise ModewrightError(f'{feature} needs "format": 2.')
    return brain


def _read_actions(file: _BrainFile) -> tuple[Action, ...]:
    named = file.modes[0].actions
    continuous = {name: 0 for name, neurons in named.items() if isinstance(neurons, str)}
    for name, (low, high) in file.ranges.items():
        _find("continuous action in 'ranges'", name, continuous)
        if low > high:
            raise ModewrightError(f"the range of {quoted(name)} must give its low end first.")
    for name in file.limits.exempt:
        _find("action in 'exempt'", name, dict.fromkeys(named, 0))
    for name in file.masked:
        _find("discrete action in 'masked'", name, {n: 0 for n in named if n not in continuous})
    actions: list[Action] = []
    for name, neurons in named.items():
        about = file.meanings.actions.get(name, "")
        if isinstance(neurons, str):
            actions.append(Continuous(name, about, *file.ranges.get(name, ())))
            continue
        choices = file.meanings.choices.get(name, neurons)
        if len(choices) != len(neurons):
            raise ModewrightError(f"the action {quoted(name)} needs one neuron for each choice.")
        kind = Discrete if name in file.meanings.choices else Unnamed
        actions.append(kind(name, choices, about, name in file.masked))
    return tuple(actions)


def _read_tasks(file: _BrainFile) -> tuple[str, ...]:
    told = [mode.task for mode in file.modes if mode.task is not None]
    rivals = Counter(mode.task for mode in file.modes)
    unranked = [m.task for m in file.modes if m.preference is None and rivals[m.task] > 1]
    if None in unranked or 0 < len(told) < len(file.modes):
        raise ModewrightError("either every mode names a task, or every mode names a preference.")
    for task in unranked:
        raise ModewrightError(
            f"the task {quoted(task)} has several modes; each needs a preference."
        )
    tasks = _numbered("task", file.tasks or list(dict.fromkeys(told)))
    for task in told:
        _find("task", task, tasks)
    if told and len(rivals) < len(tasks):
        raise ModewrightError("each of the brain's tasks needs a mode.")
    limits.require_within("tasks", len(tasks), limits.TASKS)
    return tuple(tasks)


def _read_mode(mode: _Mode, interface: Interface, neurons: dict[str, int]) -> Mode:
    shapes = {name: isinstance(each, list) and len(each) for name, each in mode.actions.items()}
    if shapes != {a.name: isinstance(a, Discrete) and a.neuron_count for a in interface.actions}:
        raise ModewrightError("every mode must name the same actions, with as many neurons each.")
    named = [mode.actions[name] for name in interface.action_names]
    outputs = [name for each in named for name in ([each] if isinstance(each, str) else each)]
    return Mode(
        tuple(_find("neuron", name, neurons) for name in outputs),
        None if mode.task is None else interface.tasks.index(mode.task),
        None if mode.preference is None else _find("neuron", mode.preference, neurons),
        mode.name or "",
    )


def _numbered(kind: str, names: list[str]) -> dict[str, int]:
    for name, count in Counter(names).items():
        if count > 1:
            raise ModewrightError(f"{quoted(name)} names more than one {kind}.")
    return {name: index for index, name in enumerate(names)}


def _find(kind: str, name: str, numbered: dict[str, int]) -> int:
    if name not in numbered:
        raise unknown_name(kind, name, numbered)
    return numbered[name]
