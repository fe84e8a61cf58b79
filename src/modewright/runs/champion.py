"""The end of a run: its champion, with where it came from and how it scores beside baselines."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from modewright.backends.backend import Backend
from modewright.backends.batch import RANDOM
from modewright.backends.fresh import (
    FreshScores,
    brains_by_role,
    lineup_for,
    score_fresh,
    share_of_time,
)
from modewright.backends.roles import RoleBackend
from modewright.brain import Brain, Origin, Team, members_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Goal, meets
from modewright.contract.roles import RoleGame, role_games
from modewright.core.files import is_python_file
from modewright.core.numbers import intervals
from modewright.core.seeds import Purpose
from modewright.engines.game import ENGINE, folder_of, is_engine
from modewright.runs.baselines import going_on_after_a_fault, scored_beside, script_scores
from modewright.runs.result import Intervals, Scoring
from modewright.runs.roles import (
    baselines_of,
    best_of_each_role,
    newest_leaders,
    scored_in_role,
    tournament,
)
from modewright.runs.settings import Settings
from modewright.runs.subject import is_editable, rules_set_by_run, stage_name
from modewright.search.auto.method import Auto
from modewright.search.champion import SECOND_LOOK, SHORTLIST, Picker, is_better
from modewright.search.choices import team_of
from modewright.search.matches import Stages, with_varied
from modewright.search.method import Method
from modewright.search.methods import METHODS
from modewright.search.requirements import nearest, tightened
from modewright.search.search import SearchState
from modewright.search.simplify import simplified
from modewright.search.state import Pool

log = logging.getLogger("modewright")

CHAMPION = "champion"
# Simplifying may play this share of the run's trials; a compiled game can always afford some.
_SIMPLIFYING_SHARE, _COMPILED_SIMPLIFYING_TRIALS = 0.04, 5000
# The share of the time left that picking may take, and then simplifying. The rest is for scoring.
_SHARE_OF_TIME = 0.4
_MOST_PICKS = 4
_PICKING_SHARE, _MOST_PICK_TRIALS = 0.015, 500


def final_champion(
    backend: Backend,
    settings: Settings,
    stages: Stages,
    pools: Sequence[Pool],
    *,
    found: Brain | Team | None = None,
    trials_played: int = 0,
    simplify: bool = True,
    deadline: float | None = None,
) -> tuple[Brain | Team, Scoring]:
    """End a run. `found` is a team that has met the run's goals, and so needs no picking.

    Every phase shrinks to end by `deadline`, a `time.monotonic()`, but two trials are always run.
    """
    game, board = backend.game, backend.game.scoreboard
    required = required_goals(game, settings)
    goals = [*map(board.goal, settings.until), *required] if found else []
    if _built_in(settings).simplifies and pools:
        # Short trials are many and say little each, and its brains differ by little.
        looks = sum(len(pool.brains) + SHORTLIST * SECOND_LOOK for pool in pools)
        affordable = min(int(_PICKING_SHARE * trials_played / looks), _MOST_PICK_TRIALS)
        settings = settings.model_copy(
            update={"pick_trials": max(settings.pick_trials, affordable)}
        )
    if found is None:
        log.info("Picking the champion on fresh trials...")
        picker = picker_for(backend, settings, stages, share_of_time(_SHARE_OF_TIME, deadline))
        if required:
            found, goals = best_within(replace(picker, takes_nearest=True), pools, required)
        else:
            found = _under_varied_too(picker, settings).best(pools)
    picker = picker_for(backend, settings, stages, share_of_time(_SHARE_OF_TIME, deadline))
    team = simplest(found, picker, settings, trials_played, goals) if simplify else found
    log.info("Scoring the champion and random play on fresh trials...")
    lineup, stage = lineup_for(team, game), stages[-1]
    scripted = game.at_stage(stage).scripted()
    sooner = share_of_time(0.6, deadline) if scripted else deadline
    trials, seed = settings.report_trials, settings.seed
    fresh, baselines = scored_beside(
        {"random": RANDOM},
        lambda also: score_fresh(
            backend, [lineup, *also], trials, seed, stage=stage, deadline=sooner
        ),
    )
    ours, randoms = fresh.trials[0], baselines.get("random")
    _warn_if_cut_short(game, fresh)
    overrides = rules_set_by_run(game, settings, settings.rules, stage)
    overrides = overrides if _built_in(settings).records_set_rules else {}
    if scripted:
        with going_on_after_a_fault("The script is not scored"):
            baselines["script"] = script_scores(scripted, settings, fresh.count, deadline)
    return with_origin(team, game.at_stage(stage), settings, fresh, overrides), Scoring(
        stage=stage_name(game.at_stage(stage), stage),
        trials=fresh.count,
        intervals=intervals(board.names, ours),
        baselines={
            name: {k: v for k, v in board.named(trials.mean(axis=0)).items() if not np.isnan(v)}
            for name, trials in baselines.items()
        },
        baseline_intervals={name: intervals(board.names, each) for name, each in baselines.items()},
        beats_random=None if randoms is None else is_better(board, ours, randoms),
        unplayed_tasks=_unplayed(game, [fresh]),
        requirements={goal.text: bool(goal.met_by(fresh.means[0])) for goal in required},
    )


def _warn_if_cut_short(game: GameSpec, fresh: FreshScores) -> None:
    """The champion may last far longer than the random play that the game was loaded with."""
    for task, steps in zip(game.trial_tasks, fresh.longest[0].tolist()):
        game.warn_if_cut_short(task, steps)


def _unplayed(game: GameSpec, scored: Sequence[FreshScores]) -> list[str]:
    steps = np.sum([each.usage[0].sum(axis=(0, 2)) for each in scored], axis=0)
    return [task for task, own in zip(game.tasks, steps) if game.task_changes and not own]


def required_goals(game: GameSpec, settings: Settings) -> list[Goal]:
    return [game.scoreboard.goal(text) for text in settings.require or ()]


def best_within(
    picker: Picker, pools: Sequence[Pool], required: Sequence[Goal], goals: Sequence[Goal] = ()
) -> tuple[Brain | Team, list[Goal]]:
    """The best brain that meets `goals` and is safely within the limits; and those safer limits."""
    count, safer = SECOND_LOOK * picker.trials, [*required]
    if picker.deadline:
        pools = [nearest(required, pool) for pool in pools]  # In a hurry it goes by balance alone.
    for _ in range(_MOST_PICKS):
        # The picker's own trials flatter its choice, so others say how much room that needs.
        team = picker.best(pools, [*goals, *safer])
        lineup, stage = lineup_for(team, picker.backend.game), picker.stages[-1]
        trials = picker.play([lineup], range(4 * count), None, stage, Purpose.UNTIL).trials[0]
        own = tightened(required, trials, count)
        if meets(own, trials.mean(axis=0)):
            break
        # A limit that was missed is drawn in by that much room again.
        safer = [
            goal
            if needed.met_by(trials.mean(axis=0))
            else replace(goal, value=goal.value + needed.value - asked.value)
            for goal, needed, asked in zip(safer, own, required)
        ]
    return team, own


def champion_of_roles(
    backend: Backend,
    settings: Settings,
    state: SearchState,
    milestones: Mapping[int, Brain | Team],
    deadline: float | None,
) -> tuple[Brain | Team, Scoring]:
    """End a run of a game with roles. Each role, and its baselines, meets the others' champions."""
    game, roles = backend.game, role_games(backend.game)
    log.info("Picking each role's champion on fresh trials...")
    brains = brains_by_role(newest_leaders(state.pools), game)
    with going_on_after_a_fault("The champions are the newest leaders, since picking failed"):
        until = share_of_time(0.3, deadline)
        brains = best_of_each_role(backend, settings, state.pools, milestones, until)
    for name, role in roles.items():
        until = share_of_time(_SHARE_OF_TIME / len(roles), deadline)
        picker = picker_for(RoleBackend(backend, role, brains, [brains]), settings, [None], until)
        share = state.trials // len(roles)
        [brains[name]] = members_of(simplest(brains[name], picker, settings, share, ()))
    overrides, members = rules_set_by_run(game, settings, settings.rules, None), []
    means: dict[str, dict[str, float]] = defaultdict(dict)
    spans: dict[str, Intervals] = defaultdict(dict)
    scored, beats, played = [], {}, None
    for name, role in roles.items():
        until = share_of_time(0.5 / len(roles), deadline)
        match = backend, role, brains, brains, settings.report_trials, settings.seed
        fresh, baselines = scored_beside(
            baselines_of(role), partial(scored_in_role, *match, deadline=until)
        )
        members.append(with_origin(brains[name], role, settings, fresh, overrides))
        names = [game.scoreboard.names[column] for column in role.columns]
        for label, own in zip([CHAMPION, *baselines], fresh.trials):
            means[label] |= dict(zip(names, own.mean(axis=0).tolist()))
            spans[label] |= intervals(names, own)
        scored.append(fresh)
        _warn_if_cut_short(game, fresh)
        if "random" in baselines:
            beats[name] = is_better(role.scoreboard, fresh.trials[0], baselines["random"])
    weak = [name for name, has_beaten in beats.items() if not has_beaten]
    with going_on_after_a_fault("There is no tournament"):
        played = tournament(backend, settings, brains, milestones, deadline)
    origin = replace(members[0].origin, scores=means.pop(CHAMPION))
    team = team_of(members)
    if isinstance(team, Team):
        team = replace(team, origin=replace(origin, team_size=game.team_size))
    return team, Scoring(
        trials=min(each.count for each in scored),
        unplayed_tasks=_unplayed(game, scored),
        intervals=spans.pop(CHAMPION),
        baselines=means,
        baseline_intervals=spans,
        beats_random=not weak if weak or len(beats) == len(roles) else None,
        roles_not_beating_random=weak,
        tournament=played,
    )


def meeting_goals(
    backend: Backend,
    settings: Settings,
    stages: Stages,
    pools: Sequence[Pool],
    generation: int,
    deadline: float | None = None,
) -> Brain | Team | None:
    """A brain or team that meets the run's `until` on fresh trials, if one is found."""
    # New trials for every try, or a brain could be selected for passing the same ones.
    picker = replace(
        picker_for(backend, settings, stages, deadline), seed=settings.seed + generation
    )
    goals = [backend.game.scoreboard.goal(text) for text in settings.until]
    return picker.meeting(pools, goals + required_goals(backend.game, settings))


def picker_for(
    backend: Backend, settings: Settings, stages: Stages, deadline: float | None = None
) -> Picker:
    return Picker(backend, settings.pick_trials, settings.seed, stages, settings.mixed, deadline)


def _built_in(settings: Settings) -> type[Method]:
    """A user's method has the usual flags here, since `pick` never loads it."""
    return METHODS.get(settings.method, Method)


def varies_later(game: GameSpec, settings: Settings) -> bool:
    """Only `auto` does, and not in a game with roles."""
    is_auto = issubclass(_built_in(settings), Auto) and not isinstance(game, RoleGame)
    return is_auto and Auto.varies_later(game, settings)


def _under_varied_too(picker: Picker, settings: Settings) -> Picker:
    if varies_later(picker.backend.game, settings):
        return replace(picker, stages=with_varied(picker.stages))
    return picker


def simplest(
    team: Brain | Team, picker: Picker, settings: Settings, trials: int, goals: Sequence[Goal]
) -> Brain | Team:
    game = picker.backend.game
    # What does nothing against these opponents may matter against others.
    is_opposed = isinstance(game, RoleGame) and len(game.whole.sides) > 1
    if is_opposed or settings.stay_near or not _built_in(settings).simplifies:
        return team
    least = _COMPILED_SIMPLIFYING_TRIALS if game.runs_compiled else 0
    budget = max(least, int(_SIMPLIFYING_SHARE * trials))
    with going_on_after_a_fault("The brain is not simplified"):
        return simplified(team, _under_varied_too(picker, settings), budget, goals)
    return team


def _without_folder(source: str) -> str:
    if is_engine(source):
        return ENGINE + folder_of(source).name
    return Path(source).name if is_python_file(source) else source


def with_origin(
    team: Brain | Team,
    game: GameSpec,
    settings: Settings,
    fresh: FreshScores,
    overrides: Mapping[str, Any],
) -> Brain | Team:
    """`team` with its game, its rules, and the first lineup's scores in `fresh`."""
    origin = Origin(
        # A file's folder is this machine's business alone.
        _without_folder(game.source) or None,
        game.about,
        game.team_size,
        settings.method_name,
        settings.seed,
        game.rule_values,
        set_rules=list(overrides) if is_editable(game) else [],
    )
    return with_scores([brain.pruned() for brain in members_of(team)], origin, game, fresh, 0)


def with_scores(
    lineup: Sequence[Brain], origin: Origin, game: GameSpec, fresh: FreshScores, row: int
) -> Brain | Team:
    """The brain or team, with the scores of that `row`. Each member of a team has its own too."""
    named = game.scoreboard.named
    origin = replace(origin, scores=named(fresh.means[row]))
    members = tuple(
        replace(brain, origin=Origin(scores=named(scores)))
        for brain, scores in zip(lineup, fresh.members[row])
    )
    return Team(members, origin) if members[1:] else replace(lineup[0], origin=origin)
