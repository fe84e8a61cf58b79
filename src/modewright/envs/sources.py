"""Finding outside environments: by the text after `gym:` or `pettingzoo:`, or from a factory."""

import os
import pkgutil
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError, choose, quoted, require_library, unknown_name

GYM, PETTINGZOO = "gym:", "pettingzoo:"


def is_environment(source: object) -> bool:
    return isinstance(source, str) and source.startswith((GYM, PETTINGZOO))


Recipe = str | Callable[..., Any]
Recipes = Recipe | Sequence[Recipe] | Mapping[str, Recipe]


def from_gymnasium(environments: Recipes, /, **rules: Any) -> GameSpec:
    """A game from a Gymnasium or MO-Gymnasium environment: its id, or a function that makes it.

    Several, in a list or in a table by task name, are the tasks of one game. `rules` are passed to
    each constructor.

    >>> from_gymnasium("FrozenLake-v1", is_slippery=False).scoreboard.names
    ['reward']
    """
    return _game(GYM, environments, rules)


def from_pettingzoo(environments: Recipes, /, **rules: Any) -> GameSpec:
    """A game from a PettingZoo parallel environment: its module, or a function that makes it.

    All agents share one brain. The arguments are as for `from_gymnasium`.
    """
    return _game(PETTINGZOO, environments, rules)


def load_environment(source: str, rules: Mapping[str, Any]) -> GameSpec:
    """`source` is `gym:` or `pettingzoo:`, and then names with commas between them."""
    prefix = GYM if source.startswith(GYM) else PETTINGZOO
    return _game(prefix, [name.strip() for name in source.removeprefix(prefix).split(",")], rules)


def names_a_module(source: str) -> bool:
    """Whether loading this source imports a module that it names, and so runs that code."""
    return ":" in source.removeprefix(GYM)


def _game(prefix: str, environments: Recipes, rules: Mapping[str, Any]) -> GameSpec:
    require_library("gymnasium" if prefix == GYM else "pettingzoo", extra="gym")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    from modewright.envs.environment import describe
    from modewright.envs.factory import Factory

    named = _by_task(environments)
    factories = [Factory(task, _resolved(prefix, recipe), prefix != GYM) for task, recipe in named]
    names = [recipe for task, recipe in named if isinstance(recipe, str) and task == _task(recipe)]
    return describe(factories, rules, prefix + ",".join(names) if len(names) == len(named) else "")


def _by_task(environments: Recipes) -> list[tuple[str, Recipe]]:
    if isinstance(environments, Mapping):
        named = list(environments.items())
    else:
        several = isinstance(environments, list | tuple)
        recipes: Any = environments if several else [environments]
        named = [(_task(recipe), recipe) for recipe in recipes]
    tasks = [task for task, _ in named]
    if not tasks or not all(tasks):
        raise ModewrightError("name an environment, as in gym:CartPole-v1.")
    for task in tasks:
        if tasks.count(task) > 1:
            raise ModewrightError(
                f"{quoted(task)} names more than one task. In Python, pass a table of task names."
            )
    return named


def _task(recipe: Recipe) -> str:
    if isinstance(recipe, str):
        return re.split("[:.]", recipe)[-1]
    name = getattr(getattr(recipe, "func", recipe), "__name__", "")
    return name if name.isidentifier() else "environment"


def _resolved(prefix: str, recipe: Recipe) -> Any:
    if isinstance(recipe, str):
        return _registered(recipe) if prefix == GYM else _parallel_factory(recipe)
    if not callable(recipe):
        raise ModewrightError(
            "pass a name, or a function that makes the environment, since each worker needs its "
            f"own; got {quoted(recipe)}."
        )
    return recipe


def _registered(name: str) -> Any:
    """The entry of an id in Gymnasium's list; or, for `MODULE:NAME`, a class or a function."""
    from gymnasium import registry

    module_name, _, name = name.rpartition(":")
    module = _imported(module_name) if module_name else None
    if name not in registry and callable(getattr(module, name, None)):
        return getattr(module, name)
    if name not in registry and find_spec("mo_gymnasium"):
        import_module("mo_gymnasium")
    return registry[choose("environment", name, registry)]


def _parallel_factory(name: str) -> Any:
    module_name, _, factory = name.partition(":")
    module = _imported(module_name)
    if not callable(getattr(module, factory or "parallel_env", None)):
        raise ModewrightError(
            f"{module_name} has no function {quoted(factory or 'parallel_env')}. Only the parallel "
            "API is supported, so games played in turns are not."
        )
    return getattr(module, factory or "parallel_env")


def _imported(name: str) -> ModuleType:
    from modewright.envs.factory import blaming

    if not all(part.isidentifier() for part in name.split(".")):
        raise ModewrightError(f"{quoted(name)} is not a module's name, such as my_package.my_env.")
    # An installed command, unlike `python`, does not look in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with blaming(f"{name} could not be imported"):
        try:
            return import_module(name)
        except ModuleNotFoundError as error:
            package = sys.modules.get(name.rpartition(".")[0])
            if error.name != name or not hasattr(package, "__path__"):
                raise
            assert package is not None
            known = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
            raise unknown_name("module", name, (each.name for each in known)) from None
