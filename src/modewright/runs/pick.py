"""Picking a brain from a run, and recording in it where it came from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from modewright.backends.backend import Backend, open_backend
from modewright.backends.fresh import lineup_for, score_fresh
from modewright.brain import Brain, Origin, Team, members_of
from modewright.brain.file import load_brain, save_brain
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError, choose
from modewright.core.files import PathLike, is_python_file, require_new
from modewright.runs.folder import Run
from modewright.runs.settings import Settings
from modewright.search.champion import Picker, combinations
from modewright.search.methods import METHODS


def picker_for(backend: Backend, settings: Settings, stages: Sequence[int | None]) -> Picker:
    copies = METHODS[settings.method].plays_copies
    return Picker(backend, settings.pick_trials, settings.seed, stages, settings.mixed, copies)


def stamped(
    team: Brain | Team, backend: Backend, settings: Settings, stage: int | None
) -> Brain | Team:
    """`team` with its game, its rules, and scores from trials that played no part in picking it."""
    game = backend.game
    lineup = lineup_for(team, game)
    fresh = score_fresh(backend, [lineup], settings.report_trials, settings.seed, stage=stage)
    origin = Origin(
        # A file's folder is this machine's business alone.
        Path(game.source).name if is_python_file(game.source) else game.source or None,
        game.about,
        game.team_size,
        settings.method,
        settings.seed,
        game.at_stage(stage).rule_values,
        game.scoreboard.named(fresh.means[0]),
    )
    if isinstance(team, Brain):
        return replace(team.pruned(), origin=origin)
    members = (
        replace(member.pruned(), origin=Origin(scores=game.scoreboard.named(scores)))
        for member, scores in zip(team.members, fresh.members[0])
    )
    return Team(tuple(members), origin)


def pick(
    run: Run | PathLike,
    goals: Sequence[str] = (),
    out: PathLike | None = None,
    *,
    name: str | None = None,
    member: int | None = None,
    game: str | GameSpec | None = None,
    force: bool = False,
) -> Brain | Team:
    """The best-balanced brain or team of a run that meets `goals`; saved to `out` if given.

    `name` takes the one that `evaluate` or `watch` calls so, such as `brain-26`.
    `member` takes one NPC's brain out of a mixed team, which may also be given as its file.
    """
    if out is not None:
        require_new(Path(out), force)
    if (
        not isinstance(run, Run)
        and Path(run).is_file()
        and member is not None
        and not (goals or name)
    ):
        team = load_brain(run)
    else:
        run = run if isinstance(run, Run) else Run(run, game)
        team = _best(run, goals, name)
    if member is not None:
        members = members_of(team)
        if not 0 <= member < len(members):
            raise ModewrightError(f"--member should be from 0 to {len(members) - 1}; got {member}.")
        brain = members[member]
        team = replace(brain, origin=replace(team.origin, scores=brain.origin.scores))
    if out is not None:
        save_brain(team, out, force)
    return run.vouching_for(team) if isinstance(run, Run) else team


def _best(run: Run, texts: Sequence[str], name: str | None) -> Brain | Team:
    goals = [run.scoreboard.goal(text) for text in ([texts] if isinstance(texts, str) else texts)]
    if goals and name:
        raise ModewrightError("give either goals or a name, not both.")
    if not (goals or name) and run.result:
        return run.champion
    game = run.game()
    with open_backend(game, run.settings.workers) as backend:
        picker, pools = picker_for(backend, run.settings, run.stages), run.pools(game)
        if name:
            is_team = run.settings.mixed and name.startswith("team")
            choices = picker.teams(pools) if is_team else combinations(pools, game.scoreboard)
            names = [choices.name(index) for index in range(len(choices))]
            best = choices[names.index(choose("brain", name, names))]
        else:
            best = picker.best(picker.choices(pools), goals)
        return stamped(best, backend, run.settings, run.stages[-1])
