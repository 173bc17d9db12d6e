"""Turning a checkpoint back into an agent."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from rlbook_lib._files import PathLike
from rlbook_lib.adapters.source import EnvLike
from rlbook_lib.agents.mbpa import MbPA
from rlbook_lib.core.agent import Agent, checkpoint_name
from rlbook_lib.core.checkpoint import CheckpointError, read_checkpoint
from rlbook_lib.core.registry import descendants
from rlbook_lib.core.replaceable import Equation

FIELDS = {"agent", "env", "spaces", "seed", "settings", "equations", "steps", "state"}
FIXED_SETTINGS = {
    *("hidden", "shared_trunk", "normalization", "twin_critics", "value_network"),
    *("normalize_observations", "reward_scale", "n_atoms", "v_min", "v_max"),
    *("n_envs", "buffer_size", "hindsight", "features", "tasks"),
    *("z_dim", "backward_hidden", "normalize_backward", "normalize_goals"),
    *("rbf_grid", "forward_input"),
    *("gpi_size", "barrier", "prior_std", "memory_size"),
}


def load(
    path: PathLike,
    env: EnvLike | None = None,
    device: str | torch.device = "cpu",
    *,
    equations: Mapping[str, Equation] | None = None,
    embedding: Callable[[Any], Any] | None = None,
    **overrides: Any,
) -> Any:
    """The agent that `agent.save(path)` wrote. Training on restarts the episodes in progress.

    The file holds only numbers and names: opening it runs no code and imports no module.

    Args:
        env: Needed only if the agent was not made from an id.
        equations: The functions that replaced the library's, which a file cannot hold.
        embedding: Likewise, if the file holds an MbPA that had one.
        **overrides: Settings to change, such as a larger `total_steps`. Schedules then go on
            from where they would have been under the new settings.
    """
    content = read_checkpoint(path)
    if not isinstance(content, dict) or not content.keys() >= FIELDS:
        raise CheckpointError(f"{path} is damaged: its manifest is incomplete. Copy it again.")
    kind = _agent_class(content["agent"], path)
    try:
        kind._SETTINGS.from_keywords(kind.__name__, content["settings"])
    except (TypeError, ValueError) as error:
        raise CheckpointError(
            f"{path} holds settings that this release cannot use. If a newer one wrote it, "
            f"upgrade the library; otherwise it is damaged. ({error})"
        ) from error
    settings = {**content["settings"], **overrides}
    for name in FIXED_SETTINGS & overrides.keys():
        if not np.array_equal(overrides[name], content["settings"].get(name)):
            raise ValueError(
                f"{name} shapes what {path} holds. To change it, make a new agent."
            )
    if content.get("embedded", False) != (embedding is not None):
        raise ValueError(
            f"{path} was trained {'with' if embedding is None else 'without'} an embedding. "
            "Pass embedding= only if it had one, and then the same one."
        )
    if issubclass(kind, MbPA):
        agent = kind(
            content["seed"], device, embedding=embedding, equations=equations, **settings
        )
    else:
        env = _registered_id(content["env"], path) if env is None else env
        agent = kind(env, content["seed"], device, equations=equations, **settings)
        agent._source.require_sizes(content["spaces"])
    try:
        agent._restore(content)
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise CheckpointError(
            f"{path} does not hold the state that {kind.__name__} needs ({error}). If that is "
            "a class of your own, define it as it was when the file was saved."
        ) from error

    if missing := sorted(set(content["equations"]) - set(equations or {})):
        warnings.warn(
            f"{path} was trained with your own {', '.join(missing)}, and will use the "
            f"library's from here. To keep yours, pass equations={{{missing[0]!r}: ...}}.",
            stacklevel=2,
        )
    return agent


def _agent_class(name: str, path: PathLike) -> Any:
    # A class that a notebook has defined twice appears twice, and the later one wins.
    kinds = [*descendants(Agent), MbPA, *descendants(MbPA)]
    known = {checkpoint_name(kind): kind for kind in kinds}
    if name not in known:
        raise CheckpointError(
            f"{path} holds an agent of the class {name}, which is not defined here. Define or "
            "import that class first; if it is one of the book's, upgrade the library."
        )
    return known[name]


def _registered_id(saved: str | None, path: PathLike) -> str:
    if saved is None:
        raise ValueError(
            f"{path} was trained on an environment that was not given by its id. Pass it "
            "again: rl.load(path, env=...)."
        )
    if saved not in gym.registry:  # given "module:Name-v0", Gymnasium would import the module
        raise ValueError(
            f"{path} was trained on {saved!r}, which is not registered here. Import the "
            "package that registers it, or pass it: rl.load(path, env=...)."
        )
    return saved
