"""C51 (Bellemare et al., 2017): DQN's loop, learning the distribution of each return."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from rlbook_lib import equations
from rlbook_lib._validation import Count, Finite
from rlbook_lib.agents.dqn import DQN, QNetworkSettings
from rlbook_lib.core.optimization import descend
from rlbook_lib.memory.replay import Windows
from rlbook_lib.networks.feedforward import feedforward


@dataclass(frozen=True, kw_only=True)
class C51Settings(QNetworkSettings):
    n_atoms: Count = 51
    v_min: Finite = -10.0  # the atoms must span the task's discounted returns
    v_max: Finite = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_atoms < 2 or self.v_min >= self.v_max:
            raise ValueError(
                f"{self.n_atoms} atoms from {self.v_min} to {self.v_max} span no range. Give "
                "n_atoms of 2 or more, and a v_min below v_max."
            )


class C51(DQN):
    """For discrete actions. It acts on the means, so `q_values` works as it does for DQN."""

    settings: C51Settings  # type: ignore[assignment]
    _SETTINGS = C51Settings
    _EQUATIONS = (
        equations.epsilon_greedy,
        equations.n_step_reward,
        equations.shifted_atoms,
        equations.project,
        equations.cross_entropy_loss,
        equations.polyak_update,
        equations.hindsight_step,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "CartPole-v1": {
            **{name: v for name, v in DQN._TUNED["CartPole-v1"].items() if name != "loss"},
            "learning_rate": 2e-3,
            "target_update_interval": 200,
            "v_min": 0.0,
            "v_max": 100.0,
        },
        "Acrobot-v1": {**DQN._TUNED["Acrobot-v1"], "v_min": -100.0, "v_max": 0.0},
    }

    def _network(self, observations: Box, n_actions: int) -> nn.Module:
        """It gives (B, A, N) logits."""
        settings = self.settings
        self._atoms = self._tensor(self.atoms)
        layers = feedforward(observations.shape, settings.hidden, n_actions * settings.n_atoms)
        return nn.Sequential(layers, nn.Unflatten(1, (n_actions, settings.n_atoms)))

    @property
    def atoms(self) -> np.ndarray:
        """The N returns that can be given a probability."""
        return np.linspace(self.settings.v_min, self.settings.v_max, self.settings.n_atoms)

    def update(self, batch: Windows) -> None:
        target = self.targets(batch)  # (B, N)
        all_logits = self.network(self._inputs(batch.observation))  # (B, A, N)
        logits = all_logits[torch.arange(len(target)), self._tensor(batch.action)]  # (B, N)

        loss = self.equations.cross_entropy_loss(logits, target)
        clip = self.settings.max_grad_norm
        descend(self.optimizer, loss, self.learning_rate, clip, self.steps)
        self._record(loss, logits.detach().softmax(dim=1) @ self._atoms, target @ self._atoms)
        self.history.log(self.steps, edge_mass=(target[:, 0] + target[:, -1]).mean().item())

    @torch.no_grad()
    def targets(self, batch: Windows) -> Tensor:
        gamma, atoms = self.settings.gamma, self._atoms
        reward, k = self.equations.n_step_reward(batch.rewards, batch.last, gamma)
        reward, terminated, discount = map(self._tensor, (reward, batch.terminated, gamma**k))

        p = self.target_network(self._inputs(batch.next_observation)).softmax(dim=2)
        best = (p @ atoms).argmax(dim=1)  # by its mean
        values = self.equations.shifted_atoms(reward, atoms, terminated, discount)
        return self.equations.project(values, p[torch.arange(len(p)), best], atoms)

    def return_probabilities(self, observations: Iterable[Any]) -> np.ndarray:
        """(B, A, N): for each observation and action, the probability of each of `atoms`."""
        return self._probabilities(self._batch(observations)).numpy(force=True)

    @torch.no_grad()
    def _probabilities(self, observations: np.ndarray) -> Tensor:
        return self.network(self._inputs(observations)).softmax(dim=2)

    def _q(self, observations: np.ndarray) -> np.ndarray:
        return (self._probabilities(observations) @ self._atoms).numpy(force=True)
