"""A method of the user's own, as the manual shows it, and the protocol that it follows."""

import json
import random
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from core_cases import command, promised_bytes

from modewright import (
    Brain,
    ModewrightError,
    Run,
    Team,
    evaluate,
    evolve,
    load_game,
    resume,
    search,
)
from modewright.backends.backend import open_backend
from modewright.backends.batch import Chunk
from modewright.brain.file import to_data
from modewright.runs.evolve import prepare
from modewright.search.methods import METHODS, load_method
from modewright.search.state import BrainTable, StoredTeam
from modewright.studies.summary import summarise

PAGE = (Path(__file__).parents[2] / "docs" / "methods.md").read_text(encoding="utf-8")
[SOURCE] = re.findall(r"```python\n([^`]*METHOD = [^`]*)```", PAGE)
END, PROGRESS = "    def population", "    def progress(self): return"
FIRST = Chunk(0, slice(1), slice(1))
QUICK = {"seed": 1, "pick_trials": 2, "report_trials": 3, "rules": {"steps": 80}, "children": 4}


@pytest.fixture(autouse=True)
def climber(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("climber.py").write_text(SOURCE)
    return load_method("climber.py").__base__


def test_the_manuals_method_learns_and_its_run_can_be_read(capsys):
    arguments = ["--method", "climber.py", "--set", "children=30", "--generations", 50, "--seed", 1]
    status, out, _ = command(capsys, "evolve", "ramming", *arguments, "--json")
    summary, run = json.loads(out), Run("runs/ramming-climber-1")
    assert (status, summary["method"], summary["trials"]) == (0, "climber", 50 * 31 * 3 * 2)
    assert run.history["best.front.damage_dealt"][-1] > run.history["best.front.damage_dealt"][0]
    assert (run.settings.children, run.champion.origin.method) == (30, "climber")
    assert "population" not in run.settings.as_table()
    assert len(evaluate(run, trials=2).brains) == 1


def test_a_run_that_skips_a_task_in_some_generations_has_a_summary(climber):
    class Skipping(climber):
        def ask(self, generation):
            self.is_skipping = generation.number == 1
            return super().ask(generation)[: 1 if self.is_skipping else None]

        def tell(self, outcomes):
            if not self.is_skipping:
                super().tell(outcomes)

    run = evolve("ramming", "run", method=Skipping, generations=3, **QUICK)
    first, skipped, last = run.history["mean.back.time_alive"]
    assert np.isnan(skipped)
    kept = summarise(run, None).history["mean.back.time_alive"]
    assert kept == pytest.approx([first, (first + last) / 2, last], rel=1e-3)


def test_stage_scores_pass_stages_and_stay_out_of_the_history(climber):
    class Confident(climber):
        def stage_scores(self):
            return np.array([[0, 0, 900, 999.0]])

    settings = QUICK | {"children": 1, "mixed": False, "rules": {"steps": 5}}
    run = evolve("battle", "run", method=Confident, generations=10, **settings)
    assert run.state.curriculum.passes == (10,)
    assert max(run.history["mean.damage_dealt"]) < 100


def test_it_resumes_from_the_runs_copy_to_the_same_bytes_as_its_class(climber):
    whole = evolve("ramming", "whole", method=climber, generations=6, **QUICK)
    evolve("ramming", "split", method=Path("climber.py"), generations=2, **QUICK)
    Path("climber.py").write_text(SOURCE.replace("argmax", "argmin"))
    with pytest.raises(ModewrightError, match="is not the method that split began with"):
        resume("split", generations=6, method="climber.py")
    history, champion = promised_bytes(resume("split", generations=6).path)
    assert [history, champion.replace(b"climber", b"Climber")] == promised_bytes(whole.path)
    with pytest.raises(ModewrightError, match="'Climber' was a Python class"):
        resume("whole", generations=7)
    assert resume("whole", generations=7, method=climber).state.generation == 7


@pytest.mark.parametrize("change", ["another user", "an edited copy"])
def test_a_strangers_method_is_run_only_if_it_is_named(change, monkeypatch, tmp_path, capsys):
    marking = SOURCE + "open('imported', 'w').close()\n"
    Path("climber.py").write_text(marking)
    evolve("ramming", "run", method="climber.py", generations=1, **QUICK)
    Path("imported").unlink()
    refused = [["resume", "run", "--generations", 2]]
    if change == "another user":
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "other"))
        refused.append(["evolve", "--config", "run/settings.toml"])
    else:
        Path("run/method/climber.py").write_text(marking + "\n")
    for arguments in refused:
        status, _, error = command(capsys, *arguments)
        assert status == 2 and "pass it as --method" in error
    assert command(capsys, "evaluate", "run", "--trials", 2)[0] == 0
    assert not Path("imported").exists()
    assert command(capsys, *refused[0], "--method", "climber.py")[0] == 0


def test_paths_in_a_settings_file_are_taken_from_its_folder():
    evolve("ramming", "plans/first", method="climber.py", generations=1, **QUICK)
    Path("climber.py").rename("plans/climber.py")
    Path("plans/game.py").write_text("from modewright.games.ramming import GAME")
    Path("plans/f.toml").write_text(
        'game = "game.py"\nmethod = "climber.py"\nstart_from = "first"\nchildren = 2\n'
    )

    found, settings = prepare(None, "plans/f.toml", {})
    places = [Path(each).parent.name for each in (settings.game, settings.method)]
    assert (places, settings.children) == (["plans", "plans"], 2)
    [first] = Run("plans/first").pools(found.game)[0].brains
    # It also gains a link of weight 0 from each sensor that it did not read.
    links = found.method.state.best.links
    assert links[links["weight"] != 0].tolist() == first.links.tolist()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("METHOD = Climber", "", "METHOD should be a subclass of modewright.search.Method"),
        ("METHOD = Climber", "METHOD = Climbr", r"(?s)line 3\d.*NameError"),
        ("def tell", "def told", "METHOD lacks tell"),
        ("State(search.State)", "State", "METHOD.State should be a subclass"),
        ("children: int", "workers: int", "cannot have a setting 'workers'"),
        ("row = np", "row = 1 / 0 * np", r"(?s)line \d+, in tell.*ZeroDivisionError"),
        ("return self.matches.batches", "return []", r"ask\(\) gave no trials"),
        ("best, random =", "self.state = self.state.replace(); best, random =", "may not replace"),
        ("scores=scores[[row]]", "scores=scores[row]", "a row of 6 scores for each"),
        ("scores=scores[[row]]", "scores=np.array([[1]])", "should be an array of float64"),
        ("State(best=first)", "State(best=None)", "should be a brain"),
        ("return self.matches.batches", "return self.matches", "a list of Batch"),
        ("scores = self.m", "self.brains[0].links['weight'] += 1; scores = self.m", "read-only"),
        (END, f"{PROGRESS} {{'size': 'big'}}\n{END}", "could not convert"),
        (END, f"{PROGRESS} {{'steps': 1}}\n{END}", "cannot give 'steps'"),
        (END, f"{PROGRESS} {{self.matches.batches[0].seeds.sum(): 1}}\n{END}", "the same names"),
    ],
)
def test_a_mistake_in_a_method_is_explained(old, new, cause):
    Path("climber.py").write_text(SOURCE.replace(old, new))
    with pytest.raises(ModewrightError, match=cause):
        evolve("ramming", "run", method="climber.py", generations=2, rules={"steps": 5})


def changed_batch(batch, chance):
    """With one thing in it, or in its first brain, replaced."""
    [brain], links = batch.lineups[0], batch.lineups[0][0].links.copy()
    [mode], count, odd = brain.modes, len(batch.lineups), chance.choice([-1, 0, 1, 2, 40, 10**6])
    field = chance.choice(links.dtype.names)
    links[field][0] = chance.choice([odd, np.nan, 1e30]) if field == "weight" else odd
    brain = chance.choice(
        [
            replace(brain, links=links),
            replace(brain, neuron_count=odd),
            replace(brain, modes=(mode._replace(outputs=(0, odd)[: chance.randrange(4)]),)),
            replace(brain, modes=(mode, mode._replace(task=odd))[chance.randrange(3) :]),
            replace(brain, modes=(mode, mode._replace(preference=odd))),
            brain.without_unread_sensors(),
        ]
    )
    changes = [
        *[{"lineups": [(brain,), *batch.lineups[1:]]}] * 6,
        {"lineups": [batch.lineups[0] * (odd % 7), *batch.lineups[1:]]},
        {"lineups": [chance.choice([brain, None, (None,)])] * count},
        {"seeds": chance.choice([batch.seeds * odd, batch.seeds / 1, batch.seeds[0], [], None])},
        {"seeds": np.broadcast_to(np.int64(1), (count, 10**9))},
        {chance.choice(["task", "stage"]): odd},
    ]
    return replace(batch, **chance.choice(changes))


def test_whatever_a_method_asks_for_is_refused_or_could_be_stored_and_plays(climber):
    class Careless(climber):
        def ask(self, generation):
            return [changed_batch(super().ask(generation)[0], chance)]

    chance, played = random.Random(0), 0
    for _ in range(300):
        with suppress(ModewrightError):
            found, _ = prepare("ramming", None, QUICK | {"method": Careless, "rules": {"steps": 2}})
            [batch] = found.ask()
            for [brain, *_] in filter(None, batch.lineups):
                assert len(to_data(brain)["links"]) == len(brain.links)
            with open_backend(replace(found.game, compiled=False), 1) as backend:
                [outcome] = backend.play([batch.part(FIRST)])
            played += bool(outcome.steps.all())
    assert 20 < played < 100


@pytest.mark.parametrize("name", METHODS)
def test_the_built_in_methods_keep_the_rules_of_a_users(name):
    own = type("Own", (METHODS[name],), {})
    settings = {"seed": 1, "pick_trials": 2, "report_trials": 3, "rules": {"steps": 80}}
    assert evolve("ramming", "run", method=own, population=6, generations=3, **settings).result


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"childen": 3}, "Did you mean 'children'"),
        ({"children": 0}, "children: should be greater"),
        ({"link_rate": 0.5}, "climber would ignore it"),
        ({"early_stopping": True}, "cannot tell that it has converged"),
    ],
)
def test_it_refuses_the_settings_that_it_does_not_read(settings, cause):
    with pytest.raises(ModewrightError, match=cause):
        evolve("ramming", "run", method="climber.py", **settings)


def test_a_method_may_end_a_run_that_has_no_limit_and_give_advice(climber, capsys):
    class Converging(climber):
        @classmethod
        def default_limits(cls, game, settings):
            return {"total_steps": 10**9, "early_stopping": True}

        def ask(self, generation):
            self.seen = generation
            return super().ask(generation)

        def converged(self):
            return self.seen.number == 3

        def share_done(self):
            return (self.seen.number + 1) / 4

        def advice(self):
            return f"Last began at {self.seen.trials} trials and {self.seen.steps} steps."

    updates = []
    run = evolve("ramming", "free", method=Converging, on_update=updates.append, **QUICK)
    assert (run.result.stopped_by, run.settings.generations) == ("converged", None)
    assert [update.done for update in updates] == [0.25, 0.5, 0.75, 1]
    advice = f"Last began at 90 trials and {run.history['steps'][2]:.0f} steps."
    assert advice in command(capsys, "resume", "free")[1]
    assert resume("free", generations=6, method=Converging).result.stopped_by == "generations"
    limited = evolve("ramming", "limited", method=Converging, total_steps=12_001, **QUICK)
    before, last = limited.history["steps"][-2:]
    assert before < 12_001 <= last and limited.result.stopped_by == "total_steps"


def test_an_interruption_never_saves_a_half_updated_state(climber):
    class Careless(climber):
        class State(climber.State):
            told: list[int] = []

        def tell(self, outcomes):
            told = self.state.told
            told.append(len(told))
            if len(told) == interrupt_at:
                raise KeyboardInterrupt
            super().tell(outcomes)
            self.state = self.state.replace(told=told)

        def advice(self):
            return str(self.state.told)

    interrupt_at = 4
    with pytest.raises(KeyboardInterrupt):
        evolve("ramming", "run", method=Careless, generations=5, **QUICK)
    interrupt_at = None
    assert resume("run", method=Careless).result.advice == "[0, 1, 2, 3, 4]"


def test_a_population_may_be_of_whole_mixed_teams(climber):
    class Teams(climber):
        class State(search.State):
            best: StoredTeam
            scores: search.FloatArray | None = None

        def start(self, pools, random):
            brains = (search.sparse_brain(self.game.interface, random) for _ in range(15))
            return self.State(best=pools[0].brains[0] if pools else Team(tuple(brains)))

        def ask(self, generation):
            members = self.state.best.members
            self.brains = [Team(members), Team(members[::-1])]
            self.matches = search.Matches(
                self.game, self.brains, [0], generation.stages, 1, generation.random
            )
            return self.matches.batches

    whole = evolve("battle", "whole", method=Teams, generations=4, **QUICK)
    evolve("battle", "split", method=Teams, generations=2, **QUICK)
    assert promised_bytes(resume("split", generations=4, method=Teams).path) == promised_bytes(
        whole.path
    )
    later = evolve("battle", "later", method=Teams, generations=1, start_from="whole", **QUICK)
    assert len(later.champion.members) == 15


def test_a_state_comes_back_exactly():
    class Part(search.State):
        matrix: search.FloatArray
        counts: search.IntArray | None = None
        best: float = -np.inf

    class Whole(search.State):
        parts: list[Part]
        by_task: dict[int, tuple[Part, search.StoredBrain]]
        pool: search.Pool | None

    random = np.random.default_rng(0)
    brain = search.sparse_brain(load_game("ramming").interface, random)
    odd = np.array([np.nan, -0.0, np.inf, 5e-324])
    arrays = [random.normal(size=(200, 3)).T, odd, odd.astype(np.float32), np.zeros((0, 2))]
    parts = [Part(matrix=array, counts=np.array([2**62 + 1])) for array in arrays]
    state = Whole(parts=parts, by_task={3: (parts[0], brain)}, pool=search.Pool([brain], odd[None]))
    with (table := BrainTable()).in_use():
        data = json.loads(json.dumps(state.model_dump(mode="json")))
    with BrainTable(json.loads(json.dumps(table.data))).in_use():
        again = Whole.model_validate(data)
    for array, part, kept in zip(arrays, again.parts, state.parts, strict=True):
        assert (part.matrix.tobytes(), part.matrix.dtype) == (array.tobytes(), array.dtype)
        assert part.matrix.shape == array.shape and kept.matrix.flags.c_contiguous
        assert (part.counts.tolist(), part.best) == ([2**62 + 1], -np.inf)
        assert not (part.matrix.flags.writeable or kept.matrix.flags.writeable)
    assert isinstance(again.by_task[3][1], Brain) and again.by_task[3][1] is again.pool.brains[0]
    assert again.pool.brains[0].links["weight"].tolist() == brain.links["weight"].tolist()
