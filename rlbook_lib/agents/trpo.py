"""Trust region policy optimisation (Schulman et al., 2015): the best step within a KL limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from rlbook_lib import equations
from rlbook_lib._validation import Count, NonNegative, Positive, Probability, Rate
from rlbook_lib.agents.on_policy import OnPolicyAgent, RolloutSettings
from rlbook_lib.core.optimization import assign, minimize_by_lbfgs, require_finite_loss
from rlbook_lib.equations import fisher_vector_product, flat_gradient
from rlbook_lib.memory.rollouts import Batch
from rlbook_lib.networks.policies import Categorical, Gaussian


@dataclass(frozen=True, kw_only=True)
class TRPOSettings(RolloutSettings):
    normalize_advantage: bool = True
    gae_lambda: Probability = 0.97
    target_kl: Positive = 0.01  # the limit; anneal_learning_rate takes it to zero too
    cg_max_steps: Count = 10
    cg_damping: Positive = 0.1
    line_search_shrinking_factor: Rate = 0.8
    line_search_max_iter: Count = 10
    critic_optimizer: Literal["lbfgs", "adam"] = "lbfgs"  # only Adam has a learning rate
    n_critic_updates: Count = 25  # iterations of either, each on the whole rollout
    critic_l2: NonNegative = 1e-3


_SHARED_TUNING = {
    "n_envs": 16,
    "n_steps": 128,
    "normalize_observations": True,
    "reward_scale": 0.1,
    "n_critic_updates": 10,
    "keep_best": True,
    "eval_interval": 20_480,
}


class TRPO(OnPolicyAgent):
    """For discrete or continuous actions."""

    settings: TRPOSettings
    _SETTINGS = TRPOSettings
    _EQUATIONS = (
        equations.gae,
        equations.standardize,
        equations.surrogate,
        equations.conjugate_gradient,
        equations.trust_region_step,
        equations.line_search,
        equations.squared_loss,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "CartPole-v1": {**_SHARED_TUNING, "total_steps": 81_920, "hidden": (32,)},
        "Pendulum-v1": {
            **_SHARED_TUNING,
            "total_steps": 143_360,
            "gamma": 0.97,
            "gae_lambda": 0.9,
            "target_kl": 0.015,
        },
    }

    @property
    def target_kl(self) -> float:
        """The limit for the latest rollout."""
        return self.settings.target_kl * self.learning_rate / self.settings.learning_rate

    def iterate(self) -> None:
        gamma, gae_lambda = self.settings.gamma, self.settings.gae_lambda
        rollout = self._collect(self.settings.n_steps)
        _, _, reward, value, next_value, *flags = rollout
        advantage = self.equations.gae(reward, value, next_value, *flags, gamma, gae_lambda)
        self.update(self._as_batch(rollout, advantage))

    def update(self, batch: Batch) -> None:
        with torch.no_grad():
            old, old_value = self.network(batch.inputs)
        share, gain = self.take_step(batch, old, self.full_step(batch, old))
        self.fit_critic(batch)
        self._record(batch, old, old_value, policy_loss=-gain, step_share=share)

    def measure(self, batch: Batch, old: Categorical | Gaussian) -> tuple[Tensor, Tensor]:
        """The surrogate, and the mean KL from the old policy, at today's weights."""
        policy = self.network.actor(batch.inputs)
        log_probs = policy.log_prob(batch.action), old.log_prob(batch.action)
        return self.equations.surrogate(*log_probs, batch.advantage), policy.kl_from(old).mean()

    def full_step(self, batch: Batch, old: Categorical | Gaussian) -> Tensor:
        settings, parameters = self.settings, self.network.actor_parameters()
        surrogate, kl = self.measure(batch, old)
        require_finite_loss(surrogate, self.steps)
        g = flat_gradient(surrogate, parameters)
        kl_gradient = flat_gradient(kl, parameters, create_graph=True)

        def damped_fisher(v: Tensor) -> Tensor:
            return fisher_vector_product(kl_gradient, parameters, v) + settings.cg_damping * v

        x = self.equations.conjugate_gradient(damped_fisher, g, settings.cg_max_steps)
        return self.equations.trust_region_step(x, damped_fisher(x), self.target_kl)

    @torch.no_grad()
    def take_step(
        self, batch: Batch, old: Categorical | Gaussian, step: Tensor
    ) -> tuple[float, float]:
        """Move as far along `step` as is safe. Returns the share taken, and the gain."""
        settings, parameters = self.settings, self.network.actor_parameters()
        start, before = parameters_to_vector(parameters), self.measure(batch, old)[0]

        def acceptable(share: float) -> bool:
            assign(parameters, start + share * step)
            surrogate, kl = self.measure(batch, old)
            return bool(surrogate > before and kl <= self.target_kl)

        share = self.equations.line_search(
            acceptable, settings.line_search_shrinking_factor, settings.line_search_max_iter
        )
        assign(parameters, start + share * step if share else start)
        return share, (self.measure(batch, old)[0] - before).item()

    def fit_critic(self, batch: Batch) -> None:
        def loss() -> Tensor:
            return self._critic_loss(self.network.critic(batch.inputs), batch.target)

        iterations = self.settings.n_critic_updates
        if self.settings.critic_optimizer == "lbfgs":
            minimize_by_lbfgs(loss, self.network.critic_parameters(), iterations, self.steps)
        else:
            for _ in range(iterations):
                self._descend(loss())
