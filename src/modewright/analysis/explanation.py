"""`explain`: a brain in words, from what it senses and does on fresh trials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.analysis.rules import Rule, hits, rules_for
from modewright.backends.backend import open_backend
from modewright.backends.recording import Recording, Singles, alike, conduct, record
from modewright.brain import Action, Brain, Discrete, Limits
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError
from modewright.core.seeds import Purpose
from modewright.runs.rival import whole_lineup
from modewright.runs.settings import check_settings
from modewright.runs.subject import Target, member_of, open_subject

# NPC steps: to find the rules, as many again to test them, and to try changes on.
_STEPS, _PROBED_STEPS = 30_000, 8000
# A sensor or a memory that changes the action in fewer of the steps than this does not matter.
_NEGLIGIBLE = 0.02
_SPANS = (1, 2, 4, 8, 16, 32, 64)
# A sensor is named as a cause of an action if it accounts for this much of its variance.
_CAUSE, _MOST_CAUSES = 0.12, 2
_RARE_CHOICE, _MOST_CHOICES, _MOST_CHANGES = 0.08, 4, 6
# From this share of the steps, the exceptions to a mode's rules are stated.
_EXCEPTIONS = 0.05


@dataclass(frozen=True)
class ModeStory:
    name: str
    share: float  # of the steps
    when: str
    does: str
    # The mean number of steps for which it acts at a stretch.
    lasts: float


@dataclass(frozen=True)
class Change:
    before: str
    after: str
    share: float  # of all changes of mode


@dataclass(frozen=True)
class Memory:
    # The share of the actions that would be different with no memory.
    matters: float
    # It needs no more than this many past steps; None if it needs over 64.
    steps: int | None
    # The sensors whose past values change that share of the actions.
    sensors: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    game: str
    modes: list[ModeStory]
    # The share of steps in which the `when` rules give the acting mode. The rules were found on
    # other trials than these `steps`, on which all shares are measured.
    fidelity: float
    steps: int
    changes: list[Change]
    memory: Memory
    # For each sensor that matters, the share of the actions that change if it is scrambled.
    uses: dict[str, float]
    ignores: list[str]
    # In a mixed team, which of how many brains this is.
    member: int
    members: int


class _Steps(NamedTuple):
    """A row for each step of a living NPC, lane after lane."""

    sensors: Singles  # without the bias
    tasks: NDArray[np.int64]
    modes: NDArray[np.int32]
    actions: Singles
    is_first: NDArray[np.bool_]  # of a life


def explain(
    target: Target,
    *,
    game: str | GameSpec | None = None,
    rules: Mapping[str, Any] | None = None,
    member: int = 0,
    role: str | None = None,
    seed: int = 0,
) -> Explanation:
    """When each mode acts and what it does. For a run, its champion; for a mixed team, `member`.

    In a game with roles, the brain of `role` is followed as it plays beside and against the others.
    """
    checked = check_settings({"seed": seed, "rules": dict(rules or {})})
    subject = open_subject(target, game, checked.rules)
    member_of(subject.of_role(role).team, member)
    played = subject.game()
    lineup = whole_lineup(played, subject)
    brain, npcs = lineup[member], [member] if len(lineup) > 1 else None
    whole = played.interface
    if played.roles or role is not None:
        npcs = subject.role_in(played, role).npcs
        brain = lineup[npcs[0]]
    with open_backend(played, 1) as backend:
        earlier, fresh = (
            record(backend, lineup, _STEPS, seed, purpose, npcs).seen_by(brain.interface, whole)
            for purpose in (Purpose.PICK, Purpose.REPORT)
        )
    if not (earlier.alive.any() and fresh.alive.any()):
        raise ModewrightError("the brain never acts in these trials: its NPC is never alive.")
    steps, names = _steps(brain, fresh), brain.interface.sensor_names[1:]
    whens, fidelity, in_rules = _whens(brain, _steps(brain, earlier), steps)
    # The limits' delays and averages are no part of what the network has learnt.
    probe = _Probe(brain.with_limits(Limits()), fresh.first_lanes(_PROBED_STEPS), seed)
    uses = probe.uses(range(1, brain.sensor_count))
    # A sensor that only goes along with a cause must not be named as one.
    causes = steps.sensors * np.isin(names, list(uses))
    begins = steps.is_first | (steps.modes != np.roll(steps.modes, 1))
    modes = [
        ModeStory(
            name,
            float(own.mean()),
            when if own.any() else "never, in these trials",
            _does(brain, causes[own], steps.actions[own]) if own.any() else "unknown",
            float(own.sum() / max(1, (own & begins).sum())),
        )
        for index, (name, when) in enumerate(zip(brain.mode_names, whens))
        for own in [steps.modes == index]
    ]
    return Explanation(
        played.name,
        modes,
        fidelity,
        len(steps.modes),
        _changes(brain, steps.modes, begins & ~steps.is_first),
        probe.memory([1 + names.index(name) for name in uses]),
        uses,
        [name for at, name in enumerate(names) if name not in uses and at not in in_rules],
        member,
        1 if played.roles else len(lineup),
    )


def _steps(brain: Brain, recording: Recording) -> _Steps:
    alive, done = recording.alive, conduct(brain, recording)
    is_first = recording.forgetting | ~np.vstack([np.zeros_like(alive[:1]), alive[:-1]])
    # With a delay, it acts on what it sensed that long ago.
    now = np.arange(len(alive))[:, None]
    then = np.maximum(now - brain.interface.limits.reaction, np.maximum.accumulate(now * is_first))
    sensors = np.take_along_axis(recording.sensors[..., 1:], then[..., None], axis=0)
    arrays = sensors, recording.tasks, done.modes, done.actions, is_first
    return _Steps._make(each.swapaxes(0, 1)[alive.T] for each in arrays)


def _whens(brain: Brain, earlier: _Steps, fresh: _Steps) -> tuple[list[str], float, set[int]]:
    """Each mode's rules, their fidelity, and the sensors in them.

    A brain that is told its task gets rules for each. Another's may name the task.
    """
    tasks, sensors = brain.interface.tasks, brain.interface.sensor_names[1:]
    is_told = brain.is_told_task and len(tasks) > 1
    named = range(len(tasks) if len(tasks) > 1 and not is_told else 0)
    names = sensors + [f"task {tasks[task]}" for task in named]
    old, new = (np.hstack([s.sensors, s.tasks[:, None] == named]) for s in (earlier, fresh))
    whens, right, used = ["rarely"] * len(brain.modes), 0, set[int]()
    for task in np.unique(earlier.tasks).tolist() if is_told else [None]:
        ours, theirs = ((s.tasks == task) | (task is None) for s in (earlier, fresh))
        rows, modes = old[ours], earlier.modes[ours]
        rules = rules_for(rows, modes, names)
        right += hits(rules, new[theirs], fresh.modes[theirs])
        for mode in np.unique(modes).tolist():
            own = [rule for rule in rules if rule.label == mode]
            used |= {condition.column for rule in own for condition in rule.conditions}
            text = _when(
                own or [_likeliest(rows, modes == mode, names)],
                new[theirs],
                fresh.modes[theirs] == mode,
            )
            whens[mode] = text if task is None else f"in {tasks[task]}: {text}"
            if task is not None and text == "always":
                whens[mode] = f"the task is {tasks[task]}"
    return whens, right / len(fresh.modes), used


def _when(rules: Sequence[Rule], rows: Singles, acts: NDArray[np.bool_]) -> str:
    """One mode's rules, and how often they are wrong of it. The fidelity can hide a rare mode."""
    held = np.any([rule.holds(rows) for rule in rules], axis=0)
    missed, taken = (
        (one & ~other).sum() / max(1, one.sum()) for one, other in [(acts, held), (held, acts)]
    )
    if not rules[0].conditions:
        return f"in {1 - taken:.0%} of the steps, by no short rule" if taken else "always"
    text = "; or ".join(map(str, rules))
    text += f"; but other modes take {taken:.0%} of such steps" * bool(taken >= _EXCEPTIONS)
    return text + f"; but {missed:.0%} of its steps fit no rule here" * bool(missed >= _EXCEPTIONS)


def _likeliest(rows: Singles, acts: NDArray[np.bool_], names: Sequence[str]) -> Rule:
    """For a mode that is nowhere the usual one."""
    rules = rules_for(rows, acts, names, balanced=True)
    return max(rules, key=lambda rule: acts[rule.holds(rows)].mean())


def _does(brain: Brain, sensors: Singles, actions: Singles) -> str:
    names = brain.interface.sensor_names[1:]
    told = [
        _action(a, values, sensors, names) for a, values in zip(brain.interface.actions, actions.T)
    ]
    return "; ".join(told)


def _action(action: Action, values: Singles, sensors: Singles, names: Sequence[str]) -> str:
    if isinstance(action, Discrete):
        shares = np.bincount(values.astype(int)) / len(values)
        parts = []
        for rank, choice in enumerate(np.argsort(-shares, kind="stable")[:_MOST_CHOICES]):
            if not rank or shares[choice] >= _RARE_CHOICE:
                causes = [*_causes(values == choice, sensors, names)] * bool(shares[choice] < 0.95)
                why = "".join(
                    f" more often when {n} is {'high' if up else 'low'}" for n, up in causes[:1]
                )
                parts.append(f"{action.choices[choice]} ({shares[choice]:.0%}){why}")
        return f"{action.name}: {', '.join(parts)}"
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    if high - low <= 0.1 * (action.high - action.low):
        return f"{action.name} stays near {middle:.2g}"
    causes = [*_causes(values, sensors, names)]
    words = " and ".join(f"{'follows' if up else 'opposes'} {name}" for name, up in causes)
    return f"{action.name} {words or f'varies from {low:.2g} to {high:.2g}'}"


def _causes(values: Any, sensors: Singles, names: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Forward selection: the sensors that best predict `values`, and whether they raise them."""
    left, columns = values - values.mean(), sensors - sensors.mean(axis=0, dtype=np.float64)
    total, spreads = left @ left, (columns**2).sum(axis=0)
    for _ in range(min(_MOST_CAUSES, len(names))):
        squares = (columns**2).sum(axis=0)
        slopes = left @ columns / np.where(squares > 1e-6 * spreads, squares, np.inf)
        best = int((explained := slopes**2 * squares).argmax())
        if explained[best] <= _CAUSE * total:
            return
        yield names[best], bool(slopes[best] > 0)
        taken = columns[:, best]
        left = left - slopes[best] * taken
        columns = columns - np.outer(taken, taken @ columns / squares[best])


def _changes(brain: Brain, modes: NDArray[np.int32], changed: NDArray[np.bool_]) -> list[Change]:
    pairs = np.column_stack([np.roll(modes, 1), modes])[changed]
    kinds, counts = np.unique(pairs, axis=0, return_counts=True)
    return [
        Change(*(brain.mode_names[mode] for mode in kinds[row]), float(counts[row] / len(pairs)))  # type: ignore[call-arg]
        for row in np.argsort(-counts, kind="stable")[:_MOST_CHANGES]
    ]


class _Probe:
    """Plays a recording again with something changed, and counts the actions that change."""

    def __init__(self, brain: Brain, recording: Recording, seed: int) -> None:
        self._brain, self._recording = brain.without_idle_links(), recording
        self._usual, self._random = conduct(brain, recording).actions, np.random.default_rng(seed)

    def uses(self, sensors: Sequence[int], spared: Any = None) -> dict[str, float]:
        """Permutation importance. `spared` steps keep their readings, and they alone are judged."""
        recording, shares = self._recording, {}
        scrambled = recording.alive if spared is None else recording.alive & ~spared
        for sensor in np.intersect1d(sensors, self._brain.links["source"]).tolist():
            readings = recording.sensors[..., sensor]
            true = readings[scrambled]
            readings[scrambled] = self._random.permutation(true)
            share = self._changed(recording, True if spared is None else spared)
            readings[scrambled] = true
            if share >= _NEGLIGIBLE:
                shares[self._brain.interface.sensor_names[sensor]] = share
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def memory(self, sensors: Sequence[int]) -> Memory:
        if (matters := self._changed_by_forgetting(0)) < _NEGLIGIBLE:
            return Memory(matters, 0, {})
        span = next((n for n in _SPANS if self._changed_by_forgetting(n) < _NEGLIGIBLE), None)
        spared = self._random.random(self._recording.alive.shape) < 0.25
        return Memory(matters, span, self.uses(sensors, spared))

    def _changed_by_forgetting(self, span: int) -> float:
        """In the steps that come `span` after a clearing of the memory."""
        steps, lanes = self._recording.alive.shape
        phase = np.add.outer(np.arange(steps), np.arange(lanes)) % (span + 1)
        cleared = self._recording._replace(forgetting=self._recording.forgetting | (phase == 0))
        return self._changed(cleared, phase == span)

    def _changed(self, recording: Recording, judged: Any) -> float:
        same = alike(self._brain.interface, conduct(self._brain, recording).actions, self._usual)
        judged = judged & recording.alive
        return float((judged & ~same).sum() / max(1, judged.sum()))
