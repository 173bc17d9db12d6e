import copy

import pytest
import torch
from torch import nn

import rlbook_lib as rl
from rlbook_lib.core import adam
from rlbook_lib.core.adam import Adam
from rlbook_lib.core.optimization import gradient_step
from tests.environments import quick, updates_made, weights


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
    fast = Adam(ours.parameters(), 0.1)
    fast.param_groups[0].update(changed)
    plain = torch.optim.Adam(theirs.parameters(), fused=True, **changed)
    for step in range(12):
        plain.param_groups[0]["lr"] = fast.param_groups[0]["lr"] = 0.1 / (1 + step)
        gradient_step(fast, loss_of(ours, step), limit)
        plain.zero_grad()
        loss_of(theirs, step).backward()
        if limit:
            nn.utils.clip_grad_norm_(theirs.parameters(), limit, foreach=True)
        plain.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))
    assert updates_made(fast) == 12


def test_another_optimiser_takes_its_own_step():
    weight = nn.Parameter(torch.tensor(1.0))
    optimizer = torch.optim.SGD([weight], 0.1, momentum=0.5)
    for _ in range(2):
        gradient_step(optimizer, 2 * weight)
    assert weight.item() == pytest.approx(1 - 0.2 - 0.3)


def test_a_loss_with_no_gradient_is_refused():
    with pytest.raises(RuntimeError, match="does not require grad"):
        gradient_step(Adam([nn.Parameter(torch.ones(1))], 0.1), torch.tensor(1.0))


@pytest.mark.parametrize("kind", [Adam, torch.optim.SGD])
@pytest.mark.parametrize("limit", [None, 1.0])
@pytest.mark.parametrize("earlier_steps", [0, 2])
def test_a_gradient_that_is_not_finite_changes_nothing(kind, limit, earlier_steps):
    weight = nn.Parameter(torch.ones(1))
    optimizer = kind([weight], 0.1)
    for _ in range(earlier_steps):
        gradient_step(optimizer, weight.sum())
    before = weight.item()
    with pytest.raises(FloatingPointError, match="gradient is not finite"):
        gradient_step(optimizer, (weight - weight.detach()).sqrt().sum(), limit)
    assert weight.item() == before


def test_a_step_hook_runs_once_for_each_step():
    weight, calls = nn.Parameter(torch.ones(1)), []
    optimizer = Adam([weight], 0.1)
    optimizer.register_step_post_hook(lambda *_: calls.append(weight.item()))
    for _ in range(3):
        gradient_step(optimizer, weight.sum())
    assert calls == pytest.approx([0.9, 0.8, 0.7])


@pytest.mark.parametrize("kind", [rl.DQN, rl.PPO, rl.SAC])
def test_training_and_loading_work_on_a_pytorch_without_the_kernels(
    kind, monkeypatch, tmp_path
):
    agent = quick(kind, "Pendulum-v1" if kind is rl.SAC else "CartPole-v1")
    agent.learn(30)
    agent.save(tmp_path / "agent", replay=True)
    with_kernels = rl.load(tmp_path / "agent")
    with_kernels.learn(10)
    for name in dir(torch):
        if name.startswith(("_fused_", "_foreach_", "_amp_")):
            monkeypatch.delattr(torch, name)
    without = rl.load(tmp_path / "agent")
    without.learn(10)
    name = "actor" if kind is rl.SAC else "network"
    before, expected, found = (
        weights(getattr(a, name)) for a in (agent, with_kernels, without)
    )
    assert not torch.allclose(found, before, atol=1e-2)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_a_kernel_that_has_changed_is_noticed(monkeypatch):
    assert adam._kernels_work.__wrapped__()
    monkeypatch.setattr(torch, "_fused_adam_", lambda *tensors, **options: None)
    assert not adam._kernels_work.__wrapped__()
