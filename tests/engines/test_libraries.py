"""Each library, in its real engine."""

import json
import random
import subprocess
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from engine_cases import FILES, chaser, play, starter, tangled
from export.runtimes import call, require

import modewright
from modewright.backends.batch import (
    LAST,
    MAXIMUM,
    RANDOM,
    Batch,
    Variants,
    noise_row,
    tally_sensors,
)
from modewright.brain import Team
from modewright.brain.file import to_data
from modewright.contract import Stage
from modewright.search.auto.experience import Experience

# The rule `by` says what steps each hunter: the trial's brain, its export, its file, or the trial's
# brain with dashing forbidden, or with nothing allowed.
TRIAL, EXPORT, FILE, MASKED, BLOCKED = range(5)
EXPORTS = {"c": "brain.h", "csharp": "Brain.cs", "js": "brain.mjs", "godot": "brain.gd"}
# `dashes` also adds up an action, so that it shows the last bit of any step.
CHANGES = {
    "c": [
        ('["chase"]', '["day", "night"]'),
        ('"rules": {', '"rules": {"by": 0, '),
        ("typedef struct", '#include "brain.h"\nstatic char text[99999];\ntypedef struct'),
        (
            "    Body hunters[16];",
            """Body hunters[16];
            int by = (int)mw_rule(trial, "by");
            OwnBrain own[2];
            MwBrain *loaded[2];
            if (!*text && !fread(text, 1, sizeof text, fopen("team.json", "r"))) return;
            for (int npc = 0; npc < 2; npc++) {
                own_brain_init(&own[npc], npc);
                const char *fault = NULL;
                loaded[npc] = mw_load(GAME, text, npc, 0, &fault);
                if (fault) exit(fputs(fault, stderr));
            }""",
        ),
        (
            "const float *actions = mw_step(&trial->npcs[npc], sensors, trial->task, NULL);",
            """float sorted[] = {1, sensors[0], sensors[1], sensors[2]};
            bool allowed[] = {by == 3, false};
            const float *actions = by == 1 ? own_brain_step(&own[npc], sorted, trial->task)
                : mw_step(by == 2 ? loaded[npc] : &trial->npcs[npc], sensors, trial->task,
                    by > 2 ? allowed : NULL);
            if (by != 3) hunter->dashes += (double)actions[0];""",
        ),
    ],
    "csharp": [
        ('new[] { "chase" }', 'new[] { "day", "night" }'),
        ("rules = new {", "rules = new { by = 0,"),
        (
            "var sensors = new float[3];",
            """var sensors = new float[3];
            var by = trial.Rule("by");
            var own = new[] { new OwnBrain(0), new OwnBrain(1) };
            var text = System.IO.File.ReadAllText("team.json");
            var loaded = new[] { Brain.Load(Game, text, 0), Brain.Load(Game, text, 1) };""",
        ),
        (
            "var actions = trial.Npcs[npc].Step(sensors, trial.Task);",
            """var actions = by == 1
                ? own[npc].step(new[] { 1, sensors[0], sensors[1], sensors[2] }, trial.Task)
                : (by == 2 ? loaded[npc] : trial.Npcs[npc]).Step(
                    sensors, trial.Task, by > 2 ? new[] { by == 3, false } : null);
            if (by != 3) hunter.Dashes += actions[0];""",
        ),
    ],
    "js": [
        ('["chase"]', '["day", "night"]'),
        ("rules: {", "rules: { by: 0,"),
        (
            "import { trials }",
            """import { readFileSync } from "node:fs";
            import { OwnBrain } from "./brain.mjs";
            import { loadBrain, trials }""",
        ),
        (
            "let prey =",
            """const { by } = trial.rules, file = JSON.parse(readFileSync("team.json"));
            hunters.forEach((hunter, npc) => {
                const others = [, new OwnBrain(npc), loadBrain(GAME, file, npc)];
                hunter.brain = others[by] ?? hunter.brain;
            });
            let prey =""",
        ),
        (
            "const actions = hunter.brain.step(sensors, trial.task);",
            """const actions = hunter.brain.step(by === 1 ? [1, ...sensors] : sensors,
                trial.task, by > 2 ? [by === 3, false] : null);
            if (by !== 3) hunter.dashes += actions[0];""",
        ),
    ],
    "godot": [
        ('["chase"]', '["day", "night"]'),
        ('"rules": {', '"rules": {"by": 0, '),
        ("hunters[npc].dashes", "hunters[npc].dashes + hunters[npc].brain.total"),
        ("hunter.brain = brain", "hunter.brain = Steering.new(trial, GAME, hunters.size())"),
        (
            "func release_prey",
            """class Steering:
	var brain
	var by: int
	var task: int
	var total := 0.0

	func _init(trial, game, npc):
		by = trial.rules.by
		task = trial.task
		brain = trial.npcs[npc]
		if by == 1:
			brain = load("res://brain.gd").new(npc)
		if by == 2:
			brain = Modewright.load_brain(game, "res://team.json", npc)

	func step(sensors):
		var actions = brain.step([1.0] + sensors, task) if by == 1 else brain.step(
			sensors, task, [by == 3, false] if by > 2 else null)
		total += actions[0] if by != 3 else 0.0
		return actions


func release_prey""",
        ),
    ],
}
SEEDS = np.array([[5, 2**31 - 1]])


def with_gaits(interface, *gaits):
    *moves, gait = interface.actions
    return replace(interface, actions=(*moves, replace(gait, choices=gaits)))


def fitted_to_gaits(brain, *gaits):
    return brain.fitted_to(with_gaits(brain.interface, *gaits))


def renamed(brain, *gaits):
    return replace(brain, interface=with_gaits(brain.interface, *gaits))


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    """For an engine: the game, and the mixed team whose file and export it holds."""
    plain = modewright.load_game(starter(tmp_path_factory.mktemp("plain"), "js"))
    interface = replace(plain.interface, tasks=("day", "night"))
    team, made = (tangled(interface, 1), tangled(interface, 2)), {}

    def probe(engine):
        if engine not in made:
            folder = tmp_path_factory.mktemp(engine)
            source = starter(folder, engine, *CHANGES[engine])
            # The file has its choices in another order, and one under a name since changed.
            files = (fitted_to_gaits(team[0], "dash", "walk"), renamed(team[1], "stroll", "dash"))
            modewright.save_brain(Team(files), folder / "team.json")
            # In Godot, with the class name that the add-on must not be confused by.
            modewright.export(
                Team(team), folder / EXPORTS[engine], prefix="Own" * (engine != "godot")
            )
            made[engine] = modewright.load_game(source)
        return made[engine], team

    return probe


def by(game, *ways):
    """The game with a stage for each way, so that one engine plays them all."""
    return replace(game, stages=[Stage(str(way), {"by": way}, []) for way in ways])


@pytest.mark.parametrize("engine", FILES)
def test_a_brain_scores_the_same_as_data_as_an_export_and_as_a_file(probes, engine):
    game, team = probes(engine)
    batches = [Batch([team], task, SEEDS, stage) for stage in range(3) for task in (0, 1)]
    outcomes = play(by(game, TRIAL, EXPORT, FILE), *batches)
    sent, exported, loaded = np.reshape([each.scores for each in outcomes], (3, -1)).tolist()
    assert sent == exported == loaded
    assert len(set(sent)) >= 8
    day, night = outcomes[0].usage[0], outcomes[1].usage[0]
    assert day.tolist() == [[[400, 0, 0], [0, 0, 0]]] * 2
    assert night[:, 1, 1:].sum() == 800 and night[:, 1, 1:].sum(axis=0).all()
    assert outcomes[0].steps.tolist() == [[200, 200]] and not outcomes[2].steps.any()


@pytest.mark.parametrize("engine", FILES)
def test_variants_records_masks_and_random_play(probes, engine):
    game, (brain, _) = probes(engine)
    weights = np.random.default_rng(0).normal(size=(2, 2, len(brain.links)))
    seeds, mixed, shared = SEEDS.T, Variants(brain, weights), Variants(brain, weights[:, 0])
    batches = [Batch(each, 1, seeds) for each in (mixed, list(mixed), shared, list(shared))]
    batches.append(Batch(mixed, 1, seeds, traced=True, observed=True))
    batches += [Batch([RANDOM, (brain,)], 0, seeds, stage) for stage in (0, 0, 1)]
    *same, recorded, free, again, masked = play(by(game, TRIAL, MASKED), *batches)
    for one, other in (same[:2], same[2:], (same[0], recorded), (free, again)):
        assert one.scores.tolist() == other.scores.tolist()
        assert one.usage.tolist() == other.usage.tolist()
    assert 70 < free.scores[0, 0, 1].mean() < 130 and not masked.scores[:, 0, 1].any()
    trace, expected, count = recorded.traces[1], np.zeros_like(recorded.sensors[1, 0]), 0
    for sensors, alive in zip(trace.sensors, trace.alive):
        count = tally_sensors(expected, count, sensors.copy(), alive, len(alive))
    np.testing.assert_allclose(recorded.sensors[1, 0], expected, atol=1e-9)
    assert (expected[LAST, 0], expected[MAXIMUM, 3], count) == (1, 20, 400)
    assert trace.forgetting.sum(axis=1).tolist() == [2] + [0] * 199 and set(trace.tasks) == {1}


@pytest.mark.parametrize("engine", FILES)
def test_a_noisy_trial_gives_what_the_policy_gradient_needs(probes, engine):
    game, _ = probes(engine)
    # With no weights, the noise alone decides. `dashes` then adds up what each row of it does.
    idle = replace(chaser(game), links=chaser(game).links[:0])
    noise = np.random.default_rng(0).normal(size=(97, 4)).astype(np.float32)
    batches = [
        Batch([(brain,)], 1, SEEDS, stage, traced=True, noise=noise)
        for brain, stage in [(idle, 0), (chaser(game), 0), (idle, 1)]
    ]
    free, chasing, masked = play(by(game, TRIAL, MASKED), *batches)
    rows = noise[
        noise_row(noise, SEEDS[0, :, None, None], np.arange(200)[:, None], np.arange(2), 2)
    ]
    expected = (np.tanh(rows[..., 0]) + (rows[..., 3] > rows[..., 2])).sum(axis=1)
    np.testing.assert_allclose(free.scores[0, :, 1], expected, atol=1e-3)
    assert free.traces[0].allowed.all() and not masked.scores[0, :, 1].any()
    assert masked.traces[0].allowed.all(axis=(0, 2)).tolist() == [True, True, True, False]
    seen = Experience.of(batches[1:2], [chasing])
    assert seen.starts.tolist() == [0, 200, 400, 600, 800] and set(seen.tasks) == {1}
    assert np.array_equal(seen.noise, rows.transpose(2, 0, 1, 3).reshape(-1, 4))
    # The prey is put somewhere else after each catch, and only then.
    for trace, final in zip(chasing.traces, chasing.scores[0, :, 0, 0]):
        catches = np.diff(trace.scores[:-1, 0] / 2, prepend=0)
        moves = abs(np.diff(trace.sensors[:, 1:3], axis=0)).max(axis=(1, 2))
        assert final - 1 <= catches.sum() <= final and final > 1
        assert catches[moves > 5 * np.median(moves)].sum() > 0.7 * catches.sum()


@pytest.mark.parametrize("engine", FILES)
def test_a_step_with_no_allowed_choice_is_the_games_fault(probes, engine):
    game, team = probes(engine)
    with pytest.raises(modewright.GameError, match=r"(?s)trial seed 5:.*no allowed choice"):
        play(game.with_rules({"by": BLOCKED}), Batch([team], 0, SEEDS))


def too_wide(brain):
    first, *others = brain.interface.actions
    actions = (replace(first, high=1.5), *others)
    return replace(brain, interface=replace(brain.interface, actions=actions))


@pytest.mark.parametrize("misfit", [too_wide, lambda brain: renamed(brain, "dash", "sprint")])
@pytest.mark.parametrize("engine", FILES)
def test_a_file_whose_ranges_or_choices_do_not_fit_is_refused(probes, engine, misfit):
    game, team = probes(engine)
    path = game.project.folder / "team.json"
    sound = path.read_bytes()
    modewright.save_brain(Team(tuple(map(misfit, team))), path, force=True)
    try:
        with pytest.raises(modewright.ModewrightError, match=r"does not fit"):
            play(by(game, FILE), Batch([team], 0, SEEDS, 0))
    finally:
        path.write_bytes(sound)


def test_three_languages_agree_to_the_last_bit(probes):
    scores = [
        play(game, Batch([team[:1], RANDOM], 1, SEEDS.T))[0].scores.tolist()
        for game, team in map(probes, ("c", "csharp", "js"))
    ]
    assert scores[0] == scores[1] == scores[2]


@pytest.mark.parametrize("engine", ["c", "csharp", "js"])
def test_a_starter_evolves_far_above_random_play(engine, tmp_path):
    run = modewright.evolve(
        starter(tmp_path / "game", engine), tmp_path / "run", seed=1, budget=4000
    )
    assert run.champion.origin.scores["catches"] > 4 > 1 > run.result.baselines["random"]["catches"]


def test_godot_gives_the_same_bytes_for_any_workers_and_shows_its_champion(tmp_path):
    folder, shorter = tmp_path / "game", ("TICKS = 200", "TICKS = 60")
    report = (
        "trial.finish()",
        'trial.finish()\n\t\tprint("links: ", trial.npcs[0].weights.size())',
    )
    game = modewright.load_game(starter(folder, "godot", shorter, report))
    short = {"seed": 1, "generations": 2, "pick_trials": 2, "report_trials": 4, "population": 6}
    runs = [
        modewright.evolve(game, tmp_path / str(count), workers=count, method="control", **short)
        for count in (1, 2)
    ]
    for name in ("champion.json", "history.csv"):
        assert (runs[0].path / name).read_bytes() == (runs[1].path / name).read_bytes()
    [outcome] = play(game, Batch([(chaser(game),), RANDOM], 0, np.tile(np.arange(8), (2, 1))))
    chasing, guessing = outcome.scores[:, :, 0].mean(axis=(1, 2))
    assert chasing > 1 > 0.5 > guessing
    words = [*game.project.settings.start, "--quit-after", "150"]
    with closing(game.project.run(words)) as process:
        assert process.wait(60) and "ERROR" not in process.output()
        assert process.output().count(f"links: {len(runs[1].champion.links)}") == 2


def test_an_existing_godot_project_gets_only_the_add_on(tmp_path):
    (tmp_path / "project.godot").write_text("[physics]\r\ncommon/physics_ticks_per_second=50\r\n")
    modewright.new(tmp_path, "godot")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"project.godot", "addons", "modewright.toml"}
    assert '"--fixed-fps", "50"]' in (tmp_path / "modewright.toml").read_text()
    with pytest.raises(modewright.ModewrightError, match="already exists"):
        modewright.new(tmp_path, "godot")


def test_the_c_header_is_clean_cpp_and_survives_mangled_brains(probes, tmp_path):
    require("g++")
    _, (brain, _) = probes("c")
    starter(tmp_path, "c", ('["chase"]', '["day", "night"]'), ("int main(void) {", FUZZER))
    flags = "-Wall -Wextra -Wshadow -Wconversion -pedantic -Werror -fsanitize=address,undefined"
    call(tmp_path, "g++", "-xc++", *flags.split(), "-fno-sanitize-recover=all", "game.c")
    data = to_data(brain)
    escaped = json.dumps(data).replace("hidden_", "\\u00e9\\ud83d\\ude00\\n", 3)
    texts = [json.dumps(data), escaped.replace("hidden_", "é😀\\u000a"), "[" * 9999, ""]
    chance, parts = random.Random(0), ["", '"', "\\", "[", "]", "{", "}", ",", "7", "[]", "\\ud83d"]
    for _ in range(600):
        start = (
            chance.randrange(len(escaped)) if chance.random() < 0.5 else -chance.randrange(1, 900)
        )
        rest = texts[0][start:][chance.choice([0, 1, 5, 40, 9999]) :]
        texts.append(texts[0][:start] + chance.choice(parts) + rest)
    lines = "\n".join(texts).encode() + b"\n"
    done = subprocess.run([tmp_path / "a.out"], input=lines, capture_output=True)
    verdicts = done.stdout.decode().splitlines()
    assert (done.returncode, len(verdicts)) == (0, len(texts)), done.stderr.decode()
    assert verdicts[:4] == ["loaded", "loaded", "nested too deeply", "not valid JSON"]
    assert len(set(verdicts)) >= 6


FUZZER = """int main(void) {
    static char line[99999];
    while (fgets(line, sizeof line, stdin)) {
        const char *error;
        const float sensors[] = {1, 2, 3};
        char *text = strcpy((char *)malloc(strlen(line) + 1), line);
        MwBrain *brain = mw_load(GAME, text, 0, 0, &error);
        for (int task = 0; brain && task < 2; task++) mw_step(brain, sensors, task, NULL);
        puts(brain ? "loaded" : error);
        if (brain) mw_free(brain);
        free(text);
    }
    if (feof(stdin)) return 0;
"""


@pytest.mark.parametrize("engine", ["godot", "csharp", "js", "c"])
def test_force_renews_the_library_and_keeps_the_users_files(engine, tmp_path):
    modewright.new(tmp_path, engine)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    for path in files:
        path.write_text("mine")
    modewright.new(tmp_path, engine, force=True)
    renewed = {path.stem.lower() for path in files if path.read_text() != "mine"}
    assert renewed == {"modewright", *(["brain", "trial"] if engine == "godot" else [])}
    assert (tmp_path / "modewright.toml").read_text() == "mine"
