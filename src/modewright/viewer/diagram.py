"""A brain as a diagram: which sensors and neurons to show, and in which columns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import RandomBrain, ScriptBrain
from modewright.brain import Brain, Discrete
from modewright.brain.file import neuron_names
from modewright.contract.game import GameSpec

# More than these cannot be read in a side panel, and would swell the page.
_MOST_SENSORS, _MOST_HIDDEN, _MOST_MODES, _MOST_OUTPUTS, _MOST_LINKS = 36, 32, 8, 12, 400
# A heavier link only makes up for a faint source.
_HEAVIEST = 2
_INSTEAD = {RandomBrain: "plays at random", ScriptBrain: "follows its script"}


class Diagram(NamedTuple):
    """`sensors` index the game's. The other numbers index the pruned brain's neurons."""

    sensors: list[int]
    neurons: list[int]
    preferences: list[int]
    # For each discrete action, its neurons by [mode, choice].
    choices: dict[int, NDArray[np.intp]]
    data: dict[str, Any]


def diagram_of(brain: Brain) -> Diagram:
    """The sensors and hidden neurons with the heaviest links, and the modes' own neurons."""
    brain = brain.pruned()
    count, links, interface = brain.sensor_count, brain.links, brain.interface
    sizes = np.minimum(abs(links["weight"]), _HEAVIEST)
    weights = np.bincount(links["source"], sizes, count + brain.neuron_count)
    read = np.unique(links["source"][links["source"] < count]).tolist()
    sensors = sorted(sorted(read, key=lambda sensor: -weights[sensor])[:_MOST_SENSORS])
    outputs = _outputs(brain)
    inner = sorted(set(range(brain.neuron_count)) - {n for m in brain.modes for n in m.neurons})
    hidden = sorted(sorted(inner, key=lambda neuron: -weights[count + neuron])[:_MOST_HIDDEN])
    neurons = [*hidden, *outputs]
    place = {node: at for at, node in enumerate([*sensors, *(count + n for n in neurons)])}
    shown = [
        (place[source], place[count + target], weight, source >= count + target)
        for source, target, weight in links.tolist()
        if source in place and count + target in place
    ]
    shown = sorted(shown, key=lambda link: abs(link[2]))[-_MOST_LINKS:]
    depths = [0] * len(sensors) + [1] * len(neurons)
    for source, target, _, recurrent in sorted(shown, key=lambda link: link[1]):
        if not recurrent and source < len(sensors) + len(hidden):
            depths[target] = max(depths[target], depths[source] + 1)
    names = neuron_names(brain)
    modes = enumerate(brain.modes[:_MOST_MODES])
    preferences = {index: mode.preference for index, mode in modes if mode.preference is not None}
    data = {
        "sensors": [vars(interface.sensors[sensor]) for sensor in sensors],
        "hidden": [{"name": names[n], "depth": depths[place[count + n]]} for n in hidden],
        "outputs": list(outputs.values()),
        "links": [
            (source, target, round(weight, 2), back) for source, target, weight, back in shown
        ],
        "modes": mode_names(brain),
        "preferring": list(preferences),
        "size": [len(read), brain.neuron_count, len(links)],
    }
    return Diagram(sensors, neurons, list(preferences.values()), _choices(brain), data)


def diagram_in(game: GameSpec, npc: int, brain: Brain) -> Diagram:
    """For a brain of a lineup. A role's has only some of the game's sensors and actions."""
    diagram, own, whole = diagram_of(brain), brain.interface, game.interface
    actions = [*map(whole.action_names.index, own.action_names)]
    # A script acts while the world moves, which is after a frame is recorded.
    shown = [] if isinstance(brain, ScriptBrain) else actions
    role, side, _ = next((g for g in game.groups if npc in g.npcs), ("", "", None))
    label = f"{role}, {side}" if game.sides[1:] and side != role else role
    return diagram._replace(
        sensors=[whole.sensor_names.index(own.sensor_names[at]) for at in diagram.sensors],
        choices={actions[at]: neurons for at, neurons in diagram.choices.items()},
        data=diagram.data | {"actions": shown, "role": label, "instead": _INSTEAD.get(type(brain))},
    )


def _choices(brain: Brain) -> dict[int, NDArray[np.intp]]:
    actions = brain.interface.actions
    ends = np.cumsum([len(a.choices) if isinstance(a, Discrete) else 1 for a in actions])
    parts = np.split(np.array([mode.outputs for mode in brain.modes]), ends[:-1], axis=1)
    return {at: parts[at] for at, action in enumerate(actions) if isinstance(action, Discrete)}


def mode_names(brain: Brain) -> list[str]:
    def name(index: int, task: int | None) -> str:
        if task is None or brain.modes[index].name:
            return brain.mode_names[index]
        number = f" {index}" if len(brain.modes_for(task)) > 1 else ""
        return f"{brain.interface.tasks[task]} mode{number}"

    return [name(index, mode.task) for index, mode in enumerate(brain.modes)]


def _outputs(brain: Brain) -> dict[int, dict[str, Any]]:
    roles = [
        name
        for action in brain.interface.actions
        for name in (action.choices if isinstance(action, Discrete) else [action.name])
    ]
    outputs: dict[int, dict[str, Any]] = {}
    for index, mode in enumerate(brain.modes[:_MOST_MODES]):
        named = list(zip(mode.outputs, roles))[:_MOST_OUTPUTS]
        for neuron, role in named + [(n, "preference") for n in mode.neurons[len(roles) :]]:
            outputs.setdefault(neuron, {"name": role, "modes": []})["modes"].append(index)
    return outputs
