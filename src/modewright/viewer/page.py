"""The replay page: recorded trials and their player, in one file that needs no server."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader

from modewright.backends.batch import Lineup
from modewright.backends.catalogue import load_game
from modewright.backends.fresh import lineup_for
from modewright.brain import Brain, Team
from modewright.contract.game import Game, GameSpec
from modewright.contract.world import Worlds
from modewright.core.errors import ModewrightError, command
from modewright.core.seeds import reported_seed
from modewright.runs.subject import Subject, listed, stage_name
from modewright.viewer import theme
from modewright.viewer.diagram import diagram_in
from modewright.viewer.front import Point
from modewright.viewer.replay import Replay
from modewright.viewer.series import pack

USUAL_TRIALS, MOST_TRIALS = 3, 50
_FEWEST_FRAMES, _MOST_FRAMES = 100, 3000
# Leaves room under 2 MB for the player and the diagrams.
_TRIAL_BYTES = 1_600_000
# For a round. Three fit, and a front of them stays within some 10 MB.
_PICTURE_BYTES = 380_000

Trial = dict[str, Any]


class Source(NamedTuple):
    """Where a team came from. `pick` starts a command that takes a brain from its run."""

    brain: str = "champion"
    run: str = ""
    set_rules: Collection[str] = ()
    pick: tuple[object, ...] = ()

    @classmethod
    def of(cls, subject: Subject) -> "Source":
        run, home, game = subject.run, subject.home, subject.named_game
        rules = {*subject.rules, *(home.user_rules if home else subject.origin.rules)}
        pick: tuple[object, ...] = ()
        if run:
            # With whole paths, the command runs from any folder.
            is_file = isinstance(game, str) and Path(game).is_file()
            named = ["--game", Path(str(game)).resolve() if is_file else game]
            pick = ("pick", run.path.resolve(), *(named if isinstance(game, str) else ()))
        brain = "champion" if run else subject.name
        return cls(brain, home.path.resolve().name if home else "", rules, pick)


def render(page: str, name: str, data: dict[str, Any]) -> str:
    """A page with its styles and scripts inside. They show the text in `data` only as text."""
    templates = Environment(loader=PackageLoader(__package__, "web"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    shared = {"theme": {name: value for name, value in vars(theme).items() if name.isupper()}}
    return templates.get_template(f"{page}.html").render(name=name, data=shared | data)


def game_data(game: GameSpec, source: Source, stage: str | None = None) -> dict[str, Any]:
    """What every page says of the game and the team."""
    stage = stage or stage_name(game)
    staged = {name for each in game.stages if each.name == stage for name in each.rules}
    changed = [name for name in _changed_rules(game, source) if name not in staged]
    return {
        "tasks": game.tasks,
        "trialTasks": list(game.trial_tasks),
        "stepsPerSecond": game.steps_per_second,
        "run": source.run,
        "brain": source.brain,
        "stageNoun": game.stage_noun,
        "stage": stage,
        "rules": listed(game.rule_values, changed) if changed else "",
    }


def _changed_rules(game: GameSpec, source: Source) -> list[str]:
    if isinstance(game, Game) and game.source:
        with suppress(ModewrightError):
            usual = load_game(game.source).rule_values
            return [name for name, value in game.rule_values.items() if value != usual.get(name)]
    return [name for name in game.rules if name in source.set_rules]


def replay_page(team: Brain | Team | Lineup, game: GameSpec, **options: Any) -> str:
    """A whole HTML document of `replay_data`. To embed it, use an `<iframe srcdoc>`."""
    return render("replay", game.name, replay_data(team, game, **options))


def replay_data(
    team: Brain | Team | Lineup,
    game: GameSpec,
    *,
    seed: int = 0,
    trials: int | None = None,
    task: str | None = None,
    stage: str | None = None,
    front: Sequence[Point] = (),
    source: Source = Source(),  # noqa: B008
    preview: int | None = None,
) -> dict[str, Any]:
    """The first `trials` of `evaluate --seed SEED` for each task and stage, opening on `task`.

    By default there are three, or as many as fit in 2 MB. The first point of a `front` is `team`'s;
    the others get the first trial of each task. `stage` names the stage that the game's rules are.
    With `preview`, there are just that many steps of each task's first trial, and no scores.
    """
    names: dict[int | None, str] = {index: each.name for index, each in enumerate(game.stages)}
    stage = stage or stage_name(game)
    own = next((index for index, name in names.items() if name == stage), None)
    # None stands for the game's rules as they are, where those are no stage's.
    stages = {**names, None: "as set"} if own is None else names
    start = {"task": game.trial_task(task) if task else 0, "stage": own}
    with Worlds(game) as worlds:
        recorder = _Recorder(worlds, team, seed, [own] if preview else list(stages))
        if preview:
            recorded = recorder.round(0, preview + 1, scored=False)
        else:
            recorded = [each for trial in range(trials or 0) for each in recorder.round(trial)]
        teams = [{"diagrams": recorder.diagrams, "trials": recorded or recorder.rounds_that_fit()}]
        points: list[dict[str, Any]] = []
        for name, scores, played in front:
            if points and played:
                recorder = _Recorder(worlds, played, seed, [own])
                teams.append({"diagrams": recorder.diagrams, "trials": recorder.round(0)})
            pick = source.pick and command(*source.pick, "--name", name, "-o", f"{name}.json")
            place = len(teams) - 1 if played else None
            points.append(
                {"name": name, "scores": scores.tolist(), "team": place, "pick": pick or ""}
            )
    return game_data(game, source, stage) | {
        "stages": list(stages.items()),
        "start": start,
        "seed": seed,
        "actions": [vars(action) for action in game.actions],
        "objectives": [{"name": m.name, "sign": m.sign} for m in game.scoreboard.objectives],
        "teams": teams,
        "points": points,
    }


class _Recorder:
    """Plays and packs one team's trials. A round is one trial of each task in each of `stages`."""

    def __init__(
        self, worlds: Worlds, team: Brain | Team | Lineup, seed: int, stages: Sequence[int | None]
    ) -> None:
        self._worlds, self._seed, self._lineup = worlds, seed, lineup_for(team, worlds.game)
        self._scenes = list(product(stages, worlds.game.trial_tasks))
        diagrams = [diagram_in(worlds.game, npc, brain) for npc, brain in enumerate(self._lineup)]
        # A brain's file may lack the meanings.
        sensors = worlds.game.interface.sensors
        self.diagrams = [
            each.data | {"meanings": [sensors[at].about for at in each.sensors]}
            for each in diagrams
        ]
        self._by_npc = diagrams * (worlds.game.team_size // len(diagrams))

    def rounds_that_fit(self) -> list[Trial]:
        """The usual rounds, or fewer, or else the start of one."""
        frames, trials = _MOST_FRAMES, self.round(0)
        while _size(trials) > _TRIAL_BYTES and frames > _FEWEST_FRAMES:
            longest = min(frames, max(trial["steps"] for trial in trials))
            frames = max(int(0.95 * longest * _TRIAL_BYTES / _size(trials)), _FEWEST_FRAMES)
            trials = self.round(0, frames)
        for number in range(1, USUAL_TRIALS):
            if _size(trials) * (number + 1) / number > _TRIAL_BYTES:
                break
            more = self.round(number, frames)
            if _size(trials + more) > _TRIAL_BYTES:
                break
            trials += more
        return trials

    def round(self, number: int, frames: int = _MOST_FRAMES, scored: bool = True) -> list[Trial]:
        trials, picture_bytes = [], _PICTURE_BYTES // len(self._scenes)
        for stage, task in self._scenes:
            world, seed = self._worlds.at(stage), reported_seed(self._seed, task, number)
            replay = Replay(world, self._lineup, task, seed, frames, picture_bytes, scored)
            packed = pack(replay, self._by_npc, world.game.interface.sensor_names)
            facts = {"task": task, "stage": stage, "trial": number, "steps": replay.steps}
            trials.append(facts | {"scores": replay.scores, "packed": packed})
        return trials


def _size(trials: list[Trial]) -> int:
    return sum(len(trial["packed"]) for trial in trials)
