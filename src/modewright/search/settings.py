"""The settings that decide what a search does. The numbers are the 2012 paper's."""

from typing import Annotated, Any

from pydantic import Field, Strict

from modewright.core import limits
from modewright.core.schema import Schema

SELECTIONS = ("nsga2", "priority", "z-score", "tug")
REPRODUCTIONS = ("tournament", "clone")
Z_WEIGHTS = ("declared", "equal")
PAPERS_ONLY = (
    "selection",
    "z_weights",
    "reproduction",
    "weight_rate",
    "link_rate",
    "neuron_rate",
    "mode_rate",
    "mode_deletion_rate",
)

Whole = Annotated[int, Strict()]
Switch = Annotated[bool, Strict()]
Rate = Annotated[float, Strict(), Field(ge=0, le=1)]


def setting(default: Any, about: str, **bounds: Any) -> Any:
    return Field(default, description=about, **bounds)


class SearchSettings(Schema):
    method: str = setting("auto", "how brains are built and searched for")
    seed: Whole = setting(0, "fixes the whole run; drawn at random if not given", ge=0, lt=2**63)
    generations: Whole | None = setting(None, "stop after this many generations", ge=1)
    budget: Whole | None = setting(None, "stop before passing this many trials in all", ge=1)
    population: Whole = setting(52, "parents, and as many children", ge=2, le=limits.POPULATION)
    trials: Whole = setting(3, "trials of each task for each brain", ge=1, le=1000)
    selection: str = setting("nsga2", f"one of {', '.join(SELECTIONS)}")
    z_weights: str = setting("declared", "z-score's weights: as the game has them, or equal")
    reproduction: str = setting("tournament", "binary tournament, or one clone of each parent")
    weight_rate: Rate = setting(0.4, "chance that a child has one weight changed")
    link_rate: Rate = setting(0.2, "chance that it gains a link")
    neuron_rate: Rate = setting(0.1, "chance that it has a neuron spliced into a link")
    mode_rate: Rate = setting(0.1, "chance that it gains a mode (mm-p, mm-r, mm-d)")
    mode_deletion_rate: Rate = setting(0.1, "chance that it loses its least-used mode (mm-r)")
    starters: Whole | None = setting(
        None, "runners in a race, if not by the budget (auto)", ge=1, le=64
    )
    places: Whole | None = setting(
        None, "brains kept for each task, if not the usual (auto)", ge=1, le=limits.POPULATION
    )
    mixed: Switch = setting(False, "whether each NPC of a team has its own brain and scores")
    curriculum: Switch = setting(True, "whether to climb the game's stages, if it has any")
    keep_stages: Switch = setting(False, "whether passed stages are still played and judged")
