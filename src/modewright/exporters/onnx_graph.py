"""An export as an ONNX model, with one row for each NPC.

It keeps to what game engines load: opset 13, memory as a plain tensor, and no control flow.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from modewright.brain import Continuous
from modewright.core.limits import ONNX_NEURONS, SENSOR_MAGNITUDE, require_within
from modewright.exporters.header import header
from modewright.exporters.model import Model, Network
from modewright.jit.approximations import TANH_ABOVE, TANH_BELOW, TANH_LIMIT

OPSET, IR_VERSION = 13, 7

_OUTPUTS = ("actions", "next_memory", "mode")


def write_graph(model: Model) -> bytes:
    neurons = sum(len(member.links) for member in model.members)
    require_within("neurons for ONNX", neurons, ONNX_NEURONS)
    graph, interface = _Graph(), model.interface
    results, *others = (_step(graph, member, model) for member in model.members)
    for member, other in enumerate(others, 1):
        chosen = graph.add("Equal", "member", np.int64(member))
        column = graph.add("Unsqueeze", chosen, _indices([1]))
        results = [
            graph.add("Where", *each) for each in zip([column, column, chosen], other, results)
        ]
    for result, name in zip(results, _OUTPUTS):
        graph.nodes.append(helper.make_node("Identity", [result], [name]))
    memory = model.memory_size
    inputs = [_port("sensors", len(interface.sensors)), _port("memory", memory), _port("task")]
    inputs += [_port("member")] if model.mixed else []
    outputs = list(map(_port, _OUTPUTS, [len(interface.actions), memory, None]))
    usage = [
        f"{', '.join(_OUTPUTS)} = run({', '.join(port.name for port in inputs)})",
        "Each has a row for each NPC. Pass `next_memory` as the next `memory`; zeros reset a row.",
    ]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "brain", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="modewright",
        doc_string="\n".join(header(model, usage)),
    )
    helper.set_model_props(proto, {f"{k}S": json.dumps(names) for k, names in model.lists.items()})
    return proto.SerializeToString()


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Apply an operator to named tensors and NumPy constants, and name the result."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def columns(self, tensor: str, columns: Sequence[int]) -> str:
        return self.add("Gather", tensor, _indices(columns), axis=1)

    def tanh(self, sums: str) -> str:
        """Training's own: `Tanh` differs from it by enough to show after a large weight."""
        add = self.add
        x = add("Clip", sums, -TANH_LIMIT, TANH_LIMIT)
        square = add("Mul", x, x)
        above = add("Add", add("Mul", square, TANH_ABOVE[2]), TANH_ABOVE[1])
        above = add("Add", add("Mul", above, square), TANH_ABOVE[0])
        below = add("Add", add("Mul", add("Add", square, TANH_BELOW[1]), square), TANH_BELOW[0])
        return add("Div", add("Mul", x, above), below)

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class _Values:
    """A tensor that grows a column for each sensor, remembered value and updated neuron."""

    def __init__(self, graph: _Graph, network: Network, model: Model) -> None:
        self._graph, self._network = graph, network
        sensors, inputs = network.interface.sensors, "sensors"
        if network.interface.is_scaled:
            offsets, scales = network.interface.scalings.T
            inputs = graph.add("Mul", graph.add("Sub", inputs, offsets), scales)
        is_sound = graph.add("LessOrEqual", graph.add("Abs", inputs), np.float32(SENSOR_MAGNITUDE))
        inputs = graph.add("Where", is_sound, inputs, np.float32(0))
        self.tensor = graph.add("Concat", inputs, "memory", axis=1)
        self._width = len(sensors) + model.memory_size
        self.now = {node: node for node in network.sensors}
        self._before = {node: len(sensors) + slot for slot, node in enumerate(network.memory)}

    def sums(self, nodes: Sequence[int]) -> str:
        weights = np.zeros((self._width, len(nodes)), np.float32)
        for column, node in enumerate(nodes):
            for source, weight in self._network.links[node]:
                weights[(self.now if source < node else self._before)[source], column] += weight
        return self._graph.add("MatMul", self.tensor, weights)

    def update(self, nodes: Sequence[int]) -> None:
        values = self._graph.tanh(self.sums(nodes))
        self.tensor = self._graph.add("Concat", self.tensor, values, axis=1)
        self.now |= {node: column for column, node in enumerate(nodes, self._width)}
        self._width += len(nodes)


def _step(graph: _Graph, network: Network, model: Model) -> list[str]:
    """The tensors of one member's actions, next memory and mode."""
    values = _Values(graph, network, model)
    for layer in _layers(network):
        values.update(layer)
    kept = [values.now[node] for node in network.memory]
    # A member with less memory than the largest hands the spare columns back as they came.
    first = len(model.interface.sensors)
    spare = range(first + len(kept), first + model.memory_size)
    memory = graph.columns(values.tensor, [*kept, *spare])
    mode = _mode(graph, network, values)
    outputs = np.array([each.outputs for each in network.modes])
    if len(outputs) == 1:
        sums = values.sums(outputs[0].tolist())
    else:
        nodes, places = np.unique(outputs, return_inverse=True)
        acting = graph.add("Gather", _indices(places), mode)
        sums = graph.add("GatherElements", values.sums(nodes.tolist()), acting, axis=1)
    return [_actions(graph, network, sums), memory, mode]


def _mode(graph: _Graph, network: Network, values: _Values) -> str:
    modes, rivals = range(len(network.modes)), network.task_modes
    if len(modes) == 1:
        return graph.add("Mul", "task", np.int64(0))
    preferences = values.sums([network.preference(mode) for mode in modes])
    if len(rivals) > 1:
        # Far below any sum, for the modes of other tasks.
        barred = np.array([[0 if m in own else -2e38 for m in modes] for own in rivals], np.float32)
        preferences = graph.add("Add", preferences, graph.add("Gather", barred, "task"))
    return graph.add("ArgMax", preferences, axis=1, keepdims=0)


def _layers(network: Network) -> list[list[int]]:
    """The neurons that links read, in groups that can each be updated at once."""
    depths: dict[int, int] = {}
    layers: dict[int, list[int]] = {}
    for node in sorted(network.activated):
        sources = (source for source, _ in network.links[node])
        depths[node] = 1 + max((depths.get(source, 0) for source in sources), default=0)
        layers.setdefault(depths[node], []).append(node)
    return list(layers.values())


def _actions(graph: _Graph, network: Network, sums: str) -> str:
    """Decode the acting mode's sums: the continuous actions together, then each discrete one."""
    actions, slices, parts = network.interface.actions, network.interface.output_slices, []
    ranged = {i: each for i, each in enumerate(actions) if isinstance(each, Continuous)}
    discrete = [index for index in range(len(actions)) if index not in ranged]
    if ranged:
        value = graph.tanh(
            graph.columns(sums, [slices[i].start for i in ranged]) if discrete else sums
        )
        centres, half_ranges = np.array([(a.centre, a.half_range) for a in ranged.values()]).T
        if centres.any() or (half_ranges != 1).any():
            value = graph.add("Add", graph.add("Mul", value, half_ranges), centres)
        if not discrete:
            return value
        parts.append(value)
    for index in discrete:
        choices = graph.columns(sums, range(slices[index].start, slices[index].stop))
        parts.append(graph.add("Cast", graph.add("ArgMax", choices, axis=1), to=TensorProto.FLOAT))
    order = np.argsort([*ranged, *discrete]).tolist()
    return graph.columns(graph.add("Concat", *parts, axis=1), order)


def _indices(numbers: Any) -> Any:
    return np.array(numbers, np.int64)


def _port(name: str, width: int | None = None) -> Any:
    """An input or output: `width` floats for each NPC, or else one integer."""
    if width is None:
        return helper.make_tensor_value_info(name, TensorProto.INT64, ["npc"])
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["npc", width])
