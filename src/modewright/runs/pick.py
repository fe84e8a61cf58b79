"""Picking a brain from a run, and recording in it where it came from and how it scores."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from modewright.backends.backend import Backend, open_backend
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
from modewright.brain.file import save_brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import JITTER, Floats, Goal, meets
from modewright.contract.roles import RoleGame, chosen_role, role_games
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, is_python_file
from modewright.core.numbers import intervals
from modewright.core.seeds import Purpose
from modewright.engines.game import ENGINE, folder_of, is_engine
from modewright.runs.folder import Intervals, Run, Tournament
from modewright.runs.roles import (
    baselines_of,
    best_of_each_role,
    newest_leaders,
    role_pools,
    scored_in_role,
    tournament,
)
from modewright.runs.settings import Settings
from modewright.runs.subject import is_editable, open_subject, rules_set_by_run, stage_name
from modewright.search.auto.method import Auto
from modewright.search.champion import SECOND_LOOK, Picker, is_better
from modewright.search.choices import Choices, named, team_of
from modewright.search.matches import Stages, with_varied
from modewright.search.method import Method
from modewright.search.methods import METHODS
from modewright.search.papers.methods import Control
from modewright.search.requirements import nearest, tightened
from modewright.search.search import SearchState
from modewright.search.simplify import simplified
from modewright.search.state import Pool

log = logging.getLogger("modewright")

CHAMPION, SCRIPTED = "champion", "scripted"
# Simplifying may play this share of the run's trials; a compiled game can always afford some.
_SIMPLIFYING_SHARE, _COMPILED_SIMPLIFYING_TRIALS = 0.04, 5000
# The share of the time left that picking may take, and then simplifying. The rest is for scoring.
_SHARE_OF_TIME = 0.4
_MOST_PICKS = 4


@dataclass(frozen=True)
class Champion:
    """A run's champion, whose scores are in its `origin`, beside baselines on the same trials."""

    team: Brain | Team
    trials: int  # of each task
    stage: str | None
    # 95% intervals of the means. Empty for one trial.
    intervals: Intervals
    baselines: dict[str, dict[str, float]]
    baseline_intervals: dict[str, Intervals]
    beats_random: bool
    requirements: dict[str, bool]
    tournament: Tournament | None = None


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
) -> Champion:
    """End a run. `found` is a team that has met the run's goals, and so needs no picking.

    Every phase shrinks to end by `deadline`, a `time.monotonic()`, but two trials are always run.
    """
    game, board = backend.game, backend.game.scoreboard
    goals = [board.goal(text) for text in settings.until] if found else []
    required = _required(backend.game, settings)
    if found is None:
        log.info("Picking the champion on fresh trials...")
        picker = _picker(backend, settings, stages, share_of_time(_SHARE_OF_TIME, deadline))
        found, goals = (
            _within(picker, pools, required)
            if required
            else (_sturdy(picker, settings).best(pools), [])
        )
    else:
        goals += required
    picker = _picker(backend, settings, stages, share_of_time(_SHARE_OF_TIME, deadline))
    team = _simplified(found, picker, settings, trials_played, goals) if simplify else found
    log.info("Scoring the champion and random play on fresh trials...")
    lineups, stage = [lineup_for(team, game), RANDOM], stages[-1]
    has_script = game.at_stage(stage).rule_values.get(SCRIPTED) is False
    sooner = share_of_time(0.6, deadline) if has_script else deadline
    fresh = score_fresh(
        backend, lineups, settings.report_trials, settings.seed, stage=stage, deadline=sooner
    )
    ours, randoms = fresh.trials
    # The papers' champions keep the bytes that they have always had; their run knows who set what.
    overrides = (
        {} if _is_a_papers(settings) else rules_set_by_run(game, settings, settings.rules, stage)
    )
    baselines = {"random": randoms}
    if has_script:
        baselines["script"] = _script_scores(game.at_stage(stage), settings, fresh.count, deadline)
    return Champion(
        _stamped(team, game.at_stage(stage), settings, fresh, overrides),
        fresh.count,
        stage_name(game.at_stage(stage), stage),
        intervals(board.names, ours),
        {
            name: {k: v for k, v in board.named(trials.mean(axis=0)).items() if not np.isnan(v)}
            for name, trials in baselines.items()
        },
        {name: intervals(board.names, trials) for name, trials in baselines.items()},
        is_better(board, ours, randoms),
        {goal.text: bool(goal.met_by(fresh.means[0])) for goal in required},
    )


def _required(game: GameSpec, settings: Settings) -> list[Goal]:
    return [game.scoreboard.goal(text) for text in settings.require or ()]


def _within(
    picker: Picker, pools: Sequence[Pool], required: Sequence[Goal]
) -> tuple[Brain | Team, list[Goal]]:
    """The best brain that is safely within the limits, or the nearest; and those safer limits."""
    picker, count, safer = replace(picker, settles=True), SECOND_LOOK * picker.trials, [*required]
    if picker.deadline:
        pools = [nearest(required, pool) for pool in pools]  # In a hurry it goes by balance alone.
    for _ in range(_MOST_PICKS):
        # The picker's own trials flatter its choice, so others say how much room that needs.
        team = picker.best(pools, safer)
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


def _script_scores(
    game: GameSpec, settings: Settings, trials: int, deadline: float | None
) -> Floats:
    """A game's own script plays in place of the brains while its rule `scripted` is true."""
    with open_backend(game.with_rules({SCRIPTED: True}), settings.workers) as backend:
        fresh = score_fresh(backend, [RANDOM], trials, settings.seed, deadline=deadline)
    # Jitter would be that of the random actions, which the script ignores.
    is_jitter = [measure.about == JITTER.about for measure in game.scoreboard.measures]
    return np.where(is_jitter, np.nan, fresh.trials[0])


def champion_of_roles(
    backend: Backend,
    settings: Settings,
    state: SearchState,
    milestones: Mapping[int, Brain | Team],
    deadline: float | None,
) -> Champion:
    """End a run of a game with roles. Each role, and its baselines, meets the others' champions."""
    game, roles = backend.game, role_games(backend.game)
    log.info("Picking each role's champion on fresh trials...")
    brains = best_of_each_role(backend, settings, state.pools, share_of_time(0.3, deadline))
    for name, role in roles.items():
        until = share_of_time(_SHARE_OF_TIME / len(roles), deadline)
        picker = _picker(RoleBackend(backend, role, brains, [brains]), settings, [None], until)
        share = state.trials // len(roles)
        [brains[name]] = members_of(_simplified(brains[name], picker, settings, share, ()))
    overrides, members = rules_set_by_run(game, settings, settings.rules, None), []
    means: dict[str, dict[str, float]] = defaultdict(dict)
    spans: dict[str, Intervals] = defaultdict(dict)
    counts, beats_random = [], True
    for name, role in roles.items():
        baselines, until = baselines_of(role), share_of_time(0.5 / len(roles), deadline)
        also, trials = [*baselines.values()], settings.report_trials
        fresh = scored_in_role(backend, role, brains, brains, trials, settings.seed, also, until)
        members.append(_stamped(brains[name], role, settings, fresh, overrides))
        names = [game.scoreboard.names[column] for column in role.columns]
        for label, own in zip([CHAMPION, *baselines], fresh.trials):
            means[label] |= dict(zip(names, own.mean(axis=0).tolist()))
            spans[label] |= intervals(names, own)
        counts.append(fresh.count)
        beats_random &= is_better(role.scoreboard, *fresh.trials[:2])
    origin = replace(members[0].origin, scores=means.pop(CHAMPION))
    team = team_of(members)
    if isinstance(team, Team):
        team = replace(team, origin=replace(origin, team_size=game.team_size))
    played = tournament(backend, settings, brains, milestones, deadline)
    own_spans = spans.pop(CHAMPION)
    return Champion(
        team, min(counts), None, own_spans, {**means}, {**spans}, beats_random, {}, played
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
    picker = replace(_picker(backend, settings, stages, deadline), seed=settings.seed + generation)
    goals = [backend.game.scoreboard.goal(text) for text in settings.until]
    return picker.meeting(pools, goals + _required(backend.game, settings))


def named_choices(run: Run, backend: Backend) -> tuple[Choices, Floats]:
    """What `pick` knows by name, and the champion's scores, on the backend's picking trials.

    What a name means depends on the checkpoint alone, never on rules or a stage.
    """
    picker, pools = _picker(backend, run.settings, [None]), run.pools(backend.game)
    # Training scores deal the teams, unless they are another game's.
    if not (picker.deals_teams(pools) and run.manifest.describes(backend.game)):
        pools = [*map(picker.replayed, pools)]
    choices = picker.choices(pools)
    if picker.deals_teams(pools):
        choices = picker.scored(choices)
    return choices, picker.score([run.champion], picker.trials)[0]


def pick(
    run: Run | PathLike,
    goals: Sequence[str] = (),
    out: PathLike | None = None,
    *,
    name: str | None = None,
    member: int | None = None,
    role: str | None = None,
    game: str | GameSpec | None = None,
    force: bool = False,
) -> Brain | Team:
    """The best-balanced brain or team of a run that meets `goals`; saved to `out` if given.

    `name` takes the one that `evaluate` or `watch` calls so, such as `brain-26` or `champion`.
    `member` takes one NPC's brain out of a mixed team, which may also be given as its file.
    `role` says whose brain to take, in a game with several roles.
    """
    if goals and name:
        raise ModewrightError("give either goals or a name, not both.")
    source = run.path if isinstance(run, Run) else Path(run)
    if not (source.is_file() and (member, role) != (None, None)) or goals or name:
        run = run if isinstance(run, Run) and game is None else Run(source, game)
    subject = open_subject(run, game)
    if out is not None:
        subject.require_writable([Path(out)], force, None)
    if isinstance(run, Run):
        texts = [goals] if isinstance(goals, str) else goals
        if run.manifest.roles or role is not None:
            role = chosen_role(run.manifest.roles, role, str(run.path))
        team = _picked(run, texts, (name or "").strip().lower(), role, rescored=game is not None)
    else:
        team = subject.of_role(role).team
    if member is not None:
        brain = member_of(team, member)
        team = replace(brain, origin=replace(team.origin, scores=brain.origin.scores))
    if out is not None:
        save_brain(team, out, force)
    return run.vouching_for(team) if isinstance(run, Run) else team


def member_of(team: Brain | Team, member: int) -> Brain:
    members = members_of(team)
    if not 0 <= member < len(members):
        raise ModewrightError(f"--member should be from 0 to {len(members) - 1}; got {member}.")
    return members[member]


def _picked(
    run: Run, texts: Sequence[str], name: str, role: str | None, rescored: bool
) -> Brain | Team:
    is_champion = name == CHAMPION or bool(run.result and not (texts or name))
    if is_champion and not rescored:
        return open_subject(run).of_role(role).team
    game, settings, stage = run.game(), run.settings, run.stages[-1]
    run.note_any_edit()
    pools = [] if is_champion else run.pools(game)
    with open_backend(game, settings.workers) as backend:
        if role:
            others = brains_by_role(run.champion if run.result else newest_leaders(pools), game)
            game = role_games(game)[role]
            backend, pools = RoleBackend(backend, game, others, [others]), role_pools(game, pools)
            texts = [text.removeprefix(f"{role}.") for text in texts]
        picker, goals = _picker(backend, settings, run.stages), [*map(game.scoreboard.goal, texts)]
        if is_champion:
            team = open_subject(run).of_role(role).team
        else:
            goals += _required(game, settings)
            team = _named(picker, pools, name) if name else picker.best(pools, goals)
            team = _simplified(team, picker, settings, run.state.trials, goals)
        lineups = [lineup_for(team, game)]
        fresh = score_fresh(backend, lineups, settings.report_trials, settings.seed, stage=stage)
    overrides = rules_set_by_run(game, settings, run.user_rules, stage)
    return _stamped(team, game.at_stage(stage), settings, fresh, overrides)


def _named(picker: Picker, pools: Sequence[Pool], name: str) -> Brain | Team:
    if picker.deals_teams(pools):
        teams = picker.choices(pools)
        for index in range(len(teams)):
            if teams.name(index) == name:
                return teams[index]
    return named(pools, name)


def _picker(
    backend: Backend, settings: Settings, stages: Stages, deadline: float | None = None
) -> Picker:
    return Picker(backend, settings.pick_trials, settings.seed, stages, settings.mixed, deadline)


def _is_a_papers(settings: Settings) -> bool:
    return issubclass(METHODS.get(settings.method, Method), Control)


def _sturdy(picker: Picker, settings: Settings) -> Picker:
    """One that also tries the varied conditions, if `auto` has trained on both."""
    is_auto = issubclass(METHODS.get(settings.method, Method), Auto)
    game = picker.backend.game
    if is_auto and settings.varied is None and game.varied and not isinstance(game, RoleGame):
        return replace(picker, stages=with_varied(picker.stages))
    return picker


def _simplified(
    team: Brain | Team, picker: Picker, settings: Settings, trials: int, goals: Sequence[Goal]
) -> Brain | Team:
    game = picker.backend.game
    # What does nothing against these opponents may matter against others.
    is_opposed = isinstance(game, RoleGame) and len(game.whole.sides) > 1
    if is_opposed or settings.stay_near or not METHODS.get(settings.method, Method).simplifies:
        return team
    least = _COMPILED_SIMPLIFYING_TRIALS if picker.backend.game.runs_compiled else 0
    return simplified(
        team, _sturdy(picker, settings), max(least, int(_SIMPLIFYING_SHARE * trials)), goals
    )


def _without_folder(source: str) -> str:
    if is_engine(source):
        return ENGINE + folder_of(source).name
    return Path(source).name if is_python_file(source) else source


def _stamped(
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
        game.scoreboard.named(fresh.means[0]),
        list(overrides) if is_editable(game) else [],
    )
    if isinstance(team, Brain):
        return replace(team.pruned(), origin=origin)
    members = (
        replace(member.pruned(), origin=Origin(scores=game.scoreboard.named(scores)))
        for member, scores in zip(team.members, fresh.members[0])
    )
    return Team(tuple(members), origin)
