"""The one description of a brain or a mixed team from which every export is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from modewright.brain import BIAS, Action, Brain, Continuous, Interface, Origin, Team, members_of
from modewright.core import limits
from modewright.core.files import naming
from modewright.exporters.circuit import Circuit, without_idle_links


@dataclass(frozen=True)
class Description:
    """`interface` holds only the sensors that are read. A whole team may share one member."""

    interface: Interface
    members: list[Circuit]
    origin: Origin

    @property
    def mixed(self) -> bool:
        return len(self.members) > 1

    @property
    def memory_size(self) -> int:
        """At least 1, since neither C nor every ONNX runtime has empty arrays."""
        return max(1, *(len(member.memory) for member in self.members))

    @property
    def reads_task(self) -> bool:
        return any(member.task_modes for member in self.members)


def describe(team: Brain | Team) -> Description:
    brains = [without_idle_links(brain).without_unread_sensors() for brain in members_of(team)]
    limits.require_within("links", sum(len(brain.links) for brain in brains), limits.LINKS)
    interface = _shared_interface(brains)
    circuits = []
    for index, brain in enumerate(brains):
        with naming(f"team member {index} differs from the others"):
            circuits.append(Circuit.of(brain.fitted_to(interface)))
    return Description(interface, circuits, team.origin)


def _shared_interface(brains: Sequence[Brain]) -> Interface:
    sensors = {sensor.name: sensor for brain in brains for sensor in brain.interface.sensors}
    if len(brains) > 1:
        sensors = dict(sorted(sensors.items()))
    if BIAS.name in sensors or not sensors:
        sensors[BIAS.name] = BIAS
    told_first = sorted(brains, key=lambda brain: not brain.is_told_task)
    tasks = next((brain.interface.tasks for brain in told_first if brain.interface.tasks), None)
    actions = tuple(_widened(action, brains) for action in brains[0].interface.actions)
    return Interface(tuple(sensors.values()), actions, tasks or ("main",))


def _widened(action: Action, brains: Sequence[Brain]) -> Action:
    """`action`, with a range that covers every member's."""
    if not isinstance(action, Continuous):
        return action
    kin = [
        other
        for brain in brains
        for other in brain.interface.actions
        if other.name == action.name and isinstance(other, Continuous)
    ]
    return replace(action, low=min(each.low for each in kin), high=max(each.high for each in kin))
