"""Starting a run, and going on with one."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

from modewright.backends.catalogue import is_built_in, load_game
from modewright.backends.checker import check_if_changed
from modewright.contract.game import Game, GameSpec
from modewright.contract.world import open_world
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, is_python_file, naming, read_toml, safe_name
from modewright.engines.game import EngineGame
from modewright.runs.checkpoint import adopted
from modewright.runs.clock import announced
from modewright.runs.defaults import found_game, resolve
from modewright.runs.folder import GameNotTrusted, Run, is_run, not_trusted, read_manifest
from modewright.runs.layout import lay_out, locked, require_room, require_unused
from modewright.runs.loop import OnUpdate, Training, add_baselines, limit_reached
from modewright.runs.manifest import digests
from modewright.runs.settings import (
    Settings,
    check_settings,
    function_in,
    located,
    merged,
    without_unread,
)
from modewright.runs.start import start
from modewright.search.method import Method
from modewright.search.methods import is_users_method, load_method, method_for
from modewright.search.search import Search

log = logging.getLogger("modewright")


def evolve(
    game: PathLike | GameSpec | None = None,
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
    return start_run(game, out, config, settings, force, on_update, monotonic())


def start_run(
    game: PathLike | GameSpec | None,
    out: PathLike | None,
    config: PathLike | None,
    given: dict[str, Any],
    force: bool,
    on_update: OnUpdate | None,
    began: float,
) -> Run:
    """`evolve`, with the time limit counted from `began`, by `time.monotonic()`."""
    if out and given.get("imitate"):
        require_unused(Path(out), force)  # Sooner than below, since imitating takes a while.
    search, settings = prepare(game, config, given, began)
    name = safe_name(f"{search.game.name}-{settings.method_name}-{settings.seed}")
    path = Path(out or Path("runs", name))
    require_unused(path, force)
    require_room(path, search)
    with announced("Checking the game"):
        check_if_changed(search.game)
    if not isinstance(search.game, Game | EngineGame):
        open_world(search.game).close()  # One that only `ask` and `tell` can play refuses here.
    with locked(path):
        require_unused(path, force)
        lay_out(path, search, settings)
        Training(path, search, settings, began).finish(on_update)
    return Run(path, search.game)


def prepare(
    game: PathLike | GameSpec | None,
    config: PathLike | None,
    given: Mapping[str, Any],
    began: float | None = None,
) -> tuple[Search, Settings]:
    """A search at its start, once all that the user gave has been checked. No file is touched."""
    method, teacher, began = given.get("method"), given.get("imitate"), began or monotonic()
    given = located(merged(given), Path())
    stored = {} if config is None else _read_config(Path(config), bool(game), given)
    if given.keys() & {"start_from", "imitate"}:
        # The user's start replaces the file's, of either kind.
        stored = {
            k: v for k, v in stored.items() if k not in ("start_from", "imitate", "stay_near")
        }
    table = merged(stored, given)
    asked = check_settings(table)
    if not (game or asked.game):
        raise ModewrightError("name a game. `modewright games` lists the built-in ones.")
    if is_users_method(asked.method):
        method = load_method(method if isinstance(method, type) else asked.method)
    else:
        method = None
    if isinstance(game, GameSpec):
        found, table = game, merged({"rules": _rules_set_on(game)}, table)
    else:
        deadline = asked.time and began + asked.time
        with announced("Still loading the game"):
            found = found_game(str(game or asked.game), asked.rules, deadline)
    if isinstance(found, Game | EngineGame):
        with naming(config):
            found.with_rules(stored.get("rules", {}))
    played, settings, method = resolve(found, table, method)
    search = Search(played, settings, method)
    deadline = settings.time and began + settings.time
    start(search, settings, teacher if callable(teacher) else None, deadline)
    _require_a_generation(search, settings)
    return search, settings


def _read_config(path: Path, has_game: bool, given: Mapping[str, Any]) -> dict[str, Any]:
    table, folder = without_unread(read_toml(path)), path.parent
    # A user's method may be what reads the file's other keys.
    method = {"method": given["method"]} if is_users_method(str(given.get("method"))) else {}
    with naming(path):
        stored = check_settings(table | method)
        if is_run(folder):
            # A run's own settings are part of the run, so they may not import a stranger's code.
            manifest, game = read_manifest(folder), stored.game
            if not (has_game or "game" in given or is_built_in(game) or manifest.is_own(game)):
                raise not_trusted(game, "GAME")
            is_harmless = "method" in given or not is_python_file(stored.method)
            if not (is_harmless or manifest.is_own_method(stored.method)):
                raise not_trusted(stored.method, "--method", "method")
            if function_in(stored.imitate or "") and not given.keys() & {"start_from", "imitate"}:
                raise not_trusted(str(stored.imitate), "--imitate", "function to imitate")
            if manifest.format == 1:
                folder = Path()  # It stored `start_from` as it was typed.
    return located(table, folder)


def _rules_set_on(game: GameSpec) -> dict[str, Any]:
    """Those changed since the game was loaded, which count as the user's."""
    usual = game.rule_values
    if isinstance(game, Game | EngineGame) and game.source:
        usual = {}
        with suppress(ModewrightError):
            usual = load_game(game.source).rule_values
    return {name: value for name, value in game.rule_values.items() if value != usual.get(name)}


def _require_a_generation(search: Search, settings: Settings) -> None:
    if not search.state.generation and limit_reached(search, settings):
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
    method: PathLike | type[Method] | None = None,
    on_update: OnUpdate | None = None,
    began: float | None = None,
) -> Run:
    """Finish a stopped run. New limits, which are totals, replace the old ones and its goals.

    Naming the `game` or the `method` allows it to be loaded, whoever made the run.
    """
    began = monotonic() if began is None else began
    Run(path)
    with locked(Path(path)):
        run = Run(path, game)
        limits = merged({"generations": generations, "budget": budget, "time": time})
        check_settings(merged({"workers": workers}))
        settings = check_settings(
            merged(run.settings.as_table(), limits and limits | {"until": []})
        )
        state = run.state
        if run.result and run.result.generation == state.generation and settings == run.settings:
            if run.result.beats_random is None:
                with suppress(GameNotTrusted):
                    add_baselines(run, run.result, workers)
            return Run(path, game)
        seconds = run.checkpoint.seconds
        spent = {"generations": state.generation, "budget": state.trials, "time": seconds}
        if any(getattr(settings, limit) < spent[limit] for limit in limits):
            raise ModewrightError(
                f"{path} is already at {state.generation:,} generations, {state.trials:,} trials "
                f"and {seconds:,.0f} s. The new limit is a total, so raise it."
            )
        search = restored(run, settings, method)
        _require_a_generation(search, settings)
        training = Training(run.path, search, settings, began - seconds)
        training.finish(on_update, workers)
    return Run(path, search.game)


def restored(run: Run, settings: Settings, named: PathLike | type[Method] | None) -> Search:
    method = _unchanged_method(run, named)
    with announced("Still loading the game"):
        game, state = run.unchanged_game(), run.state
    with naming(run.path):
        search = Search(game, settings, method_for(game, method))
        method_state = run.checkpoint.state_of(search.method)
        pools = [adopted(pool, game) for pool in state.pools]
        search.restore(replace(state, pools=pools), method_state)
    if method_state is None:
        log.warning(
            "%s was made by an earlier version of %s. Today's goes on from its brains, and adds "
            "to its history.",
            run.path,
            settings.method_name,
        )
    return search


def _unchanged_method(run: Run, named: PathLike | type[Method] | None) -> type[Method]:
    source, files = run.settings.method, run.manifest.method_files
    if named is None:
        return load_method(run.method_source())
    text = check_settings({"method": named}).method
    if text != source and not (is_python_file(text) and is_python_file(source)):
        raise ModewrightError(f"{run.path} is a run of {run.settings.method_name}, not of {text}.")
    method = load_method(named if isinstance(named, type) else text)
    if [*digests(method.files).values()] != [*files.values()]:
        raise ModewrightError(
            f"{text} is not the method that {run.path} began with. Go on with the run's own copy, "
            f"or start a new run from this one (--set start_from={run.path})."
        )
    return method
