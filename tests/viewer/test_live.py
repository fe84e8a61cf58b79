import json
import re

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner
from viewer_cases import hide

import modewright
from modewright.cli import app
from modewright.runs.folder import Run
from modewright.viewer.live import LivePage
from modewright.viewer.snapshot import snapshot_of

SETTINGS = {"method": "multitask", "seed": 1, "workers": 1, "rules": {"steps": 100}}


def contents(folder):
    """Every file, less the time taken and the checksum that covers it."""
    timings = re.compile(r'"seconds": [\d.e-]+|"sha256": "\w+"')
    paths = (path for path in folder.iterdir() if "earlier" not in path.name)
    return {path.name: timings.sub("", path.read_text()) for path in paths}


def test_the_page_follows_a_run_and_leaves_its_bytes_alone(visit, tmp_path, monkeypatch):
    monkeypatch.setattr("modewright.runs.loop._SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr("modewright.viewer.live._SHARE_OF_MACHINE", 1)
    monkeypatch.setattr("modewright.viewer.live._LEAST_REST", 0.1)
    pages = []

    def look(update):
        live.update(update)
        [page], generation = pages, update.row["generation"]
        expect(page.locator("#generation")).to_have_text(f"generation {generation}")
        expect(page.locator("#facts")).to_contain_text(f"generation {generation}", timeout=90_000)
        best = update.row["best.front.damage_dealt"]
        shown = float(page.locator("#curves b").first.text_content())
        assert shown == pytest.approx(best, abs=0.005)
        assert (
            len(page.locator("#curves polyline").first.get_attribute("points").split())
            == generation
        )
        expect(page.locator("#front .champion")).to_have_count(1)
        expect(page.locator("#clock")).to_have_text(re.compile(r"^[1-9]\d* / 100"))

    with LivePage(lambda url: pages.append(visit(url))) as live:
        modewright.evolve("ramming", tmp_path / "live", generations=3, on_update=look, **SETTINGS)
    expect(pages[0].locator("#next")).to_contain_text("modewright watch")
    expect(pages[0].locator("#result dd")).to_have_count(7)
    modewright.evolve("ramming", tmp_path / "plain", generations=3, **SETTINGS)
    assert contents(tmp_path / "live") == contents(tmp_path / "plain")


def test_a_hidden_page_asks_for_nothing_and_then_says_that_the_run_has_gone(visit, tmp_path):
    pages, sent = [], []
    with LivePage(lambda url: pages.append(visit(url))) as live:
        modewright.evolve("ramming", tmp_path, generations=1, on_update=live.update, **SETTINGS)
        [page] = pages
        hide(page)
        page.wait_for_timeout(200)
        page.on("request", sent.append)
        page.wait_for_timeout(1500)
    assert not sent
    hide(page, False)
    expect(page.locator("#advice")).to_contain_text("Its terminal says how the run ended")


def test_a_mixed_team_is_shown_at_its_stage(tmp_path):
    settings = SETTINGS | {"method": "control", "generations": 1, "rules": {"steps": 300}}
    run = modewright.evolve("battle", tmp_path, **settings)
    data = snapshot_of(Run(run.path))
    assert data["teams"][0]["trials"][0]["steps"] == 240
    assert (data["stage"], len(data["teams"][0]["diagrams"])) == ("spinning", 15)


def test_the_flag_opens_the_page_and_keeps_stdout_for_results(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("modewright.viewer.server.open_in_browser", opened.append)
    command = "evolve ramming --method multitask --generations 1 --workers 1 --live --json --out"
    done = CliRunner().invoke(app, [*command.split(), str(tmp_path)])
    assert json.loads(done.stdout)["generations"] == 1
    assert opened[0].startswith("http://127.0.0.1:") and opened[0] in done.stderr
