"""One seed gives one run, however it is shared out, stopped or extended."""

import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from core_cases import break_write, files_under, is_killed, posix_only, promised_bytes, small

from modewright import ModewrightError, Run, evolve, load_game, resume
from modewright.backends.backend import ThreadBackend
from modewright.search.methods import METHODS

GENERATIONS = 12
BATTLE = load_game("battle")
# Goals that any team meets, so that the opponent changes after 10 generations.
EASY_BATTLE = replace(
    BATTLE, stages=[replace(stage, goals=["time_alive>0"]) for stage in BATTLE.stages]
)
CASES = {
    **{method: ("ramming", {"method": method}) for method in METHODS},
    **{f"{method} in battle": (EASY_BATTLE, {"method": method}) for method in METHODS},
    "tug": ("predator-prey", {"method": "multinetwork", "selection": "tug"}),
    "keep_stages": (EASY_BATTLE, {"method": "mm-r", "selection": "z-score", "keep_stages": True}),
}


class Case:
    def __init__(self, name, folder):
        self.game, own = CASES[name]
        self.settings = small(own["method"]) | own | {"generations": GENERATIONS, "workers": 1}
        self.whole = self.evolve(folder)
        self.expected = promised_bytes(folder)

    def evolve(self, out, **changes):
        return evolve(self.game, out, **self.settings | changes)

    def resume(self, out, **options):
        return resume(out, game=self.game, **options)


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    return Case(request.param, tmp_path_factory.mktemp("whole"))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return Case("mm-r", tmp_path_factory.mktemp("whole"))


def press_ctrl_c(*_):
    raise KeyboardInterrupt


def test_any_number_of_workers(case, tmp_path):
    assert promised_bytes(case.evolve(tmp_path, workers=3).path) == case.expected


def test_ctrl_c_after_every_generation(case, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        case.evolve(tmp_path, on_update=press_ctrl_c)
    for generation in range(2, GENERATIONS + 1):
        with pytest.raises(KeyboardInterrupt):
            case.resume(tmp_path, on_update=press_ctrl_c)
        assert Run(tmp_path).state.generation == generation
    assert promised_bytes(case.resume(tmp_path).path) == case.expected


def test_extending_twice(case, tmp_path):
    # auto plans by its limit, so it promises only that the same extensions give the same run.
    if case.settings["method"].startswith("auto"):
        outs = [tmp_path / "a", tmp_path / "b"]
        for workers, out in enumerate(outs, 1):
            case.evolve(out, generations=1)
            case.resume(out, generations=10, workers=workers)
            assert case.resume(out, generations=GENERATIONS).state.generation == GENERATIONS
        assert promised_bytes(outs[0]) == promised_bytes(outs[1])
        return
    case.evolve(tmp_path, generations=1)
    case.resume(tmp_path, generations=10)
    assert promised_bytes(case.resume(tmp_path, generations=GENERATIONS).path) == case.expected


@posix_only
def test_kill_9(case, tmp_path):
    assert is_killed(lambda: case.evolve(tmp_path), 33)
    assert 0 < Run(tmp_path).state.generation < GENERATIONS
    assert promised_bytes(case.resume(tmp_path).path) == case.expected


@posix_only
def test_kill_9_at_every_write_of_an_extension(plain, tmp_path):
    plain.evolve(tmp_path / "start", generations=GENERATIONS - 2)
    for number in itertools.count(1):
        out = shutil.copytree(tmp_path / "start", tmp_path / str(number))
        killed = is_killed(lambda out=out: resume(out, generations=GENERATIONS), number)
        assert promised_bytes(resume(out, generations=GENERATIONS).path) == plain.expected
        if not killed:
            break
    assert number > 12


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    ("fault", "error"), [(fill_disk, ModewrightError), (press_ctrl_c, KeyboardInterrupt)]
)
def test_a_full_disk_or_ctrl_c_at_every_write_damages_nothing(plain, fault, error, tmp_path):
    plain.evolve(tmp_path / "start", generations=GENERATIONS - 2)
    for number in range(1, 17):
        out = shutil.copytree(tmp_path / "start", tmp_path / str(number))
        with pytest.MonkeyPatch.context() as patch, pytest.raises(error) as caught:
            break_write(patch, number, fault)
            resume(out, generations=GENERATIONS)
        assert error is KeyboardInterrupt or "No space left" in str(caught.value)
        assert not list(out.glob(".*.partial"))
        assert promised_bytes(resume(out, generations=GENERATIONS).path) == plain.expected


def test_ctrl_c_in_the_middle_of_any_trials(plain, tmp_path):
    play, calls = ThreadBackend.play, itertools.count()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            ThreadBackend, "play", lambda *a: press_ctrl_c() if next(calls) % 5 == 4 else play(*a)
        )
        with pytest.raises(KeyboardInterrupt):
            plain.evolve(tmp_path)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                resume(tmp_path)
    assert promised_bytes(resume(tmp_path).path) == plain.expected


def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(plain, tmp_path, caplog):
    plain.evolve(tmp_path, generations=4)
    resume(tmp_path, generations=8)
    checkpoint = tmp_path / "checkpoint.json"
    checkpoint.write_text(checkpoint.read_text().replace('"steps": ', '"steps": 1'))
    assert Run(tmp_path).state.generation == 4
    assert "checkpoint.json: damaged" in caplog.text
    assert promised_bytes(resume(tmp_path, generations=GENERATIONS).path) == plain.expected


def test_a_moved_run_goes_on_and_its_settings_repeat_it(plain, tmp_path):
    plain.evolve(tmp_path / "first", generations=3)
    moved = (tmp_path / "first").rename(tmp_path / "déplacé ici")
    assert promised_bytes(resume(moved, generations=GENERATIONS).path) == plain.expected
    assert not any(str(tmp_path).encode() in each for each in files_under(moved).values())
    again = evolve(config=moved / "settings.toml", out=tmp_path / "again")
    assert promised_bytes(again.path) == plain.expected


def test_resuming_a_finished_run_changes_nothing(plain):
    before = files_under(plain.whole.path)
    resume(plain.whole.path)
    with pytest.raises(ModewrightError, match="already at 12 generations"):
        resume(plain.whole.path, generations=5)
    assert files_under(plain.whole.path) == before


def test_a_budget_stops_before_it_is_passed(plain, tmp_path):
    spent = plain.whole.summary()["trials"]
    assert spent == GENERATIONS * 12 * 2 * 2
    run = plain.evolve(tmp_path, generations=None, budget=spent + 47)
    assert promised_bytes(run.path) == plain.expected


def test_a_drawn_seed_is_recorded_and_global_generators_are_left_alone(plain, tmp_path):
    before = random.getstate(), str(np.random.get_state())
    drawn = plain.evolve(tmp_path / "drawn", seed=None)
    assert (random.getstate(), str(np.random.get_state())) == before
    repeated = plain.evolve(tmp_path / "repeated", seed=drawn.settings.seed)
    assert promised_bytes(repeated.path) == promised_bytes(drawn.path) != plain.expected


def test_the_opponent_changes_within_these_runs(tmp_path):
    run = Case("control in battle", tmp_path).whole
    assert run.history["opponent"] == ["spinning"] * 10 + ["alternating"] * 2
    assert run.summary()["opponents_passed"] == 1
    assert run.summary()["passed_in_generation"] == {"spinning": 10}


@posix_only
def test_the_command_keeps_others_out_and_says_how_to_go_on_after_ctrl_c(tmp_path):
    arguments = ["evolve", "ramming", "--method=control", "--time=10m", "--out", "my run"]
    with subprocess.Popen(
        [sys.executable, "-m", "modewright", *arguments],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job inherits a deaf ear.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert any("generation 1; best" in line for line in process.stderr)
            with pytest.raises(ModewrightError, match="in use by another"):
                resume(tmp_path / "my run")
            with pytest.raises(ModewrightError, match="in use by another"):
                evolve("ramming", tmp_path / "my run", method="control", force=True)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("Go on with: modewright resume 'my run'\n")
    assert process.returncode == 130
    assert Run(tmp_path / "my run").history["generation"][0] == 1
