"""`games`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from modewright.cli import options
from modewright.cli.output import print_json, print_result, print_table

if TYPE_CHECKING:
    from modewright.contract.game import GameSpec

_DIRECTIONS = {1: "maximise", -1: "minimise", 0: "record"}
_HOW_TO_SET = {
    "rules": ", changed with --set rules.NAME=VALUE",
    "settings": " of a run, changed with --set NAME=VALUE or in the --config file",
}


def games(
    game: Annotated[str | None, Argument(metavar="[GAME]", help=options.GAME_HELP)] = None,
    as_json: options.Json = False,
) -> None:
    """List the games; for one, its tasks, sensors, actions, objectives, rules and settings."""
    from modewright.games import BUILT_IN

    if game is None:
        if as_json:
            print_json({"games": [_described(each) for each in BUILT_IN.values()]})
            return
        print_table(
            ((name, each.about.split(". ")[0] + ".") for name, each in BUILT_IN.items()), ""
        )
        print_result(
            "\nA game can also be a .py file or engine:DIR (see `modewright new`), gym:ID "
            "or pettingzoo:ID."
        )
        return
    from modewright.backends.catalogue import load_game

    described = _described(load_game(game))
    if as_json:
        print_json(described)
        return
    print_result(
        "{name}: {about}\n\nTeam: {team_size}".format(**described) + ", mixed" * described["mixed"]
    )
    for role in described["roles"]:
        sides = " and on ".join(role["sides"])
        print_result(f"Role {role['name']}: {role['team_size']} on the side {sides}")
    for title in ("tasks", "stages"):
        if described[title]:
            print_result(f"{title.capitalize()}: {', '.join(described[title])}")
    details = {
        "objectives": lambda each: each["direction"],
        "actions": lambda each: (
            ", ".join(each.get("choices", ())) or "{low:g} to {high:g}".format(**each)
        ),
        "sensors": lambda each: "",
        "rules": _value_text,
        "settings": _value_text,
    }
    for title, detail in details.items():
        if described[title]:
            print_result(f"\n{title.capitalize()}{_HOW_TO_SET.get(title, '')}:")
            print_table((each["name"], detail(each), each["about"]) for each in described[title])


def _value_text(entry: dict[str, Any]) -> str:
    value = entry["value"]
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value in (None, []) else f"{value:g}" if isinstance(value, float) else str(value)


def _described(game: "GameSpec") -> dict[str, Any]:
    from modewright.contract.roles import role_games
    from modewright.runs.defaults import described_settings

    return {
        "name": game.name,
        "about": game.about,
        "team_size": game.team_size,
        "mixed": game.mixed,
        "roles": [
            {
                "name": name,
                "team_size": role.team_size,
                "sides": [group.side for group in role.places],
                "sensors": role.interface.sensor_names,
                "actions": role.interface.action_names,
                "objectives": role.scoreboard.names,
            }
            for name, role in role_games(game).items()
        ],
        "tasks": list(game.tasks),
        "stages": [stage.name for stage in game.stages],
        "objectives": [
            asdict(each) | {"direction": _DIRECTIONS[each.sign]}
            for each in game.scoreboard.measures
        ],
        "actions": [asdict(action) for action in game.interface.actions],
        "sensors": [asdict(sensor) for sensor in game.interface.sensors],
        "rules": [
            {"name": name, "value": rule.value, "about": rule.about}
            for name, rule in game.rules.items()
        ],
        "settings": described_settings(game),
    }
