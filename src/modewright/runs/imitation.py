"""A first brain that acts like a recording, or like a Python function."""

import inspect
import logging
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM
from modewright.backends.checker import check_if_changed
from modewright.backends.fresh import share_of_time
from modewright.backends.recording import Recording, Singles
from modewright.brain import Action, Brain, Discrete, Interface
from modewright.core.blame import blamed
from modewright.core.errors import ModewrightError, choose, quoted, unknown_name
from modewright.core.files import naming
from modewright.core.seeds import Purpose
from modewright.runs.examples import read_examples
from modewright.runs.settings import FUNCTION, Settings, function_in
from modewright.search.cloning import FEWEST_EXAMPLES, Examples, cloned, dagger
from modewright.search.methods import run_file
from modewright.search.search import Search

log = logging.getLogger("modewright")

Teacher = Callable[..., Any]

_MOST_EXAMPLES = 200_000
# Of what is left of a run's time limit: for asking a function, and for the whole imitation.
_SHARES_OF_TIME = 0.35, 0.5


def imitating(
    search: Search, settings: Settings, teacher: Teacher | None, apart: bool, deadline: float | None
) -> tuple[list[Brain], list[Examples]]:
    """For each task, a brain and its examples. Unless tasks are learnt `apart`, all share one."""
    game, stage, has_modes = search.game, search.stages[-1], search.method.has_modes
    source, interface = str(settings.imitate), game.interface
    random = np.random.default_rng([settings.seed, Purpose.TRAIN])
    asked_by, fitted_by = (share_of_time(share, deadline) for share in _SHARES_OF_TIME)
    if teacher or function_in(source) or source.startswith(FUNCTION):
        asked = _Teacher(teacher or _load_function(source), interface)
        check_if_changed(game)
        with open_backend(game, settings.workers) as backend:
            log.info("Learning from %s...", asked.name)
            examples = dagger(asked.actions, backend, RANDOM, [stage], random, asked_by)
        asked.note_any_clipping()
    else:
        examples = read_examples(Path(source), interface)
        log.info("Learning from %s steps of play...", f"{len(examples.tasks):,}")
    if len(examples.tasks) > _MOST_EXAMPLES:
        examples = examples.only(np.sort(random.permutation(len(examples.tasks))[:_MOST_EXAMPLES]))
    by_task = examples.by_task(interface) if apart else [examples] * len(interface.tasks)
    brains: list[Brain] = []
    for name, own in zip(interface.tasks, by_task):
        if len(own.tasks) < FEWEST_EXAMPLES:
            raise ModewrightError(f"{source}: {len(own.tasks)} steps are too few to learn from.")
        if brains and own is by_task[0]:
            brains.append(brains[0])
            continue
        brain, agreement = cloned(interface, own, has_modes, random, fitted_by)
        place = f" in {name}" * (own is not examples)
        log.info("The first brain acts alike on %.0f%% of unseen steps%s.", 100 * agreement, place)
        brains.append(brain)
    return brains, by_task


def _load_function(source: str) -> Teacher:
    if not (found := function_in(source)):
        raise ModewrightError(f"{quoted(source)} was a Python object. Pass it as `imitate`.")
    file, name = found
    functions = {k: v for k, v in vars(run_file(Path(file))).items() if callable(v) and k[0] != "_"}
    if not name:
        raise ModewrightError(f"say which function to imitate, as {Path(file).name}:FUNCTION.")
    if name not in functions:
        with naming(file):
            raise unknown_name("function", name, functions)
    return functions[name]


class Readings(dict[str, Any]):
    """Sensors by name, as keys or as attributes. A group's name gives a list."""

    def __missing__(self, name: str) -> list[float]:
        group: list[float] = []
        while (key := f"{name}_{len(group)}") in self:
            group.append(self[key])
        if not group:
            raise unknown_name("sensor", str(name), self)
        return group

    def __getattr__(self, name: str) -> Any:
        if re.fullmatch("__.*__", name):
            raise AttributeError(name)
        return self[name]


class _Teacher:
    def __init__(self, function: Teacher, interface: Interface) -> None:
        self._function, self._interface = function, interface
        self.name = getattr(function, "__name__", "the function")
        parameters = inspect.signature(function).parameters
        self._takes_task = "task" in parameters
        self._clipped: set[str] = set()

    def actions(self, seen: Recording) -> Singles:
        steps = zip(seen.while_alive(seen.sensors).tolist(), seen.while_alive(seen.tasks).tolist())
        return np.array([self._answer(*each) for each in steps], np.float32)

    def _answer(self, sensors: list[float], task: int) -> list[float]:
        interface = self._interface
        readings = Readings(zip(interface.sensor_names[1:], sensors[1:]))
        told = {"task": interface.tasks[task]} if self._takes_task else {}
        try:
            answer = self._function(readings, **told)
        except (Exception, SystemExit) as error:
            raise ModewrightError(
                f"{self.name}(sensors) failed, where `sensors` is one NPC's, by name:\n"
                f"{blamed(error)}"
            ) from None
        try:
            if isinstance(answer, Mapping):
                values = [answer[name] for name in interface.action_names]
            else:
                values = [answer] if np.isscalar(answer) else list(answer)
            return [self._value(*each) for each in zip(interface.actions, values, strict=True)]
        except (KeyError, TypeError, ValueError, OverflowError, ModewrightError):
            forms = ", ".join(map(_form, interface.actions))
            raise ModewrightError(
                f"{self.name} should return {forms}, by name or in that order; got "
                f"{quoted(answer)}."
            ) from None

    def _value(self, action: Action, value: Any) -> float:
        if isinstance(action, Discrete):
            if isinstance(value, str):
                return action.choices.index(choose("choice", value, action.choices))
            return range(action.neuron_count).index(value)
        if np.isnan(value := float(value)):
            raise ValueError
        if not action.low - 1e-5 <= value <= action.high + 1e-5:
            self._clipped.add(action.name)
        return min(max(value, action.low), action.high)

    def note_any_clipping(self) -> None:
        for name in sorted(self._clipped):
            log.warning("%s went beyond the range of %s, and was held within it.", self.name, name)


def _form(action: Action) -> str:
    kind = " or ".join(action.choices) if isinstance(action, Discrete) else "a number"
    return f"{action.name} ({kind})"
