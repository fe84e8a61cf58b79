"""The network itself: neurons in a fixed order, weighted links, and modes.

Each step, every neuron in turn becomes `tanh(sum of weight * source)`, adding its links in their
stored order. A link from the neuron itself or a later one therefore reads the last step's value.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain.interface import Action, Continuous, Discrete, Interface, Limits, Unnamed
from modewright.core.errors import ModewrightError, first_few, quoted, unknown_name

# A link's source counts the sensors first and then the neurons; its target counts neurons alone.
LINK = np.dtype([("source", np.int32), ("target", np.int32), ("weight", np.float32)])
Links = NDArray[np.void]
# Closes a list of indices.
END = -1


class Mode(NamedTuple):
    """One way to act: a neuron for each output, and what makes it the mode that acts."""

    outputs: tuple[int, ...]
    task: int | None = None
    preference: int | None = None
    name: str = ""

    @property
    def neurons(self) -> tuple[int, ...]:
        return self.outputs if self.preference is None else (*self.outputs, self.preference)

    def renumbered(self, place: Sequence[int]) -> "Mode":
        preference = None if self.preference is None else place[self.preference]
        return self._replace(outputs=tuple(place[n] for n in self.outputs), preference=preference)


@dataclass(frozen=True)
class Origin:
    """Where a brain came from. None of it changes how the brain acts."""

    game: str | None = None
    about: str = ""
    team_size: int | None = None
    method: str | None = None
    seed: int | None = None
    rules: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    # Those of `rules` that override a game file's own.
    set_rules: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Brain:
    interface: Interface
    neuron_count: int
    links: Links
    modes: tuple[Mode, ...]
    neuron_names: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)
    # Flat forms by task, kept here because a parent is played again in every generation.
    programs: dict[int | None, NDArray[np.int32]] = field(
        default_factory=dict, init=False, repr=False
    )

    def __repr__(self) -> str:
        sizes = f"{self.neuron_count} neurons, {len(self.links)} links, {len(self.modes)} modes"
        return f"<Brain: {sizes}>"

    @property
    def sensor_count(self) -> int:
        return len(self.interface.sensors)

    @property
    def is_told_task(self) -> bool:
        return self.modes[0].task is not None

    @property
    def has_preferences(self) -> bool:
        return any(mode.preference is not None for mode in self.modes)

    @property
    def mode_names(self) -> list[str]:
        """Each mode's own name, or else `mode 0`, `mode 1` and so on."""
        return [mode.name or f"mode {index}" for index, mode in enumerate(self.modes)]

    def modes_for(self, task: int) -> list[int]:
        """The modes that can act in `task`. The first with the highest preference does."""
        return [index for index, mode in enumerate(self.modes) if mode.task in (task, None)]

    def with_limits(self, limits: Limits) -> "Brain":
        return replace(self, interface=replace(self.interface, limits=limits))

    def keeping(self, neurons: Sequence[int], modes: Iterable[Mode] | None = None) -> "Brain":
        """This brain with only `neurons`, in that order, and the links among them."""
        sensors = self.sensor_count
        place = np.full(self.neuron_count, -1 - sensors, np.int32)
        place[neurons] = np.arange(len(neurons))
        links = self.links.copy()
        links["source"] = np.concatenate([np.arange(sensors), place + sensors])[links["source"]]
        links["target"] = place[links["target"]]
        places = place.tolist()
        return Brain(
            self.interface,
            len(neurons),
            links[(links["source"] >= 0) & (links["target"] >= 0)],
            tuple(mode.renumbered(places) for mode in (self.modes if modes is None else modes)),
            tuple(self.neuron_names[neuron] for neuron in neurons) if self.neuron_names else (),
            self.origin,
        )

    def needed_neurons(self, modes: Iterable[Mode]) -> list[int]:
        """The neurons that can change what any of `modes` does, in order."""
        first = self.sensor_count
        outputs = [first + neuron for mode in modes for neuron in mode.neurons]
        needed = self._reachable(outputs, self.links["target"] + first, self.links["source"])
        return np.flatnonzero(needed[first:]).tolist()

    def pruned(self) -> "Brain":
        """A brain that acts the same, without the neurons that reach no action."""
        return self.keeping(self.needed_neurons(self.modes))

    def specialist(self, task: int) -> "Brain":
        """The part that acts in one task, as a brain that is not told its task."""
        modes = [self.modes[index]._replace(task=None) for index in self.modes_for(task)]
        return self.keeping(self.needed_neurons(modes), modes)

    def without_idle_links(self) -> "Brain":
        """A brain that acts the same, without links that always add 0 or that reach no action."""
        first, links = self.sensor_count, self.links[self.links["weight"] != 0]
        # A neuron that no sensor reaches stays at 0.
        fed = self._reachable(range(first), links["source"], links["target"] + first)
        links = links[fed[links["source"]]]
        needed = replace(self, links=links).needed_neurons(self.modes)
        return replace(self, links=links[np.isin(links["target"], needed)])

    def _reachable(self, nodes: Iterable[int], tails: Any, heads: Any) -> NDArray[np.bool_]:
        count = self.sensor_count + self.neuron_count
        marked = [False] * count
        for node in nodes:
            marked[node] = True
        scratch = [0] * count, [0] * len(tails), [0] * count
        mark_reachable(marked, tails.tolist(), heads.tolist(), *scratch)
        return np.array(marked, np.bool_)

    def without_unread_sensors(self) -> "Brain":
        read = set(self.links["source"].tolist())
        sensors = tuple(s for index, s in enumerate(self.interface.sensors) if index in read)
        interface = replace(self.interface, sensors=sensors)
        return replace(self, interface=interface, links=self._links_on(interface))

    def fitted_to(self, game: Interface) -> "Brain":
        """The same behaviour, with sensors, actions, choices and tasks in the game's order."""
        own_sensors = {sensor.name: sensor for sensor in self.interface.sensors}
        _require_known("sensor", own_sensors, game.sensor_names)
        actions, outputs = [], []
        for index, wanted in zip(self._action_order(game), game.actions):
            action, places = _with_choices_of(self.interface.actions[index], wanted)
            actions.append(action)
            outputs += [self.interface.output_slices[index].start + place for place in places]
        interface = Interface(
            tuple(own_sensors.get(sensor.name, sensor) for sensor in game.sensors),
            tuple(actions),
            game.tasks,
            self.interface.limits,
            game.role,
        )
        modes = tuple(
            mode._replace(outputs=tuple(mode.outputs[each] for each in outputs), task=task)
            for mode, task in zip(self.modes, self._mode_tasks(game))
        )
        return replace(self, interface=interface, links=self._links_on(interface), modes=modes)

    def _links_on(self, interface: Interface) -> Links:
        index = {name: place for place, name in enumerate(interface.sensor_names)}
        sensors = [index.get(name, -1) for name in self.interface.sensor_names]
        sources = np.array([*sensors, *range(len(index), len(index) + self.neuron_count)])
        links = self.links.copy()
        links["source"] = sources[links["source"]]
        return links

    def _action_order(self, game: Interface) -> list[int]:
        own_names = self.interface.action_names
        _require_known("action", own_names, game.action_names)
        for wanted in game.actions:
            name = quoted(wanted.name)
            if wanted.name not in own_names:
                raise ModewrightError(f"the brain has no neuron for the action {name}.")
            own = self.interface.actions[own_names.index(wanted.name)]
            if isinstance(wanted, Discrete):
                if not isinstance(own, Discrete) or own.neuron_count != wanted.neuron_count:
                    raise ModewrightError(
                        f"the action {name} needs a list of {wanted.neuron_count} neurons."
                    )
            elif not (
                isinstance(own, Continuous) and wanted.low <= own.low <= own.high <= wanted.high
            ):
                raise ModewrightError(
                    f"the action {name} needs one neuron, and an entry in 'ranges' within "
                    f"[{wanted.low}, {wanted.high}]."
                )
        return [own_names.index(name) for name in game.action_names]

    def _mode_tasks(self, game: Interface) -> list[int | None]:
        if not self.is_told_task:
            return [None] * len(self.modes)
        names = [self.interface.tasks[mode.task or 0] for mode in self.modes]
        _require_known("task", names, game.tasks)
        for task in game.tasks:
            if task not in names:
                raise ModewrightError(f"the brain has no mode for the task {quoted(task)}.")
        return [game.tasks.index(name) for name in names]


@dataclass(frozen=True, eq=False)
class Team:
    """A mixed team: each NPC has a brain of its own."""

    members: tuple[Brain, ...]
    origin: Origin = field(default_factory=Origin)


def members_of(team: Brain | Team) -> tuple[Brain, ...]:
    """A mixed team's brains, or the one brain that a whole team shares."""
    return team.members if isinstance(team, Team) else (team,)


def prepend(first: Any, after: Any, chain: int, item: int) -> None:
    """Linked lists in two arrays: each starts at `first[chain]`, and goes on by `after[item]`."""
    after[item], first[chain] = first[chain], item


def mark_reachable(marked: Any, tails: Any, heads: Any, first: Any, after: Any, stack: Any) -> None:
    """Mark each node to which links lead, from tail to head, from a node that is marked already.

    `first` and `stack` are scratch with a place for each node, and `after` with one for each link.
    It allocates nothing, so that `program` can compile it. `Brain` runs it as it is.
    """
    waiting = 0
    for node in range(len(marked)):
        first[node] = END
        if marked[node]:
            stack[waiting] = node
            waiting += 1
    for link in range(len(tails)):
        prepend(first, after, tails[link], link)
    while waiting:
        waiting -= 1
        link = first[stack[waiting]]
        while link != END:
            if not marked[heads[link]]:
                marked[heads[link]], stack[waiting] = 1, heads[link]
                waiting += 1
            link = after[link]


def _with_choices_of(own: Action, wanted: Action) -> tuple[Action, Sequence[int]]:
    """`own` with its choices in `wanted`'s order, and their former places.

    A choice with a new name was renamed, if the one that stood in its place has gone.
    """
    if isinstance(own, Continuous) or isinstance(wanted, Continuous):
        return own, [0]
    if own.choices == wanted.choices or isinstance(own, Unnamed):
        return own, range(own.neuron_count)
    known = {choice: place for place, choice in enumerate(own.choices)}
    places = [known.get(choice, place) for place, choice in enumerate(wanted.choices)]
    if len(set(places)) < len(places):
        raise ModewrightError(
            f"the brain's choices of {quoted(own.name)} ({first_few(own.choices, 8)}) do not match "
            f"the game's ({first_few(wanted.choices, 8)}). Rename them in its file's 'meanings', "
            "or evolve on from it with start_from."
        )
    return replace(own, choices=[own.choices[place] for place in places]), places


def _require_known(kind: str, names: Iterable[str], known: Sequence[str]) -> None:
    for name in filterfalse(set(known).__contains__, names):
        raise unknown_name(kind, name, known)
