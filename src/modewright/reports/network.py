"""A drawing of a brain: sensors on the left, hidden neurons by depth, and modes on the right."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from modewright.brain import Brain
from modewright.reports import charts
from modewright.reports.charts import BLUE, GREY, INK, RED, wrapped
from modewright.viewer.diagram import diagram_of

_ARROW: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 8, "shrinkA": 4, "shrinkB": 4}


def network(brain: Brain) -> Figure:
    data = diagram_of(brain).data
    sensors, outputs = data["sensors"], data["outputs"]
    places = _places(data)
    tallest = max(len(sensors), len(outputs) + len(data["modes"][:8]), len(data["hidden"]) // 2)
    figure, [axes] = charts.panels(1, 1, 1.2 + 0.22 * tallest)
    for source, target, weight, is_memory in data["links"]:
        manner: dict[str, Any] = {
            "color": (BLUE if weight > 0 else RED, 0.65),
            "linewidth": 0.4 + 0.55 * min(abs(weight), 4),
            "linestyle": "--" if is_memory else "-",
        }
        start, end = places[source], places[target]
        if source == target:
            axes.plot(*start, "o", markersize=15, mfc="none", mec=manner["color"])
            continue
        # Links within a column would lie on top of one another, and of its names.
        bend = np.sign(end[1] - start[1]) * 0.35 if start[0] == end[0] else 0.12 * is_memory
        axes.add_patch(
            FancyArrowPatch(start, end, connectionstyle=f"arc3,rad={bend}", **_ARROW, **manner)
        )
    axes.plot(*np.array(places).T, "o", markersize=7, mfc="white", mec=INK, zorder=3)
    beside: dict[str, Any] = {"textcoords": "offset points", "va": "center", "fontsize": 8.5}
    for sensor, place in zip(sensors, places):
        axes.annotate(wrapped(sensor["name"], 70), place, (-9, 0), ha="right", **beside)
    for output, place in zip(outputs, places[-len(outputs) :]):
        mode = f"{data['modes'][output['modes'][0]]}: " * (len(data["modes"]) > 1)
        axes.annotate(wrapped(mode + output["name"], 70), place, (11, 0), **beside)
    axes.set(xlim=(-0.03, 1.03), ylim=(1.02, -0.02))
    axes.set_axis_off()
    axes.plot([], color=BLUE, label="positive weight")
    axes.plot([], color=RED, label="negative weight")
    axes.plot([], "--", color=GREY, label="reads the last step")
    axes.plot([], "o", color=GREY, markersize=11, mfc="none", label="reads itself")
    return figure


def _places(data: dict[str, Any]) -> list[tuple[float, float]]:
    """For the sensors, the hidden neurons and the outputs, in that order."""
    count = len(data["sensors"])
    places = {node: (0.0, (node + 0.5) / count) for node in range(count)}
    layers, sources = defaultdict(list), defaultdict(list)
    for node, neuron in enumerate(data["hidden"], count):
        layers[neuron["depth"]].append(node)
    for source, target, *_ in data["links"]:
        sources[target].append(source)

    def height_of_sources(node: int) -> float:
        return float(np.mean([places[s][1] for s in sources[node] if s in places] or [0.5]))

    for column, depth in enumerate(sorted(layers), 1):
        nodes = sorted(layers[depth], key=height_of_sources)
        # Alternate columns are set off, so that a link does not run through a neuron between.
        for row, node in enumerate(nodes):
            height = (row + 0.35 + 0.3 * (column % 2)) / len(nodes)
            places[node] = (column / (len(layers) + 1), height)
    rows = [index + 0.7 * output["modes"][0] for index, output in enumerate(data["outputs"])]
    outputs = [(1.0, (row + 0.5) / (rows[-1] + 1)) for row in rows]
    return [places[node] for node in sorted(places)] + outputs
