"""A brain's step as statements of any language, in training's order and with its rounding.

An export has it unrolled for one brain. An engine's library has it as loops over a brain's tables.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from modewright.brain import Continuous, Mode
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.exporters.languages import Language, identifiers
from modewright.exporters.model import Network

# The same number in 32 bits. In 64, it also admits what rounds to that number.
_LARGEST_INPUT = f"{SENSOR_MAGNITUDE * (1 + 5e-8):.8e}"


class _Step:
    """The arithmetic that both forms share."""

    def __init__(self, language: Language, snake: str) -> None:
        self._language, self._snake = language, snake

    def _scaled(self, sensor: str, offset: str | None, scale: str | None) -> str:
        value = self._rounded(sensor)
        if offset:
            value = self._rounded(f"{value} - {offset}", "({})")
        return self._rounded(f"{value} * {scale}") if scale else value

    def _bounded(self, name: str) -> str:
        return self._language.bounded.format(name, limit=_LARGEST_INPUT, snake=self._snake)

    def _add(self, total: str, links: Sequence[tuple[str, str]]) -> str:
        """One statement that adds each link's value times its weight, from left to right."""
        language = self._language
        terms = [self._rounded(f"{value} * {weight}") for value, weight in links]
        if not language.rounded:
            [term] = terms
            return language.assign.replace("=", "+=").format(total, term)
        expression, gap = total, f"\n{language.indent}" if len(terms) > 1 else " "
        for term in terms:
            expression = self._rounded(f"{expression}{gap}+ {term}")
        return language.assign.format(total, expression)

    def _tanh(self, total: str) -> str:
        return self._language.tanh.format(total, snake=self._snake)

    def _stretched(self, value: str, centre: str, half_range: str) -> str:
        return self._rounded(f"{centre} + {self._rounded(f'{half_range} * {value}')}")

    def _rounded(self, expression: str, otherwise: str = "{}") -> str:
        return (self._language.rounded or otherwise).format(expression)

    def _when(self, condition: str, lines: Iterable[str]) -> Iterator[str]:
        return self._block(self._language.condition.format(condition), lines)

    def _block(self, opening: str, lines: Iterable[str]) -> Iterator[str]:
        yield opening
        yield from (self._language.indent + line for line in lines)
        if self._language.end:
            yield self._language.end


class UnrolledStep(_Step):
    """Statements that read `sensors` and `task`, update `memory`, and set `actions` and `mode`."""

    def __init__(self, language: Language, snake: str, network: Network) -> None:
        super().__init__(language, snake)
        self._network = network
        sensors = identifiers(sensor.name for sensor in network.sensors.values())
        neurons = identifiers(network.names.values())
        self._sums = {node: f"sum_{word}" for node, word in zip(network.names, neurons)}
        self._values = {node: f"in_{word}" for node, word in zip(network.sensors, sensors)}
        self._values |= {node: f"value_{word}" for node, word in zip(network.names, neurons)}
        self._slots = {node: f"memory[{slot}]" for slot, node in enumerate(network.memory)}

    def text(self) -> str:
        updates = map(self._update, self._network.links)
        paragraphs = [self._read_inputs(), *updates, self._choose_mode(), self._act()]
        return "\n\n".join(filter(None, map("\n".join, paragraphs)))

    def _read_inputs(self) -> Iterator[str]:
        language = self._language
        for node, sensor in self._network.sensors.items():
            name = self._values[node]
            offset = self._number(sensor.offset) if sensor.offset != 0 else None
            scale = self._number(sensor.scale) if sensor.scale != 1 else None
            yield language.declare.format(name, self._scaled(f"sensors[{node}]", offset, scale))
            yield language.assign.format(name, self._bounded(name))
        if self._slots:
            yield language.comment.format("These keep the last step's values until their turn.")
        for node, slot in self._slots.items():
            yield language.declare.format(self._values[node], slot)

    def _update(self, node: int) -> Iterator[str]:
        language, total, value = self._language, self._sums[node], self._values[node]
        yield language.declare.format(total, language.number(0))
        links = [(self._values[at], language.number(by)) for at, by in self._network.links[node]]
        for start in range(0, len(links), language.links_a_statement):
            yield self._add(total, links[start : start + language.links_a_statement])
        if node in self._slots:
            yield language.assign.format(value, self._tanh(total))
            yield language.assign.format(self._slots[node], value)
        elif node in self._network.activated:
            yield language.declare.format(value, self._tanh(total))

    def _choose_mode(self) -> Iterator[str]:
        network, language = self._network, self._language
        if len(network.modes) > len(network.task_modes):
            yield language.comment.format("The highest preference acts; the first wins a tie.")
        yield language.declare_mode
        for task, modes in enumerate(network.task_modes):
            lines = [language.assign.format("mode", modes[0])] if modes[0] else []
            lines += self._highest("mode", "preference", {m: network.preference(m) for m in modes})
            is_conditional = lines and len(network.task_modes) > 1
            yield from self._when(f"task == {task}", lines) if is_conditional else lines

    def _act(self) -> Iterator[str]:
        modes = self._network.modes
        for index, mode in enumerate(modes):
            lines = self._actions_of(mode)
            yield from self._when(f"mode == {index}", lines) if len(modes) > 1 else lines

    def _actions_of(self, mode: Mode) -> Iterator[str]:
        interface, language = self._network.interface, self._language
        for index, (action, part) in enumerate(zip(interface.actions, interface.output_slices)):
            target, nodes = f"actions[{index}]", mode.outputs[part]
            if not isinstance(action, Continuous):
                yield language.assign.format(target, 0)
                yield from self._highest(target, f"highest_{index}", dict(enumerate(nodes)))
                continue
            value = self._tanh(self._sums[nodes[0]])
            if action.centre != 0 or action.half_range != 1:
                value = self._stretched(value, *self._centre_and_half(action))
            yield language.assign.format(target, value)

    def _highest(self, target: str, best: str, nodes: Mapping[int, int]) -> Iterator[str]:
        """Move `target` from the first key of `nodes` to that of the one with the highest sum."""
        assign, (first, *rivals) = self._language.assign, nodes
        if rivals:
            yield self._language.declare.format(best, self._sums[nodes[first]])
        for key in rivals:
            rival = self._sums[nodes[key]]
            raised = [assign.format(best, rival)] if key != rivals[-1] else []
            yield from self._when(f"{rival} > {best}", [assign.format(target, key), *raised])

    def _number(self, number: float) -> str:
        return repr(float(number)) if self._language.keeps_digits else self._language.number(number)

    def _centre_and_half(self, action: Continuous) -> tuple[str, str]:
        if not self._language.keeps_digits:
            return self._language.number(action.centre), self._language.number(action.half_range)
        low, high = self._number(action.low), self._number(action.high)
        return f"({high} + {low}) / 2", f"({high} - {low}) / 2"


class LoopedStep(_Step):
    """Statements that read `sensors`, `task` and `allowed`, update `values`, and set `actions`.

    They return the mode, or -1 if an action has no allowed choice. Nodes are the inputs and then
    the neurons. The library fills these tables from a brain's file:

    | For each | Tables |
    |---|---|
    | input | `inputs`, its sensor or -1 for the bias; `offsets`; `scales` |
    | neuron | `starts`, its first link, and then the end; `readers`, 0 if no link reads it |
    | link | `sources`, a node; `weights` |
    | mode | `tasks`, or -1 for any; `preferences`, a neuron; `output_count` neurons in `outputs` |
    | action | `choices`, or 0 if it is continuous; `centres`; `halves` of its range |
    """

    def text(self) -> str:
        index = self._language.declare_index.format
        lines = [
            *self._loop("node", "input_count", self._read_input()),
            *self._loop("neuron", "neuron_count", self._update()),
            index("mode", -1),
            *self._loop("rival", "mode_count", self._challenge_mode()),
            index("at", "mode * output_count"),
            index("flag", 0),
            *self._loop("action", "action_count", self._act()),
            self._language.leave.format("mode"),
        ]
        return "\n".join(lines)

    def _read_input(self) -> Iterator[str]:
        language = self._language
        yield language.declare.format("x", language.number(1))
        yield from self._when(
            "inputs[node] >= 0", [language.assign.format("x", "sensors[inputs[node]]")]
        )
        yield language.assign.format("x", self._scaled("x", "offsets[node]", "scales[node]"))
        yield language.assign.format("values[node]", self._bounded("x"))

    def _update(self) -> Iterator[str]:
        language = self._language
        yield language.declare.format("sum", language.number(0))
        add = self._add("sum", [("values[sources[link]]", "weights[link]")])
        yield from self._loop("link", "starts[neuron + 1]", [add], "starts[neuron]")
        yield language.assign.format("sums[neuron]", "sum")
        activate = language.assign.format("values[input_count + neuron]", self._tanh("sum"))
        yield from self._when("readers[neuron] > 0", [activate])

    def _challenge_mode(self) -> Iterator[str]:
        may_act = self._language.either.format("tasks[rival] < 0", "tasks[rival] == task")
        return self._when(may_act, self._challenge("mode", "rival", "sums[preferences[{}]]"))

    def _act(self) -> Iterator[str]:
        language, assign = self._language, self._language.assign.format
        value = self._stretched(
            self._tanh("sums[outputs[at]]"), "centres[action]", "halves[action]"
        )
        continuous = [assign("actions[action]", value), assign("at", "at + 1")]
        yield from self._when("choices[action] == 0", continuous)
        is_allowed = language.either.format(f"allowed == {language.null}", "allowed[flag + choice]")
        challenge = self._when(
            is_allowed, self._challenge("best", "choice", "sums[outputs[at + {}]]")
        )
        discrete = [
            language.declare_index.format("best", -1),
            *self._loop("choice", "choices[action]", challenge),
            *self._when("best < 0", [language.leave.format(-1)]),
            assign("actions[action]", "best"),
            assign("at", "at + choices[action]"),
            assign("flag", "flag + choices[action]"),
        ]
        yield from self._when("choices[action] > 0", discrete)

    def _challenge(self, best: str, rival: str, total: str) -> Iterator[str]:
        """The highest sum wins, and the first wins a tie."""
        is_higher = f"{total.format(rival)} > {total.format(best)}"
        wins = self._language.either.format(f"{best} < 0", is_higher)
        return self._when(wins, [self._language.assign.format(best, rival)])

    def _loop(self, index: str, end: str, lines: Iterable[str], start: str = "0") -> Iterator[str]:
        return self._block(self._language.loop.format(index, start, end), lines)
