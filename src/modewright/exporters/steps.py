"""A brain's step as statements of any language, in training's order and with its rounding.

An export has it unrolled for one brain. An engine's library has it as loops over a brain's tables.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from modewright.brain import Continuous, Mode
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.exporters.languages import Language, identifiers
from modewright.exporters.model import BEGUN, HELD_ACTIONS, HELD_MODE, Model, Network

# The same number in 32 bits. In 64, it also admits what rounds to that number.
_LARGEST_INPUT = f"{SENSOR_MAGNITUDE * (1 + 5e-8):.8e}"


class _Step:
    """The arithmetic that both forms share. Arguments are expressions of the language."""

    _memory: str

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

    def _is_allowed(self, flag: object) -> str:
        return self._language.either.format(
            self._language.is_null.format("allowed"), f"allowed[{flag}]"
        )

    def _delay(
        self, begun: str, first: object, newest: object, count: object, writes: Iterable[str]
    ) -> Iterator[str]:
        """Move the delay line on by `count` inputs, which `writes` puts from `newest` on."""
        memory, assign = self._memory, self._language.assign.format
        shift = assign(f"{memory}[slot]", f"{memory}[slot + {count}]")
        yield from self._loop("slot", newest, [shift], first)
        yield from writes
        fill = assign(f"{memory}[slot]", f"{memory}[{newest} + (slot - {first}) % {count}]")
        yield from self._when(f"{begun} == 0", self._loop("slot", newest, [fill], first))

    def _keep_if_held(self, kept: str, choice: object, held: str, left: str) -> Iterator[str]:
        """For a choice that is open to the brain in this step."""
        number = choice + 1 if isinstance(choice, int) else self._real(f"{choice} + 1")
        is_held = self._language.both.format(f"{held} == {number}", f"{left} > 0")
        return self._when(is_held, [self._language.assign.format(kept, choice)])

    def _hold(self, best: str, kept: str, held: str, left: str, rest: object) -> Iterator[str]:
        """The `kept` choice, if any, replaces the `best`. A new one is held `rest` more steps."""
        assign, number = self._language.assign.format, self._real(f"{best} + 1")
        yield from self._when(f"{kept} >= 0", [assign(best, kept), assign(left, f"{left} - 1")])
        yield from self._when(f"{held} != {number}", [assign(held, number), assign(left, rest)])

    def _smooth(self, value: str, last: str, share: str, begun: str) -> Iterator[str]:
        assign, rounded = self._language.assign.format, self._rounded
        lag = rounded(f"{share} * {rounded(f'{last} - {value}', '({})')}")
        yield from self._when(f"{begun} != 0", [assign(value, rounded(f"{value} + {lag}"))])
        yield assign(last, value)

    def _real(self, index: str) -> str:
        return self._language.real.format(index)

    def _loop(
        self, index: str, end: object, lines: Iterable[str], start: object = 0
    ) -> Iterator[str]:
        return self._block(self._language.loop.format(index, start, end), lines)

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
    """Statements that read `sensors`, `task` and `allowed`, update `memory`, and set `actions`
    and `mode`. An action with no allowed choice is -1.
    """

    _memory = "memory"

    def __init__(self, language: Language, snake: str, network: Network, model: Model) -> None:
        super().__init__(language, snake)
        self._network, self._first_limit = network, model.neuron_memory
        self._flags = {action.name: flags for action, flags in model.flags.items()}
        sensors = identifiers(sensor.name for sensor in network.sensors.values())
        neurons = identifiers(network.names.values())
        self._sums = {node: f"sum_{word}" for node, word in zip(network.names, neurons)}
        self._values = {node: f"in_{word}" for node, word in zip(network.sensors, sensors)}
        self._values |= {node: f"value_{word}" for node, word in zip(network.names, neurons)}
        self._slots = {node: f"memory[{slot}]" for slot, node in enumerate(network.memory)}

    def text(self) -> str:
        updates = map(self._update, self._network.links)
        paragraphs = [self._read_inputs(), *updates, self._choose_mode(), self._act()]
        if any(self._network.limits):
            paragraphs.append(iter([self._language.assign.format(self._limit(BEGUN), 1)]))
        return "\n\n".join(filter(None, map("\n".join, paragraphs)))

    def _read_inputs(self) -> Iterator[str]:
        language = self._language
        for node, sensor in self._network.sensors.items():
            name = self._values[node]
            offset = self._number(sensor.offset) if sensor.offset != 0 else None
            scale = self._number(sensor.scale) if sensor.scale != 1 else None
            yield language.declare.format(name, self._scaled(f"sensors[{node}]", offset, scale))
            yield language.assign.format(name, self._bounded(name))
        if self._network.delay_line:
            yield from self._delay_inputs()
        if self._slots:
            yield language.comment.format("These keep the last step's values until their turn.")
        for node, slot in self._slots.items():
            yield language.declare.format(self._values[node], slot)

    def _delay_inputs(self) -> Iterator[str]:
        network, assign = self._network, self._language.assign.format
        names, line = [self._values[node] for node in network.sensors], network.delay_line
        newest = line[-len(names) :]
        yield self._language.comment.format(f"The inputs of {network.limits.reaction} steps ago.")
        ends = self._first_limit + line.start, self._first_limit + newest.start
        writes = map(assign, map(self._limit, newest), names)
        yield from self._delay(self._limit(BEGUN), *ends, len(names), writes)
        yield from map(assign, names, map(self._limit, line))

    def _limit(self, place: int) -> str:
        return f"memory[{self._first_limit + place}]"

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
        hold = network.limits.hold if len(network.modes) > 1 else 0
        held = self._limit(HELD_MODE), self._limit(HELD_MODE + 1)
        if hold:
            yield language.declare_index.format("kept", -1)
        for task, modes in enumerate(network.task_modes):
            lines = [language.assign.format("mode", modes[0])] if modes[0] else []
            lines += self._highest("mode", "preference", {m: network.preference(m) for m in modes})
            for mode in modes if hold else ():
                lines += self._keep_if_held("kept", mode, *held)
            is_conditional = lines and len(network.task_modes) > 1
            yield from self._when(f"task == {task}", lines) if is_conditional else lines
        if hold:
            yield from self._hold("mode", "kept", *held, hold - 1)

    def _act(self) -> Iterator[str]:
        modes = self._network.modes
        for index, mode in enumerate(modes):
            lines = self._actions_of(mode)
            yield from self._when(f"mode == {index}", lines) if len(modes) > 1 else lines

    def _actions_of(self, mode: Mode) -> Iterator[str]:
        interface, language = self._network.interface, self._language
        for index, (action, part) in enumerate(zip(interface.actions, interface.output_slices)):
            target, nodes = f"actions[{index}]", mode.outputs[part]
            limits = interface.limits.on(action)
            if not isinstance(action, Continuous):
                yield from self._choose(index, nodes, self._flags[action.name], limits.hold)
                continue
            value = self._tanh(self._sums[nodes[0]])
            if smoothing := limits.smoothing:
                yield language.declare.format(f"smooth_{index}", value)
                value, last = f"smooth_{index}", self._limit(HELD_ACTIONS + 2 * index)
                yield from self._smooth(value, last, self._number(smoothing), self._limit(BEGUN))
            if action.centre != 0 or action.half_range != 1:
                value = self._stretched(value, *self._centre_and_half(action))
            yield language.assign.format(target, value)

    def _choose(self, action: int, nodes: Sequence[int], flags: range, hold: int) -> Iterator[str]:
        language, assign = self._language, self._language.assign.format
        best, highest, kept = f"best_{action}", f"highest_{action}", f"kept_{action}"
        held = [self._limit(HELD_ACTIONS + 2 * action + each) for each in range(2)]
        yield from (
            language.declare_index.format(name, -1) for name in [best, kept][: 1 + (hold > 0)]
        )
        yield language.declare.format(highest, language.number(0))
        for choice, (node, flag) in enumerate(zip(nodes, flags)):
            wins = language.either.format(f"{best} < 0", f"{self._sums[node]} > {highest}")
            lines = [*self._when(wins, [assign(best, choice), assign(highest, self._sums[node])])]
            lines += self._keep_if_held(kept, choice, *held) if hold else ()
            yield from self._when(self._is_allowed(flag), lines)
        if hold:
            yield from self._hold(best, kept, held[0], held[1], hold - 1)
        yield assign(f"actions[{action}]", self._real(best))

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
    | action | `choices`, or 0 if it is continuous; `centres`; `halves` of its range; `exempt` |

    It also gives `reaction`, `hold` and `smoothing`. Their memory follows the nodes' in `values`,
    and takes `3 + 2 * action_count + (reaction + 1) * input_count` places. Unless `noise_at` is
    negative, the table `noise` has a number from there on to add to each output's sum.
    """

    _memory = "values"
    _begun = f"values[limits + {BEGUN}]"

    def text(self, update: str = "") -> str:
        """`update` is a library's own statement, in place of the loop over the neurons."""
        index = self._language.declare_index.format
        held = f"values[limits + {HELD_MODE}]", f"values[limits + {HELD_MODE + 1}]"
        lines = [
            index("limits", "input_count + neuron_count"),
            *self._loop("node", "input_count", self._read_input()),
            *self._when("reaction > 0", self._delay_inputs()),
            *([update] if update else self._loop("neuron", "neuron_count", self._update())),
            index("mode", -1),
            index("kept", -1),
            *self._loop("rival", "mode_count", self._challenge_mode(*held)),
            *self._when("hold > 0", self._hold("mode", "kept", *held, self._real("hold - 1"))),
            index("at", "mode * output_count"),
            *self._when("noise_at >= 0", self._loop("output", "output_count", [self._add_noise()])),
            index("flag", 0),
            *self._loop("action", "action_count", self._act()),
            self._language.assign.format(self._begun, 1),
            self._language.leave.format("mode"),
        ]
        return "\n".join(lines)

    def _delay_inputs(self) -> Iterator[str]:
        index, assign = self._language.declare_index.format, self._language.assign.format
        yield index("oldest", f"limits + {HELD_ACTIONS} + 2 * action_count")
        yield index("newest", "oldest + reaction * input_count")
        writes = self._loop(
            "node", "input_count", [assign("values[newest + node]", "values[node]")]
        )
        yield from self._delay(self._begun, "oldest", "newest", "input_count", writes)
        yield from self._loop(
            "node", "input_count", [assign("values[node]", "values[oldest + node]")]
        )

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

    def _challenge_mode(self, held: str, left: str) -> Iterator[str]:
        may_act = self._language.either.format("tasks[rival] < 0", "tasks[rival] == task")
        challenge = self._challenge("mode", "rival", "sums[preferences[{}]]")
        holding = self._when("hold > 0", self._keep_if_held("kept", "rival", held, left))
        return self._when(may_act, [*challenge, *holding])

    def _add_noise(self) -> str:
        total = "sums[outputs[at + output]]"
        noisy = self._rounded(f"{total} + noise[noise_at + output]")
        return self._language.assign.format(total, noisy)

    def _act(self) -> Iterator[str]:
        language, assign = self._language, self._language.assign.format
        held, left = (f"values[limits + {HELD_ACTIONS + each} + 2 * action]" for each in range(2))
        is_smoothed, is_held = (
            language.both.format(f"{limit} > 0", "exempt[action] == 0")
            for limit in ("smoothing", "hold")
        )
        continuous = [
            language.declare.format("value", self._tanh("sums[outputs[at]]")),
            *self._when(is_smoothed, self._smooth("value", held, "smoothing", self._begun)),
            assign(
                "actions[action]", self._stretched("value", "centres[action]", "halves[action]")
            ),
            assign("at", "at + 1"),
        ]
        yield from self._when("choices[action] == 0", continuous)
        challenge = [
            *self._challenge("best", "choice", "sums[outputs[at + {}]]"),
            *self._when(is_held, self._keep_if_held("kept", "choice", held, left)),
        ]
        each_choice = self._when(self._is_allowed("flag + choice"), challenge)
        discrete = [
            language.declare_index.format("best", -1),
            assign("kept", -1),
            *self._loop("choice", "choices[action]", each_choice),
            *self._when("best < 0", [language.leave.format(-1)]),
            *self._when(is_held, self._hold("best", "kept", held, left, self._real("hold - 1"))),
            assign("actions[action]", self._real("best")),
            assign("at", "at + choices[action]"),
            assign("flag", "flag + choices[action]"),
        ]
        yield from self._when("choices[action] > 0", discrete)

    def _challenge(self, best: str, rival: str, total: str) -> Iterator[str]:
        """The highest sum wins, and the first wins a tie."""
        is_higher = f"{total.format(rival)} > {total.format(best)}"
        wins = self._language.either.format(f"{best} < 0", is_higher)
        return self._when(wins, [self._language.assign.format(best, rival)])
