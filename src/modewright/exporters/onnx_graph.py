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
from modewright.exporters.model import BEGUN, HELD_ACTIONS, HELD_MODE, Model, Network
from modewright.jit.approximations import TANH_ABOVE, TANH_BELOW, TANH_LIMIT

OPSET, IR_VERSION = 13, 7

_OUTPUTS = ("actions", "next_memory", "mode")
_BEYOND_ANY_SUM = np.float32(3e38)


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
    inputs += [_port("allowed", model.flag_count)] if model.is_masked else []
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
    choices = {action.name: action.choices for action in model.flags}
    lists = {**model.lists, "MODE": model.mode_names, "CHOICE": choices}
    helper.set_model_props(proto, {f"{k}S": json.dumps(names) for k, names in lists.items()})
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


class _Limits:
    """One member's human limits. `written` has the next `memory`'s new columns, by place."""

    def __init__(self, graph: _Graph, network: Network, model: Model) -> None:
        self._graph, self._network, self._first = graph, network, model.neuron_memory
        self.written: dict[range, str] = {}
        if any(network.limits):
            begun = self._read(BEGUN)
            self._has_begun = graph.add("Greater", begun, np.float32(0))
            self._write(BEGUN, graph.add("Max", begun, np.float32(1)))

    def delayed(self, inputs: str) -> str:
        graph, line, read = self._graph, self._network.delay_line, list(self._network.sensors)
        if not line:
            return inputs
        later = self._read(line.start + len(read), len(line) - len(read))
        shifted = graph.add("Concat", later, graph.columns(inputs, read), axis=1)
        filled = graph.columns(inputs, read * (len(line) // len(read)))
        steps = graph.add("Where", self._has_begun, shifted, filled)
        self._write(line.start, steps, len(line))
        places = np.zeros(len(self._network.interface.sensors), int)
        places[read] = range(len(read))
        return graph.columns(steps, places.tolist())

    def smoothed(self, values: str, actions: Sequence[int]) -> str:
        graph, add, network = self._graph, self._graph.add, self._network
        limits = [network.limits.on(network.interface.actions[action]) for action in actions]
        shares = np.array([each.smoothing for each in limits], np.float32)
        if not shares.any():
            return values
        places = [HELD_ACTIONS + 2 * action for action in actions]
        last = graph.columns("memory", [self._first + place for place in places])
        lagging = add("Add", values, add("Mul", add("Sub", last, values), shares))
        values = add("Where", self._has_begun, lagging, values)
        for column, place in enumerate(places):
            self._write(place, graph.columns(values, [column]))
        return values

    def chosen(self, sums: str, count: int, flags: str | None, place: int, hold: int) -> str:
        """A column of floats: the held choice, the best whose flag is not 0, or else -1."""
        add, zero, one = self._graph.add, np.float32(0), np.float32(1)
        if hold:
            held, left = self._read(place), self._read(place + 1)
            is_held = add("Equal", held, np.arange(1, count + 1, dtype=np.float32))
            is_held = add("And", is_held, add("Greater", left, zero))
            sums = add("Where", is_held, _BEYOND_ANY_SUM, sums)
        if flags:
            sums = add("Where", add("Equal", flags, zero), -_BEYOND_ANY_SUM, sums)
        best = add("Cast", add("ArgMax", sums, axis=1), to=TensorProto.FLOAT)
        if flags:
            is_open = add("Greater", add("ReduceMax", sums, axes=[1]), -_BEYOND_ANY_SUM)
            best = add("Where", is_open, best, -one)
        if hold:
            number, fewer = add("Add", best, one), add("Max", add("Sub", left, one), zero)
            self._write(place, number)
            self._write(
                place + 1, add("Where", add("Equal", number, held), fewer, np.float32(hold - 1))
            )
        return best

    def _read(self, place: int, count: int = 1) -> str:
        return self._graph.columns(
            "memory", range(self._first + place, self._first + place + count)
        )

    def _write(self, place: int, tensor: str, count: int = 1) -> None:
        self.written[range(self._first + place, self._first + place + count)] = tensor


class _Values:
    """A tensor that grows a column for each sensor, remembered value and updated neuron."""

    def __init__(self, graph: _Graph, network: Network, model: Model, limits: _Limits) -> None:
        self._graph, self._network = graph, network
        sensors, inputs = network.interface.sensors, "sensors"
        if network.interface.is_scaled:
            offsets, scales = network.interface.scalings.T
            inputs = graph.add("Mul", graph.add("Sub", inputs, offsets), scales)
        is_sound = graph.add("LessOrEqual", graph.add("Abs", inputs), np.float32(SENSOR_MAGNITUDE))
        inputs = graph.add("Where", is_sound, inputs, np.float32(0))
        memory = graph.columns("memory", range(model.neuron_memory))
        self.tensor = graph.add("Concat", limits.delayed(inputs), memory, axis=1)
        self._width = len(sensors) + model.neuron_memory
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
    limits = _Limits(graph, network, model)
    values = _Values(graph, network, model, limits)
    for layer in _layers(network):
        values.update(layer)
    mode = _mode(graph, network, values, limits)
    outputs = np.array([each.outputs for each in network.modes])
    if len(outputs) == 1:
        sums = values.sums(outputs[0].tolist())
    else:
        nodes, places = np.unique(outputs, return_inverse=True)
        acting = graph.add("Gather", _indices(places), mode)
        sums = graph.add("GatherElements", values.sums(nodes.tolist()), acting, axis=1)
    actions, written = _actions(graph, network, model, sums, limits), dict(limits.written)
    if kept := [values.now[node] for node in network.memory]:
        written[range(len(kept))] = graph.columns(values.tensor, kept)
    # Columns that this member does not use are handed back as they came.
    places = np.arange(model.memory_size)
    new = [place for part in written for place in part]
    places[new] = model.memory_size + np.arange(len(new))
    memory = graph.add("Concat", "memory", *written.values(), axis=1)
    return [actions, graph.columns(memory, places.tolist()), mode]


def _mode(graph: _Graph, network: Network, values: _Values, limits: _Limits) -> str:
    modes, rivals, flags = range(len(network.modes)), network.task_modes, None
    if len(modes) == 1:
        return graph.add("Mul", "task", np.int64(0))
    preferences = values.sums([network.preference(mode) for mode in modes])
    if len(rivals) > 1:
        by_task = np.array([[mode in own for mode in modes] for own in rivals], np.float32)
        flags = graph.add("Gather", by_task, "task")
    column = limits.chosen(preferences, len(modes), flags, HELD_MODE, network.limits.hold)
    return graph.add("Cast", graph.add("Squeeze", column, _indices([1])), to=TensorProto.INT64)


def _layers(network: Network) -> list[list[int]]:
    """The neurons that links read, in groups that can each be updated at once."""
    depths: dict[int, int] = {}
    layers: dict[int, list[int]] = {}
    for node in sorted(network.activated):
        sources = (source for source, _ in network.links[node])
        depths[node] = 1 + max((depths.get(source, 0) for source in sources), default=0)
        layers.setdefault(depths[node], []).append(node)
    return list(layers.values())


def _actions(graph: _Graph, network: Network, model: Model, sums: str, limits: _Limits) -> str:
    """Decode the acting mode's sums: the continuous actions together, then each discrete one."""
    actions, slices, parts = network.interface.actions, network.interface.output_slices, []
    ranged = {i: each for i, each in enumerate(actions) if isinstance(each, Continuous)}
    discrete = [index for index in range(len(actions)) if index not in ranged]
    if ranged:
        value = graph.tanh(
            graph.columns(sums, [slices[i].start for i in ranged]) if discrete else sums
        )
        value = limits.smoothed(value, list(ranged))
        centres, half_ranges = np.array([(a.centre, a.half_range) for a in ranged.values()]).T
        if centres.any() or (half_ranges != 1).any():
            value = graph.add("Add", graph.add("Mul", value, half_ranges), centres)
        if not discrete:
            return value
        parts.append(value)
    for index, places in zip(discrete, model.flags.values()):
        choices = graph.columns(sums, range(slices[index].start, slices[index].stop))
        flags = graph.columns("allowed", places) if model.is_masked else None
        hold = network.limits.on(actions[index]).hold
        parts.append(limits.chosen(choices, len(places), flags, HELD_ACTIONS + 2 * index, hold))
    order = np.argsort([*ranged, *discrete]).tolist()
    return graph.columns(graph.add("Concat", *parts, axis=1), order)


def _indices(numbers: Any) -> Any:
    return np.array(numbers, np.int64)


def _port(name: str, width: int | None = None) -> Any:
    """An input or output: `width` floats for each NPC, or else one integer."""
    if width is None:
        return helper.make_tensor_value_info(name, TensorProto.INT64, ["npc"])
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["npc", width])
