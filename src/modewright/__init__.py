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
    "Evolution": "runs.asking",
    "GameError": "support.errors",
    "ModewrightError": "support.errors",
    "Npc": "runs.asking",
    "OutsideGame": "runs.asking",
    "Run": "runs.folder",
    "Study": "studies.folder",
    "Team": "brain",
    "check": "runs.authoring",
    "evaluate": "runs.evaluating",
    "evolve": "runs.evolving",
    "export": "exporters",
    "from_gymnasium": "adapters",
    "from_pettingzoo": "adapters",
    "load_brain": "brain.file",
    "load_game": "evaluation.catalogue",
    "new": "runs.authoring",
    "parallel_env": "evaluation.catalogue",
    "pick": "runs.picking",
    "play": "viewer.playing",
    "report": "reports.reporting",
    "resume": "studies.resuming",
    "save_brain": "brain.file",
    "study": "studies.studying",
    "watch": "viewer.watching",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
