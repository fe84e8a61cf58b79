"""Trials recorded step by step, against which to check the sensors that an engine computes."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from modewright.backends.batch import Lineup, brains_of
from modewright.backends.stepwise import controller_for, steps_of
from modewright.contract.game import GameSpec
from modewright.contract.world import GameWorld, World, open_world
from modewright.core.seeds import reported_seed
from modewright.exporters.model import Model

FORMAT = 1


def write_trace(lineup: Lineup, npcs: list[int], model: Model, game: GameSpec, seed: int) -> str:
    """JSON, with a line for each step of one trial of each task. `model` is what `npcs` play."""
    interface = model.interface
    heading = {
        "format": FORMAT,
        "game": game.name,
        "rules": game.rule_values,
        "sensors": interface.sensor_names,
        "actions": interface.action_names,
        "tasks": interface.tasks,
    }
    with closing(open_world(game)) as world:
        steps = ",\n".join(map(json.dumps, _steps(world, lineup, npcs, model, seed)))
    return json.dumps(heading).removesuffix("}") + f', "steps": [\n{steps}\n]}}\n'


def _steps(world: World, lineup: Lineup, npcs: list[int], model: Model, seed: int) -> Iterator[Any]:
    game, own = world.game, model.interface
    sensors = [game.interface.sensor_names.index(name) for name in own.sensor_names]
    actions = [game.interface.action_names.index(name) for name in own.action_names]
    # Where each member's memory stands among the values that `Controller` gives.
    kept = [
        np.searchsorted(
            brain.needed_neurons(brain.modes), np.array(network.memory) - len(own.sensors)
        )
        for brain, network in zip(brains_of(lineup, game)[npcs[0] :], model.members)
    ]
    outputs = dict(zip(game.interface.action_names, game.interface.output_slices))
    flags = [
        outputs[action.name].start + c for action in model.flags for c in range(action.neuron_count)
    ]
    controller, has_masks = controller_for(world, lineup), flags and len(world.allowed)
    for trial in game.trial_tasks:
        trial_seed = reported_seed(seed, trial)
        for step, forgot in enumerate(steps_of(world, controller, trial, trial_seed)):
            sensed, acted = _plain(world.sensors[sensors].T), _plain(world.actions[actions].T)
            modes = controller.modes.tolist()
            records = [
                {
                    "npc": npc,
                    "reset": bool(forgot[npc]),
                    "sensors": sensed[npc],
                    **({"allowed": world.allowed[flags, npc].tolist()} if has_masks else {}),
                    "actions": acted[npc],
                    "mode": modes[npc],
                    "memory": _plain(controller.values(npc)[kept[npc % len(kept)]]),
                }
                for npc in npcs
                if world.alive[npc]
            ]
            task = own.tasks.index(game.tasks[world.task])
            state = _fields(world.state, world.game.state) if isinstance(world, GameWorld) else None
            yield {"trial": trial, "step": step, "task": task, "state": state, "npcs": records}


def _fields(record: Any, declared: Any) -> Any:
    """A game's state as nested tables, in the shape that the game declares."""
    table = declared[0] if isinstance(declared, tuple) else declared
    if not isinstance(table, Mapping):
        return _plain(record)
    if isinstance(record, tuple):
        return [_fields(each, table) for each in record]
    return {name: _fields(getattr(record, name), each) for name, each in table.items()}


def _plain(numbers: Any) -> Any:
    """Numbers as JSON holds them: as short as their precision allows, and null if not finite."""
    array = np.asarray(numbers)
    if array.dtype.kind != "f":
        return array.tolist()
    return np.where(np.isfinite(array), array.astype(str).astype(float), None).tolist()  # type: ignore[call-overload]
