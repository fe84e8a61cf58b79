"""`report`: the page, with its figures and tables beside it."""

import logging
import re
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from modewright.analysis import history
from modewright.analysis.comparison import EPSILONS, Group, compare, comparisons, leading
from modewright.brain import members_of
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError, command
from modewright.core.files import PathLike, safe_name
from modewright.engines.game import EngineGame
from modewright.reports import charts, figures, findings, roles, tables
from modewright.reports.network import network
from modewright.runs.champion import varies_later
from modewright.runs.folder import Run, is_run
from modewright.runs.report_files import PAGE, replace_report
from modewright.runs.subject import open_subject
from modewright.studies.folder import Study, is_study
from modewright.studies.summary import summarise
from modewright.viewer.front import front_of
from modewright.viewer.page import Source, replay_page

log = logging.getLogger("modewright")

_HISTORY_ROWS = 500

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.filters["split_at_backticks"] = re.compile("`(.+?)`").split
_TEMPLATES.globals.update(figures=figures, network=network, roles=roles, tables=tables)
_TEMPLATES.globals.update(history=history, leading=leading, EPSILONS=EPSILONS)


@dataclass(frozen=True)
class Report:
    path: Path
    findings: list[str]


def report(
    target: PathLike | Run | Study,
    out: PathLike | None = None,
    *,
    game: str | GameSpec | None = None,
    force: bool = False,
) -> Report:
    """Write `report.html`, `figures/` and `tables/` into `out`, by default the target's folder.

    These replace an earlier report's files, with `force` even if edited, and never any others.
    Naming the `game` allows it to be loaded, whoever made the runs.
    """
    path = target.path if isinstance(target, Run | Study) else Path(target)
    if is_study(path):
        page = _of_study(Study(path), game)
    elif is_run(path):
        page = _of_run(
            target.current() if isinstance(target, Run) and not game else Run(path, game)
        )
    else:
        raise ModewrightError(f"{path} is not the folder of a run or of a study.")
    csv = tables.csv_files([both for _, _, both in page["sections"]]) | page.pop("csv", {})
    folder, files = Path(out or path), {f"tables/{name}": text for name, text in csv.items()}

    def save(stem: str, figure: Figure) -> tuple[str, str]:
        name = f"figures/{safe_name(stem).lstrip('.')}.svg"
        files[name] = charts.svg_of(figure)
        return name, b64encode(files[name].encode()).decode()

    with charts.drawing():
        template = _TEMPLATES.get_template("page.html")
        files[PAGE] = template.render(page, is_study=is_study(path), save=save, csv=csv)
    replace_report(folder, files, force)
    return Report(folder / PAGE, page["findings"])


def _of_study(study: Study, named: str | GameSpec | None) -> dict[str, Any]:
    def game_of(group: Group, index: int) -> GameSpec | None:
        """Without the run's folder, the champion itself may name a built-in game."""
        path, run = study.path / group.names[index], group.runs[index]
        try:
            return open_subject(Run(path, named) if is_run(path) else run.brain, named).game()
        except ModewrightError as error:
            log.warning("The preferences of %s are left out: %s", path.name, error)
            return None

    plan, games = study.plan, compare(study)
    names = [both["training"].game for both in games]
    return {
        "title": study.path.resolve().name,
        "about": plan.about,
        "findings": list(findings.of_study(study, games)),
        "plan": plan,
        # Each one's heading, the start of its files' names, and its comparisons.
        "sections": [
            (leading(both).title, f"{name}-" + f"{place}-" * (names.count(name) > 1), both)
            for place, (name, both) in enumerate(zip(names, games), 1)
        ],
        "styles": charts.styles_for({plan.label(a): (a.method_name, a.variant) for a in plan.arms}),
        "game_of": game_of,
    }


def _of_run(run: Run) -> dict[str, Any]:
    game, left_out = None, []
    try:
        game = run.game()
    except ModewrightError as error:
        left_out = [f"The replay, and all else that needs the game, is left out: {error}"]
    if run.manifest.roles:
        return _of_roles(run, game, left_out)
    summary = summarise(run, game, run.settings.workers, _HISTORY_ROWS)
    played, replay, method = game and game.at_stage(run.stages[-1]), "", summary.method
    if isinstance(played, EngineGame):
        left_out = [f"See the champion in its engine: {command('watch', run.path)}"]
    elif played and run.result:
        source = Source("champion", run.path.resolve().name, run.user_rules)
        replay = replay_page(run.champion, played, front=front_of(run, played), source=source)
    elif played:
        source = Source("best so far", run.path.resolve().name, run.user_rules)
        replay = replay_page(summary.brain, played, source=source)
    group = Group(method, method, "", [summary], [run.path.name])
    return {
        "title": run.manifest.name,
        "about": f"{method}, seed {summary.seed}",
        "findings": [*findings.of_run(run, summary), *left_out],
        "replay": replay,
        "result": run.result,
        "varies_later": game and varies_later(game, run.settings),
        "sections": [("The run", "", comparisons(run.manifest.name, [group]))],
        "styles": charts.styles_for({method: (method, "")}),
        "game_of": lambda *_: played,
    }


def _of_roles(run: Run, game: GameSpec | None, left_out: list[str]) -> dict[str, Any]:
    replay = ""
    if game and run.result and not isinstance(game, EngineGame):
        source = Source("champion", run.path.resolve().name, run.user_rules)
        replay = replay_page(run.champion, game, source=source)
    return {
        "title": run.manifest.name,
        "about": f"{run.settings.method_name}, seed {run.settings.seed}",
        "findings": [*roles.findings_of(run), *left_out],
        "replay": replay,
        "run": run,
        "result": run.result,
        "sections": [],
        "champions": [*zip(run.manifest.roles, members_of(run.champion) if run.result else ())],
        "csv": roles.csv_files(run),
    }
