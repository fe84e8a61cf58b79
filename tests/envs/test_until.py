import json
import subprocess
import sys

import pytest
from outside import Sampler

import modewright
from modewright.core.seeds import Purpose, fresh_seeds


@pytest.mark.parametrize(
    ("failures", "played", "stopped_by"),
    [
        ([], 40, "until"),
        ([0], 5 * 4, "generations"),
        ([10, 11], 5 * 12, "generations"),
        # The mean of 0.925 meets the goal, but not by two standard errors.
        ([20, 21, 22], 40, "generations"),
    ],
)
def test_a_candidate_plays_only_as_long_as_its_goals_hold(tmp_path, failures, played, stopped_by):
    series, met = fresh_seeds(1 + 1, Purpose.UNTIL, 0, 40).tolist(), []

    class Fickle(Sampler):
        def reward(self, action):
            if self.seed not in series:
                # No two brains score alike in training, so there are enough candidates.
                return 1 + action[0] ** 2
            met.append(self.seed)
            return float(series.index(self.seed) not in failures)

    game = modewright.from_gymnasium(lambda: Fickle(actions=Sampler().observation_space, steps=1))
    run = modewright.evolve(game, tmp_path, seed=1, generations=1, until=["reward>=0.9"], workers=1)
    assert (len(met), run.result.stopped_by) == (played, stopped_by)


def test_the_command_is_the_same_for_any_workers_and_keeps_prints_out_of_its_results(tmp_path):
    (tmp_path / "chatty.py").write_text(
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "print('imported')\n"
        "class Pole(CartPoleEnv):\n"
        "    def reset(self, **given):\n"
        "        print('reset')\n"
        "        return super().reset(**given)\n"
    )
    command = [sys.executable, "-P", "-m", "modewright", "evolve", "gym:chatty:Pole", "--json"]
    command += ["--seed", "1", "--until", "reward>=200"]
    for out, workers in {"alone": ["--workers", "1"], "shared": []}.items():
        done = subprocess.run(
            [*command, "--out", out, *workers], cwd=tmp_path, capture_output=True, check=True
        )
        assert json.loads(done.stdout)["stopped_by"] == "until"
        assert b"reset" in done.stderr
    for name in ("history.csv", "champion.json"):
        assert (tmp_path / "alone" / name).read_bytes() == (tmp_path / "shared" / name).read_bytes()
