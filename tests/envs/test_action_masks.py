"""Every convention for an environment's action mask."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from outside import Relay, Sampler, play

import modewright
from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Batch
from modewright.core.errors import ModewrightError
from modewright.envs.masks import legal_sample, mask_decoder


class Gates(Sampler):
    """Two of five gates are open, and it refuses the others. The reward is 1 for the first."""

    def __init__(self, place, dead_end=None):
        seen = spaces.Box(-1, 1, (2,))
        if place == "observation":
            seen = spaces.Dict(observation=seen, action_mask=spaces.MultiBinary(5))
        super().__init__(seen, spaces.Discrete(5, start=3), steps=40)
        self.place, self.dead_end = place, dead_end
        if place == "method":
            self.action_masks = lambda: self.open.astype(bool).tolist()

    def observe(self):
        self.open = self.np_random.permutation(np.int8([1, 1, 0, 0, 0]))
        self.open *= (self.seed, self.clock) != self.dead_end
        shown = super().observe()
        return shown | {"action_mask": self.open} if self.place == "observation" else shown

    def reward(self, action):
        assert self.open[action - 3]
        return float(action - 3 == self.open.argmax())

    def reset(self, **options):
        return super().reset(**options)[0], self.info()

    def step(self, action):
        return *super().step(action)[:4], self.info()

    def info(self):
        return {"action_mask": self.open} if self.place == "info" else {}


@pytest.mark.parametrize("place", ["observation", "info", "method"])
def test_brains_and_random_play_keep_to_the_mask(place):
    game = modewright.from_gymnasium(lambda: gymnasium.Wrapper(Gates(place)))
    assert (play(game, [[1, 2], [3, 4]]).steps == 40).all()
    with open_backend(game, 1) as backend:
        [outcome] = backend.play([Batch([RANDOM], 0, np.arange(20)[None])])
    assert outcome.scores.mean() == pytest.approx(20, abs=2.5)


def test_a_mask_that_allows_nothing_is_reported_with_its_step_and_seed():
    game = modewright.from_gymnasium(lambda: Gates("info", dead_end=(777, 6)))
    with pytest.raises(ModewrightError, match=r"(?s)at step 6 .* seed 777.*allows no choice"):
        play(game, [[777]])


@pytest.mark.parametrize("forbidden", [-np.inf, -1e9, np.nan])
@pytest.mark.parametrize("form", [np.array, list])
def test_a_mask_for_logits_is_refused(forbidden, form):
    class Logits(Gates):
        def info(self):
            return {"action_mask": form(np.where(self.open, 0, forbidden))}

    with pytest.raises(ModewrightError, match="1 for each allowed choice"):
        modewright.from_gymnasium(lambda: Logits("info"))


class LateGates(Gates):
    """All are open, and it gives no mask, until `closes(seed, clock)`."""

    def __init__(self, closes):
        super().__init__("info")
        self.closes = closes

    def info(self):
        if self.closes(self.seed, self.clock):
            return super().info()
        self.open[:] = 1
        return {}


def test_a_mask_that_begins_within_a_trial_is_obeyed():
    game = modewright.from_gymnasium(lambda: LateGates(lambda seed, clock: clock > 3))
    assert (play(game, [[1, 2]]).steps == 40).all()


def test_a_mask_that_loading_never_met_stops_the_run_until_it_is_foretold():
    game = modewright.from_gymnasium(lambda: LateGates(lambda seed, clock: seed == 777))
    with pytest.raises(ModewrightError, match=r"rules\.obey_masks=true"):
        play(game, [[777]])
    assert play(game.with_rules({"obey_masks": True}), [[777]]).steps == 40


def test_each_agent_has_its_own_mask():
    class Sides(Relay):
        def reset(self, seed=None, options=None):
            return super().reset()[0], self.infos()

        def step(self, actions):
            assert actions == {a: (self.clock + i) % 2 for i, a in enumerate(self.agents)}
            return *super().step(actions)[:4], self.infos()

        def infos(self):
            masks = (np.roll([1, 0], self.clock + i) for i in range(2))
            return {agent: {"action_mask": mask} for agent, mask in zip(self.agents, masks)}

    assert play(modewright.from_pettingzoo(lambda: Sides([(0, 6), (0, 6)]))).steps == 6


PAIR = spaces.MultiDiscrete([2, 3])
NESTED = spaces.Dict(a=spaces.Box(0, 1, (1,)), b=spaces.Discrete(2), c=spaces.Discrete(2))


@pytest.mark.parametrize(
    ("space", "mask", "flags", "only"),
    [
        (PAIR, (np.int8([0, 1]), np.int8([0, 0, 1])), [0, 1, 0, 0, 1], [1, 2]),
        (PAIR, [False, True, True, False, False], [0, 1, 1, 0, 0], [1, 0]),
        (spaces.MultiBinary(2), np.int8([1, 0]), [0, 1, 1, 0], [1, 0]),
        (spaces.MultiBinary(2), [1, 0, 0, 1], [1, 0, 0, 1], [0, 1]),
        (NESTED, {"a": None, "b": [0, 1], "c": [1, 0]}, [1, 0, 1, 1, 0], [1, 0]),
        (NESTED, np.int8([1, 0, 0, 1]), [1, 1, 0, 0, 1], [0, 1]),
    ],
)
def test_each_form_of_mask(space, mask, flags, only):
    column = np.zeros(len(flags), bool)
    mask_decoder(space, column)(mask)
    assert column.tolist() == flags
    sample = legal_sample(space, mask)
    assert space.contains(sample)
    assert ([sample["b"], sample["c"]] if space is NESTED else sample.tolist()) == only


def test_a_mask_that_does_not_fit_is_refused_unless_masks_are_turned_off():
    def make():
        return Sampler(spaces.Dict(action_mask=spaces.MultiBinary(7)))

    with pytest.raises(ModewrightError, match="a flag for each of 2 choices"):
        modewright.from_gymnasium(make)
    assert play(modewright.from_gymnasium(make, obey_masks=False)).steps == 5
