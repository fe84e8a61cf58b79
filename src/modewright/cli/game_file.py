"""`new` and `check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modewright.cli import options
from modewright.cli.output import print_json, print_result
from modewright.core.errors import command


def new(
    file: Annotated[Path, Argument(metavar="F.py", help="The file to write.")],
    force: options.Force = False,
) -> None:
    """Write a small working game, to edit into your own."""
    from modewright.runs.game_file import new

    new(file, force=force)
    steps = (command("check", file), command("evolve", file))
    print_result("\n  ".join([f"Wrote {file}. Edit it, and then:", *steps]))


def check(
    game: Annotated[str, Argument(metavar="GAME", help=options.GAME_HELP)],
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A rule as rules.NAME, or compiled=false."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Play a game as plain Python and compiled, and show each fault at its line."""
    from modewright.runs.game_file import check

    summary = check(game, **options.rules_in(assignments, "compiled"))
    if as_json:
        print_json({"passed": True, "summary": summary})
    else:
        print_result(summary)
