"""A run plays with the data that it began with, or refuses."""

import shutil
from pathlib import Path

import pytest
from small_games import blamed_line, value_of, write, write_game

import modewright
from modewright import GameError, ModewrightError
from modewright.contract.files import edited_files
from modewright.contract.loader import load_game_file, source_files
from modewright.runs.manifest import digests

PLAIN = "compiled=False"
QUICK = {"method": "control", "seed": 1, "generations": 1, "population": 4, "report_trials": 2}
TOP = "import glob, json, os\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"


def game_with(read, step="state.value = VALUE", declared=""):
    top, declared = f"{TOP}VALUE = float({read})", f"{PLAIN}, {declared}"
    return write_game(step, top, declared=declared, name="project/src/game.py")


def copied(file, folder):
    """The game's file in a copy, laid out as a run does."""
    files = source_files(load_game_file(file))
    assert not any(".." in Path(name).parts or Path(name).is_absolute() for name in files)
    first, *_ = [write(folder / name, content.decode()) for name, content in files.items()]
    return first, files


@pytest.mark.parametrize(
    ("working_folder", "data", "read"),
    [
        ("project/src", "project/src/a.txt", "open('a.txt').read()"),
        ("project/src", "project/src/a.txt", "np.loadtxt('a.txt')"),
        ("project/src", "project/src/a.txt", "(Path.cwd() / 'a.txt').read_text()"),
        ("project/src", "project/levels/a.json", "json.load(open('../levels/a.json'))"),
        ("project", "project/src/a.txt", "Path('src/a.txt').read_bytes()"),
        ("project", "project/levels/a.txt", "open(glob.glob('levels/*')[0]).read()"),
        ("project/build", "project/a.txt", "open('../a.txt').read()"),
        ("project", "project/levels/a.txt", "(HERE.parent / 'levels/a.txt').read_text()"),
        ("project", "project/src/a.txt", "os.chdir(HERE) or open('a.txt').read()"),
        ("project", "project/src/a.txt", "open('a.txt').read()"),
    ],
)
def test_a_copy_reads_its_own_data(working_folder, data, read, tmp_path, monkeypatch):
    file, data = game_with(read), write(data, "1")
    (tmp_path / working_folder).mkdir(exist_ok=True)
    monkeypatch.chdir(working_folder)
    copy, files = copied(file, tmp_path / "copy")
    assert edited_files(file, digests(files)) == []
    data.write_text("2")
    assert [Path(name).name for name in edited_files(file, digests(files))] == [data.name]
    assert value_of(load_game_file(copy)) == 1
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("project")
    game = load_game_file(copy)
    assert (value_of(game), source_files(game), Path.cwd()) == (1, files, tmp_path)


@pytest.mark.parametrize("name", ["project/src/a.txt", "shared/a.txt", ".secrets/a.txt"])
def test_a_file_with_an_absolute_path_must_stay_as_it_was(name, tmp_path):
    data = write(name, "1")
    read = f"open({str(data)!r}).read() if os.path.exists({str(data)!r}) else 0"
    copy, files = copied(game_with(read), tmp_path / "copy")
    assert (b"1" in files.values()) == ("secrets" not in name)
    assert source_files(load_game_file(copy)) == files
    data.write_text("2")
    with pytest.raises(GameError, match=r"a\.txt has changed"):
        load_game_file(copy)
    data.unlink()
    with pytest.raises(GameError, match=r"read a\.txt when the run began"):
        load_game_file(copy)


def test_a_copy_may_not_take_up_a_new_file(tmp_path):
    levels = write("levels/a.txt", "1").parent
    read = f"sum(int(each.read_text()) for each in Path({str(levels)!r}).iterdir())"
    copy, _ = copied(game_with(read), tmp_path / "copy")
    write("levels/b.txt", "1")
    with pytest.raises(GameError, match=r"no copy of .*b\.txt"):
        load_game_file(copy)


@pytest.mark.parametrize("reader", ["step", "draw"])
def test_a_file_first_read_in_a_trial_is_refused_at_its_line(reader):
    write("late.txt", "1")
    step, draw = "open('late.txt').close()", "draw=lambda s, r: open('late.txt').close() or []"
    file = game_with(0, step) if reader == "step" else game_with(0, declared=draw)
    with pytest.raises(GameError, match="Read it while the game's file loads") as caught:
        modewright.check(file)
    assert "open('late.txt')" in blamed_line(caught.value)


def test_a_trial_may_read_again_what_has_not_changed_and_what_it_wrote():
    data, read = write("a.txt", "1"), "open('a.txt').read()"
    step = f"Path('note').write_text({read})\nstate.value = float(Path('note').read_text())"
    game = load_game_file(game_with(read, step))
    assert value_of(game) == 1
    data.write_text("2")
    with pytest.raises(GameError, match="has changed"):
        value_of(game)


def test_what_libraries_read_is_no_part_of_the_game():
    read = "len(Path(np.__file__).read_text() + Path(os.__file__).read_text())"
    assert list(source_files(load_game_file(game_with(read)))) == ["game.py"]


def test_a_run_goes_on_in_workers_from_another_folder_once_its_game_is_gone(tmp_path, monkeypatch):
    file, data = game_with("open('../a.txt').read()"), write("project/a.txt", "1")
    monkeypatch.chdir(file.parent)
    run = modewright.evolve(file.name, tmp_path / "run", workers=1, **QUICK).path
    modewright.resume(run, generations=2, workers=1)
    data.write_text("2")
    assert modewright.evaluate(run, trials=1, workers=1).champion.scores == {"value": 1}
    with pytest.raises(ModewrightError, match=r"has changed .*\(a\.txt\)"):
        modewright.resume(run, generations=3)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("project")
    assert modewright.resume(run, generations=3, workers=2).summary()["scores"] == {"value": 1}


def test_a_copy_with_no_index_reads_the_data_beside_it():
    write("run/run.json", "")
    write("run/game/a.txt", "1")
    write("a.txt", "2")
    top = "VALUE = float(open('a.txt').read())"
    file = write_game("state.value = VALUE", top, declared=PLAIN, name="run/game/game.py")
    assert value_of(load_game_file(file)) == 1


def test_a_study_plays_with_its_own_data_once_the_original_is_edited(tmp_path, monkeypatch):
    file, data = game_with("np.loadtxt('levels/a.txt')"), write("project/levels/a.txt", "1")
    monkeypatch.chdir("project")
    settings = {"generations": 1, "report_trials": 2, "workers": 1}
    study = modewright.study(
        file,
        tmp_path / "study",
        methods=["control"],
        runs=2,
        on_update=lambda _: data.write_text("2"),
        **settings,
    )
    runs = [modewright.Run(study.run_path(job)) for job in study.plan.jobs]
    assert data.read_text() == "2"
    assert [run.summary()["scores"] for run in runs] == [{"value": 1}] * 2
