"""The partially input-convex network (Amos et al., 2017), as a critic."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from rlbook_lib.networks.custom import MakeNetwork
from rlbook_lib.networks.layers import encoder


class ConvexLayer(nn.Module):
    """W (z ⊙ gate) + Y (a ⊙ scale) + shift, where the state gives gate, scale and shift."""

    def __init__(self, u_size: int, z_size: int, action_size: int, outputs: int) -> None:
        super().__init__()
        self._sizes = [z_size, action_size, outputs]
        self.from_state = nn.Linear(u_size, sum(self._sizes))
        nn.init.ones_(self.from_state.bias[: z_size + action_size])  # so that a gets through
        self.W = nn.Parameter(2 * torch.rand(z_size, outputs) / max(z_size, 1))
        self.Y = nn.Parameter(
            torch.empty(action_size, outputs).uniform_(-1, 1) / action_size**0.5
        )

    def given(self, u: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        gate, scale, shift = self.from_state(u).split(self._sizes, dim=1)
        gate = gate.relu()
        return lambda z, a: (z * gate) @ self.W + (a * scale) @ self.Y + shift

    def extra_repr(self) -> str:
        return "z_size={}, action_size={}, outputs={}".format(*self._sizes)


class ConcaveCritic(nn.Module):
    """Q(s, a) = −f(s, a) + bonus(a), of shape (1, B), with f convex in a."""

    def __init__(
        self,
        input_shape: Sequence[int],
        hidden: Sequence[int],
        action_size: int,
        bonus: Callable[[Tensor], Tensor] | None,
        make: MakeNetwork | None = None,
    ) -> None:
        super().__init__()
        self.front, width = encoder(input_shape, hidden, make)
        self._bonus, u_sizes = bonus, [width, *hidden]
        self.state_path = nn.ModuleList(map(nn.Linear, u_sizes, hidden))
        self.action_path = nn.ModuleList(
            ConvexLayer(u, z, action_size, outputs)
            for u, z, outputs in zip(u_sizes, [0, *hidden], [*hidden, 1], strict=True)
        )

    def given(self, obs: Tensor, with_bonus: bool = True) -> Callable[[Tensor], Tensor]:
        """Q as a function of the (B, D) actions. The state's part is computed only once."""
        u = [self.front(obs)]
        for layer in self.state_path:
            u.append(layer(u[-1]).relu())
        layers = [layer.given(each) for layer, each in zip(self._convex(), u, strict=True)]

        def q(action: Tensor) -> Tensor:
            z = action[:, :0]  # the first layer has none
            for layer in layers[:-1]:
                z = nn.functional.leaky_relu(layer(z, action))
            value = -layers[-1](z, action).squeeze(1)
            return value + self._bonus(action) if self._bonus and with_bonus else value

        return q

    def forward(self, obs: Tensor, action: Tensor) -> Tensor:
        return self.given(obs)(action)[None]

    @torch.no_grad()
    def keep_convex(self) -> None:
        """Project each W onto the non-negative weights, which makes f convex in a."""
        for layer in self._convex():
            layer.W.clamp_(min=0)

    def _convex(self) -> list:
        return list(self.action_path)
