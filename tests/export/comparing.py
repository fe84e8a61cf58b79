"""Comparing what exports do with what training did."""

import json
from dataclasses import dataclass

import numpy as np
from export.runtimes import EXACT, RUNTIMES, SUFFIXES, Job

from modewright.brain import Brain, Team, members_of
from modewright.exporters import export

TOLERANCE = 1e-4


@dataclass
class Case:
    """Steps of a team: `given` in the runtimes' rows, and `expected` in their answers'."""

    team: Brain | Team
    names: list
    given: np.ndarray
    expected: np.ndarray
    flags: int = 0


def recorded(team, game, folder):
    """The case that real trials give, by way of the exported trace."""
    export(team, folder / "brain.py", game=game, trace=folder / "trace.json", force=True)
    trace = json.loads((folder / "trace.json").read_text())
    records = [(step["task"], npc) for step in trace["steps"] for npc in step["npcs"]]
    size = max(1, *(len(npc["memory"]) for _, npc in records))
    given, expected, memories = [], [], {}
    for task, npc in records:
        before = [0.0] * size if npc["reset"] else memories[npc["npc"]]
        after = memories[npc["npc"]] = npc["memory"] + [0.0] * (size - len(npc["memory"]))
        given.append(
            [npc["npc"], npc["reset"], task, *npc["sensors"], *npc.get("allowed", ()), *before]
        )
        expected.append([*npc["actions"], npc["mode"], *after])
    names = [trace["sensors"], trace["actions"], trace["tasks"]]
    flags = len(records[0][1].get("allowed", ()))
    return Case(team, names, np.array(given, np.float32), np.array(expected, np.float32), flags)


def check(cases, to, folder, **options):
    """Export every case, run them all in one go, and compare."""
    jobs = []
    for index, case in enumerate(cases.values()):
        prefix = f"Case{index}"
        path = export(case.team, folder / f"{prefix}{SUFFIXES[to]}", to, prefix=prefix)
        mixed = len(members_of(case.team)) > 1
        jobs.append(Job(path, prefix, mixed, len(case.names[0]), case.given, case.flags))
    for (name, case), answer in zip(cases.items(), RUNTIMES[to](jobs, **options), strict=True):
        assert answer.names == case.names, name
        members, modes = members_of(case.team), case.expected[:, len(case.names[1])].astype(int)
        brains = (members[int(npc) % len(members)] for npc in case.given[:, 0])
        if to != "onnx":
            assert answer.modes == [b.mode_names[mode] for b, mode in zip(brains, modes)], name
        if to in EXACT:
            bits = answer.rows.view(np.int32), case.expected.view(np.int32)
            np.testing.assert_array_equal(*bits, err_msg=name)
        else:
            np.testing.assert_allclose(answer.rows, case.expected, 0, TOLERANCE, err_msg=name)
