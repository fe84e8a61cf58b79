"""Godot's NPC steps a second, against Godot RL Agents, whose bridge asks Python at every step.

    python benchmarks/godot_bridge.py PATH/addons/godot_rl_agents

It needs that add-on, and `godot-rl` and `stable-baselines3` beside Modewright, in an environment of
their own, and an idle machine. All play the starter's scene with 16 hunters in one Godot, and
decide at every tick.

Their bridge is timed with Stable-Baselines3's default policy, and with our network in NumPy, which
is the least that it can be given to do. Neither learns. Its episodes restart in place, while ours
each make a new scene. A bare bridge, with the same messages and no library, shows the floor.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import json
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from engines import HIDDEN, alone, evolving, layered_brain, play, seconds, show
from godot_rl.wrappers.stable_baselines_wrapper import StableBaselinesGodotEnv
from stable_baselines3 import PPO

import modewright
from modewright.backends.backend import open_backend

AGENTS, TICKS, TRIALS = 16, 200, 4
# For each text of the starter's script, what takes its place.
CHANGES = {
    "hunter.brain = brain": "hunter.brain = Agent.new(hunter, prey)\n\t\tadd_child(hunter.brain)",
    "\trelease_prey()\n\n\nfunc _physics_process(delta: float) -> void:\n": """\trelease_prey()
	var sync := preload("res://addons/godot_rl_agents/sync.gd").new()
	add_child(sync)


func _physics_process(delta: float) -> void:
	Engine.physics_ticks_per_second = 30 # The add-on sets 60.
""",
    "trial.finish()": """tick = 0
		for hunter in hunters:
			hunter.position = free_place()
			hunter.stamina = 20
			hunter.brain.done = true""",
}
AGENT = """
class Agent extends "res://addons/godot_rl_agents/controller/ai_controller_2d.gd":
	var body
	var prey
	var actions := [0.0, 0.0, 0]

	func _init(own, other):
		body = own
		prey = other

	func get_obs():
		var gap: Vector2 = (prey.position - body.position) * 0.004
		return {"obs": [gap.x, gap.y, (body.stamina - 10) * 0.1]}

	func get_reward():
		return reward

	func get_action_space():
		return {"move": {"size": 2, "action_type": "continuous"},
			"gait": {"size": 2, "action_type": "discrete"}}

	func set_action(action):
		actions = [action.move[0], action.move[1], action.gait]

	func step(_sensors):
		return actions
"""
BARE_CHANGES = {
    "hunter.brain = brain": "hunter.brain = self",
    "\tfor hunter in hunters:": "\texchange()\n\tfor hunter in hunters:",
}
BARE = """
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
	var seen := []
	for hunter in hunters:
		var gap: Vector2 = (prey.position - hunter.position) * 0.004
		seen.append({"obs": [gap.x, gap.y, (hunter.stamina - 10) * 0.1]})
	var message := {"type": "step", "obs": seen, "reward": hunters.map(func(_h): return 0.0),
		"done": hunters.map(func(_h): return false)}
	bridge.put_utf8_string(JSON.stringify(message))
	actions = JSON.parse_string(bridge.get_utf8_string()).action
	turn = 0

func step(_sensors) -> Array:
	turn += 1
	return [actions[turn - 1].move[0], actions[turn - 1].move[1], actions[turn - 1].gait]
"""


def starter(folder, changes, more=""):
    script = (modewright.new(folder, "godot") / "chase.gd").read_text()
    for old, new in {**changes, '"value": 2': f'"value": {AGENTS}'}.items():
        assert old in script, old
        script = script.replace(old, new)
    (folder / "chase.gd").write_text(script + more)
    return f"engine:{folder}"


def bridged(folder, add_on):
    """The starter's scene with Godot RL Agents in it, as an environment, and its process."""
    starter(folder, CHANGES, AGENT)
    shutil.copytree(add_on, folder / "addons" / "godot_rl_agents")
    godot = [os.environ.get("GODOT", "godot"), "--headless"]
    subprocess.run([*godot, "--import"], cwd=folder, capture_output=True, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--disable-render-loop --fixed-fps 30 --action_repeat=1 --port={port}"
    process = psutil.Popen([*godot, *options.split()], cwd=folder)
    return StableBaselinesGodotEnv(port=port), process


def numpy_policy(brain):
    weights, width = brain.links["weight"], brain.sensor_count
    first = weights[: HIDDEN * width].reshape(HIDDEN, -1).T
    second = weights[HIDDEN * width :].reshape(-1, width + HIDDEN).T
    nodes = np.ones((AGENTS, width + HIDDEN), np.float32)
    # The last action is a dash if it is above 0.
    second = np.column_stack([second[:, :2], second[:, 3] - second[:, 2]])

    def act(seen):
        nodes[:, 1:width] = seen["obs"]
        nodes[:, width:] = np.tanh(nodes[:, :width] @ first)
        return np.tanh(nodes @ second)

    return act


def drive(env, process, act):
    # Its Godot polls while it waits, which would count against the other ways.
    process.resume()
    seen = env.reset()
    for _ in range(TRIALS * TICKS):
        seen = env.step(act(seen))[0]
    process.suspend()


def answer_steps(server, act):
    connection, _ = server.accept()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    with connection, connection.makefile("rb") as stream, suppress(struct.error, OSError):
        while True:
            message = json.loads(stream.read(*struct.unpack("<I", stream.read(4))))
            rows = act({"obs": [agent["obs"] for agent in message["obs"]]}).tolist()
            actions = [{"move": row[:2], "gait": int(row[2] > 0)} for row in rows]
            reply = json.dumps({"type": "action", "action": actions})
            connection.sendall(struct.pack("<I", len(reply)) + reply.encode())


def main():
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        bare = BARE.replace("PORT", str(server.getsockname()[1]))
        game = modewright.load_game(starter(Path(scratch, "ours"), {}))
        bare_game = modewright.load_game(starter(Path(scratch, "bare"), BARE_CHANGES, bare))
        ours, floor = (stack.enter_context(open_backend(each, 1)) for each in (game, bare_game))
        act = numpy_policy(layered_brain(game))
        threading.Thread(target=answer_steps, args=(server, act), daemon=True).start()
        env, process = bridged(Path(scratch, "theirs"), sys.argv[1])
        for ending in (process.kill, env.close, process.resume):
            stack.callback(ending)
        ppo = PPO("MultiInputPolicy", env)
        ways = {
            "Godot RL, PPO's policy": partial(drive, env, process, lambda o: ppo.predict(o)[0]),
            "Godot RL, NumPy": partial(drive, env, process, act),
            "bare bridge, NumPy": partial(play, floor, alone(game, TRIALS)),
            "Modewright, evolving": partial(play, ours, evolving(game, 1, TRIALS)),
        }
        times = seconds(ways)
    for name, spent in times.items():
        show(name, AGENTS * TICKS * TRIALS / spent, spent / times["Modewright, evolving"], "steps")


if __name__ == "__main__":
    main()
