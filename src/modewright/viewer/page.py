"""The replay page: recorded trials and their player, in one file that needs no server."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from jinja2 import Environment, PackageLoader

from modewright.backends.fresh import lineup_for
from modewright.brain import Brain, Team
from modewright.contract.game import GameSpec
from modewright.contract.world import Worlds
from modewright.core.seeds import reported_seed
from modewright.runs.subject import stage_name
from modewright.viewer import theme
from modewright.viewer.diagram import diagram_of
from modewright.viewer.front import Point
from modewright.viewer.replay import Replay
from modewright.viewer.series import pack

_USUAL_TRIALS, MOST_TRIALS = 3, 50
_FEWEST_FRAMES, _MOST_FRAMES = 100, 3000
# Leaves room under 2 MB for the player and the diagrams.
_TRIAL_BYTES = 1_600_000
# For a round. Three fit, and a front of them stays within some 10 MB.
_PICTURE_BYTES = 380_000

Trial = dict[str, Any]


def render(page: str, game: GameSpec, data: dict[str, Any]) -> str:
    """A page with its styles and scripts inside. They show the text in `data` only as text."""
    templates = Environment(loader=PackageLoader(__package__, "web"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    shared = {
        "theme": {name: value for name, value in vars(theme).items() if name.isupper()},
        "tasks": game.tasks,
        "trialTasks": list(game.trial_tasks),
        "stepsPerSecond": game.steps_per_second,
    }
    return templates.get_template(f"{page}.html").render(name=game.name, data=shared | data)


def replay_page(
    team: Brain | Team,
    game: GameSpec,
    *,
    seed: int = 0,
    trials: int | None = None,
    task: str | None = None,
    stage: str | None = None,
    front: Sequence[Point] = (),
) -> str:
    """A whole HTML document, which opens on `task`. To embed it, use an `<iframe srcdoc>`.

    It holds the first `trials` of `evaluate --seed SEED` for each task and stage: by default
    three, or as many as fit in 2 MB. The first point of a `front` is `team`'s; the others
    get the first trial of each task. `stage` names the stage that the game's rules are.
    """
    names: dict[int | None, str] = {index: each.name for index, each in enumerate(game.stages)}
    stage = stage or stage_name(game)
    own = next((index for index, name in names.items() if name == stage), None)
    # None stands for the game's rules as they are, where those are no stage's.
    stages = {**names, None: "as set"} if own is None else names
    start = {"task": game.trial_task(task) if task else 0, "stage": own}
    with Worlds(game) as worlds:
        recorder = _Recorder(worlds, team, seed, list(stages))
        recorded = [each for trial in range(trials or 0) for each in recorder.round(trial)]
        teams = [{"diagrams": recorder.diagrams, "trials": recorded or recorder.rounds_that_fit()}]
        points: list[dict[str, Any]] = []
        for point in front:
            if points and point.team:
                recorder = _Recorder(worlds, point.team, seed, [own])
                teams.append({"diagrams": recorder.diagrams, "trials": recorder.round(0)})
            place = len(teams) - 1 if point.team else None
            points.append({"name": point.name, "scores": point.scores.tolist(), "team": place})
    data = {
        "stageNoun": game.stage_noun,
        "stages": list(stages.items()),
        "start": start,
        "seed": seed,
        "actions": [vars(action) for action in game.actions],
        "objectives": [{"name": m.name, "sign": m.sign} for m in game.scoreboard.objectives],
        "teams": teams,
        "points": points,
    }
    return render("replay", game, data)


class _Recorder:
    """Plays and packs one team's trials. A round is one trial of each task in each of `stages`."""

    def __init__(
        self, worlds: Worlds, team: Brain | Team, seed: int, stages: Sequence[int | None]
    ) -> None:
        self._worlds, self._seed, self._lineup = worlds, seed, lineup_for(team, worlds.game)
        self._scenes = list(product(stages, worlds.game.trial_tasks))
        diagrams = [diagram_of(brain) for brain in self._lineup]
        self.diagrams = [diagram.data for diagram in diagrams]
        self._by_npc = diagrams * (worlds.game.team_size // len(diagrams))

    def rounds_that_fit(self) -> list[Trial]:
        """The usual rounds, or fewer, or else the start of one."""
        frames, trials = _MOST_FRAMES, self.round(0)
        while _size(trials) > _TRIAL_BYTES and frames > _FEWEST_FRAMES:
            longest = min(frames, max(trial["steps"] for trial in trials))
            frames = max(int(0.95 * longest * _TRIAL_BYTES / _size(trials)), _FEWEST_FRAMES)
            trials = self.round(0, frames)
        for number in range(1, _USUAL_TRIALS):
            if _size(trials) * (number + 1) / number > _TRIAL_BYTES:
                break
            more = self.round(number, frames)
            if _size(trials + more) > _TRIAL_BYTES:
                break
            trials += more
        return trials

    def round(self, number: int, frames: int = _MOST_FRAMES) -> list[Trial]:
        trials, picture_bytes = [], _PICTURE_BYTES // len(self._scenes)
        for stage, task in self._scenes:
            world, seed = self._worlds.at(stage), reported_seed(self._seed, task, number)
            replay = Replay(world, self._lineup, task, seed, frames, picture_bytes)
            packed = pack(replay, self._by_npc, world.game.interface.sensor_names)
            facts = {"task": task, "stage": stage, "trial": number, "steps": replay.steps}
            trials.append(facts | {"scores": replay.scores, "packed": packed})
        return trials


def _size(trials: list[Trial]) -> int:
    return sum(len(trial["packed"]) for trial in trials)
