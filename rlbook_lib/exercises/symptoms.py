"""The common bugs of the two projects, each recognised by what it learns on all the probes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rlbook_lib.envs.probe import TERMINAL
from rlbook_lib.exercises.exercise import Inputs, Run, Symptom
from rlbook_lib.exercises.probe_models import Update, has_choice, learned_q, learned_values

Runs = Sequence[Run]

UNTRAINED = 0.5  # a newly initialised network's outputs are smaller than this
ERROR, RELATIVE_ERROR = 0.06, 0.04  # how far training may leave a value from its fixed point

TARGET_BUGS = {
    "The values are those of an agent that bootstraps after termination. When `terminated` is "
    "true, the target must be the reward alone.": Update(bootstraps_on_termination=True),
    "The values are those of an agent that bootstraps only at termination, so the mask is "
    "inverted. Multiply the next state's value by 1 − terminated.": Update(
        bootstraps_on_termination=True,
        bootstraps_on_truncation=False,
        bootstraps_otherwise=False,
    ),
    "The values are those of an agent that does not discount. Multiply the next state's value "
    "by the argument `gamma`, and not by a constant of your own.": Update(gamma=1),
    "The values are those of an agent that treats truncation as termination. A truncated step "
    "must still bootstrap, so mask the next state's value with `terminated` alone.": Update(
        bootstraps_on_truncation=False
    ),
    "The values are those of an agent whose truncated steps bootstrap from the first "
    "observation of the next episode. Store each step's own next observation, from before "
    "env.reset().": Update(bootstraps_from="reset"),
}
DQN_BUGS = TARGET_BUGS | {
    "The values are those of an agent that bootstraps from the same state whose value it is "
    "updating. The target must use the observation after the step, and the prediction the one "
    "before it.": Update(bootstraps_from="same"),
    "The values are those of a target that averages over the next state's actions. "
    "Q-learning takes their maximum.": Update(next_value=lambda q: q.mean(axis=1)),
    "The values are those of a target that uses the worse of the next state's actions. "
    "Q-learning takes the maximum.": Update(next_value=lambda q: q.min(axis=1)),
    "The values are those of a target that takes one maximum over the whole minibatch. Take "
    "the maximum over the actions only, with dim=1.": Update(maximises_over_batch=True),
}
PPO_BUGS = TARGET_BUGS | {
    "The values are those of a critic that is fitted to the advantages. Its target must be the "
    "advantage plus the old value.": Update(adds_value=False),
    "Every value is the immediate reward, so the critic's target leaves out what follows. It "
    "must be the advantage plus the old value, with later rewards discounted by "
    "`gamma`.": Update(gamma=0),
}
ONE_VALUE = (
    "In each probe, the learned values are the same in every state. The usual causes are a "
    "loss that broadcasts a (B, 1) tensor against a (B,) tensor, observations and targets that "
    "come from different rows, and a learning rate so large that the hidden units stop "
    "responding."
)
CHECK_THE_OPTIMISER = (
    "Check that loss.backward() and optimizer.step() are called, that the optimiser has {}, "
    "that its learning rate is not tiny, and that you return the network that it trains."
)


def _close(learned: np.ndarray, predicted: np.ndarray, error: ArrayLike = ERROR) -> bool:
    """A prediction of NaN means divergence, which any large value matches."""
    near = np.abs(learned - predicted) <= np.asarray(error) + RELATIVE_ERROR * np.abs(predicted)
    return bool(np.where(np.isnan(predicted), np.abs(learned) > 3, near).all())


def _untrained(values: Sequence[np.ndarray]) -> bool:
    return all((np.abs(each) < UNTRAINED).all() for each in values)


def _one_value(values: Sequence[np.ndarray]) -> bool:
    return all(np.ptp(each, axis=0).max() < 0.15 for each in values) and not _untrained(values)


def _q_fits(update: Update, runs: Runs) -> bool:
    return all(_close(q, learned_q(probe, update)) for probe, q in runs)


def _is_immediate_reward(runs: Runs) -> bool:
    """A target network that is never updated adds γ times its small initial values."""
    return all(
        _close(q, probe["reward"], np.where(probe["following"] == TERMINAL, ERROR, 0.25))
        for probe, q in runs
    )


DQN_SYMPTOMS = [
    *(Symptom(partial(_q_fits, update), hint) for hint, update in DQN_BUGS.items()),
    Symptom(
        _is_immediate_reward,
        "Every action value is close to its immediate reward, so the value of the next state "
        "is not reaching the target. The usual causes are a target network that is never "
        "updated, a target that leaves that value out, and argmax in place of max.",
    ),
    Symptom(
        lambda runs: _untrained([q for _, q in runs]),
        "Every action value is still near zero, as in an untrained network. "
        + CHECK_THE_OPTIMISER.format("the online network's parameters"),
    ),
    Symptom(lambda runs: _one_value([q for _, q in runs]), ONE_VALUE),
]


def _values(runs: Runs) -> list[np.ndarray]:
    return [value for _, (value, _) in runs]


def _are_probabilities(runs: Runs) -> bool:
    rows = np.concatenate([policy for _, (_, policy) in runs])
    return bool((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1, atol=0.01))


def _whole_policy(probe: Inputs, rows: np.ndarray) -> np.ndarray:
    """The check keeps only the rows of states in which the choice of action matters."""
    policy = np.full(probe["reward"].shape, 0.5)
    policy[has_choice(learned_q(probe, Update()))] = rows
    return policy


def _critic_fits(update: Update, runs: Runs) -> bool:
    """Whether `update` explains the values, given the policy that was actually learned."""
    return _are_probabilities(runs) and all(
        _close(value, learned_values(probe, update, _whole_policy(probe, rows)))
        for probe, (value, rows) in runs
    )


def _better_action_has(test: Callable[[np.ndarray], np.ndarray], runs: Runs) -> bool:
    """Whether the probability of the better action passes `test` in every state."""
    probabilities = []
    for probe, (_, rows) in runs:
        q = learned_q(probe, Update())
        probabilities += list(rows[np.arange(len(rows)), q[has_choice(q)].argmax(axis=1)])
    return _are_probabilities(runs) and bool(test(np.array(probabilities)).all())


_is_uniform = partial(_better_action_has, lambda p: np.abs(p - 0.5) < 0.15)

PPO_SYMPTOMS = [
    *(Symptom(partial(_critic_fits, update), hint) for hint, update in PPO_BUGS.items()),
    Symptom(
        lambda runs: _untrained(_values(runs)) and _is_uniform(runs),
        "The values are still near zero and the policy is still near uniform, as in untrained "
        "networks. " + CHECK_THE_OPTIMISER.format("the parameters of both networks"),
    ),
    Symptom(
        lambda runs: _untrained(_values(runs)) and _better_action_has(lambda p: p > 0.85, runs),
        "The policy has been learned, but every value is still near zero, so the critic is not "
        "learning the returns. Check that the optimiser has the critic's parameters, and that "
        "the loss includes the squared error between the critic's output and the returns.",
    ),
    Symptom(lambda runs: _one_value(_values(runs)), ONE_VALUE),
    Symptom(
        lambda runs: _is_uniform(runs) and _critic_fits(Update(), runs),
        "The critic is right for the current policy, but the policy is still near uniform, so "
        "the advantages are having little effect on the actor. Check that the optimiser has "
        "the actor's parameters, that only the old log-probabilities are detached, that each "
        "ratio is multiplied by its own advantage, and that any entropy bonus is small.",
    ),
    Symptom(
        lambda runs: (
            _better_action_has(lambda p: p < 0.15, runs) and _critic_fits(Update(), runs)
        ),
        "The critic is right for the current policy, but the policy has learned the worse "
        "action in every state, so the actor's gradient has the wrong sign. The loss is minus "
        "the objective, and the ratio is the new probability divided by the old one.",
    ),
    Symptom(
        lambda runs: (
            not _are_probabilities(runs)
            and all(np.isfinite(policy).all() for _, (_, policy) in runs)
        ),
        "The rows that are returned for the policy are not probabilities that sum to 1. If "
        "they are logits or log-probabilities, apply a softmax over the actions.",
    ),
]
