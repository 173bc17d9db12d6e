import pytest
import torch
from torch import nn

from rlbook_lib.networks.layers import feedforward


def test_activations_come_between_layers_and_not_after_the_last():
    kinds = [type(layer) for layer in feedforward((3,), (8, 8), 2, nn.Tanh)]
    assert kinds == [nn.Linear, nn.Tanh, nn.Linear, nn.Tanh, nn.Linear]
    assert [type(layer) for layer in feedforward((3,), (), 2)] == [nn.Linear]


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 7), (4, 84, 84), (3, 210, 160)])
def test_images_of_any_size_are_scaled_to_the_unit_interval(shape):
    network = feedforward(shape, (8,), 5)
    output = network(torch.full((2, *shape), 255, dtype=torch.uint8))
    assert output.shape == (2, 5)
    torch.testing.assert_close(output, network(torch.ones(2, *shape)))
