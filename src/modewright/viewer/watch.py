"""`watch`: a replay in the browser, or in a file."""

import tempfile
import webbrowser
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from modewright.backends.engine import show
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, write_atomically
from modewright.engines.game import EngineGame
from modewright.runs.rival import open_contest, watched_lineup
from modewright.runs.settings import check_settings
from modewright.runs.subject import Target
from modewright.viewer.front import front_of
from modewright.viewer.gif import MOST_STEPS, USUAL_STEPS, replay_gif
from modewright.viewer.page import MOST_TRIALS, USUAL_TRIALS, Source, replay_page


def watch(
    target: Target,
    out: PathLike | None = None,
    *,
    game: str | GameSpec | None = None,
    rules: Mapping[str, Any] | None = None,
    against: Target | None = None,
    role: str | None = None,
    seed: int = 0,
    task: str | None = None,
    trials: int | None = None,
    steps: int | None = None,
    force: bool = False,
) -> Path | None:
    """Replay a brain, or a run's champion and its front, and return the file.

    `out` ends in `.html` or `.gif`; without it, a temporary page opens in the browser. The trials
    are those of `evaluate` with the same `seed`. A page holds `trials` of each task and opens on
    `task`. A GIF shows the first `steps` of the first trial of `task`, or of each task.
    A game in an engine is shown by that engine, and there is no file.

    With `against`, as for `evaluate`, the target plays on the side of `role`, or of its first.
    """
    check_settings({"seed": seed})
    kind = ".html" if out is None else Path(out).suffix.lower()
    if kind not in (".html", ".gif"):
        raise ModewrightError(f"{out}: the name should end in .html or .gif.")
    _check_count("--trials", trials, MOST_TRIALS, "a page", kind == ".html")
    _check_count("--steps", steps, MOST_STEPS, "a GIF", kind == ".gif")
    if role is not None and against is None:
        raise ModewrightError("--role is only for --against. Without that, all sides are shown.")
    subject, rival, played = open_contest(target, against, game, rules or {})
    lineup = watched_lineup(played, subject, rival, role)
    subject.require_writable([Path(out)] if out else [], force, played)
    if isinstance(played, EngineGame) and out is None:
        tasks = played.trial_tasks if task is None else [played.trial_task(task)]
        show(played, lineup, seed, tasks, trials or USUAL_TRIALS)
        return None
    stage = subject.stage(played)
    content: str | bytes
    if kind == ".gif":
        content = replay_gif(lineup, played, seed, task, steps or USUAL_STEPS, stage)
    else:
        front = front_of(subject.run, played, game is None) if subject.run else []
        source = Source.of(subject)
        if rival:
            word = "against" if played.sides[1:] else "beside"
            source = source._replace(brain=f"{source.brain} {word} {rival.name}")
        content = replay_page(
            lineup,
            played,
            seed=seed,
            trials=trials,
            task=task,
            stage=stage,
            front=front,
            source=source,
        )
    path = Path(out or Path(tempfile.mkdtemp(prefix="modewright-"), "replay.html"))
    write_atomically(path, content)
    if out is None:
        webbrowser.open(path.as_uri())
    return path


def _check_count(option: str, count: int | None, most: int, subject: str, applies: bool) -> None:
    if count is not None and not applies:
        raise ModewrightError(f"{option} is only for {subject}.")
    if count is not None and not 1 <= count <= most:
        raise ModewrightError(f"{option} should be from 1 to {most:,}; got {count}.")
