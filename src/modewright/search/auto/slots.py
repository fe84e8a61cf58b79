"""A mode for each of several like things, such as the foes in `foe_x_0` to `foe_health_3`.

Each mode reads one slot's sensors, so the preferences pick a target and its mode deals with it.
"""

import numpy as np

from modewright.backends.batch import MAXIMUM, MINIMUM
from modewright.brain import Interface
from modewright.contract.objectives import Floats
from modewright.search.auto.mode_mutation import magnitude_gains
from modewright.search.auto.symmetry import slots
from modewright.search.auto.topology import Network, Shape

_NONE = -1


def with_slot_modes(linear: Network, statistics: Floats | None) -> Network:
    """For each task, a mode for each slot and one for none. All read the sensors of no slot.

    A slot also has a latch and, once there are `statistics`, the magnitudes of its first two signed
    sensors, which as a rule give its distance.
    """
    table, sensors = slots(linear.interface), len(linear.interface.sensors)
    count, tasks = len(table), len(linear.modes)
    network = Shape(modes=count, latches=count).grown_from(linear, range(tasks))
    gains = {} if statistics is None else _gains(linear.interface, statistics)
    network = network.with_magnitudes(gains).with_recurrence(preferences_only=True)
    owners = np.full(network.linked.shape[1], _NONE)
    owners[table] = np.arange(count)[:, None]
    for neuron, (sensor, *_) in network.magnitudes().items():
        owners[sensors + neuron] = owners[sensor]
    first_latch = network.modes[0].outputs[0] - count
    learning = [*range(first_latch, first_latch + count)]
    owners[np.add(learning, sensors)] = range(count)
    for slot, mode in zip([_NONE] * tasks + [*range(count)] * tasks, network.modes):
        owners[np.add(mode.neurons, sensors)] = slot
        learning += mode.neurons
    network.linked[learning] &= (owners == _NONE) | (owners == owners[sensors:][learning, None])
    return network


def _gains(interface: Interface, statistics: Floats) -> dict[tuple[int, ...], float]:
    """The same for all slots, or one would seem nearer than another."""
    table, pooled = slots(interface), statistics.copy()
    own = statistics[:, table]
    pooled[:, table] = own.mean(axis=1, keepdims=True)
    pooled[MINIMUM, table], pooled[MAXIMUM, table] = own[MINIMUM].min(0), own[MAXIMUM].max(0)
    every, gains = magnitude_gains(interface, pooled), dict[tuple[int, ...], float]()
    for slot in table.tolist():
        groups = [group for group in every if {*group} <= {*slot}]
        gains |= {group: every[group] for group in groups[: 2 // max(map(len, groups), default=1)]}
    return gains
