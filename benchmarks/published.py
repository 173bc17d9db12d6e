"""Our agents against the returns that CleanRL publishes, on three seeds. It needs MuJoCo.

    python -m benchmarks.published [NAME ...]

Their figures are returns during training, so the last 100 episodes' mean is compared with them.
"""

import argparse
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

import rlbook_lib as rl
from benchmarks.reporting import each, print_header, print_row


class Target(NamedTuple):
    agent: Any
    env: str
    tuned_for: str
    aim: float
    greedy: bool = False  # where 100 episodes would reach back to the start of the run


TARGETS = {
    "ppo-hopper": Target(rl.PPO, "Hopper-v4", "Hopper-v5", 2383 - 272),
    "ppo-cheetah": Target(rl.PPO, "HalfCheetah-v4", "HalfCheetah-v5", 1443 - 46),
    "ppo-acrobot": Target(rl.PPO, "Acrobot-v1", "Acrobot-v1", -86),
    "dqn-acrobot": Target(rl.DQN, "Acrobot-v1", "Acrobot-v1", -92),
    "c51-acrobot": Target(rl.C51, "Acrobot-v1", "Acrobot-v1", -88),
    "td3-balance": Target(rl.TD3, "InvertedPendulum-v5", "InvertedPendulum-v5", 950, True),
    "sac-balance": Target(rl.SAC, "InvertedPendulum-v5", "InvertedPendulum-v5", 950, True),
}


def run(target: Target, seed: int) -> tuple[int, float, float]:
    warnings.filterwarnings("ignore", ".*is out of date")  # v4 is what was published
    agent = target.agent(target.env, seed, **target.agent.tuned_settings()[target.tuned_for])
    training = agent.learn().returns[-100:].mean()
    return agent.steps, training, float(rl.evaluate(agent, 20, seed).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(TARGETS)}; by default, all")
    parser.add_argument("--seeds", type=int, default=3, help="how many, counting from 0")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    if unknown := set(options.names) - set(TARGETS):
        parser.error(f"there is no {unknown.pop()!r}; choose from {', '.join(TARGETS)}")

    missed = []
    print_header("Agent", "Task", "Steps", "Last 100 episodes", "Mean", "Greedy", "Aim")
    for name in options.names or TARGETS:
        target = TARGETS[name]
        jobs = (delayed(run)(target, seed) for seed in range(options.seeds))
        steps, training, greedy = np.transpose(Parallel(options.jobs)(jobs))
        results = each(training), f"{training.mean():,.1f}", each(greedy)
        print_row(
            target.agent.__name__, target.env, f"{steps[0]:,.0f}", *results, f"{target.aim:,}"
        )
        missed += [name] if (greedy if target.greedy else training).mean() < target.aim else []
    if missed:
        sys.exit(f"Short of the aim: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
