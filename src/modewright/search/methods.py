"""Finding a method by what the user calls it."""

import ast
import hashlib
import inspect
import sys
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from modewright.contract.game import GameSpec
from modewright.core.blame import blamed
from modewright.core.errors import ModewrightError, quoted
from modewright.core.files import is_python_file, read_text
from modewright.core.limits import GAME_FILE_BYTES
from modewright.search.auto.blind import AutoBlind
from modewright.search.auto.method import Auto
from modewright.search.auto.self_play import SelfPlay
from modewright.search.method import Method
from modewright.search.papers import methods as papers
from modewright.search.settings import SearchSettings
from modewright.search.state import State

METHODS: dict[str, type[Method]] = {
    "auto": Auto,
    "auto-blind": AutoBlind,
    "control": papers.Control,
    "multitask": papers.Multitask,
    "multinetwork": papers.Multinetwork,
    "mm-p": papers.ModesFromPrevious,
    "mm-r": papers.RandomModes,
    "mm-d": papers.DuplicateModes,
}

# In front of its name, stands in the settings for a class that was passed from Python.
CLASS = "class:"


def method_for(game: GameSpec, method: type[Method]) -> type[Method]:
    if game.roles and method is not Auto:
        raise ModewrightError(f"{game.name} has roles, and only the method auto can evolve those.")
    return SelfPlay if game.roles else method


def is_users_method(source: str) -> bool:
    return is_python_file(source) or source.startswith(CLASS)


def method_name(source: str) -> str:
    """What folders, brains and reports call a method."""
    return Path(source).stem if is_python_file(source) else source.removeprefix(CLASS)


def load_method(source: str | type[Method]) -> type[Method]:
    """A built-in method's name, a `.py` file that sets `METHOD`, or a class."""
    if not isinstance(source, str):
        return _checked(source, "method")
    if source.startswith(CLASS):
        raise ModewrightError(
            f"the method {quoted(method_name(source))} was a Python class. Pass it as `method`."
        )
    return _from_file(Path(source).expanduser()) if is_python_file(source) else METHODS[source]


def run_file(path: Path) -> ModuleType:
    """A user's Python file, as a module."""
    read_text(path, GAME_FILE_BYTES)
    content = path.read_bytes()
    # pydantic and dataclasses look a class's module up by name.
    spec = spec_from_loader(f"method_{hashlib.sha256(content).hexdigest()[:12]}", None)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    module.__file__ = str(path)
    try:
        exec(compile(content, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise ModewrightError(f"{path} cannot be loaded:\n{blamed(error)}") from None
    return module


def _from_file(path: Path) -> type[Method]:
    module = run_file(path)
    # Under `python -m`, or in a notebook, Python finds modules in the current folder.
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        for name in [node.module or ""] if isinstance(node, ast.ImportFrom) else names:
            is_other = name != path.stem and name not in sys.stdlib_module_names
            if is_other and (path.parent / f"{name}.py").is_file():
                raise ModewrightError(
                    f"{path} imports {name}.py, but a run keeps a copy of one file. Move that code "
                    "into it."
                )
    method = _checked(getattr(module, "METHOD", None), f"{path}: METHOD")
    return type(method.__name__, (method,), {"files": {path.name: path.read_bytes()}})


def _checked(method: Any, name: str) -> type[Method]:
    _require_subclass(name, method, Method)
    _require_subclass(f"{name}.Settings", method.Settings, SearchSettings)
    _require_subclass(f"{name}.State", method.State, State)
    if inspect.isabstract(method):
        raise ModewrightError(f"{name} lacks {', '.join(sorted(method.__abstractmethods__))}.")
    return method


def _require_subclass(name: str, value: Any, base: type) -> None:
    if not (isinstance(value, type) and issubclass(value, base)):
        raise ModewrightError(
            f"{name} should be a subclass of modewright.search.{base.__name__}; "
            f"got {quoted(value)}."
        )
