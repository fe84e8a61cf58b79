"""How fast games play in their engines: `python benchmarks/engines.py [ENGINE...]`.

Each starter game is played three ways. Alone, it gets one brain and long requests, and so hardly
waits. Evolving, it gets a generation of weight vectors at a time, on one worker and on two.
In Godot it is also played by an exported brain, and through a bridge that sends every step's
sensors to Python as JSON and waits for the actions, as Godot RL Agents does.

CPU time counts Python and the engine together. Wall time means something only on an idle machine.
"""

import json
import socket
import struct
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import modewright
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch, Variants
from modewright.brain import Brain, Mode
from modewright.brain.network import LINK

GENERATION, HIDDEN, AGENTS = 64, 4, 16
# Generations that take a second or two.
GENERATIONS = {"c": 150, "js": 60, "csharp": 60, "godot": 2}

BRIDGE = """
static var bridge: StreamPeerTCP
var actions := []
var turn := 0

func exchange() -> void:
	if not bridge:
		bridge = StreamPeerTCP.new()
		bridge.connect_to_host("127.0.0.1", PORT)
		while bridge.poll() == OK and bridge.get_status() != StreamPeerTCP.STATUS_CONNECTED:
			pass
		bridge.set_no_delay(true)
	var seen := hunters.map(func(each): return {"obs": [
		prey.position.x - each.position.x, prey.position.y - each.position.y, each.stamina]})
	var message := {"type": "step", "obs": seen, "reward": hunters.map(func(_h): return 0.0),
		"done": hunters.map(func(_h): return false)}
	bridge.put_utf8_string(JSON.stringify(message))
	actions = JSON.parse_string(bridge.get_utf8_string()).action
	turn = 0

func step(_sensors) -> Array:
	turn += 1
	return actions[turn - 1].move
"""


def layered_brain(game):
    sensors, outputs = len(game.interface.sensors), game.interface.output_count
    pairs = [(source, target) for target in range(HIDDEN) for source in range(sensors)]
    pairs += [(s, HIDDEN + t) for t in range(outputs) for s in range(sensors + HIDDEN)]
    weights = np.random.default_rng(0).normal(size=len(pairs))
    links = np.array([(*pair, weight) for pair, weight in zip(pairs, weights)], LINK)
    modes = (Mode(tuple(range(HIDDEN, HIDDEN + outputs))),)
    return Brain(game.interface, HIDDEN + outputs, links, modes)


def cpu_seconds():
    engines = psutil.Process().children(recursive=True)
    return time.process_time() + sum(sum(each.cpu_times()[:2]) for each in engines)


def rates(game, batches, workers=1):
    """Trials a second, of CPU time and of wall time, once the engines are warm."""
    with open_backend(game, workers) as backend:
        for batch in batches[: len(batches) // 4 + 1]:
            backend.play([batch])
        cpu, wall = cpu_seconds(), time.perf_counter()
        for batch in batches:
            backend.play([batch])
        seconds = np.array([cpu_seconds() - cpu, time.perf_counter() - wall])
    return sum(batch.seeds.size for batch in batches) / seconds


def alone(game, trials):
    return [Batch([(layered_brain(game),)], 0, np.arange(trials)[None])]


def evolving(game, generations, size=GENERATION):
    brain, noise = layered_brain(game), np.random.default_rng(1)
    shape, seeds = (generations, size, len(brain.links)), np.arange(size)[:, None]
    vectors = brain.links["weight"] + noise.normal(0, 0.1, shape)
    return [Batch(Variants(brain, each), 0, seeds) for each in vectors]


def show(label, rate, against=None, unit="trials"):
    ratios = "" if against is None else "  ({:.2f}x, {:.2f}x)".format(*rate / against)
    print(f"  {label:24}{rate[0]:10,.0f} {unit} a CPU second, {rate[1]:10,.0f} a second{ratios}")


def answer_steps(server):
    """The bridge's Python end: the same size of network, for all agents at once."""
    first, second = np.ones((3, HIDDEN)) / 300, np.linspace(-1, 1, 3 * HIDDEN).reshape(HIDDEN, 3)
    connection, _ = server.accept()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    with connection, connection.makefile("rb") as stream, suppress(struct.error, OSError):
        while True:
            message = json.loads(stream.read(*struct.unpack("<I", stream.read(4))))
            sensors = np.array([agent["obs"] for agent in message["obs"]])
            actions = np.tanh(np.tanh(sensors @ first) @ second).tolist()
            reply = json.dumps({"type": "action", "action": [{"move": each} for each in actions]})
            connection.sendall(struct.pack("<I", len(reply)) + reply.encode())


def compare_in_godot(folder):
    def load():
        return modewright.load_game(f"engine:{folder}", {"hunters": AGENTS})

    script, steps, game = (folder / "chase.gd").read_text(), 200 * AGENTS, load()
    ours = rates(game, evolving(game, 1, 24)) * steps
    modewright.export(layered_brain(game), folder / "brain.gd")
    exported = script.replace("hunter.brain = brain", "hunter.brain = Exported.new()")
    exported += '\nclass Exported:\n\tvar brain = preload("res://brain.gd").new()\n'
    exported += "\tfunc step(s): return brain.step([1.0, s[0], s[1], s[2]])\n"
    (folder / "chase.gd").write_text(exported)
    fixed = rates(load(), alone(game, 24)) * steps
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer_steps, args=(server,), daemon=True).start()
        bridged = script.replace("hunter.brain = brain", "hunter.brain = self")
        bridged = bridged.replace(
            "\tfor hunter in hunters:", "\texchange()\n\tfor hunter in hunters:"
        )
        port = str(server.getsockname()[1])
        (folder / "chase.gd").write_text(bridged + BRIDGE.replace("PORT", port))
        bridge = rates(load(), alone(game, 12)) * steps
    show(f"{AGENTS} agents, bridge", bridge, unit="steps")
    show(f"{AGENTS} agents, evolving", ours, bridge, unit="steps")
    show(f"{AGENTS} agents, export", fixed, ours, unit="steps")


def main():
    for engine in sys.argv[1:] or GENERATIONS:
        with tempfile.TemporaryDirectory() as scratch:
            folder, count = modewright.new(Path(scratch, engine), engine), GENERATIONS[engine]
            game = modewright.load_game(f"engine:{folder}")
            print(engine)
            show("alone", fixed := rates(game, alone(game, count * GENERATION)))
            show("evolving", one := rates(game, evolving(game, count)), fixed)
            show("evolving, two workers", rates(game, evolving(game, count), 2), one)
            if engine == "godot":
                compare_in_godot(folder)


if __name__ == "__main__":
    main()
