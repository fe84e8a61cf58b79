"""Every method, by the name that `--method` takes."""

from modewright.search import papers
from modewright.search.auto.blind import AutoBlind
from modewright.search.auto.told import Auto
from modewright.search.method import Method

METHODS: dict[str, type[Method]] = {
    "auto": Auto,
    "auto-blind": AutoBlind,
    "control": papers.Control,
    "multitask": papers.Multitask,
    "multinetwork": papers.Multinetwork,
    "mm-p": papers.ModesFromPrevious,
    "mm-r": papers.RandomModes,
    "mm-d": papers.DuplicateModes,
}
