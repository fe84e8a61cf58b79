"""Recordings as compact text for a page. `web/unpack.js` undoes it.

A *series* is one value for each frame: `{"same": value}`, `{"each": values}`, or
`{"unit": u, "changes": integers}`, whose running total times u gives numbers. Smooth motion makes
the changes small and repetitive, which gzip then shrinks.
"""

import gzip
import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from modewright.contract.shapes import Rays
from modewright.core.limits import MAGNITUDE
from modewright.viewer.diagram import Diagram
from modewright.viewer.recording import Recording

Series = dict[str, Any]

# Fields that are not lengths. Lengths are kept to a fraction of a pixel.
_UNITS = {"heading": 0.01, "health": 0.005, "age": 0.01, "npc": 1, "of_npc": 1}
_LENGTH_STEPS = 1500
_LEVELS, _PREFERENCE_LEVELS = 12, 100


def to_json(data: Any) -> str:
    """JSON of data that may hold NumPy's numbers, as a game's shapes do."""
    return json.dumps(data, separators=(",", ":"), default=lambda value: value.tolist())


def pack(recording: Recording, diagrams: Sequence[Diagram], sensor_names: list[str]) -> str:
    """`diagrams` has one diagram for each NPC."""
    frames = recording.frames
    views = np.array([frame.view for frame in frames])
    unit = float(views[:, 2:].min()) / _LENGTH_STEPS
    modes = np.array([frame.modes for frame in frames])
    lit = _sensors_that_light_rays(recording, sensor_names)
    data = {
        "count": len(frames),
        "view": [_numbers(column, unit) for column in views.T],
        "cut": _numbers([frame.cut for frame in frames], 1),
        "task": _numbers([frame.task for frame in frames], 1),
        "tracks": _tracks(recording, unit),
        "npcs": [
            _thoughts(recording, npc, diagram, lit) | {"mode": _numbers(modes[:, npc], 1)}
            for npc, diagram in enumerate(diagrams)
        ],
        "pictures": [b64encode(image).decode() for image in recording.pictures.images],
        "stride": recording.pictures.stride,
    }
    return b64encode(gzip.compress(to_json(data).encode(), 6, mtime=0)).decode()


def _tracks(recording: Recording, unit: float) -> list[dict[str, Any]]:
    """Each shape's life: the frames that it is in, its place in their order, and its fields."""
    lives: dict[Hashable, tuple[list[int], list[int], list[Any]]] = defaultdict(
        lambda: ([], [], [])
    )
    for index, frame in enumerate(recording.frames):
        for order, (key, shape) in enumerate(frame.shapes.items()):
            indices, orders, shapes = lives[key]
            indices.append(index)
            orders.append(order)
            shapes.append(shape)
    tracks = []
    for indices, orders, shapes in lives.values():
        series = {
            field.name: _series(
                [*map(attrgetter(field.name), shapes)], _UNITS.get(field.name, unit)
            )
            for field in fields(shapes[0])
        }
        tracks.append(
            {
                "kind": type(shapes[0]).__name__,
                "count": len(shapes),
                "frame": _numbers(indices, 1),
                "order": _numbers(orders, 1),
                "fields": series,
            }
        )
    return tracks


def _thoughts(
    recording: Recording, npc: int, diagram: Diagram, lit: dict[str, int]
) -> dict[str, Any]:
    alive = recording.alive[:, npc]
    # What a dead NPC would sense is of no interest, and would take room.
    sensors = np.where(alive[:, None], recording.sensors[:, :, npc], 0).T
    sums = recording.sums[npc].T
    preference_unit = _unit(sums[diagram.preferences], _PREFERENCE_LEVELS)
    return {
        "alive": _numbers(alive, 1),
        "sensors": [_numbers(row, _unit(row, _LEVELS)) for row in sensors[diagram.sensors]],
        "neurons": [_numbers(row, 1 / _LEVELS) for row in np.tanh(sums[diagram.neurons])],
        "preferences": [_numbers(row, preference_unit) for row in sums[diagram.preferences]],
        "actions": [_actions(row) for row in recording.actions[:, :, npc].T],
        "lit": {name: _numbers(sensors[sensor] != 0, 1) for name, sensor in lit.items()},
    }


def _sensors_that_light_rays(recording: Recording, names: list[str]) -> dict[str, int]:
    shapes = (shape for frame in recording.frames for shape in frame.shapes.values())
    groups = {group for shape in shapes if isinstance(shape, Rays) for group, _ in shape.lights}
    return {name: index for index, name in enumerate(names) if name.rpartition("_")[0] in groups}


def _actions(values: np.ndarray) -> Series:
    whole = bool((values == values.round()).all())
    return _numbers(values, 1 if whole else _unit(values, _LEVELS))


def _unit(values: np.ndarray, levels: int) -> float:
    return float(abs(values).max(initial=0) or 1) / levels


def _series(values: list[Any], unit: float) -> Series:
    is_number = isinstance(values[0], int | float | np.number | np.bool_)
    if values.count(values[0]) == len(values):
        return {"same": values[0]}
    if is_number and None not in values:
        return _numbers(values, 1 if isinstance(values[0], bool | np.bool_) else unit)
    return {"each": values}


def _numbers(values: ArrayLike, unit: float) -> Series:
    scaled = np.nan_to_num(np.asarray(values, np.float64) / unit).clip(-MAGNITUDE, MAGNITUDE)
    levels = scaled.round().astype(np.int64)
    if (levels == levels[0]).all():
        return {"same": levels[0] * unit}
    return {"unit": unit, "changes": np.diff(levels, prepend=0)}
