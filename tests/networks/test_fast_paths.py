"""The quick routes through a network give what PyTorch's plain ones give."""

import pytest
import torch
from torch import nn

from rlbook_lib.networks import products
from rlbook_lib.networks.continuous import Critics
from rlbook_lib.networks.layers import mlp


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(products, "_processor_gains", torch.backends.mkldnn.is_available)


def plain_copy(network):
    plain = nn.Sequential(
        nn.Linear(3, 200), nn.Tanh(), nn.Linear(200, 210), nn.Tanh(), nn.Linear(210, 2)
    )
    plain.load_state_dict(network.state_dict())
    return plain


def two_derivatives(network, x):
    y, weights = network(x), list(network.parameters())
    first = torch.autograd.grad(y.square().mean(), weights, create_graph=True)
    return y, first, torch.autograd.grad(sum(g.square().sum() for g in first), weights)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")
def test_a_wide_layer_and_its_two_derivatives():
    network, x = mlp([3, 200, 210, 2], nn.Tanh), torch.randn(128, 3)
    assert "OneDnn" in network[:3](x).grad_fn.name()
    assert "OneDnn" not in network[:3](x[:1]).grad_fn.name()
    found, expected = two_derivatives(network, x), two_derivatives(plain_copy(network), x)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_network_can_still_be_scripted_traced_and_mapped():
    network, x = mlp([3, 200, 210, 2], nn.Tanh), torch.randn(128, 3)
    expected = plain_copy(network)(x)
    torch.testing.assert_close(torch.jit.script(network)(x), expected)
    torch.testing.assert_close(torch.jit.trace(network, x)(x), expected)
    torch.testing.assert_close(torch.vmap(network)(x[None])[0], expected)


def test_a_hook_on_a_layer_is_called():
    network, seen = mlp([3, 4, 2]), []
    network[0].register_forward_hook(lambda layer, inputs, output: seen.append(output.shape))
    network(torch.ones(5, 3))
    assert seen == [(5, 4)]


@pytest.mark.parametrize("hidden", [(), (8,), (8, 9), (200, 210)])
def test_stacked_critics_equal_separate_networks(hidden):
    critics = Critics((3,), hidden, 2, count=2)
    inputs, action = torch.randn(128, 3), torch.randn(128, 2, requires_grad=True)
    weights, rows = list(critics.parameters()), []
    for k in range(2):
        x = torch.cat([inputs, action], dim=1)
        for i in range(0, len(weights), 2):
            x = (x.relu() if i else x) @ weights[i][k] + weights[i + 1][k]
        rows.append(x[:, 0])

    def with_slopes(q):
        return q, torch.autograd.grad(q.square().mean(), [action, *weights], retain_graph=True)

    close = torch.testing.assert_close
    close(with_slopes(critics(inputs, action)), with_slopes(torch.stack(rows)))
    close(with_slopes(critics.first(inputs, action)), with_slopes(rows[0]))
