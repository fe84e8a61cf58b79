"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from modewright.core.errors import ModewrightError

GAME_HELP = "ramming, predator-prey, battle, a .py file, engine:DIR, gym:ID or pettingzoo:ID."

Target = Annotated[
    Path,
    Argument(
        metavar="BRAIN.json|DIR",
        help="A brain, a run's folder, or a built-in game's name for the team that comes with it.",
    ),
]
Game = Annotated[str | None, Option(help=f"The game to load: {GAME_HELP}")]
Role = Annotated[
    str | None, Option(metavar="NAME", help="Whose brain, in a game with several roles.")
]
Against = Annotated[
    str | None,
    Option(metavar="BRAIN.json|DIR|random", help="The opponents; also idle, or script."),
]
Assignments = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="A setting, or a game's rule as rules.NAME. `modewright games GAME` lists them all.",
    ),
]
RuleAssignments = Annotated[
    list[str] | None, Option("--set", metavar="rules.NAME=VALUE", help="Change a rule of the game.")
]
Generations = Annotated[int | None, Option(help="Stop at this many generations in all.")]
Budget = Annotated[int | None, Option(metavar="TRIALS", help="Stop at this many trials in all.")]
Time = Annotated[
    str | None, Option(metavar="DURATION", help="Stop after, say, 90s, 5m or 1h in all.")
]
Workers = Annotated[int | None, Option(help="Cores to use. Results do not depend on it.")]
Force = Annotated[bool, Option("--force", help="Overwrite what is there.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]


def rules_in(assignments: list[str] | None, *also: str) -> dict[str, Any]:
    """The `--set` texts, checked, for a command that takes only `rules` and those in `also`."""
    from modewright.runs.settings import check_settings, parse_assignments

    table = parse_assignments(assignments or ())
    for key in table.keys() - {"rules", *also}:
        allowed = " and ".join(["rules", *map(repr, also)])
        raise ModewrightError(f"--set changes only {allowed} here. Did you mean 'rules.{key}'?")
    check_settings(table)
    return table
