"""A run described by names and numbers alone, as the command line and a file can hold it."""

import os
import re
import sys
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import rlbook_lib
from rlbook_lib._messages import suggest
from rlbook_lib.core.agent import Agent

DEFAULT_STEPS = 100_000


def agent_class(name: str) -> type[Agent]:
    """`ppo`, `double_dqn` and `DoubleDQN` all work."""
    kinds = {
        public.lower(): kind
        for public, kind in vars(rlbook_lib).items()
        if isinstance(kind, type) and issubclass(kind, Agent)
    }
    plain = name.lower().replace("_", "").replace("-", "")
    if plain not in kinds:
        raise ValueError(f"There is no agent {name!r}. {suggest(plain, kinds)}")
    return kinds[plain]


@dataclass(frozen=True)
class Recipe:
    agent: str
    env: str
    seed: int
    settings: dict[str, Any]  # all of them

    @classmethod
    def of(
        cls, agent: str, env: str, seed: int, changes: Mapping[str, Any], tuned: bool = False
    ) -> "Recipe":
        """The defaults; under the book's settings for `env`, if `tuned`; under `changes`."""
        kind = agent_class(agent)
        start = kind._TUNED.get(env, {}) if tuned else {}
        wanted = {"total_steps": DEFAULT_STEPS, **start, **changes}
        try:
            settings = kind._SETTINGS.from_keywords(kind.__name__, wanted)
        except TypeError as error:
            raise ValueError(str(error)) from None
        if settings.total_steps is None:
            raise ValueError("total_steps cannot be None here. Say how long to train.")
        return cls(kind.__name__, env, seed, asdict(settings))

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that are not the defaults, which no later release's additions alter."""
        defaults = asdict(agent_class(self.agent)._SETTINGS())
        return {name: value for name, value in self.settings.items() if value != defaults[name]}

    @property
    def env_slug(self) -> str:
        return re.sub(r"[^\w-]", "_", self.env)

    def make(self, device: str = "cpu") -> Agent:
        find_modules_here(self.env)
        try:
            return agent_class(self.agent)(self.env, self.seed, device, **self.settings)
        except (TypeError, ImportError, MemoryError) as error:
            raise ValueError(f"{self.agent} cannot be made for {self.env}. {error}") from error

    def try_out(self) -> None:
        """Raise now what `make` would raise later."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.make().close()


def find_modules_here(env: str) -> None:
    """Gymnasium imports the module in "module:Name-v0", and a command does not look here."""
    if ":" in env and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
