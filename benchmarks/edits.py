"""Wall seconds from starting `evolve` to its first generation, when something must be compiled.

    python benchmarks/edits.py [--only PATTERN]

The rows share a cache, which starts empty. An edit changes a line of `step`, and its time includes
the check that `evolve` then makes. Needs Linux and a quiet machine.
"""

import argparse
import compileall
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "modewright"]
EDITS = 3
USUAL_TEAMS = {"tag.py": 2, "predator-prey": 4, "ramming": 4, "battle": 15}


def first_generation(game, *options):
    words = ["evolve", game, "--generations", "1", "--seed", "1", "--out", "out", "--force"]
    began, said = time.perf_counter(), ""
    with subprocess.Popen([*COMMAND, *words, *options], stderr=subprocess.PIPE, text=True) as run:
        for line in run.stderr:
            said += line
            if "generation 1" in line:
                seconds = time.perf_counter() - began
                run.kill()
                assert "Compiling" in said, f"{game} was cached"
                return seconds
    sys.exit(said)


def after_edits(game):
    """The median. Each edit makes trials a step shorter."""
    source, seconds = Path(game).read_text(), []
    for edit in range(1, EDITS + 1):
        Path(game).write_text(source.replace(">= rules.steps", f">= rules.steps - {edit}"))
        seconds.append(first_generation(game))
    return statistics.median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the rows' labels")
    only = parser.parse_args().only
    rows = [
        ("`tag.py`, with an empty cache", first_generation, "tag.py"),
        ("`tag.py`, after an edit", after_edits, "tag.py"),
        ("`maze.py`, the first time", first_generation, "maze.py"),
        ("`maze.py`, after an edit", after_edits, "maze.py"),
    ]
    for game, team in USUAL_TEAMS.items():
        larger = f"--set=rules.team_size={10 * team}"
        rows.append((f"`{game}`, with a team of {10 * team}", first_generation, game, larger))
    # As pip does when it installs a package.
    compileall.compile_dir(ROOT / "src", quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(XDG_CACHE_HOME=scratch, MODEWRIGHT_KERNEL_DIR=f"{scratch}/kernels")
        subprocess.run([*COMMAND, "new", "tag.py"], check=True, capture_output=True)
        shutil.copy(ROOT / "examples" / "maze.py", "maze.py")
        for label, measure, *arguments in rows:
            if re.search(only, label):
                print(f"| {label} | {measure(*arguments):.1f} |", flush=True)


if __name__ == "__main__":
    main()
