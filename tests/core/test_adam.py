import copy

import pytest
import torch
from torch import nn

from rlbook_lib.core.adam import adam, updates_made
from rlbook_lib.core.optimization import descend


def loss_of(network, step):
    x = torch.randn(8, 3, generator=torch.Generator().manual_seed(step))
    unused = step % 3 == 0  # a head that sometimes has no gradient, and at first has none
    return network[0](x).square().mean() + (0 if unused else network[1](x).exp().mean())


@pytest.mark.parametrize("limit", [None, 0.1, 1.0, 1e6])
@pytest.mark.parametrize("changed", [{}, {"eps": 1e-3}, {"weight_decay": 0.1}])
def test_a_step_equals_pytorchs_own_bit_for_bit(limit, changed):
    torch.manual_seed(0)
    ours = nn.ModuleList([nn.Linear(3, 2), nn.Linear(3, 1)])
    theirs = copy.deepcopy(ours)
    quick = adam(ours.parameters(), 0.1)
    quick.param_groups[0].update(changed)
    plain = torch.optim.Adam(theirs.parameters(), fused=True, **changed)
    for step in range(12):
        plain.param_groups[0]["lr"] = rate = 0.1 / (1 + step)
        descend(quick, loss_of(ours, step), rate, limit, step)
        plain.zero_grad()
        loss_of(theirs, step).backward()
        if limit:
            nn.utils.clip_grad_norm_(theirs.parameters(), limit, foreach=True)
        plain.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))
    assert updates_made(quick) == 12


def test_another_optimiser_takes_its_own_step():
    weight = nn.Parameter(torch.tensor(1.0))
    optimizer = torch.optim.SGD([weight], momentum=0.5)
    for step in range(2):
        descend(optimizer, 2 * weight, 0.1, None, step)
    assert weight.item() == pytest.approx(1 - 0.2 - 0.3)


def test_a_loss_with_no_gradient_is_refused():
    with pytest.raises(RuntimeError, match="does not require grad"):
        descend(adam([nn.Parameter(torch.ones(1))], 0.1), torch.tensor(1.0), 0.1, None, 0)
