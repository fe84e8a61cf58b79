"""Evolve small neural brains for game characters that balance goals and switch modes.

    import modewright
    run = modewright.evolve("ramming", seed=1)
    print(modewright.evaluate(run.champion).brains[0].scores)

A game's own file imports from `modewright.contract`.
"""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that the command loads only what it needs.
_HOMES = {
    "Brain": "brain",
    "Evolution": "runs.ask_tell",
    "GameError": "core.errors",
    "ModewrightError": "core.errors",
    "Npc": "brain.npc",
    "OutsideGame": "runs.ask_tell",
    "Run": "runs.folder",
    "Study": "studies.folder",
    "Team": "brain",
    "check": "runs.check",
    "evaluate": "runs.evaluate",
    "evolve": "runs.evolve",
    "explain": "analysis.explanation",
    "export": "exporters",
    "from_gymnasium": "envs",
    "from_pettingzoo": "envs",
    "ladder": "runs.brain_sets",
    "load_brain": "brain.file",
    "load_game": "backends.catalogue",
    "name_modes": "runs.mode_names",
    "new": "starters",
    "parallel_env": "backends.catalogue",
    "pick": "runs.pick",
    "play": "viewer.play",
    "report": "reports.report",
    "resume": "studies.study",
    "save_brain": "brain.file",
    "study": "studies.study",
    "styles": "runs.brain_sets",
    "watch": "viewer.watch",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
