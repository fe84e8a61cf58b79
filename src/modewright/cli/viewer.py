"""`watch`, `play` and `evolve --live`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from modewright.cli import options
from modewright.cli.output import print_json, print_result, say

if TYPE_CHECKING:
    from modewright.runs.loop import OnUpdate, Update

Task = Annotated[str | None, Option(help="The task to open on.")]


def watch(
    target: options.Target,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="F.html|F.gif", help="Write this, and open no browser."),
    ] = None,
    game: options.Game = None,
    against: options.Against = None,
    role: options.Role = None,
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
        against=against,
        role=role,
        seed=seed,
        task=task,
        trials=trials,
        steps=steps,
        force=force,
    )
    if as_json:
        print_json({"out": path and str(path)})
    elif path:
        print_result(f"Saved {path}")


def play(
    target: options.Target,
    game: options.Game = None,
    task: Task = None,
    seed: Annotated[int | None, Option(help="Picks the starts. Random if left out.")] = None,
    role: Annotated[
        str | None, Option(metavar="NAME", help="In a game with roles, the role or side to take.")
    ] = None,
    assignments: options.RuleAssignments = None,
    port: Annotated[int, Option(help="The port on 127.0.0.1; 0 takes any free one.")] = 0,
    record: Annotated[
        Path | None,
        Option(metavar="F.csv", help="Steer an NPC instead, and save your play for --imitate."),
    ] = None,
    force: options.Force = False,
    browser: Annotated[bool, Option(help="Open the game in the browser.")] = True,
) -> None:
    """Fight a team in the browser, by keyboard or touch."""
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
        role=role,
        port=port,
        browser=browser,
        record=record,
        force=force,
        on_ready=announce,
    )


@contextmanager
def followed(on_update: "OnUpdate", live: bool) -> Iterator["OnUpdate"]:
    """`on_update`, which with `live` also feeds a page in the browser."""
    if not live:
        yield on_update
        return
    from modewright.viewer.live import LivePage
    from modewright.viewer.server import open_in_browser

    def announce(url: str) -> None:
        say(f"Follow the run at {url}")
        open_in_browser(url)

    def update_both(update: "Update") -> None:
        page.update(update)
        on_update(update)

    with LivePage(announce) as page:
        yield update_both
