"""The command line: arguments in, text out, and no logic.

Commands import their work when they run, so that `--help` is instant.
"""

import io
import logging
import sys
from typing import Annotated

import typer

from modewright.cli import evaluate, evolve, explain, game_file, games, study, viewer
from modewright.cli.output import MessageHandler, results_only, say
from modewright.core.errors import ModewrightError

app = typer.Typer(
    help="Evolve small neural brains for game characters that balance goals and switch modes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help shows a flag as if it took a value.
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"modewright {version('modewright')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for command in (
    games.games,
    evolve.evolve,
    evolve.resume,
    evaluate.evaluate,
    explain.explain,
    evaluate.pick,
    study.study,
    study.report,
    evaluate.export,
    viewer.watch,
    viewer.play,
    game_file.new,
    game_file.check,
):
    # Left to itself, the list of commands cuts each summary short.
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(results_only()(command))


def main(started: float | None = None) -> None:
    """`started` is the `time.monotonic()` from which `--time` counts."""
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows has a legacy code page, which lacks most characters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("modewright")
    log.addHandler(MessageHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="modewright", obj=started)
    except ModewrightError as error:
        say(f"Error: {error}")
        sys.exit(2)
