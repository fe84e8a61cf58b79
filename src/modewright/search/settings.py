"""The settings that every method can read. A method declares its own in a subclass."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, Strict

from modewright.core.schema import Schema

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    part = r"(\d+\.?\d*)\s*(?:(s)(?:ec)?|(m)(?:in)?|(h)|(d)|$)\s*"
    if len(value) > 40 or not re.fullmatch(f"({part}){{1,4}}", value.strip().lower()):
        raise ValueError("should be a duration such as 90s, 5m or 1h30m")
    parts = re.findall(part, value.lower())
    return sum(float(number) * _SECONDS["".join(units)] for number, *units in parts)


Whole = Annotated[int, Strict()]
Switch = Annotated[bool, Strict()]
Goals = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Duration = Annotated[float, Strict(), Field(gt=0), BeforeValidator(_seconds)]


def setting(default: Any, about: str, **bounds: Any) -> Any:
    """`bounds` are pydantic's: `ge`, `gt`, `le` and `lt`."""
    return Field(default, description=about, **bounds)


class SearchSettings(Schema):
    method: str = setting("auto", "how brains are built and searched for: a name, or FILE.py")
    seed: Whole = setting(0, "fixes the whole run; drawn at random if not given", ge=0, lt=2**63)
    generations: Whole | None = setting(None, "stop after this many generations", ge=1)
    budget: Whole | None = setting(None, "stop before passing this many trials in all", ge=1)
    total_steps: Whole | None = setting(None, "stop once this many steps are spent in all", ge=1)
    time: Duration | None = setting(None, "stop after this long: seconds, or such as '5m'")
    early_stopping: Switch | None = setting(None, "stop when the method has converged")
    require: Goals | None = setting(None, "hard limits on scores, written like goals")
    mixed: Switch = setting(False, "whether each NPC of a team has its own brain and scores")
    varied: Switch | None = setting(
        None, "play only under the game's varied conditions, or never; auto trains on both"
    )
    curriculum: Switch = setting(True, "whether to go through the game's stages, if it has any")
    keep_stages: Switch = setting(False, "whether passed stages are still played and judged")
