"""Several brains from one: a ladder of strengths, or a set of styles."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from os.path import lexists
from pathlib import Path

from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Lineup
from modewright.backends.fresh import lineup_for, score_fresh
from modewright.brain import Brain, Origin, Team
from modewright.brain.file import load_brain, save_brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, writing
from modewright.runs.defaults import resolve
from modewright.runs.subject import Subject, Target, open_subject
from modewright.search import ladder as ladders
from modewright.search import styles as style_search
from modewright.search.champion import Picker
from modewright.search.choices import best_first
from modewright.search.strength import Strength

log = logging.getLogger("modewright")

_MOST = 20
_MOST_OF_THE_POPULATION = 24
# Strengths are reported on this many times a run's `report_trials`, since neighbours are close.
_LOOKS = 5

Finder = Callable[[Subject, Picker, Lineup, Strength], Sequence[tuple[Lineup, str]]]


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


def ladder(
    target: Target,
    count: int,
    out: PathLike | None = None,
    *,
    game: str | GameSpec | None = None,
    force: bool = False,
) -> list[Picked]:
    """`count` evenly spaced strengths, ending with the brain, or the run's champion, itself.

    They are saved in the folder `out`, if that is given, as `1.json` and so on.
    """

    def find(
        _: Subject, picker: Picker, champion: Lineup, strength: Strength
    ) -> list[tuple[Lineup, str]]:
        handicaps = ladders.handicaps(picker, champion, strength, count)
        return [(each.on(champion), str(each)) for each in handicaps]

    return _roster(find, Strength.foremost, target, count, out, game, force)


def styles(
    target: Target,
    count: int,
    out: PathLike | None = None,
    *,
    game: str | GameSpec | None = None,
    force: bool = False,
) -> list[Picked]:
    """`count` brains that are all good and play differently, the champion first. Saved likewise."""

    def find(
        subject: Subject, picker: Picker, champion: Lineup, strength: Strength
    ) -> list[style_search.Style]:
        played, others = picker.backend.game, []
        if run := subject.run:
            choices = replace(picker, mixed=run.settings.mixed).choices(run.pools(played))
            rows = best_first(run.scoreboard, choices.scores)
            spread = rows[:: -(-len(rows) // _MOST_OF_THE_POPULATION)]
            others = [lineup_for(choices[row], played) for row in spread]
        return style_search.styles(picker, champion, others, strength, count)

    return _roster(find, Strength.overall, target, count, out, game, force)


def _roster(
    find: Finder,
    measure: Callable[[Strength, Floats], Floats],
    target: Target,
    count: int,
    out: PathLike | None,
    game: str | GameSpec | None,
    force: bool,
) -> list[Picked]:
    if not 2 <= count <= _MOST:
        raise ModewrightError(f"ask for 2 to {_MOST} brains; got {count}.")
    subject = open_subject(target, game)
    played = subject.game()
    if played.roles:
        raise ModewrightError(
            f"{played.name} has roles, and --ladder and --styles cannot rank those. For weaker "
            "brains, take earlier leaders with --name brain-N."
        )
    paths, surplus = ([], []) if out is None else _files(Path(out), count)
    subject.require_writable(paths + surplus, force, played)
    settings = subject.home.settings if subject.home else resolve(played, {"seed": 0})[1]
    champion = lineup_for(subject.team, played)
    with open_backend(played, settings.workers) as backend:
        log.info("Trying brains on fresh trials...")
        picker = Picker(backend, settings.pick_trials, settings.seed, [None], mixed=False)
        strength = Strength.of(picker, champion)
        found = find(subject, picker, champion, strength)
        lineups = [*(lineup for lineup, _ in found), RANDOM, champion]
        fresh = score_fresh(backend, lineups, _LOOKS * settings.report_trials, settings.seed)
    levels = measure(
        strength._replace(champion=fresh.means[-1], random=fresh.means[-2]), fresh.means
    )
    picked, stage = [], subject.stage(played)
    for row, ((lineup, about), level) in enumerate(zip(found, levels.tolist())):
        named = played.scoreboard.named
        origin = replace(subject.origin, rules=played.rule_values, scores=named(fresh.means[row]))
        members = [
            replace(brain, origin=Origin(scores=named(scores)))
            for brain, scores in zip(lineup, fresh.members[row])
        ]
        team = Team(tuple(members), origin) if members[1:] else replace(lineup[0], origin=origin)
        if paths:
            save_brain(team, paths[row], force)
        if subject.home:
            subject.home.vouching_for(team)
        picked.append(Picked(team, level, about, paths[row] if paths else None, stage))
    for path in surplus:
        with writing(path):
            path.unlink()
    return picked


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
