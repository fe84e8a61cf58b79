import csv
import hashlib
import json
import re
import shutil
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from study_cases import SMALL, files_in

import modewright
from modewright import ModewrightError
from modewright.analysis.behaviour import preferences_in_trial
from modewright.analysis.comparison import Group, compare
from modewright.brain.file import from_data
from modewright.reports import findings
from modewright.reports.charts import styles_for
from modewright.reports.figures import run_history
from modewright.reports.tables import number
from modewright.runs.report_files import RECORD
from modewright.search.methods import METHODS
from modewright.studies.summary import sensors_used, summarise

NAME = "=1+1 <b>$\\oops{$ 日本"
# Mode 0 is preferred while x is above 0, and pushes it down; mode 1 pushes it up.
SEESAW = {
    "format": 1,
    "sensors": ["bias", "x"],
    "neurons": ["down", "high", "up", "low"],
    "links": [["bias", "down", -9], ["x", "high", 50], ["bias", "up", 9], ["x", "low", -50]],
    "modes": [
        {"actions": {"push": "down"}, "preference": "high"},
        {"actions": {"push": "up"}, "preference": "low"},
    ],
}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.fixture
def summaries_only(made, tmp_path):
    shutil.copytree(made.path / "summaries", tmp_path / "kept" / "summaries")
    shutil.copy(made.path / "study.toml", tmp_path / "kept")
    return tmp_path / "kept"


def test_a_report_needs_only_summaries_and_keeps_names_as_text(summaries_only):
    folder = summaries_only
    plan = (folder / "study.toml").read_text().replace("variants.free", f"variants.'{NAME}'")
    (folder / "study.toml").write_text(plan, encoding="utf-8")
    renamed = [job.name for job in modewright.Study(folder).unfinished]
    for name in renamed[:3]:
        _, method, *_, seed = name.split("_")
        old = folder / "summaries" / f"walk_{method}_free_{seed}.json"
        old.rename(old.with_name(f"{name}.json"))
    written = modewright.report(folder)
    assert written.findings[0] == "The study is unfinished: this covers 5 of its 6 runs."
    page = Page(written.path)
    assert f"control ({NAME})" in page.text
    assert not page.all("b") + page.all("script")
    assert len(page.all("img")) == len(list((folder / "figures").iterdir())) >= 9
    for image in page.all("img"):
        svg = (folder / image["title"]).read_bytes()
        assert b64decode(image["src"].removeprefix("data:image/svg+xml;base64,")) == svg
        ElementTree.fromstring(svg)
    drawn = ElementTree.parse(folder / "figures" / "walk-1-final.svg").getroot().itertext()
    assert f"control ({NAME})" in drawn
    runs = rows_of(folder / "tables" / "runs.csv")
    assert {row["variant"] for row in runs} == {f"'{NAME}", "gated"}
    fresh = [row for row in runs if (row["scores"], row["metric"]) == ("fresh", "hypervolume")]
    stored = [summary.fresh_hypervolume for _, summary in modewright.Study(folder).finished]
    assert sorted(float(row["value"]) for row in fresh) == pytest.approx(sorted(stored), rel=1e-4)


@pytest.fixture(scope="module")
def earlier(made, tmp_path_factory):
    return modewright.report(made, tmp_path_factory.mktemp("earlier")).path.parent


@pytest.fixture
def empty_study(summaries_only):
    for summary in (summaries_only / "summaries").iterdir():
        summary.unlink()
    return summaries_only


@pytest.mark.parametrize("is_recorded", [True, False], ids=["today's", "the first release's"])
def test_an_earlier_reports_files_are_removed_and_no_others(
    is_recorded, earlier, empty_study, tmp_path
):
    out = shutil.copytree(earlier, tmp_path / "out")
    mine = {"figures/mine.svg", "tables/mine.csv", "notes.txt"}
    for name in mine:
        shutil.copy(out / "tables" / "runs.csv", out / name)
    if is_recorded:
        (out / "tables" / "bounds.csv").write_text("edited")
        mine.add("tables/bounds.csv")
    else:
        (out / RECORD).unlink()
    assert "covers 0 of its 6 runs" in Page(modewright.report(empty_study, out).path).text
    assert files_in(out).keys() == {*mine, "report.html", RECORD}


@pytest.mark.parametrize("name", ["report.html", "tables/runs.csv", "figures/walk-1-final.svg"])
def test_a_report_never_replaces_a_file_that_no_report_wrote(name, made, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(ModewrightError, match="no report wrote"):
        modewright.report(made, tmp_path, force=True)
    assert files_in(tmp_path) == {name: b"mine"}


def test_an_edited_report_is_replaced_only_by_force(empty_study):
    (page := modewright.report(empty_study).path).write_text("edited")
    with pytest.raises(ModewrightError, match="has been edited"):
        modewright.report(empty_study)
    assert "covers 0" in modewright.report(empty_study, force=True).path.read_text("utf-8")
    assert page.exists()


@pytest.mark.parametrize("way", ["evolve", "Evolution", "study"])
def test_force_removes_the_report_of_what_it_replaces(way, made, earlier, plan, walk, tmp_path):
    study = shutil.copytree(made.path, tmp_path / "study")
    run = study / "walk_control_free_1"
    for folder in (study, run):
        shutil.copytree(earlier, folder, dirs_exist_ok=True)
    for name in ("tables/runs.csv", "tables/mine.csv"):
        (study / name).write_text("mine")
    if way == "study":
        modewright.study(plan, study, runs=1, force=True, workers=1)
        left = files_in(study).keys() & {"tables/mine.csv", *files_in(earlier)}
        assert left == {"tables/runs.csv", "tables/mine.csv", RECORD}
    elif way == "evolve":
        modewright.evolve(walk, run, force=True, method="control", **SMALL)
    else:
        modewright.Evolution(str(walk), run, force=True, method="control", **SMALL).close()
    assert not {path.name for path in run.iterdir()} & {path.name for path in earlier.iterdir()}


def test_a_record_from_elsewhere_removes_nothing_outside_the_report(empty_study):
    (empty_study.parent / "mine.csv").write_text("mine")
    digest = hashlib.sha256(b"mine").hexdigest()
    (empty_study / RECORD).write_text(f"{digest}  ../mine.csv\n")
    modewright.report(empty_study)
    assert (empty_study.parent / "mine.csv").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data["populations"][0]["fresh"].popitem(),
        lambda data: data["populations"][0]["training"]["left.gap"].pop(),
        lambda data: data["history"].pop("generation"),
        lambda data: data.update(format=2),
        lambda data: data.update(generations=0),
        lambda data: data["champion"].update(brain=None),
        lambda data: data["champion"]["mode_usage"]["left"].append(0.5),
    ],
)
def test_a_damaged_summary_is_named(damage, summaries_only):
    file = summaries_only / "summaries" / "walk_control_free_1.json"
    data = json.loads(file.read_text())
    damage(data)
    file.write_text(json.dumps(data))
    with pytest.raises(ModewrightError, match=file.name):
        modewright.report(summaries_only)


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("trusted", [True, False])
def test_a_run_is_reported_as_far_as_it_can_be(finished, trusted, made, tmp_path, monkeypatch):
    run = shutil.copytree(made.path / "walk_multinetwork_free_1", tmp_path / "run")
    if not finished:
        (run / "result.json").unlink()
        (run / "champion.json").unlink()
    if not trusted:
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another user"))
    page = Page(modewright.report(run).path)
    assert ("is unfinished" in page.text) != finished
    assert ("unless you name it" in page.text) != trusted
    assert len(page.all("iframe")) == trusted
    assert "figures/network.svg" in [image["title"] for image in page.all("img")]
    kinds = {row["scores"] for row in rows_of(run / "tables" / "runs.csv")}
    assert kinds == ({"fresh", "training"} if trusted else {"training"})


def test_a_curriculum_is_reported_by_stage(walk, tmp_path):
    stages = '[mw.Stage("easy", {}, ["left.gap<=99"]), mw.Stage("hard", {}, ["left.gap<0"])]'
    game = shutil.copytree(walk.removesuffix("walk.py"), tmp_path / "game") / "walk.py"
    game.write_text(game.read_text().replace("start=start", f"stages={stages}, start=start"))
    variants = {"long": {"generations": 20}, "short": {}}
    plan = {"games": [str(game)], "methods": ["control"], "runs": 2, "variants": variants, **SMALL}
    study = modewright.study(plan, tmp_path / "out", workers=1)
    said = modewright.report(study).findings
    assert "0 of 2 runs of long" in said[0]
    assert said[0].endswith("The others stopped short: 2 on easy and 2 on hard.")
    assert "runs of short were too short to pass every stage" in " ".join(said)
    assert "which passes" not in " ".join(said)
    stalled, cut = (modewright.report(study.path / f"walk_control_{n}_1") for n in variants)
    assert stalled.findings[0].startswith("The run stalled on hard, stage 2 of 2.")
    assert cut.findings[0].startswith("The run ended soon after it reached easy, stage 1 of 2.")
    assert "champion (easy)" in Page(cut.path).text
    plan["variants"] = {name: {"generations": 20} for name in variants}
    both = modewright.report(modewright.study(plan, tmp_path / "both", workers=1)).findings
    assert "which passes hard sooner: too few runs to tell (median test: p = 1," in " ".join(both)
    assert [each for each in said if "on fresh (hard) trials" in each]
    champions, runs = (rows_of(study.path / "tables" / n) for n in ("champions.csv", "runs.csv"))
    assert {(row["group"], row["stage"]) for row in champions} == {
        ("long", "hard"),
        ("short", "easy"),
    }
    assert {(row["scores"], row["stage"]) for row in runs if row["group"] == "short"} == {
        ("fresh", "hard"),
        ("training", "easy"),
    }
    passes = rows_of(study.path / "tables" / "passes.csv")
    assert [list(row.values())[-3:] for row in passes if row["seed"] == "1"] == [
        ["easy", "10", "True"],
        ["hard", "", "False"],
        ["easy", "", "True"],
        ["hard", "", "False"],
    ]
    [easy, _] = rows_of(study.path / "tables" / "median-tests.csv")
    assert (easy["first_faster"], easy["second_faster"], easy["chi_squared"]) == ("2", "0", "4")


def test_variants_with_other_rules_are_listed_and_not_tested_against_each_other(earlier):
    text = Page(earlier / "report.html").text
    assert (
        "no winner is called across these: control (free) and multinetwork (free) played "
        "walk (gated = False); mine (gated) played walk (gated = True)."
    ) in text
    assert re.search(r"rules.gated\s+defaultTrue", text)
    assert re.search(r"flavour\s+defaulthot", text)
    tests = rows_of(earlier / "tables" / "mann-whitney.csv")
    assert {(row["first"], row["second"]) for row in tests} == {
        ("control (free)", "multinetwork (free)")
    }


@pytest.mark.parametrize(("is_recorded", "games"), [(True, 1), (False, 2)])
def test_a_rule_set_to_its_default_makes_no_other_game(is_recorded, games, summaries_only):
    """Without the record, only the plan can tell."""
    for file in (summaries_only / "summaries").iterdir():
        rules = {"fault": 0, "gated": False} if is_recorded else None
        file.write_text(json.dumps(json.loads(file.read_text()) | {"fresh_rules": rules}))
    assert len(compare(modewright.Study(summaries_only))) == games


def test_a_newcomer_is_told_what_the_words_mean_and_when_runs_are_too_few(earlier):
    text = " ".join(Page(earlier / "report.html").text.split())
    assert "too few runs to tell whether the hypervolume differs" in text
    assert "Hypervolume sums it up in one number" in text
    assert "`" not in text


def test_missed_goals_are_said_first(walk, tmp_path):
    plan = {"games": [walk], "methods": ["control"], "runs": 1, "until": "left.gap<0", **SMALL}
    study = modewright.study(plan, tmp_path, workers=1)
    [first, *_] = findings.of_study(study, compare(study))
    assert first == "In walk, 1 of 1 run of control did not meet their goals."
    run = modewright.Run(tmp_path / "walk_control_1")
    written = modewright.report(run)
    assert written.findings[0] == "The run did not meet its goals: left.gap<0."
    scores = [run.champion.origin.scores, run.result.baselines["random"]]
    assert "less" + "".join(number(each["left.gap"]) for each in scores) in Page(written.path).text


def test_the_replay_has_the_champions_reported_scores(made, tmp_path, monkeypatch):
    fronts = []
    monkeypatch.setattr(
        "modewright.reports.report.replay_page", lambda *_, front, source: fronts.append(front)
    )
    run = modewright.Run(made.path / "walk_control_free_1")
    modewright.report(run, tmp_path)
    assert run.scoreboard.named(fronts[0][0].scores) == pytest.approx(
        run.champion.origin.scores, rel=1e-5
    )


def test_the_2008_study_opens_with_its_main_tests():
    study = modewright.Study(Path(__file__).parents[2] / "results" / "paper-2008")
    passed, sooner, oftener, *_ = findings.of_study(study, compare(study))
    assert "27 of 30 runs of priority and 19 of 30 runs of z-score passed every" in passed
    assert "chasing sooner: no significant difference (median test: p = 0.61," in sooner
    assert "chasing more often: priority, but not significantly" in oftener
    assert "p = 0.03, or 0.061 after Holm's" in oftener


def stored_summary(name):
    return summarise(modewright.Run(Path(__file__).parents[1] / "core" / "stored" / name), None)


def history_curves(summary):
    figure = run_history(Group("a", "a", "", [summary]), styles_for({"a": ("a", "")}))
    return {line.get_label(): line.get_ydata() for line in figure.axes[0].lines}


def test_the_first_releases_auto_does_not_call_one_brain_a_mean():
    auto, papers = (history_curves(stored_summary(name)) for name in ("auto-run", "ramming-run"))
    assert [*auto][:2] == ["best of the survivors", "the leading brain, replayed"]
    assert [*papers][:2] == ["best of the survivors", "mean"]


@pytest.mark.parametrize("varied", [None, False])
def test_a_drop_in_the_best_is_explained_where_varied_conditions_come_in(varied, tmp_path):
    run = modewright.evolve("predator-prey", tmp_path, generations=2, varied=varied, workers=1)
    modewright.report(run.path)
    text = Page(run.path / "report.html").text
    assert ("where the game's varied conditions begin" in text) == (varied is None)


def test_a_long_runs_mean_is_smoothed_and_its_best_is_not():
    summary, scores = stored_summary("ramming-run"), [0, 10] * 120
    history = dict.fromkeys(summary.history, scores) | {"generation": [*range(1, 241)]}
    curves = history_curves(summary.model_copy(update={"history": history}))
    assert curves["best of the survivors"].tolist() == scores
    assert set(curves["mean, smoothed"]) == {5}


def test_preferences_are_traced_before_tanh(walk):
    sums, chosen = preferences_in_trial(from_data(SEESAW), modewright.load_game(walk), 0)
    assert sums[:, 0] == pytest.approx(-sums[:, 1])
    assert abs(sums).max() > 1
    assert chosen.tolist() == sums.argmax(axis=1).tolist()
    assert np.diff(chosen).all()
    assert len(chosen) == 5


def test_a_method_keeps_its_colour_and_variants_differ():
    alone = styles_for({"a": ("mm-r", "")})
    mixed = styles_for({"c": ("control", "x"), "x": ("mm-r", "x"), "y": ("mm-r", "y")})
    assert alone["a"]["color"] == mixed["x"]["color"] == mixed["y"]["color"] != mixed["c"]["color"]
    assert mixed["x"]["marker"] != mixed["y"]["marker"]
    assert len(
        {style["color"] for style in styles_for({m: (m, "") for m in METHODS}).values()}
    ) == len(METHODS)


def test_a_sensor_that_reaches_no_mode_is_not_used():
    dead_end = SEESAW | {"neurons": [*SEESAW["neurons"], "idle"]}
    dead_end["links"] = [["bias", "down", 1], ["x", "idle", 1]]
    brains = (from_data(SEESAW), from_data(dead_end))
    assert sensors_used(brains) == sensors_used([modewright.Team(brains)]) == {"bias": 1, "x": 0.5}
