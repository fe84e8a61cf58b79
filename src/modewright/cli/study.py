"""`study` and `report`."""

from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from modewright.cli import options
from modewright.cli.output import print_json, print_result, say
from modewright.cli.progress import Show, showing_progress
from modewright.core.errors import command, first_few

if TYPE_CHECKING:
    from modewright.studies.folder import Study
    from modewright.studies.workers import StudyUpdate

_MOST_NAMED = 4

Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to make a study's runs on.")
]


def study(
    plan: Annotated[
        str,
        Argument(
            metavar="NAME|F.toml|GAME",
            help="A study's file, a built-in one such as paper-2012, or a game.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The study's folder.")],
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="M|F.py", help="With a GAME: one for each method to compare."),
    ] = None,
    runs: Annotated[int | None, Option(help="Runs of each kind, with seeds 1 to this.")] = None,
    generations: options.Generations = None,
    budget: options.Budget = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    cluster: Cluster = None,
    with_report: Annotated[bool, Option("--report", help="Write the report at the end.")] = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Make many runs, to compare methods or settings: games x methods x variants x seeds."""
    from modewright.runs.settings import merged, parse_assignments, setting_names, unknown_setting
    from modewright.studies.study import study

    flags = {"generations": generations, "budget": budget, "workers": workers}
    table = merged(parse_assignments(assignments or ()), flags)
    # The study checks the rest, since only it knows the settings of a user's method.
    for name in table.keys() & signature(study).parameters.keys() - {"workers"}:
        raise unknown_setting(name, setting_names())
    with showing_progress() as show:
        on_update = study_progress(show)
        made = study(
            plan,
            out,
            methods=methods or (),
            runs=runs,
            cluster=cluster,
            force=force,
            on_update=on_update,
            **table,
        )
    if with_report:
        from modewright.reports.report import report

        say(f"Saved {report(out, force=force).path}")
    print_study(made, as_json)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's or a study's folder.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write into this folder instead.")
    ] = None,
    game: options.Game = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write DIR/report.html, with its figures as SVG and its tables as CSV beside it."""
    from modewright.reports.report import report

    written = report(folder, out, game=game, force=force)
    if as_json:
        print_json({"out": str(written.path), "findings": written.findings})
    else:
        print_result("\n".join([*written.findings, f"Saved {written.path}"]))


def study_progress(show: Show) -> Callable[["StudyUpdate"], None]:
    def on_update(update: "StudyUpdate") -> None:
        running = first_few(update.running, _MOST_NAMED)
        detail = f"{update.failed} failed" + f"; running {running}" * bool(running)
        show(update.done, f"{update.finished} of {update.runs} runs finished", detail)

    return on_update


def print_study(made: "Study", as_json: bool) -> None:
    """Exits 1 if any run failed."""
    summary = made.summary()
    if as_json:
        print_json(summary)
    else:
        print_result(
            "{finished} of {runs} runs finished: {generations:,} generations, {trials:,} trials "
            "and {steps:,} steps.".format(**summary)
        )
        if failed := ", ".join(summary["failed"]):
            print_result(f"Failed: {failed}. Try again: {command('resume', made.path)}")
            print_result("It uses the runs' copies of your code. After an edit, repeat `study`.")
        print_result(f"See the results: {command('report', made.path)}")
    if summary["failed"]:
        raise Exit(1)
