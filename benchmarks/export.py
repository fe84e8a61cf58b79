"""How fast exports step: C and C# for a crowd of NPCs, beside onnxruntime on the same brain.

    python benchmarks/export.py [BRAIN.json|DIR]...

Needs gcc, mcs, mono and onnxruntime. Each NPC replays its own stretch of a recorded trial, and the
actions of the last tick are checked against training's own code. Times are CPU time on one core.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime

import modewright
from modewright.brain import Brain, Mode
from modewright.brain.controller import Controller
from modewright.brain.network import LINK
from modewright.exporters.model import model_of
from modewright.runs.subject import open_subject

NPCS, TICKS, ROUNDS = 1000, 100, 15

C = """
#include <stdio.h>
#include <time.h>
#include "brain.h"

static float sensors[$ticks][$npcs][SENSOR_COUNT];
static Brain brains[$npcs];

int main(void) {
    if (!fread(sensors, sizeof sensors, 1, fopen("sensors", "rb"))) return 1;
    for (int round = 0; round < $rounds; round++) {
        for (int npc = 0; npc < $npcs; npc++) brain_init(&brains[npc]);
        clock_t start = clock();
        for (int tick = 0; tick < $ticks; tick++)
            for (int npc = 0; npc < $npcs; npc++)
                brain_step(&brains[npc], sensors[tick][npc], npc % TASK_COUNT);
        printf("%g\\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    }
    FILE *out = fopen("actions", "wb");
    for (int npc = 0; npc < $npcs; npc++) fwrite(brains[npc].actions, 4, ACTION_COUNT, out);
    return fclose(out);
}
"""

CSHARP = """
using System.IO;

static class Crowd {
    [System.Runtime.InteropServices.DllImport("libc")] static extern long clock();

    static void Main() {
        var input = new BinaryReader(File.OpenRead("sensors"));
        var sensors = new float[$ticks * $npcs][];
        for (int row = 0; row < sensors.Length; row++) {
            sensors[row] = new float[Brain.SENSORS.Length];
            for (int i = 0; i < sensors[row].Length; i++) sensors[row][i] = input.ReadSingle();
        }
        var brains = new Brain[$npcs];
        var actions = new float[$npcs][];
        int tasks = Brain.TASKS.Length;
        for (int round = 0; round < $rounds; round++) {
            for (int npc = 0; npc < $npcs; npc++) brains[npc] = new Brain();
            long start = clock();
            for (int tick = 0; tick < $ticks; tick++)
                for (int npc = 0; npc < $npcs; npc++)
                    actions[npc] = brains[npc].step(sensors[tick * $npcs + npc], npc % tasks);
            System.Console.WriteLine((clock() - start) + "e-6");
        }
        using (var output = new BinaryWriter(File.Create("actions")))
            foreach (var row in actions) foreach (float action in row) output.Write(action);
    }
}
"""


def main():
    for target in sys.argv[1:] or ["ramming", "predator-prey"]:
        subject = open_subject(target)
        if not isinstance(subject.team, Brain):
            sys.exit(f"{target} is a mixed team; give one brain.")
        measure(subject.name, subject.team, subject.game())
    game = modewright.load_game("ramming")
    measure("a dense recurrent brain", dense_brain(game.interface), game)


def dense_brain(interface, hidden=12):
    """Every hidden neuron reads all sensors and hidden neurons, and every output all of those."""
    sensors, outputs = len(interface.sensors), interface.output_count
    pairs = [(s, t) for t in range(hidden) for s in range(sensors + hidden)]
    pairs += [(sensors + s, hidden + t) for t in range(outputs) for s in range(hidden)]
    weights = np.random.default_rng(0).normal(0, 0.2, len(pairs))
    links = np.array([(*pair, weight) for pair, weight in zip(pairs, weights)], LINK)
    return Brain(
        interface, hidden + outputs, links, (Mode(tuple(range(hidden, hidden + outputs))),)
    )


def measure(name, brain, game):
    (network,) = model_of(brain).members
    links = sum(map(len, network.links.values()))
    print(f"\n{name}: {len(network.links)} neurons, {links} links, {len(network.modes)} modes")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        modewright.export(brain, folder / "brain.h", game=game, trace=folder / "trace.json")
        for file in ("Brain.cs", "brain.onnx"):
            modewright.export(brain, folder / file, game=game)
        trace = json.loads((folder / "trace.json").read_text())
        sensors = crowd_sensors(trace)
        sensors.tofile(folder / "sensors")
        tasks = np.arange(NPCS) % len(trace["tasks"])
        expected = trained_actions(brain.fitted_to(game.interface), trace, sensors, tasks)
        c = compiled(folder, "crowd.c", C, "gcc -O2 crowd.c -o crowd", "./crowd", expected)
        build = "mcs -optimize+ Crowd.cs Brain.cs"
        csharp = compiled(folder, "Crowd.cs", CSHARP, build, "mono Crowd.exe", expected)
        alone = onnx(folder, sensors, tasks, expected, 1)
        batched = onnx(folder, sensors, tasks, expected, NPCS)
    for label, seconds in {
        "C, gcc -O2": c,
        "C#, Mono": csharp,
        "onnxruntime, one NPC a call": alone,
        f"onnxruntime, {NPCS:,} NPCs a call": batched,
    }.items():
        print(
            f"  {label:32}{seconds * 1e9:10,.1f} ns a step"
            f"{seconds * NPCS * 1e3:10.3f} ms for {NPCS:,} NPCs{seconds / c:9,.1f} x C"
        )


def crowd_sensors(trace):
    """By [tick, npc, sensor]."""
    records = sorted(
        (npc for step in trace["steps"] for npc in step["npcs"]), key=lambda r: r["npc"]
    )
    rows = np.array([record["sensors"] for record in records], np.float32)
    starts = np.random.default_rng(0).integers(len(rows), size=NPCS)
    return rows[(starts + np.arange(TICKS)[:, None]) % len(rows)]


def trained_actions(brain, trace, sensors, tasks):
    controller, inputs, outputs = Controller.of(brain)
    interface = brain.interface
    places = [interface.sensor_names.index(name) for name in trace["sensors"]]
    order = [interface.action_names.index(name) for name in trace["actions"]]
    actions = []
    for npc in range(NPCS):
        controller.reset()
        task = interface.tasks.index(trace["tasks"][tasks[npc]])
        for row in sensors[:, npc]:
            inputs[places] = row
            controller.step(task)
        actions.append(outputs[order])
    return np.array(actions)


def compiled(folder, file, source, build, run, expected):
    """Seconds for one step."""
    (folder / file).write_text(Template(source).substitute(npcs=NPCS, ticks=TICKS, rounds=ROUNDS))
    subprocess.run(build.split(), cwd=folder, check=True)
    times = subprocess.check_output(run.split(), cwd=folder, text=True).split()
    assert (folder / "actions").read_bytes() == expected.tobytes(), f"{file} acted differently"
    return np.median([float(each) for each in times]) / (NPCS * TICKS)


def onnx(folder, sensors, tasks, expected, count):
    """Seconds for one step. Buffers are bound in advance, so that Python adds only a bare call."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "brain.onnx", options)
    width = next(port.shape[1] for port in session.get_inputs() if port.name == "memory")
    memory = np.zeros((TICKS + 1, count, width), np.float32)
    actions = np.zeros_like(expected[:count])
    tensor, bindings = onnxruntime.OrtValue.ortvalue_from_numpy, []
    for tick in range(TICKS):
        binding = session.io_binding()
        binding.bind_ortvalue_input("sensors", tensor(sensors[tick, :count]))
        binding.bind_ortvalue_input("task", tensor(tasks[:count]))
        binding.bind_ortvalue_input("memory", tensor(memory[tick]))
        binding.bind_ortvalue_output("next_memory", tensor(memory[tick + 1]))
        binding.bind_ortvalue_output("actions", tensor(actions))
        bindings.append(binding)
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for binding in bindings:
            session.run_with_iobinding(binding)
        times.append(time.process_time() - start)
    # Rounding differs, and memory can let that grow in a few NPCs over so many steps.
    assert np.mean(abs(actions - expected[:count]) < 1e-3) > 0.9, "ONNX acted differently"
    return np.median(times) / (count * TICKS)


if __name__ == "__main__":
    main()
