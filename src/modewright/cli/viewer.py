"""`watch` and `play`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from modewright.cli import options
from modewright.cli.output import print_json, print_result, say

Task = Annotated[str | None, Option(help="The task to open on.")]


def watch(
    target: options.Target,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="F.html|F.gif", help="Write this, and open no browser."),
    ] = None,
    game: options.Game = None,
    task: Task = None,
    seed: Annotated[int, Option(help="Picks the trials, as it does for evaluate.")] = 0,
    trials: Annotated[int | None, Option(help="Trials of each task in a page; usually 3.")] = None,
    steps: Annotated[int | None, Option(help="Steps in a GIF; usually 240.")] = None,
    assignments: options.RuleAssignments = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Replay a brain in the browser; for a run, its champion and its other trade-offs."""
    from modewright.viewer.watch import watch

    rules = options.rules_in(assignments).get("rules")
    path = watch(
        target,
        output,
        game=game,
        rules=rules,
        seed=seed,
        task=task,
        trials=trials,
        steps=steps,
        force=force,
    )
    if as_json:
        print_json({"out": str(path)})
    else:
        print_result(f"Saved {path}")


def play(
    target: options.Target,
    game: options.Game = None,
    task: Task = None,
    seed: Annotated[int | None, Option(help="Picks the starts. Random if left out.")] = None,
    assignments: options.RuleAssignments = None,
    port: Annotated[int, Option(help="The port on 127.0.0.1; 0 takes any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the game in the browser.")] = True,
) -> None:
    """Take the enemy's place, and fight a team by keyboard in the browser."""
    from modewright.viewer.play import play

    def announce(url: str) -> None:
        print_result(url)
        say("The game is at this address. Press Ctrl-C to stop.")

    rules = options.rules_in(assignments).get("rules")
    play(
        target,
        game=game,
        rules=rules,
        seed=seed,
        task=task,
        port=port,
        browser=browser,
        on_ready=announce,
    )
