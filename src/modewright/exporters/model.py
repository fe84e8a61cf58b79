"""The one description of a brain or a mixed team from which every export is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from modewright.brain import (
    BIAS,
    Action,
    Brain,
    Continuous,
    Discrete,
    Interface,
    Origin,
    Team,
    members_of,
)
from modewright.brain.file import neuron_names
from modewright.contract.game import GameSpec
from modewright.core import limits
from modewright.core.files import naming

# Human limits keep their state in `memory`, after the neurons', where zeros mean a reset: whether a
# step has been made; the mode that is held, plus 1, and its steps left; two such places for each
# action, or one for its smoothed value; and the inputs of `reaction` + 1 steps, the oldest first.
BEGUN, HELD_MODE, HELD_ACTIONS = 0, 1, 3


class Network:
    """The parts of one brain that can change an action.

    Nodes are numbered as links' sources are: the export's sensors first, then the brain's neurons.
    `links` gives each neuron's sources and weights, in the order in which they are added.
    """

    def __init__(self, brain: Brain) -> None:
        first, names = brain.sensor_count, neuron_names(brain)
        self.interface, self.limits = brain.interface, brain.interface.limits
        self.mode_names = brain.mode_names
        self.names = {first + n: names[n] for n in brain.needed_neurons(brain.modes)}
        self.links: dict[int, list[tuple[int, float]]] = {node: [] for node in self.names}
        for source, target, weight in brain.links.tolist():
            self.links[first + target].append((source, weight))
        sources = brain.links["source"]
        read = set(sources.tolist())
        self.sensors = {node: s for node, s in enumerate(self.interface.sensors) if node in read}
        # The neurons whose values links read. Of the others only the sum matters.
        self.activated = read - self.sensors.keys()
        # The neurons whose values the next step reads.
        self.memory = sorted(set(sources[sources >= first + brain.links["target"]].tolist()))
        nodes = range(first, first + brain.neuron_count)
        self.modes = [mode.renumbered(nodes) for mode in brain.modes]
        self.is_told_task = brain.is_told_task
        # The modes that may act in each task; one list for all, if the brain is not told the task.
        tasks = len(self.interface.tasks) if brain.is_told_task else 1
        self.task_modes = [brain.modes_for(task) for task in range(tasks)]

    @property
    def delay_line(self) -> range:
        """Where the delayed inputs stand in the limits' memory, which they end."""
        first, reaction = HELD_ACTIONS + 2 * len(self.interface.actions), self.limits.reaction
        return range(first, first + (reaction + 1) * len(self.sensors) * (reaction > 0))

    def preference(self, mode: int) -> int:
        """The neuron whose sum speaks for a mode. Any will do for a mode that has no rival."""
        return self.modes[mode].neurons[-1]


@dataclass(frozen=True)
class Model:
    """`interface` holds only the sensors that are read. A whole team may share one member."""

    interface: Interface
    members: list[Network]
    origin: Origin

    @property
    def mixed(self) -> bool:
        return len(self.members) > 1

    @property
    def memory_size(self) -> int:
        limited = (member.delay_line.stop for member in self.members if any(member.limits))
        return self.neuron_memory + max(limited, default=0)

    @property
    def neuron_memory(self) -> int:
        """At least 1, since neither C nor every ONNX runtime has empty arrays."""
        return max(1, *(len(member.memory) for member in self.members))

    @property
    def reads_task(self) -> bool:
        return any(member.is_told_task for member in self.members)

    @property
    def lists(self) -> dict[str, Sequence[str]]:
        """What an export calls `SENSORS`, `ACTIONS` and `TASKS`."""
        own = self.interface
        return {"SENSOR": own.sensor_names, "ACTION": own.action_names, "TASK": own.tasks}

    @property
    def flags(self) -> dict[Discrete, range]:
        """Where each discrete action's choices stand in `allowed`."""
        discrete = [action for action in self.interface.actions if isinstance(action, Discrete)]
        starts = accumulate((action.neuron_count for action in discrete), initial=0)
        return {a: range(start, start + a.neuron_count) for a, start in zip(discrete, starts)}

    @property
    def flag_count(self) -> int:
        return sum(map(len, self.flags.values()))

    @property
    def is_masked(self) -> bool:
        interfaces = self.interface, *(member.interface for member in self.members)
        return any(interface.masked_outputs for interface in interfaces)

    @property
    def mode_names(self) -> list[str]:
        """What an export calls `MODES`: each member's in turn."""
        return [name for member in self.members for name in member.mode_names]


def model_of(team: Brain | Team, game: GameSpec | None = None) -> Model:
    """`game` fills in the meanings and facts that a hand-written file leaves unsaid."""
    brains = [brain.without_idle_links().without_unread_sensors() for brain in members_of(team)]
    limits.require_within("links", sum(len(brain.links) for brain in brains), limits.LINKS)
    interface, origin, networks = _shared_interface(brains), team.origin, []
    if game:
        tasks = interface.tasks if any(brain.is_told_task for brain in brains) else game.tasks
        interface = _with_meanings(replace(interface, tasks=tuple(tasks)), game.interface)
        about = origin.about if game.about in origin.about else f"{origin.about} {game.about}"
        origin = Origin(
            game.name, about.strip(), game.team_size, origin.method, origin.seed, game.rule_values
        )
    for index, brain in enumerate(brains):
        with naming(f"team member {index} differs from the others"):
            networks.append(Network(brain.fitted_to(interface)))
    return Model(interface, networks, origin)


def _shared_interface(brains: Sequence[Brain]) -> Interface:
    sensors = {sensor.name: sensor for brain in brains for sensor in brain.interface.sensors}
    if len(brains) > 1:
        sensors = dict(sorted(sensors.items()))
    if BIAS.name in sensors or not sensors:
        sensors[BIAS.name] = BIAS
    told_first = sorted(brains, key=lambda brain: not brain.is_told_task)
    tasks = next((brain.interface.tasks for brain in told_first if brain.interface.tasks), None)
    every = [action for brain in brains for action in brain.interface.actions]
    actions = tuple(_widened(action, every) for action in brains[0].interface.actions)
    return Interface(tuple(sensors.values()), actions, tasks or ("main",))


def _widened(action: Action, every: Sequence[Action]) -> Action:
    """`action`, with a range that covers every member's."""
    if not isinstance(action, Continuous):
        return action
    kin = [other for other in every if other.name == action.name]
    return replace(action, low=min(each.low for each in kin), high=max(each.high for each in kin))


def _with_meanings(own: Interface, game: Interface) -> Interface:
    meanings = {sensor.name: sensor.about for sensor in game.sensors}
    sensors = [replace(s, about=s.about or meanings.get(s.name, "")) for s in own.sensors]
    known = {action.name: action for action in game.actions}
    actions: list[Action] = []
    for action in own.actions:
        other = known.get(action.name, action)
        # The game's names for the choices, and its order.
        are_discrete = isinstance(action, Discrete) and isinstance(other, Discrete)
        fits = are_discrete and other.high == action.high
        actions.append(replace(other if fits else action, about=action.about or other.about))
    return Interface(tuple(sensors), tuple(actions), own.tasks)
