"""Steps per CPU second beside Stable-Baselines3, at identical settings.

python -m benchmarks.speed [PAIR ...]
"""

import argparse
import sys
import time
from typing import Any, NamedTuple

import numpy as np

import rlbook_lib as rl
from benchmarks.counterparts import counterpart
from benchmarks.reporting import median_and_range, one_thread, print_header, print_row


class Pair(NamedTuple):
    agent: Any
    env: str
    steps: int  # in each turn; the libraries alternate, so a drifting machine slows both alike
    turns: int
    aim: float
    settings: dict[str, Any]


CARTPOLE, PENDULUM = "CartPole-v1", "Pendulum-v1"
NARROW, WIDE = {"hidden": (64, 64)}, {"hidden": (256, 256)}
REPLAY = {"buffer_size": 100_000, "learning_starts": 1_000}
DQN = {**REPLAY, "max_grad_norm": 10, "target_update_interval": 500}
CRITICS = {**REPLAY, "batch_size": 256, "learning_rate": 1e-3, "tau": 0.005}
DDPG = {**CRITICS, "noise": "gaussian"}
TRPO = {"critic_optimizer": "adam", "n_critic_updates": 10, "critic_l2": 0}
ZOO_PPO = {"n_envs": 8, "n_steps": 32, "batch_size": 256, "n_epochs": 20}
ZOO_DQN = {"batch_size": 64, "train_freq": 256, "gradient_steps": 128}
PAIRS = {
    "ppo": Pair(rl.PPO, CARTPOLE, 2_048, 4, 1.8, {}),
    "ppo-8-envs": Pair(rl.PPO, CARTPOLE, 512, 30, 1.8, ZOO_PPO),
    "ppo-continuous": Pair(rl.PPO, PENDULUM, 2_048, 4, 1.8, {}),
    "ppo-256": Pair(rl.PPO, PENDULUM, 2_048, 3, 1.8, WIDE),
    "a2c": Pair(rl.A2C, CARTPOLE, 200, 30, 1.2, {}),
    "a2c-8-envs": Pair(rl.A2C, CARTPOLE, 800, 30, 1.2, {"n_envs": 8}),
    "trpo": Pair(rl.TRPO, CARTPOLE, 1_024, 15, 1.2, {**TRPO, "n_envs": 2, "n_steps": 512}),
    "dqn": Pair(rl.DQN, CARTPOLE, 200, 30, 1.2, DQN),
    "dqn-256": Pair(rl.DQN, CARTPOLE, 256, 15, 1.2, {**DQN, **WIDE, **ZOO_DQN}),
    "dqn-hindsight": Pair(
        rl.DQN, "rlbook/BitFlip-v0", 200, 20, 1.2, {**DQN, "hindsight": "future"}
    ),
    "ddpg": Pair(rl.DDPG, PENDULUM, 40, 30, 1.2, {**DDPG, **NARROW}),
    "ddpg-256": Pair(rl.DDPG, PENDULUM, 20, 20, 1.2, {**DDPG, **WIDE}),
    "td3": Pair(rl.TD3, PENDULUM, 40, 30, 1.8, {**CRITICS, **NARROW}),
    "td3-batch-100": Pair(
        rl.TD3, PENDULUM, 40, 30, 1.8, {**CRITICS, **NARROW, "batch_size": 100}
    ),
    "td3-256": Pair(rl.TD3, PENDULUM, 20, 20, 1.2, {**CRITICS, **WIDE}),
    "sac": Pair(rl.SAC, PENDULUM, 30, 30, 1.8, {**CRITICS, **NARROW}),
    "sac-256": Pair(rl.SAC, PENDULUM, 15, 20, 1.2, {**CRITICS, **WIDE}),
}


def rates(pair: Pair, seed: int) -> tuple[float, float]:
    """Ours and theirs, once both have warmed up, so that every timed step has its updates."""
    ours = pair.agent(pair.env, seed, **pair.settings)
    theirs = counterpart(ours, pair.env)
    warm_up = 1_024 if "learning_starts" in pair.settings else ours.settings.rollout
    ours.learn(warm_up)
    theirs.learn(warm_up)
    seconds = np.zeros(2)
    for _ in range(pair.turns):
        times = [time.process_time()]
        ours.learn(pair.steps)
        times.append(time.process_time())
        theirs.learn(pair.steps, reset_num_timesteps=False)
        seconds += np.diff([*times, time.process_time()])
    if ours.steps != theirs.num_timesteps:
        raise RuntimeError(f"We took {ours.steps} steps, and SB3 {theirs.num_timesteps}.")
    return tuple(pair.turns * pair.steps / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="*", help=f"of {', '.join(PAIRS)}; by default, all")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.pairs) - set(PAIRS):
        parser.error(f"there is no pair {unknown.pop()!r}; choose from {', '.join(PAIRS)}")

    missed = []
    print_header("Pair", "Task", "Ours, steps/s", "SB3, steps/s", "Ratio (range)", "Aim")
    for name in options.pairs or PAIRS:
        pair = PAIRS[name]
        with one_thread():
            ours, theirs = np.transpose([rates(pair, seed) for seed in range(options.repeats)])
        speeds = (f"{np.median(side):,.0f}" for side in (ours, theirs))
        print_row(name, pair.env, *speeds, median_and_range(ours / theirs), f"{pair.aim}")
        missed += [name] if np.median(ours / theirs) < pair.aim else []
    if missed:
        sys.exit(f"Short of the aim: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
