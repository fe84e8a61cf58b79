"""The game that `modewright new` writes, as it is and tuned, in nanoseconds a step.

    python benchmarks/plain.py [TEAM]...

Last comes `ramming`, in which every NPC senses every other, with a plain `sense` and with its own.
The times include a brain with 8 hidden neurons. Tuning changes the rounding, so the two sides are
only checked to score alike on average.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from dense import dense_brain, rate

import modewright
from modewright import contract as mw
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch, Variants

FLEE = 1
RAYS = 5
ZERO, ONE, RADIUS, FIELD, PER_HALF_FIELD = np.float32([0, 1, 3, 100, 2 / 100])
VECTORS, TRIALS = 128, 3


def sense(state, rules, sensors):
    x, y = mw.lanes(state.x), mw.lanes(state.y)
    dx, dy = state.rival.x - x, state.rival.y - y
    per_gap = ONE / mw.maximum(mw.distance(dx, dy), RADIUS)
    sensors.rival_east[:], sensors.rival_south[:] = dx * per_gap, dy * per_gap
    sensors.rival_near[:] = RADIUS * per_gap
    sensors.x[:], sensors.y[:] = x * PER_HALF_FIELD - ONE, y * PER_HALF_FIELD - ONE


def step(state, rules, actions):
    rival = state.rival
    state.x[:] = x = inside(mw.lanes(state.x) + rules.speed * mw.lanes(actions.east))
    state.y[:] = y = inside(mw.lanes(state.y) + rules.speed * mw.lanes(actions.south))
    gaps = mw.distance(x - rival.x, y - rival.y)
    gap = mw.least(gaps)
    if gap < RADIUS + RADIUS:
        state.tags += 1
        rival.x, rival.y = mw.random_between(state, 0, 100), mw.random_between(state, 0, 100)
    else:
        nearest = mw.first(gaps == gap)
        pace = (rules.rival_speed if state.task == FLEE else -rules.rival_speed) / gap
        rival.x = inside(rival.x + pace * (state.x[nearest] - rival.x))
        rival.y = inside(rival.y + pace * (state.y[nearest] - rival.y))
    state.done = state.clock >= rules.steps


def inside(position):
    return mw.minimum(mw.maximum(position, ZERO), FIELD)


def sense_plainly(state, rules, sensors):
    enemy, team = state.enemy, len(state.x)
    for npc in range(team):
        heading = state.heading[npc]
        dx, dy = enemy.x - state.x[npc], enemy.y - state.y[npc]
        state.bearing[npc] = mw.bearing(enemy.heading, -dx, -dy)
        sensors.enemy_heading[npc] = mw.wrap(enemy.heading - heading)
        sensors.enemy_bearing[npc] = mw.bearing(heading, dx, dy)
        sensors.dealt_damage[npc] = state.dealt[npc]
        sensors.received_damage[npc] = state.received[npc]
        sensors.any_dealt_damage[npc] = state.dealt.max()
        sensors.any_received_damage[npc] = state.received.max()
        sensors.enemy_knockback[npc] = enemy.knockback > 0
        sensors.in_front_of_enemy[npc] = abs(state.bearing[npc]) <= rules.in_front_angle
        for ray in range(RAYS):
            sensors.enemy_ray[ray, npc] = ray_touches(state, rules, npc, ray, dx, dy)
            sensors.mate_ray[ray, npc] = 0
        for mate in range(team):
            sensors.mate_dealt_damage[mate, npc] = state.dealt[mate]
            sensors.mate_heading[mate, npc] = sensors.mate_bearing[mate, npc] = 0
            if mate != npc and state.alive[mate]:
                dx, dy = state.x[mate] - state.x[npc], state.y[mate] - state.y[npc]
                sensors.mate_heading[mate, npc] = mw.wrap(state.heading[mate] - heading)
                sensors.mate_bearing[mate, npc] = mw.bearing(heading, dx, dy)
                for ray in range(RAYS):
                    if ray_touches(state, rules, npc, ray, dx, dy):
                        sensors.mate_ray[ray, npc] = 1


def ray_touches(state, rules, npc, ray, dx, dy):
    ahead, right = mw.relative_position(state.cos[npc], state.sin[npc], dx, dy)
    cos, sin = state.ray_cos[ray], state.ray_sin[ray]
    return mw.segment_touches(cos, sin, rules.ray_length, ahead, right, rules.body_radius)


def measure(game):
    """Nanoseconds a step, and the mean score."""
    brain = dense_brain(game.interface, 8, 1)
    weights = np.random.default_rng(0).normal(0, 0.4, (VECTORS, len(brain.links)))
    batch = Batch(Variants(brain, weights), FLEE, np.arange(VECTORS * TRIALS).reshape(-1, TRIALS))
    with open_backend(game, workers=1) as backend:
        score = backend.play([batch])[0].scores.mean()
        return 1e9 / max(rate(backend, batch) for _ in range(5)), score


def compare(label, plain_game, tuned_game):
    (plain, score), (tuned, same) = measure(plain_game), measure(tuned_game)
    assert abs(score / same - 1) < 0.05, (score, same)
    print(f"{label}: {plain:.0f} ns plain, {tuned:.0f} tuned, {plain / tuned:.2f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        modewright.new(path := Path(folder, "tag.py"))
        for team in map(int, sys.argv[1:] or (2, 4, 8)):
            game = modewright.load_game(path, {"team_size": team})
            fast = replace(game, bounds_checks=False, precision=np.float32, sense=sense, step=step)
            compare(f"tag, {team} NPCs", game, fast)
    ramming = modewright.load_game("ramming")
    compare("ramming", replace(ramming, bounds_checks=True, sense=sense_plainly), ramming)
