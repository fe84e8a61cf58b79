"""`new` and `check`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modewright.cli import options
from modewright.cli.output import print_json, print_result


def new(
    file: Annotated[Path, Argument(metavar="F.py", help="The file to write.")],
    force: options.Force = False,
) -> None:
    """Write a small working game, to edit into your own."""
    from modewright.runs.game_file import new

    name = shlex.quote(str(new(file, force=force)))
    print_result(
        f"Wrote {name}. Edit it, and then:\n  modewright check {name}\n  modewright evolve {name}"
    )


def check(
    game: Annotated[str, Argument(metavar="GAME", help=options.GAME_HELP)],
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A rule as rules.NAME, or compiled=false."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Play a game as plain Python and then compiled, and show any fault at its line."""
    from modewright.runs.game_file import check

    summary = check(game, **options.rules_in(assignments, "compiled"))
    if as_json:
        print_json({"passed": True, "summary": summary})
    else:
        print_result(summary)
