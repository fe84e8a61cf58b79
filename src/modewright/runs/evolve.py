"""Starting a run, and going on with one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from modewright.backends.catalogue import is_built_in
from modewright.backends.checker import check_if_changed
from modewright.contract.game import Game, GameSpec
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, naming, read_toml, safe_name
from modewright.runs.checkpoint import adopted
from modewright.runs.defaults import found_game, resolve
from modewright.runs.folder import Run, is_run, not_trusted
from modewright.runs.loop import (
    OnUpdate,
    Training,
    lay_out,
    limit_reached,
    locked,
    require_unused,
)
from modewright.runs.settings import Settings, check_settings, merged
from modewright.search.search import Search, SearchState


def evolve(
    game: str | PathLike | GameSpec | None = None,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    force: bool = False,
    on_update: OnUpdate | None = None,
    **settings: Any,
) -> Run:
    """Evolve brains for `game` into the folder `out`, by default `runs/GAME-METHOD-SEED`.

    Any setting can be a keyword, such as `method="mm-r"` or `rules={"speed": 3}`; these win over
    the TOML file `config`. `on_update` is called after each generation.
    """
    search, settled = prepare(game, config, settings)
    name = safe_name(search.game.name)
    path = Path(out or Path("runs", f"{name}-{settled.method}-{settled.seed}"))
    require_unused(path, force)
    check_if_changed(search.game)
    if not isinstance(search.game, Game):
        search.game.open().close()  # One that only `ask` and `tell` can play refuses here.
    with locked(path):
        require_unused(path, force)
        lay_out(path, search, settled)
        Training(path, search, settled).finish(None, on_update)
    return Run(path, search.game)


def prepare(
    game: str | PathLike | GameSpec | None, config: PathLike | None, given: dict[str, Any]
) -> tuple[Search, Settings]:
    """A search at its start, once all that the user gave has been checked. No file is touched."""
    stored = {} if config is None else read_toml(Path(config))
    with naming(config):
        stored_rules = check_settings(stored).rules
    table = merged(stored, given)
    asked = check_settings(table)
    if not (game or asked.game):
        raise ModewrightError("name a game. `modewright games` lists the built-in ones.")
    if config is not None and not (game or given.get("game")):
        _require_trusted(Path(config), asked.game)
    found = found_game(game if isinstance(game, GameSpec) else str(game or asked.game), asked.rules)
    if isinstance(found, Game):
        with naming(config):
            found.with_rules(stored_rules)
    played, settings = resolve(found, table)
    search = Search(played, settings)
    if settings.start_from:
        earlier = Run(settings.start_from)
        blank = np.full((1, len(played.scoreboard.names)), np.nan)
        pools = [replace(p, scores=blank.repeat(len(p.brains), 0)) for p in earlier.pools(played)]
        with naming(earlier.path):
            search.state = SearchState(progress=search.method.seeded(pools))
    _require_a_generation(search, settings)
    return search, settings


def _require_trusted(config: Path, source: str) -> None:
    """A run's own settings are part of the run, so they may not import a stranger's game either."""
    of_a_run = is_run(config.parent) and not is_built_in(source)
    if of_a_run and not Run(config.parent).manifest.is_own(source):
        with naming(config):
            raise not_trusted(source, "GAME")


def _require_a_generation(search: Search, settings: Settings) -> None:
    if not search.state.generation and limit_reached(search, settings, 0):
        raise ModewrightError(
            f"a budget of {settings.budget:,} trials is too small: one generation plays "
            f"{search.cost():,}."
        )


def resume_run(
    path: PathLike,
    *,
    generations: int | None = None,
    budget: int | None = None,
    time: float | str | None = None,
    workers: int | None = None,
    game: str | GameSpec | None = None,
    on_update: OnUpdate | None = None,
) -> Run:
    """Finish a stopped run. New limits, which are totals, replace the old ones and its goals."""
    Run(path)
    with locked(Path(path)):
        run = Run(path, game)
        limits = merged({"generations": generations, "budget": budget, "time": time})
        check_settings(merged({"workers": workers}))
        settings = check_settings(
            merged(run.settings.as_table(), limits and limits | {"until": []})
        )
        state, seconds = run.checkpoint
        if (generations or state.generation) < state.generation or (
            budget or state.trials
        ) < state.trials:
            raise ModewrightError(
                f"{path} is already at {state.generation:,} generations and {state.trials:,} "
                "trials. The new limit is a total, so it must be at least that."
            )
        if run.result and run.result.generation == state.generation and settings == run.settings:
            return run
        search = Search(run.unchanged_game(), settings)
        with naming(path):
            pools = [adopted(pool, search.game.interface) for pool in state.progress.pools]
            search.restore(replace(state, progress=replace(state.progress, pools=pools)))
        _require_a_generation(search, settings)
        Training(run.path, search, settings, seconds).finish(workers, on_update)
    return Run(path, search.game)
