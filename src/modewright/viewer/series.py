"""Replays as compact text for a page. `web/unpack.js` undoes it.

A *series* is one value for each frame: `{"same": value}`, `{"each": values}`, or
`{"unit": u, "changes": integers}`, whose running total times u gives numbers. Smooth motion makes
the changes small and repetitive, which gzip then shrinks.
"""

import gzip
import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import floor, log10
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modewright.contract.shapes import Rays
from modewright.core.limits import MAGNITUDE, SENSOR_MAGNITUDE
from modewright.viewer.diagram import Diagram
from modewright.viewer.replay import Replay

Series = dict[str, Any]

# Fields that are not lengths. Lengths are kept to a fraction of a pixel.
_UNITS = {"heading": 0.01, "health": 0.005, "age": 0.01, "npc": 1, "of_npc": 1}
_LENGTH_STEPS = 1500
_LEVELS, _PREFERENCE_LEVELS = 12, 100
_SUM_UNIT, _MOST_CHOICES = 0.01, 8


def to_json(data: Any) -> str:
    """JSON of data that may hold NumPy's numbers, as a game's shapes do."""
    return json.dumps(data, separators=(",", ":"), default=lambda value: value.tolist())


def pack(replay: Replay, diagrams: Sequence[Diagram], sensor_names: list[str]) -> str:
    """`diagrams` has one diagram for each NPC."""
    frames = replay.frames
    views = np.array([frame.view for frame in frames])
    unit = float(views[:, 2:].min()) / _LENGTH_STEPS
    lit = _sensors_that_light_rays(replay, sensor_names)
    data = {
        "count": len(frames),
        "view": [_numbers(column, unit) for column in views.T],
        "cut": _numbers([frame.cut for frame in frames]),
        "task": _numbers([frame.task for frame in frames]),
        "histories": list(_histories(replay, unit)),
        "npcs": [_activity(replay, npc, diagram, lit) for npc, diagram in enumerate(diagrams)],
        "pictures": [b64encode(image).decode() for image in replay.pictures.images],
        "stride": replay.pictures.stride,
    }
    return b64encode(gzip.compress(to_json(data).encode(), 6, mtime=0)).decode()


def _histories(replay: Replay, unit: float) -> Iterator[dict[str, Any]]:
    """For each shape: the frames that it is in, its place in their order, and its fields."""
    sightings = defaultdict(list)
    for index, frame in enumerate(replay.frames):
        for order, (key, shape) in enumerate(frame.shapes.items()):
            sightings[key].append((index, order, shape))
    for rows in sightings.values():
        indices, orders, shapes = zip(*rows)
        values = {name: [*map(attrgetter(name), shapes)] for name in vars(shapes[0])}
        yield {
            "kind": type(shapes[0]).__name__,
            "count": len(shapes),
            "frame": _numbers(indices),
            "order": _numbers(orders),
            "fields": {name: _series(values[name], _UNITS.get(name, unit)) for name in values},
        }


def _activity(replay: Replay, npc: int, diagram: Diagram, lit: dict[str, int]) -> dict[str, Any]:
    alive, actions = replay.alive[:, npc], np.nan_to_num(replay.actions[:, :, npc].T)
    sensors, sums = replay.sensors[:, :, npc].T, replay.sums[npc].T
    # What a dead NPC would sense is of no interest, and a brain reads an unsound sensor as 0.
    sensors = np.where(alive & (abs(sensors) <= SENSOR_MAGNITUDE), sensors, 0)
    preference_unit = _unit(sums[diagram.preferences], _PREFERENCE_LEVELS)
    modes = [frame.modes[npc] for frame in replay.frames]
    return {
        "alive": _numbers(alive),
        "mode": _numbers(modes),
        "sensors": [_readable(row) for row in sensors[diagram.sensors]],
        "neurons": [_numbers(row, 1 / _LEVELS) for row in np.tanh(sums[diagram.neurons])],
        "preferences": [_numbers(row, preference_unit) for row in sums[diagram.preferences]],
        "actions": [_readable(row) for row in actions],
        "choices": {
            action: _leading(
                np.take_along_axis(sums, neurons[modes].T, axis=0),
                replay.allowed[action][:, :, npc].T,
            )
            for action, neurons in diagram.choices.items()
        },
        "lit": {name: _numbers(sensors[sensor] != 0) for name, sensor in lit.items()},
    }


def _leading(sums: np.ndarray, allowed: np.ndarray) -> list[tuple[Series, Series, Series]]:
    """Each frame's leading choices, their sums, and if they are allowed, by `[choice, frame]`."""
    leaders = np.sort(np.lexsort((-sums, ~allowed), axis=0)[:_MOST_CHOICES], axis=0)
    rows = zip(leaders, *(np.take_along_axis(each, leaders, axis=0) for each in (sums, allowed)))
    return [
        (_numbers(choice), _numbers(total, _SUM_UNIT), _numbers(may)) for choice, total, may in rows
    ]


def _sensors_that_light_rays(replay: Replay, names: list[str]) -> dict[str, int]:
    shapes = (shape for frame in replay.frames for shape in frame.shapes.values())
    groups = {group for shape in shapes if isinstance(shape, Rays) for group, _ in shape.lights}
    return {name: index for index, name in enumerate(names) if name.rpartition("_")[0] in groups}


def _readable(values: np.ndarray) -> Series:
    """For numbers that are written out: whole, or to about three digits of the largest."""
    is_whole = not (values % 1).any()
    return _numbers(values, 1 if is_whole else 10.0 ** floor(log10(abs(values).max()) - 1.8))


def _unit(values: np.ndarray, levels: int) -> float:
    return float(abs(values).max(initial=0) or 1) / levels


def _series(values: list[Any], unit: float) -> Series:
    if values.count(values[0]) == len(values):
        return {"same": values[0]}
    if isinstance(values[0], int | float | np.number | np.bool_) and None not in values:
        return _numbers(values, 1 if isinstance(values[0], bool | np.bool_) else unit)
    return {"each": values}


def _numbers(values: ArrayLike, unit: float = 1) -> Series:
    scaled = np.nan_to_num(np.asarray(values, np.float64) / unit).clip(-MAGNITUDE, MAGNITUDE)
    levels = scaled.round().astype(np.int64)
    if (levels == levels[0]).all():
        return {"same": levels[0] * unit}
    return {"unit": unit, "changes": np.diff(levels, prepend=0)}
