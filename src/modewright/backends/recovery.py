"""Finding all of a game's faults in one check, though each hides those that come after it.

As in a compiler's error recovery, a faulty line is patched and the game is tried again. A fault
that may be a patch's own doing is patched in turn, and is not reported.
"""

import ast
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path
from time import process_time
from traceback import FrameSummary
from typing import Any

from modewright.backends import patches
from modewright.backends.checker import parts_of_a_check, require_sound_declaration
from modewright.backends.patches import Patch, head_of, quoted_words, statement_at, words_in
from modewright.contract.game import Game, GameSpec
from modewright.contract.loader import load_game_file
from modewright.contract.trial import NEVER_ENDS
from modewright.core.blame import at_lines, lines_named
from modewright.core.errors import GameError, ModewrightError
from modewright.jit.mistakes import RUN_PLAIN

log = logging.getLogger("modewright")

_MOST_FAULTS, _MOST_SECONDS = 20, 60
# How long a trial lasts once its own end is lost.
_STEPS = 300
# Faults that no made-up value can cause.
_CERTAIN = re.compile(
    "unknown field|no field|is not defined|module '.*' has no|randomness|rules are shared|"
    "may change during|cannot be used here|no compiled form|generator expression|take no `key`|"
    "compared with text|f-string|move the import|call itself"
)
# Faults that come of removing too much from a declaration.
_LACKING = re.compile(r"at least one|has no objective|missing \d+ required|must set GAME")


def all_faults(
    error: GameError, path: Path, configure: Callable[[GameSpec], GameSpec]
) -> GameError:
    """`error`, from checking `configure` of the game in this file, and the faults behind it."""
    recovery = _Recovery(path.expanduser().resolve(), configure)
    log.info("There is a fault. Looking for more.")
    log.addFilter(_is_warning)
    try:
        # A file that cannot be read or parsed gets no patches.
        with suppress(OSError, SyntaxError, ValueError, RecursionError):
            recovery.run(str(error))
    except KeyboardInterrupt:
        log.warning("%s", "\n\n".join(recovery.faults))
        raise
    finally:
        log.removeFilter(_is_warning)
    text = "\n\n".join(recovery.faults or [str(error)])
    # The advice is given once, after the last fault that it applies to.
    return type(error)(text.replace(f"\n{RUN_PLAIN}", "", text.count(RUN_PLAIN) - 1))


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING


class _Recovery:
    def __init__(self, file: Path, configure: Callable[[GameSpec], GameSpec]) -> None:
        self.faults: list[str] = []
        self._file, self._configure = file, configure
        self._sources: dict[Path, str] = {}
        # The words that the faults at each line have quoted.
        self._seen: dict[tuple[Path, int], set[str]] = {}
        # Names with made-up values, by function; "" is for those of a module or a declaration.
        self._made_up: set[tuple[str, str]] = set()
        # The words of code that no longer runs.
        self._lost: set[str] = set()

    def run(self, first: str) -> None:
        deadline, is_first = process_time() + _MOST_SECONDS, True
        while len(self.faults) < _MOST_FAULTS and process_time() < deadline:
            game = self._loaded(self._sources)
            if isinstance(game, str):
                has_moved = self._step_over_declaration(game)
            else:
                # A part with a fault that has no patch must not hide the next.
                texts = _failures(self._ending(game))
                has_moved = (is_first and self._step_over(first, True)) or any(
                    self._step_over(text, False) for text in texts
                )
            if not has_moved:
                return
            is_first = False

    def _loaded(self, sources: dict[Path, str]) -> Game | str:
        """The game, or else its first fault."""
        try:
            game = self._configure(load_game_file(self._file, sources))
            require_sound_declaration(game)
        except ModewrightError as error:
            return str(error).split("\n\n")[0]
        assert isinstance(game, Game)
        return game

    def _ending(self, game: Game) -> Game:
        own_step = game.step

        def step(state: Any, rules: Any, actions: Any) -> None:
            own_step(state, rules, actions)
            state.done |= state.clock >= _STEPS

        return replace(game, step=step) if "done" in self._lost else game

    def _step_over_declaration(self, fault: str) -> bool:
        """Report a fault at the part whose patch removes it, and say whether there is one."""
        reason, places = fault.rpartition("\n")[2], self._places(fault)
        file, line = places[-1] if places else (self._file, 0)
        source, names, place = self._source(file), quoted_words(reason), line
        is_syntax = bool(re.match(r"(Syntax|Indentation|Tab)Error", reason))
        guesses = list(
            patches.syntax_patches(source, line)
            if is_syntax
            else (
                *patches.declaration_patches(source, line, reason),
                *patches.statement_patches(source, line, reason),
            )
        )
        is_news = not (self._is_made_up(names) or self._follows_a_patch(places, reason))
        found = None
        for patch in (each for each in guesses if each.source != source):
            outcome = self._loaded(self._sources | {file: patch.source})
            then = outcome.rpartition("\n")[2] if isinstance(outcome, str) else ""
            is_spoilt = _LACKING.search(then) or (
                patch.changed and quoted_words(then) & words_in(patch.changed)
            )
            if is_syntax or not (outcome == fault or (is_spoilt and patch.line != line)):
                found = patch
                break
        place = next((each.line for each in (found, *guesses) if each), line)
        if place != line:
            lines = at_lines([FrameSummary(str(file), place, "<module>")], reason)
            fault = f"{self._file.name} cannot be loaded:\n{lines}"
        if is_news and fault not in self.faults and not (self.faults and _LACKING.search(reason)):
            self.faults.append(fault)
        if found:
            self._apply(file, found)
        return bool(found)

    def _step_over(self, text: str, is_first: bool) -> bool:
        """Report the new faults among those of one error, and say whether any has a patch."""
        waiting: dict[tuple[Path, int], str] = {}
        had_end = "done" not in self._lost
        for fault in text.split("\n\n"):
            reason = fault.removesuffix(f"\n{RUN_PLAIN}").rpartition("\n")[2]
            places = self._places(fault)
            if is_first or (places and self._is_news(places, reason)):
                self.faults.append(fault)
            if places:
                self._seen.setdefault(places[-1], set()).update(quoted_words(reason))
                waiting.setdefault(places[-1], reason)
            if NEVER_ENDS in reason:
                self._lost.add("done")
        has_moved = had_end and "done" in self._lost
        for (file, line), reason in waiting.items():
            source = self._source(file)
            # One guess at a name is enough: two near ones would take turns for ever.
            reason = "" if _is_a_guess(file, line, reason) else reason
            for patch in patches.statement_patches(source, line, reason):
                if patch.source != source:
                    self._apply(file, patch)
                    has_moved = True
                    break
        return has_moved

    def _is_news(self, places: list[tuple[Path, int]], reason: str) -> bool:
        (file, line), names = places[-1], quoted_words(reason)
        seen = self._seen.get((file, line))
        if sensor := re.match(r"the sensor '(\w+?)(_\d+)?' (is never|was not) written", reason):
            return not (names <= (seen or set()) or {sensor[1], *names} & self._lost)
        if NEVER_ENDS in reason:
            return "done" not in self._lost
        if not _CERTAIN.search(reason):
            return seen is None and not self._follows_a_patch(places, reason)
        if name := patches.misspelt_name(reason):
            is_old = name in (seen or ()) or self._is_made_up({name})
            return not (is_old or _is_a_guess(file, line, reason))
        return seen is None

    def _is_made_up(self, names: set[str]) -> bool:
        return any(("", name) in self._made_up for name in names)

    def _follows_a_patch(self, places: list[tuple[Path, int]], reason: str) -> bool:
        """Whether the code at any of these lines, which called each other, uses a made-up value."""
        for file, line in places if self._sources and "SyntaxError" not in reason else ():
            try:
                tree = ast.parse(self._source(file))
            except SyntaxError:
                continue
            if "seems never to end" in reason:
                loops = [each for each in ast.walk(tree) if isinstance(each, ast.While)]
                patched = [at for path, at in self._seen if path == file]
                if any(
                    statement_at(e, line) and statement_at(e, at) for e in loops for at in patched
                ):
                    return True
            statement = statement_at(tree, line)
            if statement is None or isinstance(statement, ast.FunctionDef):
                continue
            parts = [head_of(statement)]
            if (file, line) == places[-1]:
                parts = _suspects(parts[0], reason) or parts
            if self._spread(tree, _function_at(tree, line)) & set().union(*map(_names_in, parts)):
                return True
        return False

    def _spread(self, tree: ast.Module, scope: str) -> set[str]:
        """The names that, in one function, have a made-up value or one computed from such."""
        made_up, count = set(self._made_up), -1
        statements = [
            (getattr(top, "name", ""), node)
            for top in tree.body
            for node in ast.walk(top)
            if isinstance(node, ast.Assign | ast.AugAssign | ast.For | ast.Return)
        ]
        while count < len(made_up):
            count = len(made_up)
            for own, node in statements:
                if any({("", n), (own, n)} & made_up for n in _names_in(head_of(node))):
                    made_up |= _written_by(node, own)
        return {name for owner, name in made_up if owner in ("", scope)}

    def _apply(self, file: Path, patch: Patch) -> None:
        self._sources[file] = patch.source
        self._lost |= _effects_of(patch.removed)
        try:
            tree = ast.parse(patch.source)
        except SyntaxError:
            return
        calls = {f.name: _effects_of(f) for f in tree.body if isinstance(f, ast.FunctionDef)}
        for _ in calls:
            self._lost.update(*(calls[name] for name in self._lost & calls.keys()))
        if isinstance(patch.changed, ast.stmt):
            self._made_up |= _written_by(patch.changed, _function_at(tree, patch.line))
        elif patch.changed:
            # The part of a declaration that gives its name.
            texts = [each for each in ast.walk(patch.changed) if isinstance(each, ast.Constant)]
            names = {word for each in texts for word in words_in(each)}
            self._made_up |= {("", name) for name in names}

    def _places(self, fault: str) -> list[tuple[Path, int]]:
        """The lines that a message names in the game's own files."""
        return [
            (file, line)
            for file, line in lines_named(fault)
            if file.is_relative_to(self._file.parent) and "site-packages" not in file.parts
        ]

    def _source(self, file: Path) -> str:
        return self._sources.get(file) or _read(file)


def _read(file: Path) -> str:
    return decode_source(file.read_bytes())


def _is_a_guess(file: Path, line: int, reason: str) -> bool:
    """Whether the fault is an unknown name that a patch wrote, and the user did not."""
    name = patches.misspelt_name(reason)
    return bool(name) and name not in re.findall(r"\w+", _read(file).split("\n")[line - 1])


def _failures(game: Game) -> Iterator[str]:
    for part in parts_of_a_check(game).values():
        try:
            part()
        except ModewrightError as error:
            yield str(error)


def _effects_of(node: ast.AST | None) -> set[str]:
    """Words for all that this code may call, sense or end. A field often has a sensor's name."""
    text = re.sub(
        r"\b(state|rules|actions)(\.(?!done\b)\w+)+", "", ast.unparse(node) if node else ""
    )
    return set(re.findall(r"\w+", text))


def _function_at(tree: ast.Module, line: int) -> str:
    return next((getattr(top, "name", "") for top in tree.body if statement_at(top, line)), "")


def _names_in(node: ast.AST) -> set[str]:
    return {getattr(each, "id", "") or getattr(each, "attr", "") for each in ast.walk(node)} - {""}


def _written_by(statement: ast.AST, scope: str) -> set[tuple[str, str]]:
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add((scope, node.id))
        elif isinstance(node, ast.alias):
            names.add((scope, node.asname or node.name.partition(".")[0]))
        elif isinstance(node, ast.Return):
            names.add(("", scope))
    return names


def _suspects(node: ast.AST, reason: str) -> list[ast.AST]:
    """The parts that can raise this error, where that is known."""
    inner = list(ast.walk(node))
    if reason.startswith("IndexError"):
        return [each for each in inner if isinstance(each, ast.Subscript)]
    divisions = ast.Div | ast.FloorDiv | ast.Mod
    if reason.startswith("ZeroDivisionError"):
        return [e.right for e in inner if isinstance(e, ast.BinOp) and isinstance(e.op, divisions)]
    return []
