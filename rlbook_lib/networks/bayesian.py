"""A Q-network with a Gaussian posterior over its weights, and a head for each task."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from rlbook_lib.networks.custom import MakeNetwork
from rlbook_lib.networks.layers import encoder

Equation = Callable[..., Tensor]


def with_one(x: Tensor) -> Tensor:
    """A constant input, so that a bias is one more row of weights."""
    return nn.functional.pad(x, (0, 1), value=1.0)


class BayesianLinear(nn.Module):
    """A factorised Gaussian posterior over an (I + 1, O) matrix of weights, and its prior."""

    prior_mean: Tensor
    prior_log_std: Tensor

    def __init__(self, inputs: int, outputs: int, initial_std: float, prior_std: float) -> None:
        super().__init__()
        start = torch.empty(inputs + 1, outputs).uniform_(-1, 1) / math.sqrt(inputs)
        self.mean = nn.Parameter(start)
        self.log_std = nn.Parameter(torch.full_like(start, math.log(initial_std)))
        self.register_buffer("prior_mean", torch.zeros_like(start))
        self.register_buffer("prior_log_std", torch.full_like(start, math.log(prior_std)))

    @torch.no_grad()
    def make_posterior_the_prior(self) -> None:
        self.prior_mean.copy_(self.mean)
        self.prior_log_std.copy_(self.log_std)

    def extra_repr(self) -> str:
        return f"inputs={self.mean.shape[0] - 1}, outputs={self.mean.shape[1]}"


class BayesianNetwork(nn.Module):
    """Shared layers under the heads. An encoder, such as a CNN, has ordinary weights."""

    def __init__(
        self,
        input_shape: Sequence[int],
        hidden: Sequence[int],
        n_actions: int,
        initial_std: float,
        prior_std: float,
        make: MakeNetwork | None = None,
    ) -> None:
        super().__init__()
        self.front, width = encoder(input_shape, hidden, make)
        sizes = [width, *hidden]
        self._head_arguments = sizes[-1], n_actions, initial_std, prior_std
        self.shared = nn.ModuleList(
            BayesianLinear(*pair, initial_std, prior_std) for pair in pairwise(sizes)
        )
        self.heads = nn.ModuleList()
        self.add_head()

    def add_head(self) -> None:
        self.heads.append(BayesianLinear(*self._head_arguments))

    def layers(self, task: int = -1) -> list:
        return [*self.shared, self.heads[task]]

    def forward(
        self, obs: Tensor, sample: Equation, noise: Sequence[Tensor], task: int = -1
    ) -> Tensor:
        """(B, A) values, with other weights for each row, given (B, O) noise for each layer."""
        x = self.front(obs)
        for depth, layer in enumerate(self.layers(task)):
            x = with_one(x.relu() if depth else x)
            x = sample(x, layer.mean, layer.log_std, noise[depth])
        return x

    @torch.no_grad()
    def draw(self, count: int, noise: Callable[..., Tensor], task: int = -1) -> list[Tensor]:
        """`count` samples of the weights: a (count, I + 1, O) tensor for each layer."""
        return [
            layer.mean + layer.log_std.exp() * noise(count, *layer.mean.shape)
            for layer in self.layers(task)
        ]

    @torch.no_grad()
    def under(self, drawn: list[Tensor], inputs: Tensor) -> Tensor:
        """(M, B, A) values under M drawn networks, from (M, B, ·) or (1, B, ·) inputs."""
        x = self.front(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2])
        for depth, weights in enumerate(drawn):
            x = with_one(x.relu() if depth else x) @ weights
        return x

    def kl(self, divergence: Equation) -> Tensor:
        """The KL divergence from posterior to prior, over the latest task's layers."""
        return torch.stack(
            [
                divergence(layer.mean, layer.log_std, layer.prior_mean, layer.prior_log_std)
                for layer in self.layers()
            ]
        ).sum()
