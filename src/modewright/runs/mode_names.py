"""Giving a brain's modes names, in its file."""

from collections.abc import Mapping
from dataclasses import replace

from modewright.brain import Brain, Team, members_of
from modewright.brain.file import from_data, save_brain, to_data
from modewright.core.errors import ModewrightError, index_of, quoted
from modewright.runs.folder import CHAMPION
from modewright.runs.subject import Target, member_of, open_subject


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
    named = replace(team, members=tuple(members)) if isinstance(team, Team) else members[0]
    from_data(to_data(named))  # Refuses names that a file could not hold.
    if path:
        save_brain(named, path, force=True)
    if subject.run:
        vars(subject.run).pop("champion")  # What it has cached.
    return subject.home.as_home_of(named) if subject.home else named
