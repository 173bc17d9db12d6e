"""Q-learning with a belief about each weight (Blundell et al., 2015), task after task.

It explores by Thompson sampling. Moving on to a next task is variational continual learning
(Nguyen et al., 2018).
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from rlbook_lib import equations
from rlbook_lib._validation import Count, NonNegative, Positive, Whole, checked
from rlbook_lib.adapters.source import EnvLike
from rlbook_lib.agents.dqn import DQN, QNetworkSettings
from rlbook_lib.core.adam import adam
from rlbook_lib.core.batches import make_replay
from rlbook_lib.core.optimization import descend, follow, frozen_copy
from rlbook_lib.core.runtime import torch_seeded_by
from rlbook_lib.core.sequential import SequentialAgent
from rlbook_lib.memory.replay import ReplayBuffer, Windows
from rlbook_lib.networks.bayesian import BayesianNetwork


@dataclass(frozen=True, kw_only=True)
class BayesianSettings(QNetworkSettings):
    learning_rate: Positive = 1e-3
    prior_std: Positive = 1.0  # of each weight, about zero
    initial_std: Positive = 0.05  # where the posterior's spread starts
    likelihood_std: Positive = 0.1  # σ_y: how far a target is expected to lie from its value
    kl_weight: NonNegative = 1.0  # 1 is the bound itself, and 0 ignores the prior
    exploration: Literal["thompson", "epsilon"] = "thompson"
    draw_targets: bool = True  # or else they come from the mean weights, with no optimism
    posterior_samples: Count = 16  # pairs of networks, whose mean a greedy action follows
    carry_posterior: bool = True  # next_task makes the shared layers' posterior their prior


class BayesianDQN(SequentialAgent):
    """For discrete actions. With `hidden=()`, it is Bayesian linear regression on the targets.

    `act`, `value`, `q_values`, `rl.evaluate` and `rl.animate` take the number of an earlier
    task as `task=`. With a number as `belief=`, all but `q_values` follow the one network that
    it seeds, where `act(explore=True)` draws a new one at each call.
    """

    settings: BayesianSettings
    replay: ReplayBuffer
    _SETTINGS = BayesianSettings
    _OPTIONS = ("task", "belief")
    _DRAWS_FOR_EACH_EPISODE = True
    _EQUATIONS = (
        equations.local_sample,
        equations.weight_kl,
        equations.elbo_loss,
        equations.epsilon_greedy,
        equations.n_step_reward,
        equations.td_target,
        equations.polyak_update,
        equations.hindsight_step,
    )
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "rlbook/DeepSea-v0": {
            "total_steps": 16_800,
            "n_envs": 4,
            "hidden": (),
            "initial_std": 1.0,
            "learning_rate": 0.08,
            "anneal_learning_rate": True,
            "learning_starts": 0,
            "buffer_size": 16_800,
            "batch_size": 384,
            "train_freq": 2,
            "target_update_interval": 8,
            "tau": 0.2,
        },
        "CartPole-v1": {
            **{name: v for name, v in DQN._TUNED["CartPole-v1"].items() if name != "loss"},
            "likelihood_std": 2.0,
        },
    }

    def _build(self, observations: Box, actions: Discrete) -> None:
        settings = self.settings
        spreads = settings.initial_std, settings.prior_std
        self.network = BayesianNetwork(
            observations.shape, settings.hidden, int(actions.n), *spreads
        )
        self._fixed: list[Tensor] = []
        self._begin_task()

    def _begin_task(self) -> None:
        network = self.network.to(self.device)
        self.target_network: Any = frozen_copy(network)
        # Earlier heads are left out. So is a CNN once it has served a task, having no prior.
        parts = [*network.layers(), *([network.front] if len(network.heads) == 1 else [])]
        self.optimizer = adam(nn.ModuleList(parts).parameters(), self.settings.learning_rate)
        self.replay = make_replay(self, self.settings)

    def next_task(self, env: EnvLike) -> None:
        """Move on to an environment with the same spaces, and drop the last one's data.

        The steps, the schedules and `history` start afresh, and `histories` keeps them all.
        """
        self._switch_to(env)
        if self.settings.carry_posterior:
            for layer in self.network.layers()[:-1]:  # the shared ones
                layer.make_posterior_the_prior()
        self._add_task()

    def _add_task(self) -> None:
        with torch_seeded_by(self.rng):
            self.network.add_head()
        self._begin_task()

    def iterate(self) -> None:
        settings = self.settings
        step = self._step(self.explore(self._observations))
        self.replay.add(step)
        self._redraw(step.terminated | step.truncated)  # a new belief for each new episode

        if settings.update_is_due(self._schedule, self.steps, len(self.replay)):
            for _ in range(settings.gradient_steps):
                self.update(self.replay.sample(settings.batch_size, self.rng, settings.n_steps))

        if self._every(settings.target_update_interval):
            rule = self.equations.polyak_update
            follow(self.target_network, self.network, settings.tau, rule)

    def explore(self, observations: np.ndarray) -> np.ndarray:
        """Each environment is greedy under the network that was drawn for its episode."""
        if self.settings.exploration == "epsilon" or self.steps < self.settings.learning_starts:
            return self._epsilon_greedy(observations, self.rng, -1)
        q = self.network.under(self._believed, self._inputs(observations)[:, None])
        return q[:, 0].argmax(dim=1).numpy(force=True)

    def update(self, batch: Windows) -> None:
        settings, sample = self.settings, self.equations.local_sample
        noise = self._noise(self.rng)
        target_noise = noise if settings.draw_targets else self._no_noise
        with torch.no_grad():
            next_inputs = self._inputs(batch.next_observation)
            next_q = self.target_network(next_inputs, sample, target_noise)
            y = self._targets(batch, next_q.amax(dim=1))
        all_q = self.network(self._inputs(batch.observation), sample, noise)  # (B, A)
        q = all_q.gather(1, self._tensor(batch.action)[:, None]).squeeze(1)

        kl, n = self.network.kl(self.equations.weight_kl), len(self.replay)
        penalty = settings.kl_weight * kl
        loss = self.equations.elbo_loss(q, y, penalty, settings.likelihood_std, n)
        descend(self.optimizer, loss, self.learning_rate, settings.max_grad_norm, self.steps)
        self._record(loss, kl, q.detach(), y)

    def policy(
        self, observations: np.ndarray, rng: np.random.Generator | None, *, task: Any = None
    ) -> np.ndarray:
        if rng is None:
            return self._q(observations, self._index(task)).argmax(axis=1)
        return self._policy_with(rng, True, {"task": task})(observations)

    def q_values(self, observations: Iterable[Any], *, task: Any = None) -> np.ndarray:
        """(B, A) action values, averaged over the posterior."""
        return self._q(self._batch(observations), self._index(task))

    def q_samples(
        self, observations: Iterable[Any], count: int = 100, seed: int = 0, *, task: Any = None
    ) -> np.ndarray:
        """(count, B, A) action values, under networks that are drawn from the posterior."""
        noise = self._noise(np.random.default_rng(seed))
        drawn = self.network.draw(checked("count", count, Count), noise, self._index(task))
        return self._under(drawn, self._batch(observations))

    @torch.no_grad()
    def start_from(self, other: DQN) -> None:
        """Set the means to the weights of a trained DQN or Double DQN of the same shape."""
        modules = other.network.modules() if isinstance(other, DQN) else ()
        linear = [each for each in modules if isinstance(each, nn.Linear)]
        tables = [torch.cat([each.weight.T, each.bias[None]]) for each in linear]
        layers = self.network.layers()
        if [each.shape for each in tables] != [each.mean.shape for each in layers] or (
            (other.normalizer is None) != (self.normalizer is None)
        ):
            raise ValueError(
                f"start_from needs a DQN or a DoubleDQN with this agent's spaces, hidden and "
                f"normalize_observations, and {other!r} is not one."
            )
        for layer, table in zip(layers, tables, strict=True):
            layer.mean.copy_(table)
        for front in self.network.front:
            front.load_state_dict(next(other.network.children()).state_dict())
        if self.normalizer is not None and other.normalizer is not None:
            self.normalizer.load_state_dict(other.normalizer.state_dict())
        self.target_network.load_state_dict(self.network.state_dict())

    @property
    def epsilon(self) -> float:
        if self.steps < self.settings.learning_starts:
            return 1.0
        return self.settings.epsilon_at(self._schedule.progress(self.steps))

    def _targets(self, batch: Windows, next_value: Tensor) -> Tensor:
        gamma = self.settings.gamma
        reward, k = self.equations.n_step_reward(batch.rewards, batch.last, gamma)
        reward, terminated, discount = map(self._tensor, (reward, batch.terminated, gamma**k))
        return self.equations.td_target(reward, next_value, terminated, discount)

    def _policy_with(
        self, rng: np.random.Generator, explore: bool, options: Mapping[str, Any]
    ) -> Callable[[np.ndarray], np.ndarray]:
        task, belief = self._index(self._known(options).get("task")), options.get("belief")
        if belief is not None or not explore:
            return lambda observations: self._q(observations, task, belief).argmax(axis=1)
        if self.settings.exploration == "epsilon":
            return partial(self._epsilon_greedy, rng=rng, task=task)
        drawn = self.network.draw(1, self._noise(rng), task)
        return lambda observations: self._under(drawn, observations)[0].argmax(axis=1)

    def _epsilon_greedy(
        self, observations: np.ndarray, rng: np.random.Generator, task: int
    ) -> np.ndarray:
        q = self._q(observations, task)
        return self.equations.epsilon_greedy(q, self.epsilon, rng.random(len(q)))

    def _q(self, observations: np.ndarray, task: int, belief: Any = None) -> np.ndarray:
        if belief is not None:
            noise = self._noise(np.random.default_rng(checked("belief", belief, Whole)))
            return self._under(self.network.draw(1, noise, task), observations)[0]
        if not self.settings.hidden:  # a linear function's mean is its value at the mean
            return self._under([self.network.layers(task)[0].mean[None]], observations)[0]
        # The same draws each time, in opposite pairs, so that much of their noise cancels.
        drawn = self.network.draw(self.settings.posterior_samples, self._fixed_noise(), task)
        means = (layer.mean for layer in self.network.layers(task))
        pairs = [
            torch.cat([w, 2 * mean.detach() - w]) for w, mean in zip(drawn, means, strict=True)
        ]
        return self._under(pairs, observations).mean(axis=0)

    def _under(self, drawn: list[Tensor], observations: np.ndarray) -> np.ndarray:
        return self.network.under(drawn, self._inputs(observations)[None]).numpy(force=True)

    def _noise(self, rng: np.random.Generator) -> Callable[..., Tensor]:
        return lambda *shape: self._tensor(rng.standard_normal(shape, np.float32))

    def _no_noise(self, *shape: int) -> Tensor:
        return torch.zeros(shape, device=self.device)

    def _fixed_noise(self) -> Callable[..., Tensor]:
        if not self._fixed:
            noise = self._noise(np.random.default_rng(self.seed))
            count = self.settings.posterior_samples
            self._fixed = [noise(count, *layer.mean.shape) for layer in self.network.layers()]
        layers = iter(self._fixed)
        return lambda *_: next(layers)

    def _redraw(self, ended: np.ndarray) -> None:
        if ended.any():
            fresh = self.network.draw(int(ended.sum()), self._noise(self.rng))
            for believed, weights in zip(self._believed, fresh, strict=True):
                believed[ended] = weights

    def _on_restart(self) -> None:
        super()._on_restart()
        self._believed = self.network.draw(self.settings.n_envs, self._noise(self.rng))

    @torch.no_grad()
    def _record(self, loss: Tensor, kl: Tensor, q: Tensor, y: Tensor) -> None:
        log_std = torch.cat([layer.log_std.ravel() for layer in self.network.layers()])
        self.history.log(
            self.steps,
            loss=loss.item(),
            weight_kl=kl.item(),
            posterior_variance=torch.exp(2 * log_std).mean().item(),
            td_error=(y - q).abs().mean().item(),
            q_mean=q.mean().item(),
        )

    def _values(
        self, observations: np.ndarray, task: Any = None, belief: Any = None
    ) -> np.ndarray:
        return self._q(observations, self._index(task), belief).max(axis=1)

    def _restore(self, content: dict[str, Any]) -> None:
        super()._restore(content)
        # Without its data, the bound would pull the posterior straight back to the prior.
        if self.steps and not len(self.replay) and self.settings.carry_posterior:
            for layer in self.network.layers():
                layer.make_posterior_the_prior()
