"""`report`: the page, with its figures and tables beside it."""

import logging
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader

from modewright.analysis.comparison import Comparisons, Group, compare, comparisons
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, require_new, write_atomically
from modewright.reports import findings, look, tidy
from modewright.reports.sections import Section, run_section, study_section
from modewright.runs.folder import Run, is_run
from modewright.runs.subject import open_subject
from modewright.studies.folder import Study, is_study
from modewright.studies.summarising import summarise
from modewright.viewer.front import front_of
from modewright.viewer.page import replay_page

log = logging.getLogger("modewright")

PAGE, FIGURES, TABLES = "report.html", "figures", "tables"
# How a page of ours begins, by which a later report knows that it may replace it.
_OPENING = b'<!doctype html>\n<html lang="en" data-made-by="modewright report">'
_HISTORY_ROWS = 500


@dataclass(frozen=True)
class Report:
    path: Path
    findings: list[str]


@dataclass(frozen=True)
class _Content:
    title: str
    about: str
    findings: list[str]
    games: Sequence[Comparisons]
    sections: list[Section]
    replay: str = ""


def report(
    target: PathLike | Run | Study,
    out: PathLike | None = None,
    *,
    game: str | GameSpec | None = None,
    force: bool = False,
) -> Report:
    """Write `report.html`, `figures/` and `tables/` into `out`, by default the target's folder.

    These replace an earlier report, and anything else only with `force`. Naming the `game` allows
    it to be loaded, whoever made the runs.
    """
    path = target.path if isinstance(target, Run | Study) else Path(target)
    if not (is_study(path) or is_run(path)):
        raise ModewrightError(f"{path} is not the folder of a run or of a study.")
    folder = Path(out or path)
    if not _is_ours(folder / PAGE):
        for name in (PAGE, FIGURES, TABLES):
            require_new(folder / name, force)
    with look.drawing():
        if is_study(path):
            content = _of_study(Study(path), game)
        else:
            content = _of_run(target if isinstance(target, Run) and not game else Run(path, game))
    tables = tidy.csv_files(content.games)
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    environment.filters["base64"] = lambda text: b64encode(text.encode()).decode()
    page = environment.get_template("page.html").render(**vars(content), tables=list(tables))
    write_atomically(folder / PAGE, page)
    for name, text in tables.items():
        write_atomically(folder / TABLES / name, text)
    for part in (part for section in content.sections for part in section.parts if part.svg):
        write_atomically(folder / FIGURES / part.name, part.svg)
    return Report(folder / PAGE, content.findings)


def _is_ours(page: Path) -> bool:
    with suppress(OSError), page.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING
    return False


def _of_study(study: Study, named: str | GameSpec | None) -> _Content:
    plan, games = study.plan, compare(study)
    styles = look.styles_for({plan.label(arm): (arm.method, arm.variant) for arm in plan.arms})
    names = [both["training"].game for both in games]
    sections = [
        study_section(
            both,
            f"{name}-" + f"{place}-" * (names.count(name) > 1),
            styles,
            partial(_game_of, study, named),
        )
        for place, (name, both) in enumerate(zip(names, games), 1)
    ]
    said = list(findings.of_study(study, games))
    return _Content(study.path.resolve().name, plan.about, said, games, sections)


def _game_of(
    study: Study, named: str | GameSpec | None, group: Group, index: int
) -> GameSpec | None:
    """Without the run's folder, the champion itself may name a built-in game."""
    path = study.path / group.names[index]
    try:
        if is_run(path):
            return open_subject(Run(path, named)).game()
        return open_subject(group.runs[index].brain, named).game()
    except ModewrightError as error:
        log.warning("The preferences of %s are left out: %s", path.name, error)
        return None


def _of_run(run: Run) -> _Content:
    game, left_out = None, []
    try:
        game = run.game()
    except ModewrightError as error:
        left_out = [f"The replay, and all else that needs the game, is left out: {error}"]
    summary = summarise(run, game, run.settings.workers, _HISTORY_ROWS)
    name, method = run.manifest.name, run.settings.method
    both = comparisons(name, [Group(method, method, "", [summary], [run.path.name])])
    played, replay = game and game.at_stage(run.stages[-1]), ""
    if played and run.result:
        replay = replay_page(run.champion, played, front=front_of(run, played))
    elif played:
        replay = replay_page(summary.brain, played)
    section = run_section(both, look.styles_for({method: (method, "")}), played)
    said = [*findings.of_run(run, summary), *left_out]
    return _Content(name, f"{method}, seed {run.settings.seed}", said, [both], [section], replay)
