"""Finding outside environments: by the text after `gym:` or `pettingzoo:`, or from a function."""

import os
import pkgutil
import re
import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError, quoted, require_library, unknown_name
from modewright.core.files import is_python_file, read_text
from modewright.core.limits import GAME_FILE_BYTES

GYM, PETTINGZOO = "gym:", "pettingzoo:"
FILE_IN_A_LIST = re.compile(r"(?<![^,])[^,]+\.py(?=$|[:,])", re.IGNORECASE)
# A PettingZoo module stands for the first of these that it has.
_MAKERS = ("parallel_env", "env")
_loaded_versions: dict[str, int] = {}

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
    """A game from a PettingZoo environment: its id or module, or a function that makes it.

    Agents with different spaces or opposed rewards become roles, unless the rules `roles` and
    `sides` say otherwise. The arguments are as for `from_gymnasium`.
    """
    return _game(PETTINGZOO, environments, rules)


def is_environment(source: object) -> bool:
    return isinstance(source, str) and bool(_prefix_of(source))


def load_environment(source: str, rules: Mapping[str, Any], deadline: float | None) -> GameSpec:
    """`source` is a file, or `gym:` or `pettingzoo:` and then names with commas between them."""
    prefix = _prefix_of(source)
    return _game(prefix, _names_in(source.removeprefix(prefix)), rules, deadline)


def is_only_ids(source: str) -> bool:
    """Whether loading this source only looks in Gymnasium's registry, and imports nothing named."""
    return source.startswith(GYM) and not any(
        _split(name)[0] or _is_local_module(name) for name in _names_in(source.removeprefix(GYM))
    )


def _prefix_of(source: str) -> str:
    """A file has one if it imports either library and sets no `GAME`. This does not run it."""
    if source.startswith((GYM, PETTINGZOO)):
        return source[: source.index(":") + 1]
    names: set[str] = set()
    if is_python_file(source):
        # The loader of games says what is wrong with a file.
        with suppress(ModewrightError, SyntaxError, ValueError, RecursionError, MemoryError):
            text = read_text(Path(source).expanduser(), GAME_FILE_BYTES)
            names = {name.partition(".")[0] for name in compile(text, source, "exec").co_names}
    if "GAME" in names or names.isdisjoint(["gymnasium", "mo_gymnasium", "pettingzoo"]):
        return ""
    return PETTINGZOO if "pettingzoo" in names else GYM


def _names_in(text: str) -> list[str]:
    is_one_file = os.path.isfile(_split(text)[0])  # noqa: PTH113 - `Path` raises for a long name
    return [text] if is_one_file else [name.strip() for name in text.split(",")]


def _split(name: str) -> tuple[str, str]:
    """The module or file that a name gives, and what it names there. Either may be empty."""
    where, _, member = (name, "", "") if is_python_file(name) else name.rpartition(":")
    return where, member


def _is_local_module(name: str) -> bool:
    return name.isidentifier() and os.path.isfile(f"{name}.py")  # noqa: PTH113


def _game(
    prefix: str, environments: Recipes, rules: Mapping[str, Any], deadline: float | None = None
) -> GameSpec:
    require_library("gymnasium" if prefix == GYM else "pettingzoo", extra="gym")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    from modewright.envs.environment import describe
    from modewright.envs.factory import Factory

    given: Any = (
        environments if isinstance(environments, Mapping | list | tuple) else [environments]
    )
    is_table = isinstance(given, Mapping)
    if not given or not all(given):
        raise ModewrightError("name an environment, as in gym:CartPole-v1.")
    found = [_resolved(prefix, recipe) for recipe in (given.values() if is_table else given)]
    tasks = list(given) if is_table else [_task(name or recipe) for name, recipe in found]
    for task in tasks:
        if tasks.count(task) > 1:
            raise ModewrightError(
                f"{quoted(task)} names more than one task. In Python, pass a table of task names."
            )
    names = [name for name, _ in found]
    source = prefix + ",".join(names) if list(map(_task, names)) == tasks else ""
    factories = [Factory(task, recipe, prefix != GYM) for task, (_, recipe) in zip(tasks, found)]
    return replace(describe(factories, rules, source, deadline), version=_version(names))


def _version(names: Sequence[str]) -> int:
    """A checksum of the user's files among `names`, so that no run resumes across an edit."""
    version = 1
    for module in (_split(name)[0] or name for name in names):
        file = f"{module}.py" if _is_local_module(module) else module
        if is_python_file(file):
            version = zlib.crc32(read_text(Path(file), GAME_FILE_BYTES).encode(), version)
    return version


def _task(recipe: Recipe) -> str:
    if isinstance(recipe, str):
        return re.split("[:.]", recipe)[-1]
    name = getattr(getattr(recipe, "func", recipe), "__name__", "")
    return name if name.isidentifier() else "environment"


def _resolved(prefix: str, recipe: Recipe) -> tuple[str, Any]:
    """The full name that a run records, if there is one, and what makes the environment."""
    if callable(recipe):
        return "", recipe
    if not isinstance(recipe, str):
        raise ModewrightError(
            "pass a name, or a function that makes the environment, since each worker needs its "
            f"own; got {quoted(recipe)}."
        )
    where, member = _split(recipe)
    if not where and _is_module(prefix, member):
        where, member = member, ""
        where = where if prefix == GYM else _full_module(where)
    if is_python_file(where):
        where = str(Path(where).expanduser().resolve())
    module = _imported(where) if where else None
    member = member or _only_environment(prefix, where, module)
    if member not in _registry(prefix) and callable(getattr(module, member, None)):
        maker = getattr(module, member)
    else:
        member, maker = _registered(prefix, member)
    is_implied = where.endswith(recipe) and member in _MAKERS and not is_python_file(where)
    return where if is_implied else f"{where}:{member}".removeprefix(":"), maker


def _is_module(prefix: str, name: str) -> bool:
    """Whether a name with no colon is a module's, and not an id."""
    looks_so = _is_local_module(name) if prefix == GYM else not re.search("[/-]", name)
    return looks_so and not _matching_id(name, _registry(prefix))


def _full_module(name: str) -> str:
    """A bare name such as `connect_four_v3` may be a module of PettingZoo's or of mpe2's."""
    if name.isidentifier() and not (_is_local_module(name) or find_spec(name)):
        for package in ("pettingzoo.classic", "pettingzoo.butterfly", "pettingzoo.sisl", "mpe2"):
            if find_spec(package) and find_spec(f"{package}.{name}"):
                return f"{package}.{name}"
    return name


def _registry(prefix: str) -> Mapping[str, Any]:
    if prefix == GYM:
        return import_module("gymnasium").registry
    # Older releases have none. An environment is played in turns only if it must be.
    in_turns, parallel = (
        getattr(import_module("pettingzoo"), f"{api}_registry", {}) for api in ("aec", "parallel")
    )
    return {**in_turns, **parallel}


def _matching_id(name: str, registry: Mapping[str, Any]) -> str | None:
    """In any letter case, and with `_v1` for `-v1`. Without a version, the latest."""
    wanted = re.compile(re.escape(re.sub(r"_v(?=\d+$)", "-v", name)) + r"(-v\d+)?", re.IGNORECASE)
    matches = [name] if name in registry else filter(wanted.fullmatch, registry)
    return max(matches, key=lambda each: registry[each].version or 0, default=None)


def _registered(prefix: str, name: str) -> tuple[str, Any]:
    # These packages register their environments when they are imported.
    for package in ["mo_gymnasium"] if prefix == GYM else ["mpe2", name.rpartition("/")[0]]:
        if (
            not _matching_id(name, _registry(prefix))
            and package.isidentifier()
            and find_spec(package)
        ):
            _imported(package)
    registry = _registry(prefix)
    found = _matching_id(name, registry)
    if not found:
        raise unknown_name("environment", name, registry)
    # Stored runs know their tasks by the letter case that was typed.
    spelling = name if name.lower() == found.lower() else found
    return spelling, registry[found] if prefix == GYM else registry[found].make


def _only_environment(prefix: str, where: str, module: Any) -> str:
    """The name of the one environment that a module registers, or else defines."""
    for name in _MAKERS if prefix != GYM else ():
        if callable(getattr(module, name, None)):
            return name

    def is_own(maker: Any) -> bool:
        home = (
            maker.partition(":")[0] if isinstance(maker, str) else getattr(maker, "__module__", "")
        )
        return bool(home == module.__name__)

    gymnasium = import_module("gymnasium")
    zoo = None if prefix == GYM else import_module("pettingzoo")
    bases = (zoo.ParallelEnv, zoo.AECEnv) if zoo else (gymnasium.Env,)
    names = [name for name, spec in _registry(prefix).items() if is_own(spec.entry_point)] or [
        name
        for name, each in vars(module).items()
        if isinstance(each, type) and is_own(each)
        if issubclass(each, bases) and not issubclass(each, gymnasium.Wrapper)
    ]
    if len(names) > 1:
        forms = ", ".join(f"{prefix}{where}:{name}" for name in names)
        raise ModewrightError(f"{where} has several environments. Name one: {forms}")
    if not names:
        kinds = " or ".join(base.__name__ for base in bases)
        raise ModewrightError(
            f"{where} defines no {kinds}. To name a function that makes one, write "
            f"{prefix}{where}:FUNCTION."
        )
    return names[0]


def _imported(name: str) -> ModuleType:
    """A module, by its name or its file. Its folder joins `sys.path`, where workers find it too."""
    from modewright.envs.factory import blaming

    file = Path(name) if is_python_file(name) else None
    if file:
        read_text(file, GAME_FILE_BYTES)
    elif not all(part.isidentifier() for part in name.split(".")):
        raise ModewrightError(f"{quoted(name)} is not a module's name, such as my_package.my_env.")
    # An installed command, unlike `python`, does not look in the current folder.
    folder, name = (file.parent, file.stem) if file else (Path.cwd(), name)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    if file and not _is_imported_from(name, file):
        raise ModewrightError(f"Python cannot import {file} by the name {name!r}. Rename it.")
    with blaming(f"{name} could not be imported"):
        try:
            return _as_it_is_now(name)
        except ModuleNotFoundError as error:
            package: Any = sys.modules.get(name.rpartition(".")[0])
            if error.name != name or not hasattr(package, "__path__"):
                raise
            known = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
            raise unknown_name("module", name, (each.name for each in known)) from None


def _as_it_is_now(name: str) -> ModuleType:
    """In a notebook, a file may have been edited since it was last loaded."""
    module = import_module(name)
    file = getattr(module, "__file__", None) or ""
    version = _version([file])
    if _loaded_versions.setdefault(file, version) != version:
        # Bytecode is told from its source by size and whole seconds, which an edit may not change.
        Path(cache_from_source(file)).unlink(missing_ok=True)
        del sys.modules[name], _loaded_versions[file]
        return _as_it_is_now(name)
    return module


def _is_imported_from(name: str, file: Path) -> bool:
    spec = None if "." in name else find_spec(name)
    return bool(spec and spec.origin and Path(spec.origin).resolve() == file)
