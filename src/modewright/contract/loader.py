"""Loading a game from a `.py` file, with the modules that lie beside it.

The game's folder becomes a private package, and never joins `sys.path`. So a file called
`random.py` hides nothing, two games may each have a `helpers.py`, and every load reads each file
afresh: Python's bytecode cache would miss an edit made within the same second.
"""

import ast
import builtins
import hashlib
import importlib
import linecache
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, find_spec, module_from_spec, spec_from_file_location
from itertools import accumulate
from pathlib import Path
from traceback import walk_stack
from types import ModuleType
from typing import Any

from modewright.contract.game import Game, GameSpec
from modewright.contract.records import Layout
from modewright.core.blame import blamed
from modewright.core.errors import GameError, quoted
from modewright.core.files import PathLike, read_text
from modewright.core.limits import GAME_FILE_BYTES, require_within

_NEVER_LOCAL = {"modewright", "numba", "numpy", *sys.stdlib_module_names}
_lock = threading.RLock()


def load_game_file(path: PathLike) -> Game:
    """Run a Python file, and return its `GAME`."""
    file = Path(path).expanduser().resolve()
    read_text(file, GAME_FILE_BYTES)
    with _lock:
        folder = _GameFolder(file)
        try:
            game = getattr(folder.load(), "GAME", None)
            if isinstance(game, Game):
                Layout(game)
        except (Exception, SystemExit) as error:
            message = blamed(error).replace(f"{folder.package}.", "")
            raise GameError(f"{path} cannot be loaded:\n{message}") from None
    if not isinstance(game, Game):
        found = "there is none" if game is None else f"it is {quoted(game)}"
        raise GameError(
            f"{path} must set GAME = Game(...), but {found}. "
            "`modewright new FILE.py` writes an example."
        )
    return replace(game, source=str(file), files=dict(folder.files))


def source_files(game: GameSpec) -> dict[str, bytes]:
    """The game's file, and then the modules and data beside it that it uses, by relative path."""
    return dict(game.files) if isinstance(game, Game) else {}


class _GameFolder:
    """Finds and runs the modules of one game, and keeps their source in `files`."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.package = f"game_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
        self.files: dict[str, bytes] = {}

    def load(self) -> ModuleType:
        self._forget_last_load()
        sys.meta_path.insert(0, self)
        package = module_from_spec(ModuleSpec(self.package, None, is_package=True))
        package.__path__ = [str(self._file.parent)]
        sys.modules[self.package] = package
        with noting_reads(self._note_read):
            module = importlib.import_module(self._game_module)
        self._add_late_imports()
        return module

    def _note_read(self, file: Path) -> None:
        """Keep a file that the game reads while it loads, such as a level's map."""
        if file.is_relative_to(self._file.parent) and file.is_file():
            name = file.relative_to(self._file.parent)
            if not any(part.startswith(".") for part in name.parts):
                require_within(f"bytes in {name}", file.stat().st_size, GAME_FILE_BYTES)
                self.files[name.as_posix()] = file.read_bytes()

    def _add_late_imports(self) -> None:
        """Keep the modules that are imported only inside functions, and so have not run yet."""
        waiting = [(name, True) for name in self.files if name.endswith(".py")]
        for name, has_run in waiting:
            for file in imports_of(self._file.parent, name, self.files[name], late_only=has_run):
                if file not in self.files and re.split(r"[./]", file)[0] not in _NEVER_LOCAL:
                    self.files[file] = (self._file.parent / file).read_bytes()
                    waiting.append((file, False))

    @property
    def _game_module(self) -> str:
        return f"{self.package}.{self._file.stem.replace('.', '_')}"

    def _forget_last_load(self) -> None:
        sys.meta_path[:] = [f for f in sys.meta_path if getattr(f, "package", "") != self.package]
        for name in [name for name in sys.modules if name.partition(".")[0] == self.package]:
            del sys.modules[name]
        PathFinder.invalidate_caches()

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        if name == self._game_module:
            return spec_from_file_location(name, self._file, loader=loader)
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self.package}.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = loader
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = Path(str(module.__file__))
        source = self.files[file.relative_to(self._file.parent).as_posix()] = file.read_bytes()
        code = compile(source, file, "exec", dont_inherit=True)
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
        module = __import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{first}"]

    def _is_local(self, name: str) -> bool:
        spec = name not in _NEVER_LOCAL and PathFinder.find_spec(name, [str(self._file.parent)])
        if not spec or spec.has_location:
            return bool(spec)
        # As in Python, a folder with no `__init__.py` yields to an installed package.
        installed = find_spec(name)
        return not (installed and installed.has_location)


_listening = threading.local()


@contextmanager
def noting_reads(note: Callable[[Path], None]) -> Iterator[None]:
    """Call `note` with each file that this thread opens to read, except for other packages' own."""
    _install_hook()
    outer, _listening.note = getattr(_listening, "note", None), note
    try:
        yield
    finally:
        _listening.note = outer


@cache
def _install_hook() -> None:
    # An audit hook cannot be removed, so there is one for the whole process.
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not (note := getattr(_listening, "note", None)):
        return
    path, _, flags = arguments
    if isinstance(path, int) or flags & (os.O_WRONLY | os.O_RDWR) or not _is_the_games_doing():
        return
    with noting_reads(lambda _: None):
        note(Path(os.fsdecode(path)).resolve())


def _is_the_games_doing() -> bool:
    """Whether the innermost import under way is that of one of the game's own modules."""
    for frame, _ in walk_stack(sys._getframe()):
        if frame.f_code.co_name == "<module>" or frame.f_code.co_filename.startswith("<frozen imp"):
            return frame.f_builtins is not vars(builtins)
    return False


def imports_of(folder: Path, name: str, source: bytes, late_only: bool) -> Iterator[str]:
    """The files under `folder` that a module imports; if `late_only`, from inside its functions."""
    with suppress(SyntaxError):  # It is reported if the module is ever run.
        tree = ast.parse(source)
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        for node in (
            node for top in (functions if late_only else [tree]) for node in ast.walk(top)
        ):
            for parts in _modules_named(node, name.split("/")):
                for module in accumulate(parts, "{}/{}".format):
                    files = (f"{module}.py", f"{module}/__init__.py")
                    yield from (file for file in files if (folder / file).is_file())


def _modules_named(node: ast.AST, importer: list[str]) -> list[list[str]]:
    if isinstance(node, ast.Import):
        return [alias.name.split(".") for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        package = importer[: -node.level] if node.level else []
        package += node.module.split(".") if node.module else []
        return [[*package, alias.name] for alias in node.names]
    return []
