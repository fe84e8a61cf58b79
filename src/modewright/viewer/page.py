"""The replay page: recorded trials and their player, in one file that needs no server."""

from collections.abc import Sequence
from typing import Any

from modewright.backends.fresh import lineup_for
from modewright.brain import Brain, Discrete, Team
from modewright.contract.game import GameSpec
from modewright.viewer.diagram import diagram_of
from modewright.viewer.front import Point
from modewright.viewer.packing import pack
from modewright.viewer.recording import MOST_FRAMES, record
from modewright.viewer.scenes import Scene, Scenes
from modewright.viewer.templates import render

_USUAL_TRIALS, MOST_TRIALS = 3, 50
# Leaves room under 2 MB for the player and the diagrams.
_TRIAL_BYTES = 1_600_000
# For a round. Three fit, and a front of them stays within some 10 MB.
_PICTURE_BYTES = 380_000
_FEWEST_FRAMES = 100

Trial = dict[str, Any]


def replay_page(
    team: Brain | Team,
    game: GameSpec,
    *,
    seed: int = 0,
    trials: int | None = None,
    task: str | None = None,
    front: Sequence[Point] = (),
) -> str:
    """A whole HTML document, which opens on `task`. To embed it, use an `<iframe srcdoc>`.

    It holds the first `trials` of `evaluate --seed SEED` for each task and stage: by default
    three, or as many as fit in 2 MB. The first point of a `front` is `team`'s; the others
    get the first trial of each task.
    """
    with Scenes(game) as scenes:
        start = Scene(scenes.tasks(task)[0], scenes.own_stage)
        every = [Scene(task, stage) for stage in scenes.stages for task in scenes.tasks()]
        reel = _Reel(scenes, team, seed)
        if trials:
            recorded = [each for trial in range(trials) for each in reel.round(every, trial)]
        else:
            recorded = reel.rounds_that_fit(every)
        teams = [{"diagrams": reel.diagrams, "trials": recorded}]
        points: list[dict[str, Any]] = []
        own = [Scene(task, scenes.own_stage) for task in scenes.tasks()]
        for point in front:
            if points and point.team:
                reel = _Reel(scenes, point.team, seed)
                teams.append({"diagrams": reel.diagrams, "trials": reel.round(own, 0)})
            place = len(teams) - 1 if point.team else None
            points.append({"name": point.name, "scores": point.scores.tolist(), "team": place})
    data = {
        "trialTasks": scenes.tasks(),
        "stageNoun": game.stage_noun,
        "stages": [(s, "as set" if s is None else game.stages[s].name) for s in scenes.stages],
        "start": vars(start),
        "seed": seed,
        "stepsPerSecond": game.steps_per_second,
        "actions": [
            {"name": action.name, "choices": action.choices}
            if isinstance(action, Discrete)
            else {"name": action.name, "low": action.low, "high": action.high}
            for action in game.actions
        ],
        "objectives": [{"name": m.name, "sign": m.sign} for m in game.scoreboard.objectives],
        "teams": teams,
        "points": points,
    }
    return render("replay", game, data)


class _Reel:
    """Records and packs one team's trials. A round is one trial of each of some scenes."""

    def __init__(self, scenes: Scenes, team: Brain | Team, seed: int) -> None:
        self._scenes, self._seed = scenes, seed
        self._lineup = lineup_for(team, scenes.game)
        diagrams = [diagram_of(brain) for brain in self._lineup]
        self.diagrams = [diagram.data for diagram in diagrams]
        self._by_npc = diagrams * (scenes.game.team_size // len(diagrams))

    def rounds_that_fit(self, chosen: list[Scene]) -> list[Trial]:
        """The usual rounds, or fewer, or else the start of one."""
        frames = MOST_FRAMES
        trials = self.round(chosen, 0)
        while _size(trials) > _TRIAL_BYTES and frames > _FEWEST_FRAMES:
            longest = min(frames, max(trial["steps"] for trial in trials))
            frames = max(int(0.95 * longest * _TRIAL_BYTES / _size(trials)), _FEWEST_FRAMES)
            trials = self.round(chosen, 0, frames)
        for number in range(1, _USUAL_TRIALS):
            if _size(trials) * (number + 1) / number > _TRIAL_BYTES:
                break
            more = self.round(chosen, number, frames)
            if _size(trials + more) > _TRIAL_BYTES:
                break
            trials += more
        return trials

    def round(self, chosen: list[Scene], number: int, frames: int = MOST_FRAMES) -> list[Trial]:
        trials, picture_bytes = [], _PICTURE_BYTES // len(chosen)
        for scene in chosen:
            world = self._scenes.at(scene.stage)
            kept = record(
                world, self._lineup, scene.task, self._seed, number, frames, picture_bytes
            )
            packed = pack(kept, self._by_npc, world.game.interface.sensor_names)
            facts = {"trial": number, "steps": kept.steps, "scores": kept.scores}
            trials.append({**vars(scene), **facts, "packed": packed})
        return trials


def _size(trials: list[Trial]) -> int:
    return sum(len(trial["packed"]) for trial in trials)
