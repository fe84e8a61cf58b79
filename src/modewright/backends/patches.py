"""Edits to a game's source that step over one fault, and keep every line's number.

They are guesses, made in memory, and serve only to let a check reach the next fault.
"""

import ast
import builtins
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

from modewright import contract

_MISSPELT = re.compile(
    r"(?:unknown [\w ]+?|no field|no attribute|keyword argument|Error: [\w ]*name) ['`](\w+)['`]"
)
_LIKENESS = 0.6
_KNOWN_NAMES = {*dir(builtins), *dir(math), *dir(contract), *dir(contract.Game)}
_KNOWN_NAMES |= contract.Game.__annotations__.keys() | contract.Game.__dataclass_fields__.keys()
# Python and Numba would drop the branch under a constant, with any faults in it.
_FALSE = "abs(0)"


class Patch(NamedTuple):
    """`source` is the whole file. `removed` no longer runs, and `changed` has a made-up value."""

    source: str
    line: int
    removed: ast.AST | None = None
    changed: ast.AST | None = None


def misspelt_name(reason: str) -> str | None:
    return found[1] if (found := _MISSPELT.search(reason)) else None


def words_in(node: ast.AST | None) -> set[str]:
    return set(re.findall(r"\w+", ast.unparse(node))) if node else set()


def statement_at(tree: ast.AST, line: int) -> Any:
    """The innermost statement that holds a line, or None."""
    holders = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
    ]
    return holders[-1] if holders else None


def head_of(statement: Any) -> ast.AST:
    """A statement without those that it holds."""
    head: ast.AST = getattr(statement, "test", None) or getattr(statement, "iter", statement)
    return head


def syntax_patches(source: str, line: int) -> Iterator[Patch]:
    lines = source.split("\n")
    text = lines[min(line, len(lines)) - 1]
    code, indent = text.partition(" #")[0].rstrip(), text[: len(text) - len(text.lstrip())]
    target = re.match(r"[\w\s,]+=(?!=)", text)
    stand_in = f"{indent}if {_FALSE}:" if code.endswith(":") else f"{indent}pass"
    for guess in (
        *(code + end for end in (":", ")", "]", ",", "):")),
        *(" " * 4 * depth + text.lstrip() for depth in (len(indent) // 4, len(indent) // 4 + 1)),
        target[0] + " 1" if target else stand_in,
    ):
        patched = "\n".join([*lines[: line - 1], guess, *lines[line:]])
        try:
            statement = statement_at(ast.parse(patched), line)
        except SyntaxError as error:
            if (error.lineno or 0) > line:
                yield Patch(patched, line, ast.Name(" ".join(re.findall(r"\w+", text))))
            continue
        yield Patch(patched, line, ast.Name(text), statement if target else None)


def statement_patches(source: str, line: int, reason: str) -> Iterator[Patch]:
    """The least drastic first. One that has been made already changes nothing."""
    tree = ast.parse(source)
    statement = statement_at(tree, line)
    if "seems never to end" in reason:
        loops = [each for each in ast.walk(tree) if isinstance(each, ast.While)]
        statement = [statement, *(each for each in loops if statement_at(each, line))][-1]
    if isinstance(statement, ast.FunctionDef):
        if wanted := re.search(r"must be a function that takes (\(.*\))", reason):
            header = re.compile(rf"(?m)^def {statement.name}\(.*\)(?=.*:)")
            yield Patch(header.sub(f"def {statement.name}{wanted[1]}", source), line)
        return
    if statement is None or _declares(statement):
        return
    head = head_of(statement)
    if renamed := _renamed(source, [head], reason):
        yield Patch(renamed, line)
    if head is not statement and not isinstance(statement, ast.Assert):
        value = "range(1)" if isinstance(statement, ast.For) else _FALSE
        yield Patch(_replaced(source, head, value), line, statement, statement)
    elif isinstance(statement, ast.Assign | ast.AugAssign | ast.Return) and statement.value:
        target = getattr(statement, "targets", [statement])[0]
        ones = "1, " * len(target.elts) if isinstance(target, ast.Tuple) else "1"
        if getattr(target, "attr", "") != "done":  # It would end the trial.
            yield Patch(_replaced(source, statement.value, ones), line, statement.value, statement)
    yield Patch(_replaced(source, statement, "0"), line, statement, statement)


def declaration_patches(source: str, line: int, reason: str) -> Iterator[Patch]:
    """For a fault in loading, at `line` or at none. Each is at the part that may be at fault."""
    tree, names = ast.parse(source), quoted_words(reason)
    outside = [each for each in tree.body if not isinstance(each, ast.FunctionDef)]
    statement = statement_at(tree, line)
    if statement and not _declares(statement):
        outside = [statement]
    parts = sorted(
        (part for each in outside for part in _parts(each)),
        # The smallest, and of a repeated name the last.
        key=lambda part: (len(ast.unparse(part[0])), -part[0].lineno, -part[0].col_offset),
    )
    parts = [
        (whole, value)
        for whole, value in parts
        if names & words_in(whole) or line == whole.lineno != getattr(statement, "lineno", 0)
    ]
    for whole, _ in parts:
        if renamed := _renamed(source, [whole], reason):
            yield Patch(renamed, whole.lineno)
    kind = re.search(r"should be a list of (\w+)", reason)
    for whole, value in parts:
        if kind:
            item = f"__import__('modewright.contract').contract.{kind[1]}"
            for form in ("[{}]", item + "({})"):
                yield Patch(_replaced(source, value, form.format(ast.unparse(value))), whole.lineno)
        for stand_in in ("float", "1") if isinstance(whole, ast.Dict) else ():
            yield Patch(_replaced(source, value, stand_in), whole.lineno, changed=whole)
        nothing = "*()" if whole is value else "**{}"
        yield Patch(_replaced(source, whole, nothing, brackets=False), whole.lineno, changed=whole)


def quoted_words(reason: str) -> set[str]:
    """The words that a message quotes, but for those that it suggests."""
    text = re.split("Did you mean|Valid:|A field is", reason)[0]
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?<!\w)['`](.*?)['`]", text))))


def _declares(statement: ast.AST) -> bool:
    return bool(re.search(r"\bGame\(", ast.unparse(statement)))


def _parts(statement: ast.AST) -> Iterator[tuple[Any, Any]]:
    """Each item, keyword argument and entry of a table, with its value."""
    for node in ast.walk(statement):
        if isinstance(node, ast.List):
            yield from ((item, item) for item in node.elts)
        elif isinstance(node, ast.keyword):
            yield node, node.value
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values):
                if key:
                    entry = ast.copy_location(ast.Dict([key], [value]), key)
                    entry.end_lineno, entry.end_col_offset = value.end_lineno, value.end_col_offset
                    yield entry, value


def _renamed(source: str, nodes: Iterable[Any], reason: str) -> str | None:
    """The source with a misspelt name in these nodes put right, if a name is near enough."""
    if not (name := misspelt_name(reason)):
        return None
    suggested = re.findall(r"Did you mean '(\w+)'", reason)
    known = suggested or sorted({*re.findall(r"\w+", source), *_KNOWN_NAMES} - {name})
    for nearest in get_close_matches(name, known, 1, _LIKENESS):
        for node in nodes:
            text = ast.get_source_segment(source, node) or ""
            if (right := re.sub(rf"\b{name}\b", nearest, text)) != text:
                return _replaced(source, node, right, brackets=False)
    return None


def _replaced(source: str, node: Any, text: str, brackets: bool = True) -> str:
    lines = source.encode().split(b"\n")
    before = b"\n".join([*lines[: node.lineno - 1], lines[node.lineno - 1][: node.col_offset]])
    after = b"\n".join(
        [lines[node.end_lineno - 1][node.end_col_offset :], *lines[node.end_lineno :]]
    )
    text += "\n" * (node.end_lineno - node.lineno - text.count("\n"))
    if brackets:
        with suppress(SyntaxError):
            if ast.unparse(node) == ast.unparse(ast.parse(text.strip())):
                return source
        text = f"({text})"
    return before.decode() + text + after.decode()
