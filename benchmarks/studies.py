"""What a study adds to its runs, and what a large report costs.

    python benchmarks/studies.py [scheduling] [report] [--runs 4] [--generations 500]

Both sides of `scheduling` use one core, start a process and play each run's fresh trials.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import modewright
from modewright.studies.summary import summarise

GAME, METHOD = "ramming", "mm-r"


def measured(*arguments):
    """A Python process's seconds, CPU seconds with its children's, and peak memory in MB."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def one_by_one(options):
    for seed in range(1, options.runs + 1):
        out = options.one_by_one / str(seed)
        settings = {"method": METHOD, "seed": seed, "generations": options.generations}
        run = modewright.evolve(GAME, out, workers=1, **settings)
        (out / "summary.json").write_text(summarise(run, run.game(), 1).as_json())


def scheduling(options, folder):
    modewright.evolve(GAME, folder / "compiled", method=METHOD, generations=1)
    (plan := folder / "plan.toml").write_text(f"games = ['{GAME}']\nmethods = ['{METHOD}']")
    size = ("--runs", options.runs, "--generations", options.generations)
    alone = measured(__file__, "--one-by-one", folder, *size)
    out = folder / "study"
    together = measured("-m", "modewright", "study", plan, "--out", out, "--workers", 1, *size)
    for seed in range(1, options.runs + 1):
        ours = out / "summaries" / f"{GAME}_{METHOD}_{seed}.json"
        assert ours.read_text() == (folder / str(seed) / "summary.json").read_text()
    print(f"{options.runs} runs of {options.generations} generations:")
    for clock, before, after in zip(("wall", "CPU"), alone, together):
        extra = after / before - 1
        print(f"  {clock}: {before:.1f} s one by one, {after:.1f} s as a study ({extra:+.1%})")


def report(options, folder):
    wall, cpu, memory = measured("-m", "modewright", "report", options.study, "--out", folder)
    runs, page = len(modewright.Study(options.study).finished), folder / "report.html"
    figures = len(list((folder / "figures").iterdir()))
    assert page.read_text(encoding="utf-8").count("<img") == figures > 0
    print(
        f"The report of {runs} runs: {wall:.1f} s ({cpu:.1f} s of CPU) and {memory:.0f} MB, for "
        f"{figures} figures in a page of {page.stat().st_size / 1e6:.1f} MB."
    )


def main():
    claims = {"scheduling": scheduling, "report": report}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claims", nargs="*", default=list(claims))
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--generations", type=int, default=500)
    parser.add_argument("--study", default=Path(__file__).parents[1] / "results" / "paper-2012")
    parser.add_argument("--one-by-one", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one_by_one:
        one_by_one(options)
        return
    for name in options.claims:
        with tempfile.TemporaryDirectory() as folder:
            claims[name](options, Path(folder))


if __name__ == "__main__":
    main()
