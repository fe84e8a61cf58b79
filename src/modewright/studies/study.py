"""Starting a study, and going on with one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from os.path import lexists
from pathlib import Path
from typing import Any

from modewright.backends.catalogue import is_built_in
from modewright.backends.checker import check_if_changed
from modewright.core.errors import ModewrightError, command, unknown_name
from modewright.core.files import PathLike, is_python_file, naming, write_atomically, writing
from modewright.runs.evolve import prepare, resume_run
from modewright.runs.folder import MANIFEST, GameNotTrusted, Run, is_run, not_trusted, read_manifest
from modewright.runs.layout import clear_run, lay_out, locked, require_unused
from modewright.runs.loop import Interrupted
from modewright.runs.manifest import Manifest
from modewright.runs.report_files import clear_report
from modewright.runs.settings import LIMITS, Settings, check_settings, merged, own_settings
from modewright.search.methods import load_method
from modewright.search.search import Search
from modewright.studies.cluster import connected, run_on_cluster
from modewright.studies.folder import FAILURE, PLAN, SUMMARIES, Study, is_study
from modewright.studies.plan import Arm, Job, Plan, read_plan
from modewright.studies.workers import OnStudyUpdate, Order, Progress, run_locally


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
    now = {arm: _checked(wanted, arm) for arm in wanted.arms}
    _require_room(path, wanted, now, force)
    with nullcontext() if cluster is None else connected(cluster) as client, locked(path):
        redone = _require_room(path, wanted, now, force)
        earlier = Study(path) if is_study(path) else None
        if earlier and force:
            clear_report(path)
        with writing(path):
            (path / SUMMARIES).mkdir(exist_ok=True)
            for job in earlier.plan.jobs if earlier and force else redone:
                for name in (f"{SUMMARIES}/{job.name}.json", f"{job.name}/{FAILURE}"):
                    (path / name).unlink(missing_ok=True)
                clear_run(path / job.name)
        if not (earlier and earlier.plan == wanted):
            write_atomically(path / PLAN, wanted.as_toml())
        named = {source: source for source in wanted.sources}
        return _finish(Study(path), named, client, workers, on_update)


def resume(path: PathLike | Run | Study, **options: Any) -> Run | Study:
    """Finish a stopped run or study, or extend a run. See `resume_run` and `resume_study`."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(path, Run):
        given = {"game": path.named_game} | given
    path = path.path if isinstance(path, Run | Study) else path
    if not is_study(Path(path)):
        if "cluster" in given:
            raise ModewrightError(f"--cluster is for studies, and {path} is not a study's folder.")
        return resume_run(path, **given)
    for limit in sorted(given.keys() & LIMITS):
        raise ModewrightError(
            f"--{limit} extends one run, and {path} is a study. For longer runs, start another "
            "study. A run in it can be extended, but its summary and the report stay as they are."
        )
    return resume_study(path, **given)


def resume_study(
    path: PathLike,
    *,
    cluster: str | None = None,
    workers: int | None = None,
    game: PathLike | None = None,
    method: PathLike | None = None,
    on_update: OnStudyUpdate | None = None,
) -> Study:
    """Finish a stopped study, and try its failed runs again.

    Naming a user's `game` or `method` allows it to be loaded, whoever made the study.
    """
    check_settings(merged({"workers": workers}))
    found, named = Study(path), dict[str, str]()
    for file in map(str, filter(None, (game, method))):
        if not (alike := [s for s in found.plan.sources if Path(s).name == Path(file).name]):
            raise ModewrightError(f"{file} is not one of the games or methods of {path}.")
        named |= dict.fromkeys(alike, file)
    with nullcontext() if cluster is None else connected(cluster) as client, locked(found.path):
        return _finish(found, named, client, workers, on_update)


def _settings_of(method: str) -> set[str]:
    return {*Settings.model_fields, *own_settings(load_method(method))}


def _prepared(job: Job, game: str, method: str) -> tuple[Search, Settings]:
    """Of a variant's settings, each of its methods takes those that it has."""
    table, names = job.arm.settings | {"method": method, "seed": job.seed}, _settings_of(method)
    return prepare(game, None, {name: value for name, value in table.items() if name in names})


def _checked(plan: Plan, arm: Arm) -> Manifest:
    """Try an arm, so that a mistake shows before any run starts. Gives its runs' manifest."""
    methods = {each.method for each in plan.arms if each.variant == arm.variant}
    with naming(f"{arm.game}, {plan.label(arm)}"):
        known = set().union(*map(_settings_of, methods))
        for name in sorted(arm.settings.keys() - known):
            raise unknown_name("setting for these methods:", name, sorted(known))
        search, settings = _prepared(Job(arm, plan.seeds[0]), arm.source, arm.method)
        if search.game.roles:
            raise ModewrightError("a study compares methods, and only auto can evolve roles.")
    check_if_changed(search.game)
    return Manifest.of(search.game, settings, search.method.files)


def _require_room(path: Path, plan: Plan, now: Mapping[Arm, Manifest], force: bool) -> list[Job]:
    """Refuse to mix two studies, or even with `force`, to replace a file that no study wrote.

    Gives the runs to start again: those of code that failed, finished no run, and has been edited.
    """
    found = Study(path) if is_study(path) else None
    earlier, jobs = found.plan if found else None, set(plan.jobs)
    if not earlier:
        # A study that was killed as it began leaves only these.
        is_blank = all(p.name.endswith((".lock", SUMMARIES, ".partial")) for p in path.rglob("*"))
        require_unused(path, force or is_blank)
    go_on = command("resume", path)
    ways_out = f"Choose another --out, pass --force to start again there, or go on with: {go_on}"
    if earlier and not force and not jobs.issuperset(earlier.jobs):
        raise ModewrightError(f"{path} holds a different study. {ways_out}")
    changes = _changes(found, now) if found and not force else {}
    for changed in dict.fromkeys(changes.values()):
        assert found
        stale = {job for job in changes if changes[job] == changed}
        if stale - {*found.unfinished} or found.failures.keys().isdisjoint(j.name for j in stale):
            raise ModewrightError(f"{changed} has changed since {path} began. {ways_out}")
    new = {job.name for job in jobs} - {job.name for job in (earlier.jobs if earlier else ())}
    files = [path / name / file for name in sorted(new) for file in (MANIFEST, FAILURE)]
    files += [path / SUMMARIES / f"{name}.json" for name in sorted(new)]
    if not earlier or (earlier != plan and earlier.as_toml() != (path / PLAN).read_text("utf-8")):
        files.append(path / PLAN)
    for file in filter(lexists, files):
        raise ModewrightError(f"this study did not write {file}. Move it, or choose another --out.")
    return list(changes)


def _changes(found: Study, now: Mapping[Arm, Manifest]) -> dict[Job, str]:
    """For each run that began with other code, or from another start, the name of that."""
    # A run's folder may be gone, but not its summary.
    began = {job: summary.game for job, summary in found.finished}
    for job in found.unfinished:
        if is_run(found.run_path(job)):
            began[job] = read_manifest(found.run_path(job))
    return {
        job: {"game": job.arm.game, "method": job.arm.method_name, "start": "the runs' start"}[kind]
        for job, then in began.items()
        if (kind := then.change_to(now[job.arm]))
    }


def _finish(
    found: Study,
    named: Mapping[str, str],
    client: Any,
    workers: int | None,
    on_update: OnStudyUpdate | None,
) -> Study:
    """`named` holds, by their source in the plan, the games and methods that the user named."""
    try:
        jobs = found.unfinished
        arms = dict.fromkeys(job.arm for job in jobs)
        code = {arm: _code(found, arm, named) for arm in arms}
        for job in jobs:
            if not is_run(found.run_path(job)):
                lay_out(found.run_path(job), *_prepared(job, *code[job.arm]))
        # From here on only the runs' copies are loaded, so the user may edit the originals.
        code = {arm: _code(found, arm, named) for arm in arms}
        orders = {job: Order(found.run_path(job), *code[job.arm], workers or 1) for job in jobs}
        if client:
            run_on_cluster(orders, Progress(found, on_update), client)
        else:
            run_locally(orders, Progress(found, on_update), workers)
    except KeyboardInterrupt:
        raise Interrupted(found.path) from None
    return Study(found.path)


def _code(found: Study, arm: Arm, named: Mapping[str, str]) -> tuple[str, str]:
    """Where to load an arm's game and method from: one of our own runs' copies, or as named."""

    def source_of(kind: str, source: str, copy_in: Callable[[Run], str]) -> str:
        jobs = (job for job in found.plan.jobs if source in (job.arm.source, job.arm.method))
        if first := next(filter(is_run, map(found.run_path, jobs)), None):
            with suppress(GameNotTrusted):
                return copy_in(Run(first))
        if source not in named:
            with naming(found.path):
                raise not_trusted(source, f"--{kind}", kind)
        return named[source]

    game, method = arm.source, arm.method
    return (
        game if is_built_in(game) else source_of("game", game, lambda run: run.game().source),
        source_of("method", method, Run.method_source) if is_python_file(method) else method,
    )
