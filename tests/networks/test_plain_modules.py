"""The networks behave as ordinary PyTorch modules do."""

import pytest
import torch
from torch import nn

from rlbook_lib.networks import EnsembleCritic, mlp


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_perceptron_is_made_of_pytorchs_own_layers_at_any_width():
    kinds = [type(module) for module in mlp([3, 400, 300, 2]).modules()]
    assert kinds == [nn.Sequential, nn.Linear, nn.ReLU, nn.Linear, nn.ReLU, nn.Linear]


def test_the_critics_print_their_layers_and_call_hooks():
    critics, seen = EnsembleCritic((3,), (8,), 2, count=2), []
    assert "EnsembleLinear(count=2, inputs=5, outputs=8)" in repr(critics)
    critics.layers[0].register_forward_hook(lambda layer, x, output: seen.append(output.shape))
    critics(torch.ones(5, 3), torch.ones(5, 2))
    assert seen == [(2, 5, 8)]


@pytest.mark.parametrize("hidden", [(), (8,), (8, 9), (8, 1), (200, 210)])
def test_stacked_critics_equal_separate_networks(hidden):
    critics = EnsembleCritic((3,), hidden, 2, count=2)
    inputs, action = torch.randn(128, 3), torch.randn(128, 2, requires_grad=True)
    weights, rows = list(critics.parameters()), []
    for k in range(2):
        x = torch.cat([inputs, action], dim=1)
        for i in range(0, len(weights), 2):
            x = (x.relu() if i else x) @ weights[i][k] + weights[i + 1][k]
        rows.append(x[:, 0])

    def with_gradients(q):
        return q, torch.autograd.grad(q.square().mean(), [action, *weights], retain_graph=True)

    close = torch.testing.assert_close
    close(with_gradients(critics(inputs, action)), with_gradients(torch.stack(rows)))
    close(with_gradients(critics.first(inputs, action)), with_gradients(rows[0]))
