"""`new` and `check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modewright.cli import options
from modewright.cli.output import print_json, print_result
from modewright.core.errors import command


def new(
    path: Annotated[Path, Argument(metavar="F.py|DIR", help="The file or the folder to write.")],
    engine: Annotated[
        str | None,
        Option(metavar="godot|csharp|js|c", help="Write a folder, for a game in this engine."),
    ] = None,
    force: options.Force = False,
) -> None:
    """Write a small working game, to edit into your own."""
    from modewright.starters import new

    new(path, engine, force=force)
    game = f"engine:{path}" if engine else path
    steps = (command("check", game), command("evolve", game))
    print_result("\n  ".join([f"Wrote {path}. Edit it, and then:", *steps]))


def check(
    game: Annotated[str, Argument(metavar="GAME", help=options.GAME_HELP)],
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A rule as rules.NAME, or compiled=false."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Play a game as plain Python and compiled, and show each fault at its line."""
    from modewright.runs.check import check

    summary = check(game, **options.rules_in(assignments, "compiled"))
    if as_json:
        print_json({"passed": True, "summary": summary})
    else:
        print_result(summary)
