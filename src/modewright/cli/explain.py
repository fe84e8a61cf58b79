"""`explain`."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from modewright.cli import options
from modewright.cli.output import print_json, print_result
from modewright.core.errors import ModewrightError, first_few, quoted

if TYPE_CHECKING:
    from modewright.analysis.explanation import Explanation, Memory

_MOST_SENSORS = 12
_POOR_FIDELITY = 0.8


def explain(
    target: options.Target,
    game: options.Game = None,
    names: Annotated[
        list[str] | None,
        Option("--name", metavar="MODE=NAME", help="Name a mode in the brain's file, as 0=fetch."),
    ] = None,
    member: Annotated[int, Option(help="Which brain of a mixed team.")] = 0,
    role: options.Role = None,
    seed: Annotated[int, Option(help="Picks the trials.")] = 0,
    assignments: options.RuleAssignments = None,
    as_json: options.Json = False,
) -> None:
    """Say when each of a brain's modes acts and what it does, and name the modes."""
    from modewright.analysis.explanation import explain
    from modewright.runs.mode_names import name_modes
    from modewright.runs.subject import open_subject

    rules = options.rules_in(assignments).get("rules")
    for text in names or ():
        if "=" not in text:
            raise ModewrightError(f"--name takes MODE=NAME, such as 0=fetch; got {quoted(text)}.")
    if names:
        open_subject(target, game, rules).game()  # A refusal must leave the brain's file as it is.
        pairs = (text.split("=", 1) for text in names)
        name_modes(target, {old.strip(): new for old, new in pairs}, member=member, role=role)
    explanation = explain(target, game=game, rules=rules, member=member, role=role, seed=seed)
    if as_json:
        print_json(asdict(explanation))
    else:
        _print(explanation)


def _print(told: "Explanation") -> None:
    who = f", member {told.member} of {told.members} (see --member)" * (told.members > 1)
    print_result(f"{told.game}{who}, over {told.steps:,} steps of fresh trials")
    for mode in told.modes:
        stretch = f", {mode.lasts:.3g} at a stretch" * (0 < mode.share < 1)
        print_result(f"\n{mode.name}: {_percent(mode.share)} of the steps{stretch}")
        _line("  when  ", *re.split("; (?=or |but )", mode.when))
        _line("  does  ", *mode.does.split("; "))
    print_result("")
    if len(told.modes) > 1:
        doubt = " No short rules do much better." * (told.fidelity < _POOR_FIDELITY)
        _line("Fidelity   ", f"the rules give the mode in {told.fidelity:.1%} of the steps.{doubt}")
    if told.changes:
        changes = (f"{c.before} to {c.after} ({_percent(c.share)})" for c in told.changes)
        _line("Changes    ", ", ".join(changes))
    _line("Remembers  ", _memory(told.memory))
    _line("Uses       ", _shares(told.uses) or "no sensor")
    _line("Ignores    ", first_few(told.ignores, 4 * _MOST_SENSORS) or "no sensor")


def _memory(memory: "Memory") -> str:
    if memory.steps == 0:
        return "nothing that matters"
    span = "more than 64 steps" if memory.steps is None else f"up to {memory.steps} step"
    span += "s" * (memory.steps not in (None, 1))
    what = f", of {_shares(memory.sensors)}" * bool(memory.sensors)
    return f"{span}{what}. With no memory, {_percent(memory.matters)} of its actions would differ."


def _shares(shares: Mapping[str, float]) -> str:
    return first_few([f"{name} ({_percent(each)})" for name, each in shares.items()], _MOST_SENSORS)


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"


def _line(label: str, *texts: str) -> None:
    indent = " " * len(label)
    for row, text in enumerate(texts):
        first = indent if row else label
        print_result(textwrap.fill(text, 100, initial_indent=first, subsequent_indent=indent))
