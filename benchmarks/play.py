"""How well `play` holds its frame rate in `battle`, and what replays cost to make.

Needs Playwright, and chromium on PATH. The browser paints in software, which is the worst case.
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import modewright
from modewright.backends.fresh import lineup_for
from modewright.contract.world import open_world
from modewright.runs.subject import open_subject
from modewright.viewer.play import Match, PlayServer
from modewright.viewer.series import to_json

SECONDS = 10
STEPS = 900
# Gives the time of each painted frame, and the steps that the game took meanwhile.
MEASURE = """async (seconds) => {
  const step = () => Number(document.body.dataset.step);
  const times = [await new Promise(requestAnimationFrame)];
  const first = step();
  while (times.at(-1) - times[0] < 1000 * seconds) {
    times.push(await new Promise(requestAnimationFrame));
  }
  return { times, steps: step() - first };
}"""


def main() -> None:
    subject = open_subject("battle")
    # Nobody dies, so that all 15 monsters stay on screen.
    game = subject.game().with_rules({"health": 1e5, "steps": 10 * STEPS})
    time_steps(subject.team, game)
    time_browser(subject.team, game)
    time_replays()


def time_steps(team, game) -> None:
    match = Match(open_world(game), game.player, lineup_for(team, game), 0, 0)
    started = time.process_time()
    answers = [to_json(match.advance(["ArrowRight"], 1)) for _ in range(STEPS)]
    each = (time.process_time() - started) / STEPS
    assert "Team alive: 15/15" in answers[-1]
    print(f"server: {each * 1000:.2f} ms of CPU and {len(answers[-1]):,} bytes a step")


def time_browser(team, game) -> None:
    with PlayServer(team, game, seed=0) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-background-networking"],
        )
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(server.url)
        page.wait_for_selector("[data-phase=ready]")
        page.keyboard.down("ArrowRight")
        page.wait_for_selector("[data-step]")
        measured = page.evaluate(MEASURE, SECONDS)
        assert "15/15" in page.inner_text("#status")
    gaps = np.diff(measured["times"])
    print(
        f"browser: {1000 * measured['steps'] / gaps.sum():.1f} of "
        f"{game.steps_per_second:g} steps a second, {1000 / gaps.mean():.1f} frames a "
        f"second, 99% of frames within {np.percentile(gaps, 99):.0f} ms"
    )


def time_replays() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("ramming", "predator-prey", "battle"):
            open_world(open_subject(name).game()).start(0, 0)
            for suffix in (".html", ".gif"):
                started = time.process_time()
                path = modewright.watch(name, Path(folder, name + suffix))
                seconds, size = time.process_time() - started, path.stat().st_size
                assert suffix == ".gif" or size < 2e6
                print(f"{path.name}: {seconds:.1f} s of CPU, {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
