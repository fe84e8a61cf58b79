"""neat-python on Gymnasium's CartPole-v1, as the peer in `environments.py`.

    python benchmarks/neat_cart_pole.py SEED

The settings are those of its feed-forward pole-balancing example: 250 genomes on all cores, each
scored by the worst of 5 trials. It prints the winner's mean on fresh trials, and the clock's time
before those were played.
"""

import configparser
import json
import os
import random
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import gymnasium
import neat

GOAL, TRIALS, FRESH_TRIALS, MOST_GENERATIONS = 475, 5, 100, 200


def gene(name, mean, spread, mutate_rate, power, replace_rate):
    keys = "init_mean", "init_stdev", "mutate_rate", "mutate_power", "replace_rate"
    values = dict(zip(keys, (mean, spread, mutate_rate, power, replace_rate)))
    return {f"{name}_{k}": v for k, v in (values | {"min_value": -30, "max_value": 30}).items()}


def fixed(name, value):
    return {f"{name}_default": value, f"{name}_options": value, f"{name}_mutate_rate": 0}


SETTINGS = {
    "NEAT": {
        "pop_size": 250,
        "fitness_criterion": "max",
        "fitness_threshold": GOAL,
        "no_fitness_termination": False,
        "reset_on_extinction": False,
    },
    "DefaultGenome": {
        "num_inputs": 4,
        "num_hidden": 1,
        "num_outputs": 1,
        "feed_forward": True,
        "initial_connection": "partial_direct 0.5",
        "compatibility_disjoint_coefficient": 1.0,
        "compatibility_weight_coefficient": 0.6,
        **{f"{part}_{act}_prob": 0.2 for part in ("conn", "node") for act in ("add", "delete")},
        **fixed("activation", "sigmoid"),
        **fixed("aggregation", "sum"),
        **gene("bias", 0, 1, 0.7, 0.5, 0.1),
        **gene("weight", 0, 1, 0.8, 0.5, 0.1),
        **gene("response", 1, 0, 0, 0, 0),
        "enabled_default": True,
        "enabled_mutate_rate": 0.01,
        # Version 2 requires these as well; they are its former defaults.
        **{f"{name}_init_type": "gaussian" for name in ("bias", "weight", "response")},
        **{f"enabled_rate_to_{state}_add": 0 for state in ("true", "false")},
        "single_structural_mutation": False,
        "structural_mutation_surer": "default",
    },
    "DefaultSpeciesSet": {"compatibility_threshold": 3.0},
    "DefaultStagnation": {
        "species_fitness_func": "max",
        "max_stagnation": 20,
        "species_elitism": 0,
    },
    "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 1},
}


@cache
def environment():
    return gymnasium.make("CartPole-v1", disable_env_checker=True)


def returns(genome, config, seeds):
    network, env = neat.nn.FeedForwardNetwork.create(genome, config), environment()
    for seed in seeds:
        observation, total, over = env.reset(seed=seed)[0], 0.0, False
        while not over:
            push = int(network.activate(observation.tolist())[0] > 0.5)
            observation, reward, terminated, truncated, _ = env.step(push)
            total, over = total + reward, terminated or truncated
        yield total


def fitness(genome, config):
    return min(returns(genome, config, [random.randrange(2**29) for _ in range(TRIALS)]))


def main(seed):
    parser = configparser.ConfigParser()
    parser.read_dict(SETTINGS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "settings.ini")
        with path.open("w") as file:
            parser.write(file)
        kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        config = neat.Config(neat.DefaultGenome, *kinds, str(path))
    with neat.ParallelEvaluator(os.cpu_count(), fitness, seed=seed) as backend:
        winner = neat.Population(config, seed=seed).run(backend.evaluate, MOST_GENERATIONS)
        solved_at = time.time()
    total = sum(returns(winner, config, range(2**30, 2**30 + FRESH_TRIALS)))
    print(json.dumps({"solved_at": solved_at, "reward": total / FRESH_TRIALS}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
