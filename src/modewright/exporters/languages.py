"""How each language writes literals and statements. Whatever a name holds, it is never code."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

_LONGEST_NAME = 48


@dataclass(frozen=True, kw_only=True)
class Language:
    """Texts are patterns for `str.format`. The defaults are the C family's."""

    suffixes: tuple[str, ...]
    number: Callable[[float | np.float32], str] = lambda number: _short(number) + "f"
    string: Callable[[str], str] = json.dumps
    indent: str = "    "
    comment: str = "// {}"
    declare: str = "float {} = {};"
    assign: str = "{} = {};"
    condition: str = "if ({}) {{"
    end: str | None = "}"
    declare_mode: str = "int mode = 0;"
    declare_index: str = "int {} = {};"
    loop: str = "for (int {0} = {1}; {0} < {2}; {0}++) {{"
    either: str = "{} || {}"
    both: str = "({}) && ({})"
    is_null: str = "{} == null"
    # An index as a float.
    real: str = "{}"
    leave: str = "return {};"
    # Rounds to 32 bits, where the language may compute in more and can be told not to.
    rounded: str | None = None
    links_a_statement: int = 1
    # Computes in 64 bits, and so agrees with its engine library only on a brain file's own numbers.
    keeps_digits: bool = False
    # The input itself, or 0 if it is NaN or beyond the limit.
    bounded: str
    tanh: str


def identifiers(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """For each name, a distinct word of `a-z`, `0-9` and `_`. Callers put a prefix before it."""
    used, words = set(taken), []
    for index, name in enumerate(names):
        word = "_".join(re.findall("[a-z0-9]+", name.lower()))[:_LONGEST_NAME] or str(index)
        while word in used:
            word += f"_{index}"
        used.add(word)
        words.append(word)
    return words


def comment(text: str) -> str:
    """`text` as it can stand in a one-line comment of any of the languages."""
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    # `</script>` and `<!--` would end a page's inline script, and `??/` is a backslash in C.
    text = re.sub(r"(?<=<)(?=[/!])|(?<=\?\?)(?=/)", " ", text).rstrip()
    # In C a backslash at the end would draw the next line into the comment.
    return text + "." if text.endswith("\\") else text


def _string(text: str) -> str:
    """A string literal for GDScript, JavaScript or Python."""

    def escaped(character: str) -> str:
        if character in '"\\':
            return "\\" + character
        # No one escape for the higher planes is valid in all three.
        if (character.isprintable() and character != "<") or ord(character) > 0xFFFF:
            return character
        return f"\\u{ord(character):04x}"

    return '"' + "".join(map(escaped, text)) + '"'


def _c_string(text: str) -> str:
    """A C literal of the UTF-8 bytes. `?` is escaped because it starts trigraphs."""
    plain = set(range(ord(" "), ord("~") + 1)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'


def _exact(number: float | np.float32) -> str:
    """The number as a 32-bit float, with enough digits to be the same one in 64 bits."""
    return repr(float(np.float32(number)))


def _short(number: float | np.float32) -> str:
    """The number as a 32-bit float, in as few digits as rounding to 32 bits allows."""
    single = np.float32(number)
    # Some compilers read a literal in 64 bits first, and a few short ones then round wrongly.
    return str(single) if np.float32(float(str(single))) == single else _exact(single)


_PYTHON = Language(
    suffixes=(".py",),
    number=_short,
    string=_string,
    comment="# {}",
    declare="{} = {}",
    assign="{} = {}",
    condition="if {}:",
    end=None,
    declare_mode="mode = 0",
    declare_index="{} = {}",
    loop="for {} in range({}, {}):",
    either="{} or {}",
    both="({}) and ({})",
    is_null="{} is None",
    leave="return {}",
    bounded="{0} if abs({0}) <= {limit} else 0.0",
    tanh="_tanh({})",
)

# Each has a template of the same name, which goes around the steps.
LANGUAGES = {
    "c": Language(
        suffixes=(".h",),
        string=_c_string,
        is_null="{} == NULL",
        real="(float)({})",
        bounded="{snake}_bounded({})",
        tanh="{snake}_tanh({})",
    ),
    "csharp": Language(
        suffixes=(".cs",),
        rounded="(float)({})",
        # Mono stores a variable after every statement, which costs more than the arithmetic.
        links_a_statement=8,
        bounded="{0} >= -{limit}f && {0} <= {limit}f ? {0} : 0.0f",
        tanh="Tanh({})",
    ),
    "gdscript": replace(
        _PYTHON,
        suffixes=(".gd",),
        indent="\t",
        declare="var {}: float = {}",
        declare_index="var {}: int = {}",
        is_null="{} == null",
        keeps_digits=True,
        # `abs` takes any type, and so is slower.
        bounded="{0} if {0} >= -{limit} and {0} <= {limit} else 0.0",
    ),
    "js": Language(
        suffixes=(".js", ".mjs"),
        number=_exact,
        string=_string,
        indent="  ",
        declare="let {} = {};",
        declare_mode="let mode = 0;",
        declare_index="let {} = {};",
        loop="for (let {0} = {1}; {0} < {2}; {0}++) {{",
        rounded="f({})",
        bounded="Math.abs({0}) <= {limit} ? {0} : 0",
        tanh="(cell[0] = {}, tanhOfCell(), cell[0])",
    ),
    "python": _PYTHON,
}
