"""`pick`: another brain from a run, by goals, by name, or out of a team."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from modewright.backends.backend import Backend, open_backend
from modewright.backends.fresh import (
    brains_by_role,
    lineup_for,
    score_fresh,
)
from modewright.backends.roles import RoleBackend
from modewright.brain import Brain, Team
from modewright.brain.file import save_brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.contract.roles import chosen_role, role_games
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike
from modewright.runs.champion import (
    CHAMPION,
    best_within,
    picker_for,
    required_goals,
    simplest,
    with_origin,
)
from modewright.runs.folder import Run
from modewright.runs.roles import (
    newest_leaders,
    role_pools,
)
from modewright.runs.subject import member_of, open_subject, rules_set_by_run
from modewright.search.champion import Picker
from modewright.search.choices import Choices, named
from modewright.search.state import Pool


def named_choices(run: Run, backend: Backend) -> tuple[Choices, Floats]:
    """What `pick` knows by name, and the champion's scores, on the backend's picking trials.

    What a name means depends on the checkpoint alone, never on rules or a stage.
    """
    picker, pools = picker_for(backend, run.settings, [None]), run.pools(backend.game)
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
        run = run.current() if isinstance(run, Run) and game is None else Run(source, game)
    subject = open_subject(run, game)
    if out is not None:
        subject.require_writable([Path(out)], force, None)
    if isinstance(run, Run):
        texts = [goals] if isinstance(goals, str) else goals
        if run.manifest.roles or role is not None:
            role = chosen_role(run.manifest.roles, role, str(run.path))
        rescored = game is not None or run.plays_differently_now()
        team = _picked(run, texts, (name or "").strip().lower(), role, rescored)
    else:
        team = subject.of_role(role).team
    if member is not None:
        brain = member_of(team, member)
        team = replace(brain, origin=replace(team.origin, scores=brain.origin.scores))
    if out is not None:
        save_brain(team, out, force)
    return run.as_home_of(team) if isinstance(run, Run) else team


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
        picker, goals = (
            picker_for(backend, settings, run.stages),
            [*map(game.scoreboard.goal, texts)],
        )
        if is_champion:
            team = open_subject(run).of_role(role).team
        else:
            required = required_goals(game, settings)
            if required and not name:
                team, required = best_within(picker, pools, required, goals)
            else:
                team = _named(picker, pools, name) if name else picker.best(pools, goals)
            team = simplest(team, picker, settings, run.state.trials, [*goals, *required])
        lineups = [lineup_for(team, game)]
        fresh = score_fresh(backend, lineups, settings.report_trials, settings.seed, stage=stage)
    overrides = rules_set_by_run(game, settings, run.user_rules, stage)
    return with_origin(team, game.at_stage(stage), settings, fresh, overrides)


def _named(picker: Picker, pools: Sequence[Pool], name: str) -> Brain | Team:
    if picker.deals_teams(pools):
        teams = picker.choices(pools)
        for index in range(len(teams)):
            if teams.name(index) == name:
                return teams[index]
    return named(pools, name)
