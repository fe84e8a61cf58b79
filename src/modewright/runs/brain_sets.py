"""Several brains from one: a ladder of strengths, or a set of styles."""

import logging
from dataclasses import dataclass, replace
from itertools import takewhile
from os.path import lexists
from pathlib import Path
from typing import Any, Literal

from modewright.backends.backend import Backend, open_backend
from modewright.backends.batch import RANDOM, Lineup
from modewright.backends.fresh import lineup_for, score_fresh
from modewright.backends.roles import RoleBackend
from modewright.brain import Brain, Team
from modewright.brain.file import load_brain, save_brain
from modewright.contract.game import GameSpec
from modewright.contract.roles import RoleGame
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, writing
from modewright.runs.champion import with_scores
from modewright.runs.defaults import resolve
from modewright.runs.folder import Run
from modewright.runs.rival import with_stand_ins
from modewright.runs.roles import opposition, role_pools
from modewright.runs.subject import Subject, Target, open_subject
from modewright.search.champion import Picker
from modewright.search.choices import best_first
from modewright.search.ladder import handicaps
from modewright.search.strength import Strength
from modewright.search.styles import distinct_styles

log = logging.getLogger("modewright")

_MOST = 20
_MOST_OF_THE_POPULATION = 24
# Strengths are reported on this many times a run's `report_trials`, since neighbours are close.
_LOOKS = 5


@dataclass(frozen=True)
class Picked:
    """`brain.origin.scores` and `strength` are from trials that played no part in choosing it."""

    brain: Brain | Team
    # 0 for random play, and 1 for the champion.
    strength: float
    about: str
    path: Path | None
    # The stage that it was played in, if the game has stages.
    stage: str | None


def ladder(target: Target, count: int, out: PathLike | None = None, **options: Any) -> list[Picked]:
    """`count` evenly spaced strengths, ending with the brain, or the run's champion, itself.

    They are saved in the folder `out`, if that is given, as `1.json` and so on. The `options` are
    `role`, `game` and `force`, as for `pick`.
    """
    return _brain_set("ladder", target, count, out, **options)


def styles(target: Target, count: int, out: PathLike | None = None, **options: Any) -> list[Picked]:
    """`count` brains that are all good and play differently, the champion first. See `ladder`."""
    return _brain_set("styles", target, count, out, **options)


def _brain_set(
    kind: Literal["ladder", "styles"],
    target: Target,
    count: int,
    out: PathLike | None,
    role: str | None = None,
    game: str | GameSpec | None = None,
    force: bool = False,
) -> list[Picked]:
    if not 2 <= count <= _MOST:
        raise ModewrightError(f"ask for 2 to {_MOST} brains; got {count}.")
    source = open_subject(target, game)
    subject = source.of_role(role)
    played = subject.game()
    paths, surplus = ([], []) if out is None else _files(Path(out), count)
    subject.require_writable(paths + surplus, force, played)
    settings = subject.home.settings if subject.home else resolve(played, {"seed": 0})[1]
    with open_backend(played, settings.workers) as backend:
        if played.roles:
            backend = _in_role(backend, source, subject.role_in(played, role))
        champion = lineup_for(subject.team, backend.game)
        log.info("Trying brains on fresh trials...")
        picker = Picker(backend, settings.pick_trials, settings.seed, [None], mixed=False)
        strength = Strength.of(picker, champion)
        if kind == "ladder":
            measure, steps = Strength.foremost, handicaps(picker, champion, strength, count)
            found = [(each.on(champion), str(each)) for each in steps]
        else:
            measure, others = Strength.overall, _population(source.run, picker)
            found = distinct_styles(picker, champion, others, strength, count)
        lineups = [*(lineup for lineup, _ in found), RANDOM]
        fresh = score_fresh(backend, lineups, _LOOKS * settings.report_trials, settings.seed)
    own = fresh.means[count - 1 if kind == "ladder" else 0]
    strength = strength._replace(champion=own, random=fresh.means[-1])
    origin = replace(subject.origin, rules=played.rule_values)
    levels, picked, stage = measure(strength, fresh.means), [], subject.stage(played)
    for row, ((lineup, about), level) in enumerate(zip(found, levels.tolist())):
        team = with_scores(lineup, origin, backend.game, fresh, row)
        if paths:
            save_brain(team, paths[row], force)
        if subject.home:
            subject.home.as_home_of(team)
        picked.append(Picked(team, level, about, paths[row] if paths else None, stage))
    for path in surplus:
        with writing(path):
            path.unlink()
    return picked


def _in_role(backend: Backend, source: Subject, role: RoleGame) -> Backend:
    """Against its equal alone, a brain that any beginner would lose to could count as weak."""
    brains = with_stand_ins(role.whole, source.with_other_roles(role.whole))
    return RoleBackend(backend, role, brains, opposition(role.whole, [brains]))


def _population(run: Run | None, picker: Picker) -> list[Lineup]:
    """Some of a run's brains, from the best-balanced to the worst."""
    if not run:
        return []
    game = picker.backend.game
    pools = (
        role_pools(game, run.pools(game.whole)) if isinstance(game, RoleGame) else run.pools(game)
    )
    choices = replace(picker, mixed=run.settings.mixed).choices(pools)
    rows = best_first(game.scoreboard, choices.scores)
    return [lineup_for(choices[r], game) for r in rows[:: -(-len(rows) // _MOST_OF_THE_POPULATION)]]


def _files(folder: Path, count: int) -> tuple[list[Path], list[Path]]:
    """Those to write, and the rest of an earlier and longer set, which would pass for their own."""
    if folder.is_file():
        raise ModewrightError(f"{folder} is a file. Give a folder's name.")
    paths = [folder / f"{number}.json" for number in range(1, count + 1)]
    for path in paths:
        if lexists(path) and not _is_brain(path):
            raise ModewrightError(
                f"{path} is in the way, and is not a brain, so --force will not replace it. "
                "Move it, or choose another folder."
            )
    later = (folder / f"{number}.json" for number in range(count + 1, _MOST + 1))
    return paths, list(takewhile(_is_brain, later)) if all(map(lexists, paths)) else []


def _is_brain(path: Path) -> bool:
    try:
        load_brain(path)
    except ModewrightError:
        return False
    return True
