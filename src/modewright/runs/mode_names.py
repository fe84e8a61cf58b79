"""Giving a brain's modes names in its file, and keeping them when a run replaces its champion."""

import logging
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path

from modewright.brain import Brain, Mode, Team, members_of
from modewright.brain.file import from_data, load_brain, save_brain, to_data
from modewright.core.errors import ModewrightError, first_few, index_of, quoted
from modewright.runs.folder import CHAMPION
from modewright.runs.subject import Target, member_of, open_subject

log = logging.getLogger("modewright")


def name_modes(
    target: Target, names: Mapping[int | str, str], *, member: int = 0, role: str | None = None
) -> Brain | Team:
    """Rename the modes that have these numbers or names. It changes nothing that the brain does.

    A brain's file, or a run's champion, is rewritten. A `Brain` is only returned anew.
    """
    subject = open_subject(target)
    team, path = subject.team, subject.run.path / CHAMPION if subject.run else subject.file
    if not (path or isinstance(target, Brain | Team)):
        raise ModewrightError(f"the team that comes with {subject.name} cannot be changed.")
    brain = member_of(subject.of_role(role).team, member)
    modes, known = list(brain.modes), brain.mode_names
    for old, new in names.items():
        index = index_of("mode", str(old), known)
        if not new.strip() or not new.isprintable():
            raise ModewrightError(f"a mode's name should be one line of text; got {quoted(new)}.")
        modes[index] = modes[index]._replace(name=new.strip())
    members = list(members_of(team))
    place = members.index(brain) if brain.interface.role else member
    members[place] = replace(brain, modes=tuple(modes))
    named = _with_members(team, members)
    from_data(to_data(named))  # Refuses names that a file could not hold.
    if path:
        save_brain(named, path, force=True)
    if subject.run:
        vars(subject.run).pop("champion")  # What it has cached.
    return subject.home.as_home_of(named) if subject.home else named


def save_champion(team: Brain | Team, folder: Path) -> Brain | Team:
    """Save and return `team`, with the names of those of the last champion's modes that it has.

    If a name has no such mode, the last champion is kept in a file of its own.
    """
    last = team
    with suppress(ModewrightError):
        last = load_brain(folder / CHAMPION)
    team = _with_members(team, [*map(_named_like, cycle(members_of(last)), members_of(team))])
    if lost := [
        mode.name
        for old, new in zip(members_of(last), cycle(members_of(team)))
        for mode in old.modes
        if mode.name and mode.name not in new.mode_names
    ]:
        kept = next(p for n in count(1) if not (p := folder / f"named-{n}.json").exists())
        save_brain(last, kept)
        log.warning(
            "The modes named %s have changed, so the new champion lacks those names. The last "
            "champion is kept as %s.",
            first_few([*map(quoted, lost)], 12),
            kept,
        )
    save_brain(team, folder / CHAMPION, force=True)
    return team


def _with_members(team: Brain | Team, members: list[Brain]) -> Brain | Team:
    return replace(team, members=tuple(members)) if isinstance(team, Team) else members[0]


def _named_like(old: Brain, new: Brain) -> Brain:
    if not any(mode.name for mode in old.modes):
        return new
    names, modes = [(_wiring(old, mode), mode.name) for mode in old.modes], []
    for mode in new.modes:
        own = _wiring(new, mode)
        same = next((at for at, (wiring, _) in enumerate(names) if wiring == own), None)
        modes.append(mode if same is None else mode._replace(name=names.pop(same)[1]))
    named = replace(new, modes=tuple(modes))
    # A changed mode may still have one of the names, from the brain that the run started from.
    return named if len(set(named.mode_names)) == len(modes) else new


def _wiring(brain: Brain, mode: Mode) -> Hashable:
    """All that a mode's actions and preference depend on."""
    part = brain.keeping(brain.needed_neurons([mode]), [mode._replace(name="")])
    sources = [*part.interface.sensor_names, *range(part.neuron_count)]
    return part.modes, frozenset((sources[source], *rest) for source, *rest in part.links.tolist())
