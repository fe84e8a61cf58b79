"""Starting a study, and going on with one."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from modewright.backends.catalogue import is_built_in
from modewright.backends.checker import check_if_changed
from modewright.contract.loader import source_files
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, naming, write_atomically, writing
from modewright.runs.evolve import prepare
from modewright.runs.folder import MANIFEST, GameNotTrusted, Run, is_run, not_trusted
from modewright.runs.loop import Interrupted, lay_out, locked, require_unused
from modewright.runs.manifest import digests
from modewright.runs.settings import check_settings, merged
from modewright.studies.cluster import connected, work_on_cluster
from modewright.studies.folder import FAILURE, PLAN, SUMMARIES, Study, is_study
from modewright.studies.plan import Job, Plan, read_plan
from modewright.studies.work import OnStudyUpdate, Work, work_locally


def study(
    plan: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    methods: Sequence[str] = (),
    runs: int | None = None,
    cluster: str | None = None,
    workers: int | None = None,
    force: bool = False,
    on_update: OnStudyUpdate | None = None,
    **settings: Any,
) -> Study:
    """Make every run of `plan`, a built-in study's name, a TOML file or its table, under `out`.

    `plan` may also be a game, with the `methods` to compare in it.
    Any setting can be a keyword, and wins over the plan's. If `out` holds a part of this study,
    that is kept. A run that fails stops no other: see `Study.failures`.
    """
    check_settings(merged({"workers": workers}))
    path, wanted = Path(out), read_plan(plan, runs, merged(settings), methods)
    files = _checked_games(wanted)
    _require_room(path, wanted, files, force)
    with nullcontext() if cluster is None else connected(cluster) as client, locked(path):
        _require_room(path, wanted, files, force)
        with writing(path):
            (path / SUMMARIES).mkdir(exist_ok=True)
            if force:
                _forget(path, wanted)
        write_atomically(path / PLAN, wanted.as_toml())
        return _finish(
            Study(path), {source: source for source in files}, client, workers, on_update
        )


def resume_study(
    path: PathLike,
    *,
    cluster: str | None = None,
    workers: int | None = None,
    game: str | None = None,
    on_update: OnStudyUpdate | None = None,
) -> Study:
    """Finish a stopped study, and try its failed runs again. `game` vouches for a user's game."""
    check_settings(merged({"workers": workers}))
    found = Study(path)
    named = {
        arm.source: game
        for arm in found.plan.arms
        if game and Path(game).name == Path(arm.source).name
    }
    if game and not named:
        raise ModewrightError(f"{game} is not one of the games of {path}.")
    with nullcontext() if cluster is None else connected(cluster) as client, locked(found.path):
        return _finish(found, named, client, workers, on_update)


def _checked_games(plan: Plan) -> dict[str, dict[str, str]]:
    """Try each arm, so that a mistake shows before any run starts. Gives each game's digests."""
    files = {}
    for arm in plan.arms:
        with naming(f"{arm.game}, {plan.label(arm)}"):
            search, _ = prepare(arm.source, None, Job(arm, plan.seeds[0]).settings)
        check_if_changed(search.game)
        files[arm.source] = digests(source_files(search.game))
    return files


def _require_room(path: Path, plan: Plan, files: dict[str, dict[str, str]], force: bool) -> None:
    if force or not is_study(path):
        require_unused(path, force)
        return
    found, wanted = Study(path), {job.name: job for job in plan.jobs}
    ways_out = (
        f"Choose another --out, pass --force to start again there, or go on with: modewright "
        f"resume {path}"
    )
    if any(wanted.get(job.name) != job for job in found.plan.jobs):
        raise ModewrightError(f"{path} holds a different study. {ways_out}")
    for job in found.plan.jobs:
        run, now = found.run_path(job), files[job.arm.source]
        if now and is_run(run) and Run(run).manifest.files != now:
            raise ModewrightError(f"{job.arm.game} has changed since {path} began. {ways_out}")


def _forget(path: Path, plan: Plan) -> None:
    """Leave no run of this plan, or of the one that it replaces, to be taken as begun."""
    jobs = list(plan.jobs)
    with suppress(ModewrightError):
        jobs += Study(path).plan.jobs
    for job in jobs:
        (path / SUMMARIES / f"{job.name}.json").unlink(missing_ok=True)
        for name in (MANIFEST, FAILURE):
            (path / job.name / name).unlink(missing_ok=True)


def _finish(
    found: Study,
    named: Mapping[str, str],
    client: Any,
    workers: int | None,
    on_update: OnStudyUpdate | None,
) -> Study:
    """`named` holds, by their source in the plan, the games that the user has vouched for."""
    try:
        jobs = found.unfinished
        sources = dict.fromkeys(job.arm.source for job in jobs)
        # All are laid out first, each with its copy of the game, which the user may then edit.
        games = {source: _game(found, source, named) for source in sources}
        for job in jobs:
            if not is_run(found.run_path(job)):
                lay_out(found.run_path(job), *prepare(games[job.arm.source], None, job.settings))
        work = Work(found, {source: _game(found, source, named) for source in sources}, on_update)
        if client:
            work_on_cluster(work, client, workers)
        else:
            work_locally(work, workers)
    except KeyboardInterrupt:
        raise Interrupted(found.path) from None
    return Study(found.path)


def _game(found: Study, source: str, named: Mapping[str, str]) -> str:
    """Where to load a game from: the copy in one of the study's own runs, or as it was named."""
    if is_built_in(source):
        return source
    paths = [found.run_path(job) for job in found.plan.jobs if job.arm.source == source]
    if first := next(filter(is_run, paths), None):
        with suppress(GameNotTrusted):
            return Run(first).game().source
    if source not in named:
        with naming(found.path):
            raise not_trusted(source)
    return named[source]
