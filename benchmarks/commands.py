"""CPU seconds and peak memory of every command, on a usual input and on ten times that.

    python benchmarks/commands.py [--only PATTERN] [--folder DIR]

Inputs are made, and games compiled, before anything is timed. Both are kept in `--folder`, if that
is given. Each command gets one core. Needs Linux and a C compiler.
"""

import argparse
import compileall
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GAME = "predator-prey"
EVOLVE = f"evolve {GAME} --seed 1 --out out"
FIRST = f"{EVOLVE} --generations 1"
PAPERS = f"{EVOLVE} --method mm-r --generations"
HUNT = f"evolve {ROOT}/examples/hunt.py --seed 1 --generations"
STUDY = f"study {GAME} --method control --method mm-r --generations 2"

# A label, what grows, and the command, in which {A|B} is the usual value and the larger one.
# `python NAME N` calls a function below, and the first word of `INPUT-copy` is copied afresh.
ROWS = [
    ("`--help`", "", "--help"),
    ("`games GAME`", "", f"games {GAME}"),
    ("`new --engine`", "", "new out --engine godot"),
    ("`check`, of the game that `new` writes", "", "check game.py"),
    ("`evolve --method mm-r`", "population", f"{PAPERS} 20 --set population={{52|520}}"),
    ("the same, for 5 generations", "team", f"{PAPERS} 5 --set rules.team_size={{4|40}}"),
    ("the same with `--live`, and no page open", "generations", f"{PAPERS} {{20|200}} --live"),
    ("`evolve`, with `auto`", "generations", f"{EVOLVE} --generations {{20|200}}"),
    (
        "the same with `--require`",
        "generations",
        f"{EVOLVE} --generations {{20|200}} --require prey.damage_received<=40",
    ),
    (
        "the same with `reaction`, `hold` and `smoothing`",
        "reaction",
        f"{EVOLVE} --generations 20 --set reaction={{3|30}} --set hold=3 --set smoothing=0.5",
    ),
    ("`evolve`, with roles", "generations", f"{HUNT} {{5|50}} --out out"),
    (
        "`evolve engine:DIR`, in C",
        "generations",
        "evolve engine:game-c --seed 1 --generations {5|50} --out out",
    ),
    (
        "`evolve --method FILE.py`, the manual's",
        "children",
        f"{EVOLVE} --method climber.py --generations 20 --set children={{50|500}}",
    ),
    (
        "`start_from`, for a generation",
        "old run",
        f"{FIRST} --set start_from=run{{52|520}}",
    ),
    ("`--imitate`, a recording", "rows", f"{FIRST} --imitate {{5000|50000}}.csv"),
    ("`--imitate`, a function", "", f"{FIRST} --imitate teacher.py:script"),
    ("`resume`, for a generation", "population", "resume run{52|520}-copy --generations 21"),
    ("`evaluate`, a run", "population", "evaluate run{52|520}"),
    ("`evaluate`, a brain", "links", "evaluate {3|27}.json"),
    ("`explain`", "links", "explain {3|27}.json"),
    ("`pick --goal`", "population", "pick run{52|520} --goal prey.time_alive>0 -o out"),
    ("`pick --ladder 5`", "", f"pick {GAME} --ladder 5 -o out"),
    ("`pick --styles 3`", "", f"pick {GAME} --styles 3 -o out"),
    ("`watch`, a run as a page", "population", "watch run{52|520} -o out.html"),
    ("`watch`, a brain as a GIF", "links", "watch {3|27}.json -o out.gif"),
    ("`play`, until it can be played", "links", "play {3|27}.json --no-browser"),
    ("`export`, to C", "links", "export {3|27}.json -o out.h"),
    ("`export`, to ONNX", "links", "export {3|27}.json -o out.onnx"),
    ("`evaluate`, roles", "trials", "evaluate hunt --against random --trials {100|1000}"),
    ("`export --role`", "", "export hunt --role enemy -o out.h"),
    ("`study`", "runs", f"{STUDY} --runs {{1|10}} --out out"),
    ("`report`, a run", "population", "report run{52|520} --out out"),
    ("`report`, a study", "runs", "report study{1|10} --out out"),
    ("`ask` and `tell`, with a folder", "population", "python ask {52|520}"),
    ("`ask_together` and `tell`", "population", "python ask_together {52|520}"),
]


def ask(population, together=False):
    """Ten generations of trials of ten steps."""
    import modewright
    from modewright import contract

    game = modewright.OutsideGame(
        name="copy",
        sensors=["x"],
        actions=[contract.Continuous("y")],
        objectives=[contract.Minimise("error")],
    )
    with modewright.Evolution(game, "out", method="mm-r", seed=1, population=population) as search:

        def error(npc):
            return sum(abs(npc.step({"x": x / 10})["y"] - x / 10) for x in range(10))

        for _ in range(10):
            if together:
                search.tell({"error": error(search.ask_together())})
            else:
                search.tell([{"error": error(trial.npcs[0])} for trial in search.ask()])


def ask_together(population):
    ask(population, together=True)


def brain(hidden):
    """174 links with 3 hidden neurons, and 1,743 with 27."""
    from dataclasses import replace

    import numpy as np

    import modewright
    from modewright.brain import Origin
    from modewright.search.auto.encoding import Encoding
    from modewright.search.auto.topology import Network

    network = Network.linear(modewright.load_game(GAME).interface, [None])
    network = network.with_hidden(hidden, latches=True).with_recurrence()
    encoding, vector = Encoding.of(network, None)
    [dense] = encoding.variants(np.random.default_rng(0).normal(size=(1, len(vector))))[0]
    modewright.save_brain(replace(dense, origin=Origin(GAME)), f"{hidden}.json")


def recording(rows):
    """Actions that no simple brain fits, so that every shape is tried."""
    import numpy as np

    import modewright

    interface = modewright.load_game(GAME).interface
    names = interface.sensor_names[1:] + interface.action_names
    table = np.random.default_rng(0).uniform(-1, 1, (rows, len(names)))
    np.savetxt(f"{rows}.csv", table, "%.7f", ",", header=",".join(names), comments="")


INPUTS = {
    r"game\.py": "new game.py",
    r"(\d+)\.json": r"python brain \1",
    r"(\d+)\.csv": r"python recording \1",
    r"run(\d+)": rf"{PAPERS} 20 --set population=\1 --out run\1",
    r"study(\d+)": rf"{STUDY} --runs \1 --out study\1",
    "hunt": f"{HUNT} 5 --out hunt",
    "game-c": "new game-c --engine c",
}


def prepare(command):
    """Make the command's inputs, and clear its outputs."""
    for word in re.split("[ =:]", command):
        name = word.removesuffix("-copy")
        for pattern, recipe in INPUTS.items():
            if (found := re.fullmatch(pattern, name)) and not Path(name).exists():
                measured(found.expand(recipe))
        if name != word:
            shutil.rmtree(word, ignore_errors=True)
            shutil.copytree(name, word)
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def measured(command):
    """CPU seconds, and the megabytes of its largest process."""
    words = command.split()
    arguments = [__file__, *words] if words[0] == "python" else ["-m", "modewright", *words]
    # `true` stands in for a browser.
    environment = os.environ | {"BROWSER": "true"}
    with Path("log").open("w+") as log:
        process = subprocess.Popen(
            [sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, stderr=log
        )
        if is_served := words[0] == "play" and process.stdout.readline().startswith(b"http"):
            os.kill(process.pid, 15)
        process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status and not is_served:
            sys.exit(f"{command} failed:\n{Path('log').read_text()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def cells(command):
    """A command that had to compile or build is timed again."""
    prepare(command)
    figures = measured(command)
    is_cold = re.search("Compiling|Building", Path("log").read_text())
    return cells(command) if is_cold else "{:.1f} | {:.0f}".format(*figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the rows' labels")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    # As pip does when it installs a package.
    compileall.compile_dir(ROOT / "src", quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        kernels = (options.folder or Path(scratch)).resolve() / "kernels"
        kernels.mkdir(parents=True, exist_ok=True)
        os.chdir(kernels.parent)
        os.environ["MODEWRIGHT_KERNEL_DIR"] = str(kernels)
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        manual = (ROOT / "docs" / "methods.md").read_text()
        Path("climber.py").write_text(re.search(r"```python\n([^`]*METHOD = [^`]*)", manual)[1])
        Path("teacher.py").write_text("def script(s):\n    return 1, s.enemy_bearing / 4\n")
        print("| Command | CPU s | MB | Ten times the | CPU s | MB |")
        print("|---" * 6 + "|")
        for label, grown, command in ROWS:
            if re.search(options.only, label):
                usual, large = (re.sub(r"\{(.*)\|(.*)\}", rf"\{n}", command) for n in (1, 2))
                first, second = cells(usual), cells(large) if grown else "|"
                print(f"| {label} | {first} | {grown} | {second} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["python"]:
        globals()[sys.argv[2]](int(sys.argv[3]))
    else:
        main()
