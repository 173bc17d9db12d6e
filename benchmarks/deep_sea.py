"""How many of ten seas each way of exploring solves, with a new layout for each seed."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

import rlbook_lib as rl

SEA = "rlbook/DeepSea-v0"


def variant(algorithm: type[rl.Agent], **changes: Any) -> Callable[[int], rl.Agent]:
    settings = algorithm.tuned_settings()[SEA] | changes
    return lambda seed: algorithm(lambda: gym.make(SEA, layout_seed=seed), seed, **settings)


if __name__ == "__main__":
    makers = {
        "Bayesian DQN": variant(rl.BayesianDQN),
        "ε-greedy": variant(rl.BayesianDQN, exploration="epsilon", draw_targets=False),
        "Bayesian DQN, hidden layer": variant(rl.BayesianDQN, hidden=(32,)),
        "bootstrapped DQN": variant(rl.BootstrappedDQN),
        "bootstrapped DQN, no priors": variant(rl.BootstrappedDQN, prior_scale=0),
    }
    runs = rl.compare(makers, seeds=10, episodes=1)
    for name in runs:
        print(f"{name}: {sum(runs.final(name) > 0.9)} of 10")
