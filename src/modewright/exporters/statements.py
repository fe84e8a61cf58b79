"""One step of a circuit as plain statements, in the order and rounding of `brain.thinking`.

The statements read `sensors` and `task`, update `memory`, and set `actions` and `mode`.
"""

from collections.abc import Iterable, Iterator, Sequence

from modewright.brain import Continuous, Mode
from modewright.exporters import spelling
from modewright.exporters.circuit import Circuit
from modewright.exporters.languages import Language


class StepWriter:
    def __init__(self, circuit: Circuit, language: Language, snake: str) -> None:
        self._circuit, self._language, self._snake = circuit, language, snake
        sensors = spelling.identifiers(sensor.name for sensor in circuit.sensors.values())
        neurons = spelling.identifiers(neuron.name for neuron in circuit.neurons.values())
        self._sums = {node: f"sum_{word}" for node, word in zip(circuit.neurons, neurons)}
        self._values = {node: f"in_{word}" for node, word in zip(circuit.sensors, sensors)}
        self._values |= {node: f"value_{word}" for node, word in zip(circuit.neurons, neurons)}
        self._slots = {node: f"memory[{slot}]" for slot, node in enumerate(circuit.memory)}

    def lines(self) -> list[str]:
        circuit = self._circuit
        paragraphs = [
            self._read_inputs(),
            *map(self._update, circuit.neurons),
            self._choose_mode(),
            self._act(),
        ]
        filled = filter(None, map(list, paragraphs))
        return [line for paragraph in filled for line in ("", *paragraph)][1:]

    def _read_inputs(self) -> Iterator[str]:
        language = self._language
        for node, sensor in self._circuit.sensors.items():
            value = self._rounded(f"sensors[{node}]")
            if sensor.offset != 0:
                value = self._operand(f"{value} - {language.number(sensor.offset)}")
            if sensor.scale != 1:
                value = self._rounded(f"{value} * {language.number(sensor.scale)}")
            yield language.declare.format(self._values[node], value)
        if self._slots:
            yield language.comment.format("These keep the last step's values until their turn.")
        for node, slot in self._slots.items():
            yield language.declare.format(self._values[node], slot)

    def _update(self, node: int) -> Iterator[str]:
        language, total, value = self._language, self._sums[node], self._values[node]
        yield language.declare.format(total, language.number(0))
        terms = [
            self._rounded(f"{self._values[source]} * {language.number(weight)}")
            for source, weight in self._circuit.neurons[node].links
        ]
        for start in range(0, len(terms), language.links_a_statement):
            yield from self._add(total, terms[start : start + language.links_a_statement])
        if node in self._circuit.squashed:
            statements, squashed = self._tanh(node)
            yield from statements
            if node in self._slots:
                yield language.assign.format(value, squashed)
                yield language.assign.format(self._slots[node], value)
            else:
                yield language.declare.format(value, squashed)

    def _add(self, total: str, terms: Sequence[str]) -> list[str]:
        """One statement that adds `terms` from left to right, with a line for each."""
        language = self._language
        if not language.rounded:
            return [language.assign.replace("=", "+=").format(total, term) for term in terms]
        expression, gap = total, f"\n{language.indent}" if len(terms) > 1 else " "
        for term in terms:
            expression = self._rounded(f"{expression}{gap}+ {term}")
        return language.assign.format(total, expression).split("\n")

    def _choose_mode(self) -> Iterator[str]:
        circuit, language = self._circuit, self._language
        if circuit.preferences:
            yield language.comment.format("The highest preference acts; the first wins a tie.")
        yield language.mode
        if circuit.preferences:
            yield from self._highest("mode", "preference", circuit.preferences)
        for task, mode in circuit.task_modes.items():
            if mode:
                yield from self._when(f"task == {task}", [language.assign.format("mode", mode)])

    def _act(self) -> Iterator[str]:
        modes = self._circuit.modes
        for index, mode in enumerate(modes):
            lines = self._actions_of(mode)
            yield from self._when(f"mode == {index}", lines) if len(modes) > 1 else lines

    def _actions_of(self, mode: Mode) -> Iterator[str]:
        circuit, language = self._circuit, self._language
        for index, (action, part) in enumerate(zip(circuit.actions, circuit.output_slices)):
            target, nodes = f"actions[{index}]", mode.outputs[part]
            if not isinstance(action, Continuous):
                yield language.assign.format(target, 0)
                yield from self._highest(target, f"highest_{index}", nodes)
                continue
            statements, value = self._tanh(nodes[0])
            if action.centre != 0 or action.half_range != 1:
                stretched = self._rounded(f"{language.number(action.half_range)} * {value}")
                value = self._rounded(f"{language.number(action.centre)} + {stretched}")
            yield from statements
            yield language.assign.format(target, value)

    def _highest(self, target: str, best: str, nodes: Sequence[int]) -> Iterator[str]:
        """Move `target` from 0 to the index of the node with the highest sum."""
        assign, sums = self._language.assign, [self._sums[node] for node in nodes]
        if len(sums) > 1:
            yield self._language.declare.format(best, sums[0])
        for index, rival in enumerate(sums[1:], 1):
            raised = [assign.format(best, rival)] if index < len(sums) - 1 else []
            yield from self._when(f"{rival} > {best}", [assign.format(target, index), *raised])

    def _when(self, condition: str, lines: Iterable[str]) -> Iterator[str]:
        language = self._language
        yield language.condition.format(condition)
        yield from (language.indent + line for line in lines)
        if language.end:
            yield language.end

    def _tanh(self, node: int) -> tuple[list[str], str]:
        """Statements to run first, and then the expression for the tanh of a neuron's sum."""
        language, total = self._language, self._sums[node]
        statements = [statement.format(total) for statement in language.squash]
        return statements, language.squashed.format(total, snake=self._snake)

    def _rounded(self, expression: str) -> str:
        return (self._language.rounded or "{}").format(expression)

    def _operand(self, expression: str) -> str:
        return (self._language.rounded or "({})").format(expression)
