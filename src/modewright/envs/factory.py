"""Constructing an outside environment, with a clear error for each way that can fail."""

import inspect
import logging
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from modewright.core.blame import blamed
from modewright.core.errors import GameError, ModewrightError, unknown_name
from modewright.envs.generators import seed_spaces, seeded_globals

log = logging.getLogger("modewright")

# The rules that are ours. Every other rule is an argument of the constructor.
STEP_LIMIT, ACTION_REACH = "max_episode_steps", "action_reach"
CALIBRATION_STEPS, OBEY_MASKS = "calibration_steps", "obey_masks"
ROLES, SIDES = "roles", "sides"
_OURS = STEP_LIMIT, ACTION_REACH, CALIBRATION_STEPS, OBEY_MASKS, ROLES, SIDES


@dataclass(frozen=True)
class Factory:
    """Makes the environment of one task, from a function or an entry of Gymnasium's registry."""

    task: str
    recipe: Callable[..., Any] | EnvSpec
    is_parallel: bool

    def make(self, rules: Mapping[str, Any]) -> Any:
        with (
            blaming(f"{self.task} could not be made"),
            seeded_globals(0),
            warnings.catch_warnings(),
        ):
            # About the environment's own source, and repeated by every worker.
            warnings.filterwarnings("ignore", ".*precision lowered by casting")
            try:
                env = self._construct(rules)
            except TypeError as error:
                unknown = re.search(r"unexpected keyword argument '([^']*)'", str(error))
                if unknown and unknown[1] in rules:
                    raise unknown_name("rule", unknown[1], self._rule_names()) from None
                raise
        return self._of_known_kind(env)

    def close(self, env: Any) -> None:
        """No score depends on it, so a fault here is not allowed to cost the run."""
        try:
            env.close()
        except Exception as error:
            warn_once(f"{self.task} could not be closed:\n{blamed(error)}")

    def rendering_twin(self, env: Any, rules: Mapping[str, Any]) -> Any:
        """A twin of `env` that renders to pixels, or None if there can be none."""
        if "rgb_array" in getattr(env, "metadata", {}).get("render_modes", ()):
            # A function need not take `render_mode`.
            with suppress(ModewrightError):
                return self.make({**rules, "render_mode": "rgb_array"})
        return None

    def declared_steps(self, env: Any) -> int | None:
        """The limit on a trial's steps that the environment states, if it does."""
        spec = self.recipe if isinstance(self.recipe, EnvSpec) else getattr(env, "spec", None)
        cycles = getattr(env.unwrapped, "max_cycles", None)
        steps = getattr(spec, STEP_LIMIT, None) or cycles
        return steps if isinstance(steps, int) else None

    def _construct(self, rules: Mapping[str, Any]) -> Any:
        arguments = {name: value for name, value in rules.items() if name not in _OURS}
        # A constructor may draw from the spaces that its class holds.
        seed_spaces(self._creator())
        if not isinstance(self.recipe, EnvSpec):
            return self.recipe(**arguments)
        # The world keeps the order of calls itself, so these checks would only cost time.
        spec = replace(self.recipe, order_enforce=False, disable_env_checker=True)
        return gymnasium.make(spec, rules.get(STEP_LIMIT), **arguments)

    def _creator(self) -> Any:
        creator = self.recipe.entry_point if isinstance(self.recipe, EnvSpec) else self.recipe
        return load_env_creator(creator) if isinstance(creator, str) else creator

    def _of_known_kind(self, env: Any) -> Any:
        if self.is_parallel:
            from pettingzoo import AECEnv, ParallelEnv

            fits, wanted = (
                isinstance(env, ParallelEnv | AECEnv),
                "a PettingZoo ParallelEnv or AECEnv",
            )
        else:
            fits, wanted = isinstance(env, gymnasium.Env), "a gymnasium.Env"
        if not fits:
            raise ModewrightError(f"{self.task} should give {wanted}; got {type(env).__name__}.")
        if self.is_parallel and not getattr(env, "possible_agents", None):
            raise ModewrightError(f"{self.task} must list all its agents in `possible_agents`.")
        if self.is_parallel and isinstance(env, AECEnv):
            from modewright.envs.turns import TurnByTurn

            env = TurnByTurn(env)
        return env

    def _rule_names(self) -> list[str]:
        creators = [self._creator()]
        # A function that takes `**kwargs` only shows the names in the class that it builds.
        with suppress(Exception):
            env = self._construct({})
            creators.append(type(env.unwrapped))
            env.close()
        names = [
            name
            for each in creators
            for name, parameter in inspect.signature(each).parameters.items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        return [*names, *_OURS]


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turn an exception in an environment's own code into a user's error with its traceback."""
    try:
        yield
    except ModewrightError:
        raise
    except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
        raise ModewrightError(f"{what}: {error}") from None
    except (Exception, SystemExit) as error:
        # Gymnasium raises a constructor's error anew, from its own line.
        cause = error.__cause__ if isinstance(error.__cause__, type(error)) else error
        raise GameError(f"{what}:\n{blamed(cause)}") from None


@cache
def warn_once(message: str) -> None:
    log.warning("%s", message)
