"""`evolve` and `resume`."""

from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from modewright.cli import options
from modewright.cli.output import number, print_json, print_result, print_table
from modewright.cli.progress import run_progress, showing_progress
from modewright.cli.study import Cluster, print_study, study_progress
from modewright.cli.viewer import followed
from modewright.core.errors import command

if TYPE_CHECKING:
    from modewright.runs.folder import Run

_TRIALS_TO_TELL = 10
_METHODS = (
    "auto (the default), auto-blind, control, multitask, multinetwork, mm-p, mm-r, mm-d, "
    "or a .py file of your own."
)


def evolve(
    context: Context,
    game: Annotated[str | None, Argument(metavar="GAME", help=options.GAME_HELP)] = None,
    method: Annotated[str | None, Option(help=_METHODS)] = None,
    seed: Annotated[int | None, Option(help="Fixes the whole run. Drawn if not given.")] = None,
    generations: options.Generations = None,
    budget: options.Budget = None,
    time: options.Time = None,
    until: Annotated[
        list[str] | None,
        Option(metavar="GOAL", help="Stop once met on fresh trials, as 'back.damage_dealt>=200'."),
    ] = None,
    require: Annotated[
        list[str] | None,
        Option(metavar="GOAL", help="A hard limit on any score, as 'back.damage_received<=10'."),
    ] = None,
    imitate: Annotated[
        str | None,
        Option(metavar="F.csv|F.py:FUNCTION", help="Start from a brain that acts like this."),
    ] = None,
    varied: Annotated[
        bool, Option("--varied", help="Train on the game's mix of varied conditions.")
    ] = False,
    workers: options.Workers = None,
    config: Annotated[Path | None, Option(metavar="F.toml", help="A file of settings.")] = None,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder; runs/GAME-METHOD-SEED if none.")
    ] = None,
    live: Annotated[
        bool, Option("--live", help="Follow the run in the browser, on 127.0.0.1.")
    ] = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Evolve brains for a game, and leave a champion."""
    began = context.obj or monotonic()
    from modewright.runs.evolve import start_run
    from modewright.runs.settings import merged, parse_assignments

    limits = {"generations": generations, "budget": budget, "time": time, "until": until}
    flags = {"method": method, "seed": seed, "workers": workers, "varied": varied or None, **limits}
    flags |= {"require": require, "imitate": imitate}
    given = merged(parse_assignments(assignments or ()), flags)
    with showing_progress() as show, followed(run_progress(show), live) as on_update:
        run = start_run(game, out, config, given, force, on_update, began)
    print_run(run, as_json)


def resume(
    context: Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's or a study's folder.")],
    generations: options.Generations = None,
    budget: options.Budget = None,
    time: options.Time = None,
    workers: options.Workers = None,
    cluster: Cluster = None,
    game: options.Game = None,
    method: Annotated[
        str | None, Option(metavar="FILE.py", help="The method's file, if the run is not your own.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Finish a stopped run or study, or extend a run to a new total."""
    began = context.obj or monotonic()
    from modewright.studies.folder import Study, is_study
    from modewright.studies.study import resume

    with showing_progress() as show:
        resumed = resume(
            folder,
            generations=generations,
            budget=budget,
            time=time,
            workers=workers,
            cluster=cluster,
            game=game,
            method=method,
            began=None if is_study(folder) else began,
            on_update=(study_progress if is_study(folder) else run_progress)(show),
        )
    if isinstance(resumed, Study):
        print_study(resumed, as_json)
    else:
        print_run(resumed, as_json)


def print_run(run: "Run", as_json: bool) -> None:
    from modewright.runs.result import never_played

    summary = run.summary()
    if as_json:
        print_json(summary)
        return
    print_result(
        "{game}, {method}, seed {seed}: {generations:,} generations, {trials:,} trials and "
        "{steps:,} steps in {seconds:.1f} s.".format(**summary)
    )
    if run.settings.until:
        print_result(
            "The goals were met." if summary["stopped_by"] == "until" else "The goals were not met."
        )
    if (passes := summary.get("passed_in_generation")) is not None:
        passed = ", ".join(f"{name} in generation {when}" for name, when in passes.items())
        print_result(
            f"Passed {len(passes)} of {len(run.manifest.stages)}{': ' * bool(passes)}{passed}."
        )
    _print_scores(summary, run.manifest.stage_noun)
    for sentence in never_played(summary["unplayed_tasks"]):
        print_result(sentence)
    if unmet := [goal for goal, is_met in summary["requirements"].items() if not is_met]:
        print_result(f"No brain safely met {' and '.join(unmet)}. The champion came nearest.")
    elif summary["requirements"]:
        print_result(f"The champion meets {' and '.join(summary['requirements'])}.")
    if played := summary["tournament"]:
        print_result(f"The champion against other opponents, on {played['trials']} trials each:")
        rows = [[name, *map(number, table[-1][:-1])] for name, table in played["scores"].items()]
        print_table([["", *played["opponents"][:-1]], *rows])
    if summary["advice"]:
        print_result(summary["advice"])
    print_result(f"Saved as {summary['champion']}. See it: {command('watch', run.path)}")


def _print_scores(summary: dict[str, Any], stage_noun: str) -> None:
    trials, stage = summary["report_trials"], summary["stage"]
    place = f", {stage_noun} {stage}" if stage else ""
    place += ", against the other side's champion" if summary["tournament"] else ""
    print_result(f"On {trials} fresh trials a task{place}, with 95% intervals:")
    columns = {"champion": (summary["scores"], summary["intervals"])}
    for name, scores in summary["baselines"].items():
        label = "random play" if name == "random" else name
        columns[label] = scores, summary["baseline_intervals"].get(name, {})
    rows = [
        [
            name,
            *(
                _cell(scores.get(name), intervals.get(name))
                for scores, intervals in columns.values()
            ),
        ]
        for name in summary["scores"]
    ]
    print_table([["", *columns], *rows])
    if summary["beats_random"] is False:
        doubt = f": {trials} trials are too few to tell" if trials < _TRIALS_TO_TELL else ""
        roles = " or ".join(summary["roles_not_beating_random"])
        print_result(f"The champion has not beaten random play{roles and ' as '}{roles}{doubt}.")


def _cell(mean: float | None, interval: tuple[float, float] | None) -> str:
    if mean is None:
        return ""
    return number(mean) + (f" ({number(interval[0])} to {number(interval[1])})" if interval else "")
