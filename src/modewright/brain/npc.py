"""A brain for a Python game to step, with sensors and actions by name."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from modewright.brain.controller import Controller
from modewright.brain.interface import BIAS, Discrete
from modewright.brain.network import Brain, Team
from modewright.core.errors import ModewrightError, quoted, unknown_name


class Npc:
    """One running brain, with its own memory."""

    def __init__(self, brain: Brain, task: str | None = None) -> None:
        if isinstance(brain, Team):
            raise ModewrightError("a mixed team needs an Npc for each of its `members`.")
        self._interface = interface = brain.interface
        self._controller, self._sensors, self._actions = Controller.of(brain, masked=True)
        self._task = task
        self._rows = {name: row for row, name in enumerate(interface.sensor_names)}
        if BIAS.name in self._rows:
            self._sensors[self._rows.pop(BIAS.name)] = 1
        self._told, self._mode_names = brain.is_told_task, brain.mode_names
        allowed = self._controller.allowed[:, 0]
        self._masks = {name: allowed[part] for name, part in interface.discrete_outputs.items()}

    @property
    def mode(self) -> str:
        """The name of the mode that acted last."""
        return self._mode_names[self._controller.modes[0]]

    def reset(self) -> None:
        self._controller.reset()

    def step(
        self,
        sensors: Mapping[str, float],
        task: str | None = None,
        allowed: Mapping[str, ArrayLike] | None = None,
    ) -> dict[str, float]:
        """The actions by name. A discrete action is the index of its choice.

        A sensor that is NaN or infinite reads as 0. `allowed` gives, for any discrete actions by
        name, a flag for each choice.
        """
        try:
            values = [float(sensors[name]) for name in self._rows]
        except KeyError as error:
            raise ModewrightError(f"the sensor {error} is missing.") from None
        except (TypeError, ValueError, OverflowError):
            raise ModewrightError(
                f"each sensor should be a number; got {quoted(sensors)}."
            ) from None
        with np.errstate(over="ignore"):
            self._sensors[list(self._rows.values())] = values
        self._allow({} if allowed is None else allowed)
        self._act(self._task_index(task or self._task))
        return {
            action.name: int(value) if isinstance(action, Discrete) else value
            for action, value in zip(self._interface.actions, self._actions.tolist())
        }

    def _allow(self, allowed: Mapping[str, ArrayLike]) -> None:
        if not isinstance(allowed, Mapping):
            raise ModewrightError(
                f"`allowed` should be a table of flags by action, among {[*self._masks]}; got "
                f"{quoted(allowed)}."
            )
        self._controller.allowed.fill(True)
        for name, flags in allowed.items():
            if name not in self._masks:
                raise unknown_name("discrete action", name, self._masks)
            mask, given = self._masks[name], np.asarray(flags)
            fits = given.shape == mask.shape and given.dtype.kind in "biuf"
            if not (fits and given.any() and given.min() >= 0):
                raise ModewrightError(
                    f"{quoted(name)} needs a flag for each of its {len(mask)} choices, and at "
                    f"least one must be true; got {quoted(flags)}."
                )
            mask[:] = given

    def _act(self, task: int) -> None:
        self._controller.step(task)

    def _task_index(self, task: str | None) -> int:
        tasks = self._interface.tasks
        if not tasks or (task is None and not self._told):
            return 0
        if task not in tasks:
            raise unknown_name("task", str(task), tasks)
        return tasks.index(task)
