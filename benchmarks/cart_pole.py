"""Cart-pole on the game contract against gymnax's, in steps per CPU second.

    python benchmarks/cart_pole.py [PYTHON]

PYTHON is an interpreter that has gymnax; by default, this one. Both sides are handed the same 104
networks (4 inputs, tanh layers, 1 output) as arrays of weights, as `auto` hands them over, and play
3 trials of each. Each is credited with the steps that it simulates: gymnax scans all 500 steps of
every trial, even after the pole has fallen.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

BRAINS, TRIALS, STEPS = 104, 3, 500
SECONDS = 1.0
# Hidden layers, and the noise added to a network that balances: late in a run, or at its start.
POPULATIONS = {
    "trained 4": ([4], 0.1),
    "random 4": ([4], 100.0),
    "trained 64-64": ([64, 64], 0.1),
    "random 64-64": ([64, 64], 100.0),
}


def networks(hidden, noise):
    """Each layer's weights by [brain, neuron, input]. The last input is 1."""
    rng = np.random.default_rng(0)
    rows = [[0.1, 0.5, 3.0, 1.5, 0.0], *([4 / size] * size + [0.0] for size in hidden)]
    layers = [np.tile(row, (BRAINS, size, 1)) for row, size in zip(rows, [*hidden, 1])]
    return [
        ((each + noise * rng.normal(size=each.shape)) / (1 + noise)).astype(np.float32)
        for each in layers
    ]


def measure(play):
    """`play(round)` gives the steps simulated and each brain's mean score."""
    scores = play(0)[1]
    steps, rounds, began = 0, 0, time.process_time()
    while (spent := time.process_time() - began) < SECONDS:
        rounds += 1
        steps += play(rounds)[0]
    return {"rate": steps / spent, "seconds": spent / rounds, "scores": scores.tolist()}


def ours(layers):
    from modewright import load_game
    from modewright.backends.backend import open_backend
    from modewright.backends.batch import Batch, Variants
    from modewright.brain import Brain, Mode
    from modewright.brain.network import LINK

    game = load_game(Path(__file__).parents[1] / "examples" / "cart_pole.py")
    inputs, links, neurons = [1, 2, 3, 4], [], range(0)
    for layer in layers:
        neurons = range(neurons.stop, neurons.stop + layer.shape[1])
        links += [(source, neuron, 0) for neuron in neurons for source in (*inputs, 0)]
        inputs = [len(game.interface.sensors) + neuron for neuron in neurons]
    # `left` has no links, so the cart goes right when the one output is positive.
    left, right = neurons.stop, neurons.start
    brain = Brain(game.interface, left + 1, np.array(links, LINK), (Mode((left, right)),))
    weights = np.hstack([layer.reshape(BRAINS, -1) for layer in layers])
    with open_backend(game, workers=1) as backend:

        def play(round_):
            seeds = np.random.default_rng(round_).integers(2**29, size=(BRAINS, TRIALS))
            [outcome] = backend.play([Batch(Variants(brain, weights), 0, seeds)])
            return int(outcome.steps.sum()), outcome.scores.mean(axis=(1, 2, 3))

        return measure(play)


def theirs(layers):
    import gymnax
    import jax
    import jax.numpy as jnp

    env, params = gymnax.make("CartPole-v1")

    def trial(layers, key):
        def step(carry, key):
            observation, state, standing, score = carry
            values = observation
            for layer in layers:
                sums = layer[:, :-1] @ values + layer[:, -1]
                values = jnp.tanh(sums)
            action = (sums[0] > 0).astype(jnp.int32)
            # `step_env` leaves out the reset that `step` works out every time, and is faster.
            observation, state, _, done, *_ = env.step_env(key, state, action, params)
            return (observation, state, standing & ~done, score + standing), None

        start = (*env.reset(key, params), True, 0)
        return jax.lax.scan(step, start, jax.random.split(key, STEPS))[0][3]

    generation = jax.jit(jax.vmap(jax.vmap(trial, (None, 0))))

    def play(round_):
        keys = jax.random.split(jax.random.key(round_), (BRAINS, TRIALS))
        return BRAINS * TRIALS * STEPS, np.asarray(generation(layers, keys)).mean(axis=1)

    return measure(play)


def main(python):
    command = [python, __file__, "--gymnax"]
    rivals = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    for name, kind in POPULATIONS.items():
        own, rival = ours(networks(*kind)), rivals[name]
        means = np.mean(own["scores"]), np.mean(rival["scores"])
        assert abs(means[0] / means[1] - 1) < 0.1, f"the two sides disagree: {means}"
        all_balance = min(own["scores"]) == STEPS
        assert all_balance or np.corrcoef(own["scores"], rival["scores"])[0, 1] > 0.8
        print(f"{name} networks (mean trial {means[0]:.0f} steps here, {means[1]:.0f} in gymnax)")
        for side, figures in (("modewright", own), ("gymnax", rival)):
            print(
                f"  {side:<10} {figures['rate'] / 1e6:5.1f} million steps per CPU second, "
                f"{figures['seconds'] * 1e3:5.2f} ms a generation"
            )
        print(f"  ratio of steps per second: {own['rate'] / rival['rate']:.2f}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--gymnax"]:
        print(json.dumps({name: theirs(networks(*kind)) for name, kind in POPULATIONS.items()}))
    else:
        main(sys.argv[1] if sys.argv[1:] else sys.executable)
