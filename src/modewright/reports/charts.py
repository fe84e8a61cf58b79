"""How all figures look: a colour and a marker for each method, and one way to draw each kind."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modewright.analysis.history import Curve
from modewright.contract.objectives import Floats
from modewright.studies.summary import Kind

WIDTH = 9.6
# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, OLIVE, INK, GREY = "#CC79A7", "#56B4E9", "#999933", "#333333", "#8a8a8a"
_PALETTE = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, OLIVE, INK)
# Paul Tol's muted ones, which are as safe, so that no mode looks like a method.
MODE_COLOURS = ("#332288", "#44AA99", "#882255", "#DDCC77", "#88CCEE", "#117733")
_METHODS = ("multitask", "mm-p", "multinetwork", "mm-r", "auto-blind", "auto", "mm-d", "control")
_MARKERS = "sv^DPX<o"
_LINES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_LABEL_WIDTH, _LABEL_LINES = 36, 5
_LINE_HEIGHT = 0.15
_MOST_PANELS = 12
_SETTINGS = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "grid.color": "#ececec",
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "svg.fonttype": "none",
    "svg.hashsalt": "modewright",
    # A name with dollar signs in it is no formula.
    "text.parse_math": False,
}

# By a group's label, the keywords for Matplotlib's `plot`.
Styles = Mapping[str, dict[str, Any]]


def styles_for(groups: Mapping[str, tuple[str, str]]) -> Styles:
    """By label, from each group's method and variant. With one method, variants take colours."""
    methods = list(dict.fromkeys([*_METHODS, *(method for method, _ in groups.values())]))
    variants = list(dict.fromkeys(variant for _, variant in groups.values()))
    one_method, styles = len({method for method, _ in groups.values()}) == 1, {}
    for place, (label, (method, variant)) in enumerate(groups.items()):
        colour = marker = place if one_method and len(variants) > 1 else methods.index(method)
        dashes = 0
        if not one_method and len(variants) > 1:
            marker = dashes = variants.index(variant)
        styles[label] = {
            "color": _PALETTE[colour % len(_PALETTE)],
            "marker": _MARKERS[marker % len(_MARKERS)],
            "linestyle": _LINES[dashes % len(_LINES)],
            # A legend would skip a label that starts with an underscore.
            "label": f" {wrapped(label)}",
        }
    return styles


@contextmanager
def drawing() -> Iterator[None]:
    """Draw inside this. It sets the user's own Matplotlib settings aside."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        # The browser draws the text, and has the scripts that Matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def panels(count: int, across: int, height: float, **sharing: Any) -> tuple[Figure, Sequence[Axes]]:
    """A figure with `count` panels of this height, or as many as can be read."""
    count = min(count, _MOST_PANELS)
    across = min(across, count)
    rows = -(-count // across)
    figure = Figure((WIDTH, rows * height + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, across, squeeze=False, **sharing).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def svg_of(figure: Figure) -> str:
    """With a legend of all that has a label, above the panels, where it hides nothing."""
    keys = {key.get_label(): key for a in figure.axes for key in a.get_legend_handles_labels()[0]}
    if labels := [str(label).splitlines() for label in keys]:
        widths = [max(map(len, lines)) + 10 for lines in labels]
        across = len(keys) if sum(widths) <= 130 else 130 // max(widths)
        figure.legend(handles=list(keys.values()), loc="outside upper center", ncols=across)
        lines = -(-len(keys) // across) * max(map(len, labels))
        figure.set_figheight(figure.get_figheight() + 0.2 * (lines - 1))
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    # XML has no way to hold most control characters.
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text.getvalue())


def wrapped(name: str, width: int = _LABEL_WIDTH) -> str:
    """On several lines, since names that are cut short can read alike."""
    return textwrap.fill(name, width, max_lines=_LABEL_LINES, placeholder="…")


def rows_height(labels: Sequence[str], least: float) -> float:
    """In inches, for a row with each of these labels."""
    lines = max(wrapped(label).count("\n") + 1 for label in labels)
    return len(labels) * max(least, _LINE_HEIGHT * lines + 0.08)


def directed(name: str, sign: float) -> str:
    """An axis's label, with which way is better."""
    return (
        f"{wrapped(name)}\n({'more' if sign > 0 else 'less'} is better)" if sign else wrapped(name)
    )


def line(axes: Axes, x: Floats, y: Floats, style: Mapping[str, Any]) -> None:
    axes.plot(x, y, linewidth=1.5, markersize=4, markevery=len(x) // 6 + 1, **style)


def band(axes: Axes, curve: Curve, style: Mapping[str, Any]) -> None:
    """A mean with its interval, which is cut off at 0 if no mean is below that."""
    x, means, margins = curve
    low = np.maximum(means - margins, 0 if means.min() >= 0 else -np.inf)
    axes.fill_between(x, low, means + margins, color=style["color"], alpha=0.15, linewidth=0)
    line(axes, x, means, style)


def boxes(axes: Axes, values: Mapping[Kind, Mapping[str, Floats]], styles: Styles) -> None:
    """For each group, a box and a dot a run: filled for fresh scores, and hollow for training."""
    labels = list(next(iter(values.values())))
    for place, (kind, by_group) in enumerate(values.items()):
        for row, (label, runs) in enumerate(by_group.items()):
            y, colour = row + 0.4 * (place - (len(values) - 1) / 2), styles[label]["color"]
            least, low, median, high, most = np.percentile(runs, [0, 25, 50, 75, 100])
            fill = (colour, 0.35) if kind == "fresh" else "white"
            axes.plot([least, most], [y, y], color=colour, linewidth=0.7, zorder=1)
            axes.barh(y, high - low, 0.3, low, color=fill, edgecolor=colour, linewidth=0.8)
            axes.plot([median] * 2, [y - 0.15, y + 0.15], color=colour, linewidth=2.2)
            dot = colour if kind == "fresh" else "white"
            heights = y + np.resize([-0.06, 0, 0.06], len(runs))
            axes.plot(runs, heights, "o", markersize=2.6, mec=colour, mfc=dot, mew=0.6)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(labels)), map(wrapped, labels))
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="y", visible=False)
