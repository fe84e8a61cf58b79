"""The report in a browser: on paper and on a phone, with long names and many objectives."""

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tomli_w
from study_cases import files_in

import modewright

NAMES = [f"a-long-name-that-differs-{word}-only-in-its-very-middle-part" for word in ("one", "two")]
# What A4 leaves, less margins of 1 cm, in CSS pixels.
PAPER_WIDTH = 718


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder, methods = tmp_path_factory.mktemp("long"), ["control", "mm-r"]
    plan = {"games": ["ramming"], "methods": methods, "runs": 1, "variants": {n: {} for n in NAMES}}
    (folder / "study.toml").write_text(tomli_w.dumps(plan | {"about": "Is `<mm-r>` better?"}))
    (folder / "summaries").mkdir()
    stored = files_in(Path(__file__).parent / "stored" / "finished" / "summaries")
    study = modewright.Study(folder)
    for job in study.plan.jobs:
        study.summary_path(job).write_bytes(stored[f"ramming_{job.arm.method}_1.json"])
    return modewright.report(folder).path


@pytest.fixture(scope="module")
def page(written):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.goto(written.as_uri())
        yield page


def test_long_names_stay_distinct_in_figures(written):
    for name in ("final", "course", "sensors"):
        drawn = ElementTree.parse(written.parent / "figures" / f"ramming-{name}.svg").getroot()
        text = "".join("".join(drawn.itertext()).split())
        assert all(f"mm-r({variant})" in text for variant in NAMES)


def test_names_in_backticks_are_shown_as_code(page):
    assert page.locator(".about code").inner_text() == "<mm-r>"
    assert "`" not in page.locator("body").inner_text()


def test_on_paper_every_table_is_shown_whole(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PAPER_WIDTH, "height": 1000})
    assert page.locator("details table").count() > 0
    cells = "cells => cells.map(c => [c.checkVisibility(), c.getBoundingClientRect().right])"
    for is_shown, right in page.locator("td, img").evaluate_all(cells):
        assert is_shown
        assert right <= PAPER_WIDTH
    assert page.pdf(format="A4").startswith(b"%PDF")


def test_on_a_phone_only_figures_and_tables_scroll_and_their_text_is_legible(page, written):
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for image in page.locator("img").all():
        svg = (written.parent / image.get_attribute("title")).read_text("utf-8")
        width = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        smallest = min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg)))
        assert smallest * image.bounding_box()["width"] / width >= 8.5
