"""Keeps the calls and overrides that were written for version 0.1 working on today's agents.

In that version, `update` logged its own metrics, DQN's family and FB took NumPy `Windows`, and
SAC's methods drew their own noise. The adapters are attached here, so that the agents' files,
which the chapters print, show the algorithms alone.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from torch import Tensor

from rlbook_lib.agents.bayesian_dqn import BayesianDQN
from rlbook_lib.agents.c51 import C51
from rlbook_lib.agents.dqn import DQN
from rlbook_lib.agents.forward_backward.agent import FB
from rlbook_lib.agents.sac import SAC
from rlbook_lib.core import registry
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.batches import n_step_batch
from rlbook_lib.memory.replay import Windows

Method = Callable[..., Any]
# The position of `noise` among the arguments of each of SAC's methods, after `self`.
NOISE_POSITION = {"sample": 1, "soft_value": 2, "next_value": 1, "v_loss": 1}


def _from_windows(agent: Any, windows: Windows, *z: Any) -> Any:
    if isinstance(agent, FB):
        return agent.batch_from(windows, *z)
    batch = n_step_batch(agent, windows)
    if isinstance(agent, BayesianDQN):
        agent._add_noise(batch)
    return batch


def _adapt_update(update: Method) -> Method:
    """Remember the metrics, in case an override drops them, and accept `Windows`."""

    @wraps(update)
    def adapted(self: Any, batch: Any) -> Any:
        if isinstance(batch, Windows):
            return self.log_metrics(update(self, _from_windows(self, batch)))
        metrics = update(self, batch)
        if getattr(self.update, "__func__", None) is not adapted:  # it has been overridden
            self._inherited_metrics.update(
                {k: v.detach() if isinstance(v, Tensor) else v for k, v in metrics.items()}
            )
        return metrics

    return adapted


def _accept_windows(method: Method) -> Method:
    @wraps(method)
    def adapted(self: Any, batch: Any, *rest: Any, **named: Any) -> Any:
        if isinstance(batch, Windows):
            batch = _from_windows(self, batch, *rest, *named.values())
        return method(self, batch, *rest, **named)

    return adapted


def _draw_missing_noise(method: Method, position: int) -> Method:
    @wraps(method)
    def adapted(self: Any, obs: Any, *rest: Any, **named: Any) -> Any:
        given = rest[position - 1] if len(rest) >= position else named.pop("noise", None)
        given = named.pop("rng", given)
        if given is None or isinstance(given, np.random.Generator):
            given = self.normal_noise((len(obs), *self.action_space.shape), given)
        return method(self, obs, *rest[: position - 1], noise=given, **named)

    return adapted


def _withhold_noise(override: Method, position: int, takes_rng: bool) -> Method:
    @wraps(override)
    def adapted(self: Any, *arguments: Any) -> Any:
        given = arguments[position:]
        rng = given if given and isinstance(given[0], np.random.Generator) else (self.rng,)
        return override(self, *arguments[:position], *(rng if takes_rng else ()))

    return adapted


def _adapt_sac_overrides(kind: Any, **options: Any) -> None:
    super(SAC, kind).__init_subclass__(**options)
    for name, position in NOISE_POSITION.items():
        if inspect.isfunction(override := vars(kind).get(name)):
            _, *parameters = inspect.signature(override).parameters.values()
            if any(each.kind is each.VAR_POSITIONAL for each in parameters):
                continue
            takes_rng = len(parameters) > position and parameters[position].name == "rng"
            if takes_rng or len(parameters) <= position:
                setattr(kind, name, _withhold_noise(override, position, takes_rng))


def install() -> None:
    for kind in registry.algorithms(Agent):
        if "update" in vars(kind) and kind.OBSERVATIONS == "array":
            kind.update = _adapt_update(kind.update)
    for kind, name in ((DQN, "targets"), (C51, "targets"), (FB, "next_F")):
        setattr(kind, name, _accept_windows(vars(kind)[name]))
    for name, position in NOISE_POSITION.items():
        setattr(SAC, name, _draw_missing_noise(vars(SAC)[name], position))
    added = {
        "beta": SAC.temperature,
        "log_beta": property(lambda agent: agent.log_temperature),
        "__init_subclass__": classmethod(_adapt_sac_overrides),
    }
    for name, member in added.items():
        setattr(SAC, name, member)
