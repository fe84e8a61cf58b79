"""An export as a source file: a language's template around the statements of each step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from modewright.brain import Continuous, Mode
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.exporters.header import header
from modewright.exporters.languages import LANGUAGES, Language, identifiers
from modewright.exporters.model import Model, Network
from modewright.jit.approximations import TANH_ABOVE, TANH_BELOW, TANH_LIMIT

# The same number in 32 bits. In 64, it also admits what rounds to that number.
_LARGEST_INPUT = f"{SENSOR_MAGNITUDE * (1 + 5e-8):.8e}"


def write_source(to: str, model: Model, prefix: str) -> str:
    language, snake = LANGUAGES[to], f"{prefix}_brain".lstrip("_").lower()

    def commented_header(*usage: str) -> str:
        return "\n".join(language.comment.format(line).rstrip() for line in header(model, usage))

    templates = Environment(
        loader=PackageLoader("modewright.exporters"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"number": language.number, "literal": language.string}
    return templates.get_template(f"{to}.jinja").render(
        header=commented_header,
        name=f"{prefix}Brain",
        snake=snake,
        upper=f"{prefix.upper()}_" if prefix else "",
        lists=model.lists,
        constants={
            kind: [f"{kind}_{word.upper()}" for word in identifiers(names, ["count"])]
            for kind, names in model.lists.items()
        },
        members=model.members,
        steps=[_StepWriter(member, language, snake).text() for member in model.members],
        mixed=model.mixed,
        memory_size=model.memory_size,
        reads_task=model.reads_task,
        largest_input=SENSOR_MAGNITUDE,
        limit=TANH_LIMIT,
        above=TANH_ABOVE,
        below=TANH_BELOW,
    )


class _StepWriter:
    """One forward pass as plain statements, in training's order and with its rounding.

    The statements read `sensors` and `task`, update `memory`, and set `actions` and `mode`.
    """

    def __init__(self, network: Network, language: Language, snake: str) -> None:
        self._network, self._language, self._snake = network, language, snake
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
            name, value = self._values[node], self._rounded(f"sensors[{node}]")
            if sensor.offset != 0:
                value = self._rounded(f"{value} - {language.number(sensor.offset)}", "({})")
            if sensor.scale != 1:
                value = self._rounded(f"{value} * {language.number(sensor.scale)}")
            yield language.declare.format(name, value)
            bounded = language.bounded.format(name, limit=_LARGEST_INPUT, snake=self._snake)
            yield language.assign.format(name, bounded)
        if self._slots:
            yield language.comment.format("These keep the last step's values until their turn.")
        for node, slot in self._slots.items():
            yield language.declare.format(self._values[node], slot)

    def _update(self, node: int) -> Iterator[str]:
        language, total, value = self._language, self._sums[node], self._values[node]
        yield language.declare.format(total, language.number(0))
        terms = [
            self._rounded(f"{self._values[source]} * {language.number(weight)}")
            for source, weight in self._network.links[node]
        ]
        for start in range(0, len(terms), language.links_a_statement):
            yield self._add(total, terms[start : start + language.links_a_statement])
        if node in self._slots:
            yield language.assign.format(value, self._tanh(node))
            yield language.assign.format(self._slots[node], value)
        elif node in self._network.activated:
            yield language.declare.format(value, self._tanh(node))

    def _add(self, total: str, terms: Sequence[str]) -> str:
        """One statement that adds `terms` from left to right, with a line for each."""
        language = self._language
        if not language.rounded:
            [term] = terms
            return language.assign.replace("=", "+=").format(total, term)
        expression, gap = total, f"\n{language.indent}" if len(terms) > 1 else " "
        for term in terms:
            expression = self._rounded(f"{expression}{gap}+ {term}")
        return language.assign.format(total, expression)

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
            value = self._tanh(nodes[0])
            if action.centre != 0 or action.half_range != 1:
                stretched = self._rounded(f"{language.number(action.half_range)} * {value}")
                value = self._rounded(f"{language.number(action.centre)} + {stretched}")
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

    def _when(self, condition: str, lines: Iterable[str]) -> Iterator[str]:
        language = self._language
        yield language.condition.format(condition)
        yield from (language.indent + line for line in lines)
        if language.end:
            yield language.end

    def _tanh(self, node: int) -> str:
        return self._language.tanh.format(self._sums[node], snake=self._snake)

    def _rounded(self, expression: str, otherwise: str = "{}") -> str:
        return (self._language.rounded or otherwise).format(expression)
