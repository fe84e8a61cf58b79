"""What a study adds to its runs, what a large report costs, and whether a cluster changes it.

    python benchmarks/studies.py [scheduling] [report] [cluster] [--runs 4] [--generations 500]

Both sides of `scheduling` use one core, start a process and play each run's fresh trials.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import modewright
from modewright.analysis.comparison import HYPERVOLUME, compare
from modewright.reports.tables import overview
from modewright.studies.summary import summarise

GAME, METHOD = "ramming", "mm-r"
TINY = {"runs": 21, "generations": 5, "population": 8, "pick_trials": 2, "report_trials": 6}
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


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


def cluster(options, folder):
    """`paper-2012` in 210 tiny runs: alone, and on three Dask workers of which one is killed."""
    from distributed import Client

    with ExitStack() as stack:

        def start(role, *arguments):
            line = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(line, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--scheduler-file", file := folder / "scheduler.json")
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(3)]
        client, doomed = stack.enter_context(Client(address)), workers[0]
        client.wait_for_workers(3)
        [name] = (name for name, pid in client.run(os.getpid).items() if pid == doomed.pid)

        def kill_midway(_):
            done = len(list(folder.glob("cluster/summaries/*.json")))
            if done >= 70 and doomed.poll() is None:
                held = len(client.processing()[name])
                doomed.kill()
                doomed.wait()
                print(f"After {done} runs, killed a worker that held {held} more.")

        out = folder / "cluster"
        spread = modewright.study("paper-2012", out, cluster=address, on_update=kill_midway, **TINY)
        assert len(client.nthreads()) == 2
    alone = modewright.study("paper-2012", folder / "alone", workers=1, **TINY)
    for job in alone.plan.jobs:
        assert spread.summary_path(job).read_bytes() == alone.summary_path(job).read_bytes()
    tables = [[list(overview(g, HYPERVOLUME)) for g in compare(each)] for each in (spread, alone)]
    assert tables[0] == tables[1]
    print(f"{len(spread.finished)} runs have the same summaries and tables as without the cluster.")


def main():
    claims = {"scheduling": scheduling, "report": report, "cluster": cluster}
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
