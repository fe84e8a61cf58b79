"""What a game declares."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from modewright.brain import BIAS, Action, Continuous, Discrete, Interface, Limits, Sensor
from modewright.brain.interface import NO_LIMITS
from modewright.contract.objectives import (
    JITTER,
    Floats,
    Maximise,
    Measure,
    Minimise,
    Record,
    Scoreboard,
)
from modewright.contract.parts import (
    TEAM,
    Actions,
    Player,
    Role,
    Rule,
    Rules,
    Scores,
    SensorGroup,
    Sensors,
    Stage,
    State,
)
from modewright.contract.shapes import Shape
from modewright.core import limits
from modewright.core.errors import GameError, choose, quoted, unknown_name
from modewright.core.files import naming


@dataclass(frozen=True)
class Varied:
    """The game's `varied` rules, under those of a stage if one is given."""

    stage: int | None


# What a trial is played under: the rules as they are, those of a stage, or the varied ones.
Conditions: TypeAlias = int | Varied | None


class Group(NamedTuple):
    """One role's NPCs on one side."""

    role: str
    side: str
    npcs: range


@dataclass(frozen=True, kw_only=True, eq=False)
class GameSpec:
    """All that the rest of Modewright knows of a game, whoever runs its trials.

    `about` should state the axes, units and tick, since exports repeat it. List `objectives` from
    the most important down. With `task_changes`, a trial covers the whole game and sets
    `state.task` as it goes. `team` is a size, or the name of a rule that holds it; in a `mixed`
    team each NPC has its own brain and scores. `settings` are the game's defaults for a run.
    `varied` is rules that add chance to training, and `unseen` those that `--stress` tries.
    Raise `version` whenever the game comes to play differently: no run resumes across a change.
    `source` is the text that loads the game, and is filled in when it is loaded. A run fills in
    `human_limits` from its settings.

    With `roles`, NPCs are numbered role by role, and within a role side by side. The game's own
    sensors, actions, objectives and team then become those of all its roles together.
    """

    name: str
    about: str = ""
    version: int = 1
    sensors: Sequence[str | Sensor | SensorGroup] = ()
    actions: Sequence[Action] = ()
    objectives: Sequence[Measure] = ()
    roles: Sequence[Role] = ()
    tasks: Sequence[str] = ("main",)
    task_changes: bool = False
    team: int | str = 1
    mixed: bool = False
    rules: Mapping[str, Any] = field(default_factory=dict)
    stages: Sequence[Stage] = ()
    stage_noun: str = "stage"
    player: Player | None = None
    steps_per_second: float = 30.0
    settings: Mapping[str, Any] = field(default_factory=dict)
    varied: Mapping[str, Any] = field(default_factory=dict)
    unseen: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    source: str = ""
    human_limits: Limits = NO_LIMITS

    def warn_if_cut_short(self, task: int, steps: int) -> None:
        """After a trial of so many steps. A game ends its own trials, so none is cut short."""

    @property
    def how_to_name_sides(self) -> str:
        return (
            'Put opponents on different sides: roles=[Role("player", side=["left", "right"])] for '
            'one brain that plays itself, or roles=[Role("hunter", side="a"), Role("prey", '
            'side="b")].'
        )

    def __post_init__(self) -> None:
        _require_list("tasks", self.tasks, str)
        _require_list("roles", self.roles, Role)
        owners: list[GameSpec | Role] = [self, *self.roles]
        for owner in owners:
            _require_list("sensors", owner.sensors, str, Sensor, SensorGroup)
            _require_list("actions", owner.actions, Continuous, Discrete)
            _require_list("objectives", owner.objectives, Maximise, Minimise, Record)
            for part in (*owner.sensors, *owner.actions, *owner.objectives):
                _require_description(part)
        _require_list("stages", self.stages, Stage)
        rules = {
            k: rule if isinstance(rule, Rule) else Rule(rule) for k, rule in self.rules.items()
        }
        object.__setattr__(self, "rules", rules)
        if self.roles:
            self._join_roles()
        if not 0 < self.steps_per_second <= 1000:
            raise GameError("`steps_per_second` should be above 0, and at most 1,000.")
        if self.team_size < 1:
            raise GameError("a team needs at least one NPC.")
        limits.require_within("NPCs in a team", self.team_size, limits.TEAM)
        limits.require_within("tasks", len(self.tasks), limits.TASKS)
        _require_distinct("task", self.tasks)
        _require_distinct("action", [action.name for action in self.actions])
        _require_distinct("sensor", self.interface.sensor_names)
        _require_distinct("objective", self.scoreboard.objective_names)
        _require_distinct("score", self.scoreboard.names)
        limits.require_within("sensors", len(self.interface.sensors), limits.SENSORS)
        limits.require_within("action neurons", self.interface.output_count, limits.ACTION_NEURONS)
        for action in self.actions:
            if not action.low <= action.high:
                raise GameError(f"the action {quoted(action.name)} has no possible value.")
        declared = self.scoreboard.declared
        for each, is_swapped in zip(self.scoreboard.objectives, declared.low > declared.high):
            if is_swapped:
                way = "maximised" if each.sign > 0 else "minimised"
                raise GameError(
                    f"{quoted(each.name)} is {way}, so its best cannot be {each.best:g} while its "
                    f"worst is {each.worst:g}. Exchange them."
                )
        for task in self.trial_tasks:
            if not len(self.scoreboard.objectives_of(task)):
                raise GameError(f"the task {quoted(self.tasks[task])} has no objective.")

    def _join_roles(self) -> None:
        """Doing it again changes nothing, so `replace` is safe."""
        if self.mixed or self.stages or self.team != 1:
            raise GameError("a game with `roles` cannot also set `team`, `mixed` or `stages`.")
        limits.require_within("roles", len(self.roles), limits.TEAM)
        scores = sum(len(role.objectives or self.objectives) for role in self.roles)
        limits.require_within("scores over all roles", scores, limits.DECLARED)
        parts, roles = ("sensors", "actions", "objectives"), []
        for role in self.roles:
            role = replace(role, **{p: getattr(role, p) or getattr(self, p) for p in parts})
            with naming(f"the role {quoted(role.name)}"):
                if not (isinstance(role.name, str) and re.fullmatch(r"[\w-]{1,100}", role.name)):
                    raise GameError("its name should be made of letters, digits, _ and -.")
                _require_list("side", role.sides, str)
                _require_distinct("side", role.sides)
                is_size = isinstance(role.team, int | np.integer | str) and role.team != TEAM
                if not (is_size and self.length(role.team) > 0):
                    raise GameError("its `team` should be a whole number from 1, or a rule's name.")
                # Only to check it.
                own: dict[str, Any] = {part: getattr(role, part) for part in (*parts, "team")}
                own |= {"tasks": self.tasks, "task_changes": self.task_changes}
                GameSpec(name=self.name, rules=self.rules, **own)
            roles.append(role)
        _require_distinct("role", [role.name for role in roles])
        joined = {
            "roles": roles,
            "sensors": _joined("sensor", [role.sensors for role in roles]),
            "actions": _joined("action", [role.actions for role in roles]),
            "objectives": [
                replace(each, name=f"{role.name}.{each.name}") if roles[1:] else each
                for role in roles
                for each in role.objectives
            ],
        }
        for name, value in joined.items():
            object.__setattr__(self, name, value)

    @cached_property
    def groups(self) -> list[Group]:
        groups, end = [], 0
        for role in self.roles:
            for side in role.sides:
                groups.append(Group(role.name, side, range(end, end + self.length(role.team))))
                end = groups[-1].npcs.stop
        return groups

    @property
    def sides(self) -> list[str]:
        return list(dict.fromkeys(group.side for group in self.groups))

    @property
    def runs_compiled(self) -> bool:
        return False

    @property
    def rule_values(self) -> dict[str, Any]:
        return {name: rule.value for name, rule in self.rules.items()}

    def with_rules(self, values: Mapping[str, Any]) -> Self:
        rules = dict(self.rules)
        for name, value in values.items():
            if name not in rules:
                raise unknown_name("rule", name, rules)
            rules[name] = rules[name].set_to(name, value)
        return self if rules == self.rules else replace(self, rules=rules)

    def scripted(self) -> Self | None:
        """The game with its own script in place of the brains, if it has the rule for that."""
        has_script = self.rule_values.get("scripted") is False
        return self.with_rules({"scripted": True}) if has_script else None

    def with_jitter(self) -> Self:
        """The game with one more score, unless it has one of that name."""
        if JITTER.name in self.scoreboard.fields:
            return self
        return replace(self, objectives=[*self.objectives, JITTER])

    def at_stage(self, stage: Conditions) -> Self:
        if isinstance(stage, Varied):
            return self.with_rules(self.varied).at_stage(stage.stage)
        return self if stage is None else self.with_rules(self.stages[stage].rules)

    def length(self, size: int | str) -> int:
        """A declared size as a number: it may be `TEAM` or the name of a rule."""
        if size == TEAM and self.roles:
            return self.groups[-1].npcs.stop
        if size == TEAM:
            size = self.team
        if isinstance(size, str) and size not in self.rules:
            raise unknown_name("rule", size, self.rules)
        return int(self.rules[size].value if isinstance(size, str) else size)

    @property
    def team_size(self) -> int:
        return self.length(TEAM)

    @property
    def trial_tasks(self) -> range:
        """The tasks that trials start in."""
        return range(1 if self.task_changes else len(self.tasks))

    def trial_task(self, name: str) -> int:
        names = [self.tasks[task] for task in self.trial_tasks]
        return names.index(choose("task", name, names))

    @cached_property
    def scoreboard(self) -> Scoreboard:
        tasks = () if self.task_changes else list(self.tasks)
        return Scoreboard(self.objectives, tasks, [role.name for role in self.roles])

    def column_scores(self, scores: Floats, npc: int = 0) -> Floats:
        """`scores[..., field, npc]` as `[..., column]`, in whichever task they were made.

        Each is a mean over the team; with roles, over that role's NPCs on one side: the
        first, unless `npc` is on another.
        """
        board = self.scoreboard
        if not self.roles:
            return np.asarray(scores.mean(axis=-1)[..., board.column_fields])
        npcs = {group.role: group.npcs for group in self.groups[::-1]}
        npcs |= {group.role: group.npcs for group in self.groups if npc in group.npcs}
        places = zip(board.column_fields, board.column_roles)
        return np.stack([scores[..., at, npcs[role]].mean(axis=-1) for at, role in places], -1)

    @cached_property
    def interface(self) -> Interface:
        sensors = [BIAS]
        for each in self.sensors:
            if isinstance(each, SensorGroup):
                count = self.length(each.count)
                limits.require_within("sensors", len(sensors) + count, limits.SENSORS)
                for index in range(count):
                    about = each.about.replace("{}", str(index))
                    sensors.append(Sensor(f"{each.name}_{index}", about, each.offset, each.scale))
            else:
                sensors.append(Sensor(each) if isinstance(each, str) else each)
        return Interface(tuple(sensors), tuple(self.actions), tuple(self.tasks), self.human_limits)


@dataclass(frozen=True, kw_only=True, eq=False)
class Game(GameSpec):
    """A game made of plain functions over one trial's state.

    `state` maps each field to `float`, `int`, `bool`, a `(type, length, ...)` array, or a nested
    table. Fields start at 0. `float` means `precision`, in the rules too. Every state also has:

    | Field | Meaning |
    |---|---|
    | `task` | index of the current task |
    | `clock` | steps so far, counting the one under way |
    | `done` | set it to end the trial |
    | `alive[npc]` | true at first; a dead NPC's brain rests, and wakes with no memory |
    | `forget[npc]` | set it to clear that NPC's memory |
    | `allowed.ACTION[choice, npc]` | for each `masked` action; true at first, and then as set |
    | `played`, `controls`, `played_npc` | see `Player` |
    | `seed`, `draws` | the random generator's own |

    `compiled=False` runs the functions as plain Python. `bounds_checks=False` drops the guards that
    turn a mistake into an error, for a little speed.
    """

    state: Mapping[str, Any]
    start: Callable[[State, Rules], None]
    sense: Callable[[State, Rules, Sensors], None]
    step: Callable[[State, Rules, Actions], None]
    score: Callable[[State, Rules, Scores], None]
    draw: Callable[[State, Rules], Iterable[Shape]] | None = None
    precision: type = float
    compiled: bool = True
    bounds_checks: bool = True
    # Filled in by `loader`.
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def runs_compiled(self) -> bool:
        return self.compiled


def _joined(kind: str, lists: Iterable[Sequence[Any]]) -> list[Any]:
    """The roles' sensors or actions. Those of one name share a field, so they must be alike."""

    def form(item: Any) -> Any:
        return getattr(item, "count", 0) if isinstance(item, Sensor | SensorGroup) else item

    found: dict[str, Any] = {}
    for item in (Sensor(each) if isinstance(each, str) else each for own in lists for each in own):
        if form(found.setdefault(item.name, item)) != form(item):
            raise GameError(
                f"roles declare the {kind} {quoted(item.name)} differently. Rename one."
            )
    return list(found.values())


def _require_list(name: str, items: Any, *kinds: type) -> None:
    is_list = isinstance(items, Sequence) and not isinstance(items, str)
    for item in items if is_list else [items]:
        if not (is_list and isinstance(item, kinds)):
            expected = " or ".join(kind.__name__ for kind in kinds)
            raise GameError(f"`{name}` should be a list of {expected}; got {quoted(item)}.")


def _require_description(part: Any) -> None:
    """A number that is given by its place lands in `about`, and shifts those that follow."""
    if not isinstance(part, str) and not isinstance(part.about, str):
        names = [each.name for each in fields(part)]
        keywords = ", ".join(f"{name}=" for name in names[names.index("about") + 1 :])
        raise GameError(
            f"{type(part).__name__}({quoted(part.name)}): `about` should be text; got "
            f"{quoted(part.about)}. Give the other values by name: {keywords}"
        )


def _require_distinct(kind: str, names: Sequence[str]) -> None:
    if not names:
        raise GameError(f"a game needs at least one {kind}.")
    for name, count in Counter(names).items():
        if count > 1:
            raise GameError(f"{quoted(name)} names more than one {kind}.")
