"""Making a run's summary, which plays its final population on fresh trials."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from modewright.backends.backend import open_backend
from modewright.brain import Brain, Origin, Team, members_of
from modewright.brain.file import to_data
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats, meets
from modewright.core.errors import ModewrightError
from modewright.core.numbers import rounded
from modewright.runs.evaluate import Scored, evaluate, score_population
from modewright.runs.folder import Run
from modewright.search.champion import best_first, combinations
from modewright.search.indicators import hypervolume_of_pools
from modewright.search.method import Pool
from modewright.studies.summary import Champion, Columns, Modes, Population, Stage, Summary

# `evaluate`'s default, so that it gives the same scores. All runs meet the same fresh trials.
_SEED = 0
_DIGITS = 6
_HISTORY_ROWS, _FEWEST_ROWS_A_STAGE = 51, 21


def summarise(
    run: Run, game: GameSpec | None, workers: int | None = None, rows: int = _HISTORY_ROWS
) -> Summary:
    """`game` is `run.game()`; without it nothing is played. About `rows` of history are kept."""
    state, climbs = run.state, run.stages != [None]
    if not state.generation:
        raise ModewrightError(f"{run.path} has not finished a generation yet.")
    pools = run.pools(game) if game else list(state.progress.pools)
    scored: list[Scored] = []
    fresh: list[Pool] = []
    stages = {}
    if game:
        for stage in range(len(game.stages)) if climbs else [None]:
            with open_backend(game.at_stage(stage), workers) as backend:
                scored, fresh = score_population(backend, run, run.settings.report_trials, _SEED)
            if stage is not None:
                stages[game.stages[stage].name] = _stage(game, stage, fresh)
    volume = hypervolume_of_pools(run.scoreboard, fresh) if fresh else None
    return Summary(
        format=1,
        game=run.manifest.model_copy(update={"signature": ""}),
        method=run.settings.method,
        seed=run.settings.seed,
        mixed=run.settings.mixed,
        generations=state.generation,
        trials=state.trials,
        steps=state.steps,
        fresh_trials=run.settings.report_trials,
        fresh_hypervolume=None if volume is None else rounded(volume, _DIGITS),
        passes=list(state.climb.passes) if climbs else None,
        stages=stages,
        modes=_modes(scored) if scored else None,
        champion=_champion(run, game, pools, workers),
        populations=[
            Population(
                task=None if pool.task is None else run.manifest.tasks[pool.task],
                training=_columns(run, pool.scores),
                fresh=_columns(run, fresh[index].scores) if fresh else None,
                sensors=sensors_used(pool.brains),
            )
            for index, pool in enumerate(pools)
        ],
        history=_thinned(run, rows),
    )


def sensors_used(brains: Sequence[Brain]) -> dict[str, float]:
    """The share of `brains` in which each sensor can reach an action or a preference."""
    counts = Counter(
        name
        for brain in brains
        for name in brain.pruned().without_unread_sensors().interface.sensor_names
    )
    return {name: round(count / len(brains), 3) for name, count in counts.items()}


def _stage(game: GameSpec, stage: int, fresh: Sequence[Pool]) -> Stage:
    board = game.scoreboard
    means = np.fmax.reduce([pool.scores.mean(axis=0) for pool in fresh])
    met = meets([board.goal(text) for text in game.stages[stage].goals], means)
    return Stage(scores=dict(zip(board.names, _all_rounded(means))), meets_goals=bool(met))


def _modes(scored: Sequence[Scored]) -> Modes:
    shares = [np.sum(list(each.mode_usage.values()), axis=0) for each in scored]
    figures = [(len(s), np.count_nonzero(s), s.max() / (s.sum() or 1)) for s in shares]
    count, used, main_share = _all_rounded(np.array(figures).mean(axis=0))
    return Modes(count=count, used=used, main_share=main_share)


def _champion(run: Run, game: GameSpec | None, pools: list[Pool], workers: int | None) -> Champion:
    """An unfinished run has none, and gives its best-balanced brain by training scores."""
    team: Brain | Team
    if run.result:
        team = run.champion
    else:
        choices = combinations(pools, run.scoreboard)
        team = choices[best_first(run.scoreboard, choices.scores)[0]]
    scores, usage = team.origin.scores, {}
    if game:
        played, trials = game.at_stage(run.stages[-1]), run.settings.report_trials
        [scored] = evaluate(team, game=played, trials=trials, seed=_SEED, workers=workers).brains
        scores, usage = scores or scored.scores, (scored.members or [scored])[0].mode_usage
    origin = Origin(team.origin.game, rules=team.origin.rules)
    brain = to_data(replace(members_of(team)[0].pruned(), origin=origin))
    # Of the meanings, the drawing needs only the names of choices.
    if choices_named := brain.pop("meanings", {}).get("choices"):
        brain["meanings"] = {"choices": choices_named}
    return Champion(
        brain=brain,
        scores={name: rounded(score, _DIGITS) for name, score in scores.items()},
        mode_usage={task: _all_rounded(shares) for task, shares in usage.items()},
    )


def _columns(run: Run, scores: Floats) -> Columns:
    named = zip(run.scoreboard.names, scores.T)
    return {name: _all_rounded(column) for name, column in named if not np.isnan(column).any()}


def _thinned(run: Run, rows: int) -> Columns:
    ends = sorted({0, *run.state.climb.passes, run.state.generation})
    each = max(rows // (len(ends) - 1), _FEWEST_ROWS_A_STAGE)
    spread = [np.linspace(start, end - 1, each) for start, end in pairwise(ends)]
    kept = np.unique(np.round(spread).astype(np.intp))
    counts = {name: np.take(run.history[name], kept).tolist() for name in ("generation", "trials")}
    return counts | {
        name: _all_rounded(np.take(values, kept), digits=4)
        for name, values in run.history.items()
        if name == "hypervolume" or name.startswith(("best.", "mean."))
    }


def _all_rounded(values: Iterable[float], digits: int = _DIGITS) -> list[float]:
    return [rounded(value, digits) for value in values]
