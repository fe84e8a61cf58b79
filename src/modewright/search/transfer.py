"""Carrying a brain into a game that has changed. Whatever keeps its name acts as it did."""

from collections.abc import Sequence

import numpy as np

from modewright.brain import BIAS, Action, Brain, Discrete, Interface, Mode
from modewright.brain.network import LINK
from modewright.core.limits import LINKS, MAGNITUDE
from modewright.search.construction import side_by_side

Link = tuple[int, int, float]

# A new choice starts as a copy of an old one that is this much less wanted, so that it is never
# taken, and yet is only a small step away.
_RELUCTANCE = 0.1


def transferred(brain: Brain, game: Interface, new_sensors: Sequence[str]) -> Brain:
    """`brain` on the `game`'s own interface.

    Every neuron reads `new_sensors` with a weight of 0, for a search to change. A sensor that has
    gone reads as 0, a new action stays at its middle or its first choice, and a new task is played
    as the first one was.
    """
    first, links = len(game.sensors), _links_on(brain, game)
    # For each neuron, where it stands in the order of updating.
    places = list(map(float, range(brain.neuron_count)))

    def new_neuron(twin: int | None) -> int:
        neuron = len(places)
        if twin is None:
            places.append(neuron)
            links.extend((sensor, neuron, 0) for sensor in range(first))
        else:
            # Just before its twin, it reads the same steps' values.
            places.append(twin - 0.5)
            links.extend([(s, neuron, weight) for s, target, weight in links if target == twin])
            links.append((0, neuron, -_RELUCTANCE))
        return neuron

    def outputs(mode: Mode, action: Action) -> list[int]:
        old = [mode.outputs[i] if i is not None else None for i in matches(brain.interface, action)]
        twin = next((neuron for neuron in old if neuron is not None), None)
        return [new_neuron(twin) if neuron is None else neuron for neuron in old]

    modes = tuple(
        mode._replace(outputs=tuple(n for action in game.actions for n in outputs(mode, action)))
        for mode in brain.modes
    )
    linked = {link[:2] for link in links}
    sensors = [game.sensor_names.index(name) for name in new_sensors]
    if len(links) + len(sensors) * len(places) <= LINKS // 2:
        links += [(s, n, 0) for n in range(len(places)) for s in sensors if (s, n) not in linked]
    moved = Brain(game, len(places), np.array(links, LINK), modes)
    return _with_tasks(moved.keeping(np.argsort(places, kind="stable").tolist()), brain.interface)


def matches(old: Interface, action: Action) -> list[int | None]:
    """For each of an action's neurons, which of the outputs in `old` it was, if any."""
    found: list[int | None] = [None] * action.neuron_count
    for was, part in zip(old.actions, old.output_slices):
        if was.name != action.name or isinstance(was, Discrete) != isinstance(action, Discrete):
            continue
        if isinstance(was, Discrete) and isinstance(action, Discrete):
            by_name = {choice: part.start + index for index, choice in enumerate(was.choices)}
            if by_name.keys() & set(action.choices):
                return [by_name.get(choice) for choice in action.choices]
        # A brain's file need not name the choices, and then their order is all there is.
        if was.neuron_count == action.neuron_count:
            return list(range(part.start, part.stop))
    return found


def _links_on(brain: Brain, game: Interface) -> list[Link]:
    """A sensor whose offset or scale has changed gets the weights that undo the change."""
    rows = {name: row for row, name in enumerate(game.sensor_names)}
    links: list[Link] = []
    for source, target, weight in brain.links.tolist():
        if source >= brain.sensor_count:
            links.append((source - brain.sensor_count + len(rows), target, weight))
        elif (was := brain.interface.sensors[source]).name in rows:
            now = game.sensors[rows[was.name]]
            if now.scale:
                links.append((rows[was.name], target, weight * (was.scale / now.scale)))
            if now.offset != was.offset:
                shift = weight * was.scale * (now.offset - was.offset)
                links.append((rows[BIAS.name], target, shift))
    return [(s, target, min(max(weight, -MAGNITUDE), MAGNITUDE)) for s, target, weight in links]


def _with_tasks(brain: Brain, old: Interface) -> Brain:
    tasks = brain.interface.tasks
    if not brain.is_told_task or tasks == old.tasks:
        return brain
    known = [old.tasks.index(name) if name in old.tasks else 0 for name in tasks]
    return side_by_side([brain.specialist(task) for task in known])
