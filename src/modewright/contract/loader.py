"""Loading a game from a `.py` file, with the modules that lie beside it.

The game's folder becomes a private package, and never joins `sys.path`. So a file called
`random.py` hides nothing, two games may each have a `helpers.py`, and every load reads each file
afresh: Python's bytecode cache would miss an edit made within the same second.
"""

import ast
import builtins
import hashlib
import importlib
import inspect
import linecache
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, nullcontext, suppress
from dataclasses import replace
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, find_spec, module_from_spec, spec_from_file_location
from itertools import accumulate, chain
from pathlib import Path
from traceback import walk_stack
from types import ModuleType
from typing import Any
from weakref import WeakSet

from modewright.contract.files import GameFiles, working_folders
from modewright.contract.game import Game, GameSpec
from modewright.contract.records import Layout
from modewright.core.blame import blamed
from modewright.core.errors import GameError, quoted
from modewright.core.files import PathLike, read_text
from modewright.core.limits import GAME_FILE_BYTES

_NEVER_LOCAL = {"modewright", "numba", "numpy", *sys.stdlib_module_names}
# Imports, tracebacks, debuggers and the kernel cache read files that are not the game's data.
_READERS_FOR_THEMSELVES = (
    *("importlib._bootstrap", "_frozen_importlib", "linecache", "bdb"),
    *("modewright.jit", "modewright.contract.files"),
)
_lock = threading.RLock()
_loaded: WeakSet[Any] = WeakSet()


def load_game_file(path: PathLike, sources: Mapping[Path, str] | None = None) -> Game:
    """Run a Python file, and return its `GAME`. `sources` run in place of those files' own text."""
    with _lock:
        file = Path(path).expanduser().resolve()
        read_text(file, GAME_FILE_BYTES)
        package = _GamePackage(file, sources or {})
        try:
            game = getattr(package.load(), "GAME", None)
            files = package.files.by_name()
            if isinstance(game, Game):
                Layout(game)
        except (Exception, SystemExit) as error:
            message = blamed(error).replace(f"{package.name}.", "")
            raise GameError(f"{path} cannot be loaded:\n{message}") from None
    if not isinstance(game, Game):
        found = "there is none" if game is None else f"it is {quoted(game)}"
        raise GameError(
            f"{path} must set GAME = Game(...), but {found}. "
            "`modewright new FILE.py` writes an example. For a Gymnasium environment, write "
            "gym:FILE.py:CLASS."
        )
    _loaded.update(each for each in _functions(game) if inspect.isfunction(each))
    return replace(game, source=str(file), files=files)


def recorded_source(game: GameSpec) -> str:
    """What loads this game again: nothing, if a function has been replaced since it was loaded."""
    functions = filter(inspect.isfunction, _functions(game)) if isinstance(game, Game) else ()
    is_changed = source_files(game) and not all(each in _loaded for each in functions)
    return "" if is_changed else game.source


def _functions(game: Game) -> tuple[Any, ...]:
    return game.start, game.sense, game.step, game.score


def source_files(game: GameSpec) -> dict[str, bytes]:
    """The game's file, and then its modules and data, by relative names that never lead upwards.

    Written under any folder, they are a copy that does not depend on the originals.
    """
    return dict(game.files) if isinstance(game, Game) else {}


class _GamePackage:
    """Finds and runs the modules of one game, and notes in `files` all that they read."""

    files: GameFiles

    def __init__(self, file: Path, sources: Mapping[Path, str]) -> None:
        self._file, self._sources = file, sources
        self.name = f"game_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"

    def load(self) -> ModuleType:
        _install_audit_hook()
        first, second = working_folders(self._file)
        try:
            return self._load_in(first)
        except FileNotFoundError:
            if second != first:
                with suppress(FileNotFoundError):
                    return self._load_in(second)
            raise

    def _load_in(self, folder: Path) -> ModuleType:
        self._forget_last_load()
        sys.meta_path.insert(0, self)
        package = module_from_spec(ModuleSpec(self.name, None, is_package=True))
        package.__path__ = [str(self._file.parent)]
        sys.modules[self.name] = package
        with nullcontext() if folder == Path.cwd() else chdir(folder):
            self.files = GameFiles(self._file)
            module = importlib.import_module(self._game_module)
        self._add_late_imports()
        return module

    def _add_late_imports(self) -> None:
        """Keep the modules that are imported only inside functions, and so have not run yet."""
        contents = self.files.contents
        waiting = [(file, True) for file in contents if file.suffix == ".py"]
        for importer, has_run in waiting:
            for file in self._imports_of(importer, late_only=has_run):
                if file not in contents and file.is_file():
                    contents[file] = file.read_bytes()
                    waiting.append((file, False))

    def _imports_of(self, importer: Path, late_only: bool) -> Iterator[Path]:
        """The local files that a module may import; if `late_only`, from inside its functions."""
        try:
            tree = ast.parse(self.files.contents[importer])
        except SyntaxError:  # It is reported if the module is ever run.
            return
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        for node in chain.from_iterable(map(ast.walk, functions if late_only else [tree])):
            folder, names = self._file.parent, []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                folder = importer.parents[node.level - 1] if node.level else folder
                names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            for parts in (name.split(".") for name in names):
                if folder != self._file.parent or parts[0] not in _NEVER_LOCAL:
                    for module in accumulate(parts, "{}/{}".format):
                        yield from (folder / f"{module}.py", folder / module / "__init__.py")

    @property
    def _game_module(self) -> str:
        return f"{self.name}.{self._file.stem.replace('.', '_')}"

    def _forget_last_load(self) -> None:
        sys.meta_path[:] = [f for f in sys.meta_path if getattr(f, "name", "") != self.name]
        for name in [name for name in sys.modules if name.partition(".")[0] == self.name]:
            del sys.modules[name]
        PathFinder.invalidate_caches()

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        if name == self._game_module:
            return spec_from_file_location(name, self._file, loader=loader)
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self.name}.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = loader
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = Path(str(module.__file__))
        source = self.files.contents[file] = file.read_bytes()
        code = compile(self._sources.get(file, source), file, "exec", dont_inherit=True)
        # Tracebacks must show the lines that ran, even if the file is edited meanwhile.
        lines = decode_source(source).splitlines(keepends=True)
        linecache.cache[str(file)] = (len(source), None, lines, str(file))
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(code, vars(module))

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        first = name.partition(".")[0]
        if level or not self._is_local(first):
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.name}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.name}.{first}"]

    def _is_local(self, name: str) -> bool:
        spec = name not in _NEVER_LOCAL and PathFinder.find_spec(name, [str(self._file.parent)])
        if not spec or spec.has_location:
            return bool(spec)
        # As in Python, a folder with no `__init__.py` yields to an installed package.
        installed = find_spec(name)
        return not (installed and installed.has_location)


@cache
def _install_audit_hook() -> None:
    # An audit hook cannot be removed, so there is one for the whole process.
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Tell a game's `files` of each file that it opens, whenever and through whatever library."""
    if event not in ("open", "sqlite3.connect") or isinstance(arguments[0], int):
        return
    for frame, _ in walk_stack(sys._getframe().f_back):
        if str(frame.f_globals.get("__name__")).startswith(_READERS_FOR_THEMSELVES):
            return
        package = getattr(frame.f_builtins.get("__import__"), "__self__", None)
        if isinstance(package, _GamePackage):
            writes = event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_CREAT))
            package.files.note_open(Path(os.fsdecode(arguments[0])), writes)
            return
