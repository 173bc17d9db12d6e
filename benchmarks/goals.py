"""How well the tuned agents solve goals and rewards that they were not trained for.

    python benchmarks/goals.py two-rooms pillars corridors rooms-mixed
    python benchmarks/goals.py rooms other-maze continuous continuous-long bits fetch

`fetch` needs the `robotics` extra. Seeds 100 to 299 are kept for tuning, so report on others.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

import rlbook_lib as rl
from rlbook_lib import equations as eq

ROOMS, MAZE = "rlbook/FourRooms-v0", "rlbook/ContinuousMaze-v0"
TWO_ROOMS = "rlbook/TwoRooms-v0"
BITS, FETCH = "rlbook/BitFlip-v0", "rlbook/FetchReachDiscrete-v0"
OTHER_MAZE = """
###########
#...#.....#
#...#..#..#
#...#..#..#
#......#..#
#..#####..#
#.........#
####..#...#
#.....#...#
#.....#...#
###########
"""
PILLARS = ".....# .###.. ...... .#..#. .#...G"
CORRIDORS = "..#.... ..#.##. ....#.. .##...G .#....#"
# Changes to the two rooms' hyperparameters, for mixed rewards in the four rooms.
LARGER = {
    "total_steps": 240_000,
    "buffer_size": 240_000,
    "learning_rate": 0.005,
    "hidden": (512,),
    "z_dim": 72,
    "temperature": 20,
    "value_coef": 0.3,
    "ortho_coef": 5,
    "goal_share": 1,
    "forward_input_scale": 6,
}
# Changes to the continuous maze's hyperparameters, with which each goal has an improved policy.
LONGER: dict[str, Any] = {
    "total_steps": 560_000,
    "buffer_size": 560_000,
    "gamma": 0.9,
    "temperature": 15,
    "value_coef": 0.3,
    "learning_rate": 0.004,
    "tau": 0.5,
    "hidden": (384,),
    "rbf_grid": 26,
    "forward_input_scale": 4,
}
Figures = dict[str, float]


def trained(agent: Any) -> Figures:
    started = time.process_time()
    agent.learn()
    return {"CPU seconds": time.process_time() - started}


def exact_score(agent: rl.FB, env: gym.Env) -> float:
    """The mean over goals of the greedy policy's mean value, as a fraction of the optimum."""
    P, _ = rl.tabular_model(env)
    gamma, shares = agent.settings.gamma, []
    for goal, reward in enumerate(np.eye(len(P))):
        r = np.tile(reward[:, None], P.shape[1])
        actions = agent.q_values(range(len(P)), task=agent.task_from_goal(goal)).argmax(axis=1)
        earned = eq.policy_evaluation(P, r, np.eye(P.shape[1])[actions], gamma)
        shares.append(earned.mean() / eq.value_iteration(P, r, gamma, 1e-4).mean())
    return float(np.mean(shares))


def grid(seed: int, **layout: str) -> Figures:
    env = gym.make(ROOMS, None, None, **layout)
    agent = rl.FB(env, seed, **vars(rl.FB.tuned(ROOMS).settings))
    return {**trained(agent), "exact score": exact_score(agent, env)}


def mixed_scores(agent: rl.FB, env: gym.Env) -> Figures:
    """That fraction over 100 tasks, with the rewards 1, 0.6, 0.3, −1 and −1 in five cells."""
    P, _ = rl.tabular_model(env)
    gamma, states, rng = agent.settings.gamma, range(len(P)), np.random.default_rng(0)
    shares = defaultdict(list)
    for _ in range(100):
        reward = rng.permutation([1, 0.6, 0.3, -1, -1] + [0] * (len(P) - 5))
        r, z = np.tile(reward[:, None], 5), agent.task_from_rewards(states, reward)
        walk = eq.policy_evaluation(P, r, np.full(r.shape, 0.2), gamma)
        optimal = eq.value_iteration(P, r, gamma, 1e-4)
        estimates = {
            "one exact step": eq.action_values(P, r, walk, gamma),
            "FB": agent.q_values(states, task=z),
            "FB with GPI": agent.q_values(states, task=z, gpi=True),
        }
        for name, q in estimates.items():
            earned = eq.policy_evaluation(P, r, np.eye(5)[q.argmax(axis=1)], gamma)
            shares[name].append(earned.mean() / optimal.mean())
    return {name: float(np.mean(each)) for name, each in shares.items()}


def mixed(seed: int, env: gym.Env, **changes: Any) -> Figures:
    agent = rl.FB(env, seed, **vars(rl.FB.tuned(TWO_ROOMS).settings) | changes)
    return trained(agent) | mixed_scores(agent, env)


def behind_a_wall(agent: rl.FB, seed: int) -> float:
    """The greedy success rate over 300 episodes whose goal is hidden by a wall."""
    env: Any = gym.make(MAZE)
    env.reset(seed=seed)
    successes: list[bool] = []
    while len(successes) < 300:
        seen, _ = env.reset()
        (x0, y0), (x1, y1) = seen["observation"], seen["desired_goal"]
        if any(
            (x0 < x) != (x1 < x) and low <= y0 + (y1 - y0) * (x - x0) / (x1 - x0) <= high
            for x, low, high in env.unwrapped.walls
        ):
            terminated = truncated = False
            while not (terminated or truncated):
                seen, _, terminated, truncated, _ = env.step(agent.act(seen))
            successes.append(terminated)
    return float(np.mean(successes))


def continuous(seed: int, **changes: Any) -> Figures:
    def straight(seen: dict[str, np.ndarray]) -> int:
        x, y = seen["desired_goal"] - seen["observation"]
        return 1 + int(np.argmax([y, x, -y, -x]))

    agent = rl.FB.tuned(MAZE, seed, **changes)
    figures = trained(agent) | {"greedy, behind a wall": behind_a_wall(agent, seed)}
    for name, beta in {"greedy": 0, "temperature 4": 4}.items():
        figures[name] = float(np.mean(rl.evaluate(agent, 1000, seed, temperature=beta) > -30))
    for name, policy in {"straight": straight, "random": None}.items():
        data = rl.collect(MAZE, 30_000, seed, policy)
        figures[name] = data["terminated"].sum() / np.sum(
            data["terminated"] | data["truncated"]
        )
    return figures


def bits(seed: int) -> Figures:
    figures: Figures = {}
    for hindsight in (None, "future"):
        agent = rl.DoubleDQN.tuned(BITS, seed, hindsight=hindsight)
        figures |= trained(agent)
        figures[f"hindsight={hindsight}"] = float(np.mean(rl.evaluate(agent, 500, seed) > -15))
    return figures


def fetch(seed: int) -> Figures:
    """Success is to come within 5 cm at any of 25 steps. The distance is at the last."""

    def play(name: str, act: Callable[[Any], int]) -> Figures:
        env, distances = gym.make(FETCH), np.zeros((100, 25))
        for episode, row in enumerate(distances):
            seen, _ = env.reset(seed=1000 * seed + episode)
            for step in range(len(row)):
                seen, *_ = env.step(act(seen))
                row[step] = np.linalg.norm(seen["achieved_goal"] - seen["desired_goal"])
        success = float(np.mean(distances.min(axis=1) < 0.05))
        return {f"{name}: success": success, f"{name}: final cm": 100 * distances[:, -1].mean()}

    fb, dqn, rng = (
        rl.FB.tuned(FETCH, seed),
        rl.DQN.tuned(FETCH, seed),
        np.random.default_rng(seed),
    )
    return {
        "FB: CPU seconds": trained(fb)["CPU seconds"],
        **play("FB", fb.act),
        **play("FB with GPI", partial(fb.act, gpi=True)),
        "DQN: CPU seconds": trained(dqn)["CPU seconds"],
        **play("DQN", dqn.act),
        **play("random", lambda _: int(rng.integers(6))),
    }


TASKS: dict[str, Callable[[int], Figures]] = {
    "two-rooms": lambda seed: mixed(seed, gym.make(TWO_ROOMS)),
    "pillars": lambda seed: mixed(seed, gym.make(TWO_ROOMS, layout=PILLARS)),
    "corridors": lambda seed: mixed(seed, gym.make(TWO_ROOMS, layout=CORRIDORS)),
    "rooms-mixed": lambda seed: mixed(seed, gym.make(ROOMS), **LARGER),
    "rooms": grid,
    "other-maze": partial(grid, layout=OTHER_MAZE),
    "continuous": continuous,
    "continuous-long": partial(continuous, **LONGER),
    "bits": bits,
    "fetch": fetch,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--seeds", type=int, default=3, help="how many, counting from 0")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    seeds = range(options.seeds)
    jobs = (delayed(TASKS[task])(seed) for task in options.tasks for seed in seeds)
    results = Parallel(options.jobs, return_as="generator")(jobs)
    for task in options.tasks:
        runs = [next(results) for _ in seeds]
        for name in runs[0]:
            print(f"{task:16}{name:24}", *(f"{run[name]:8.3f}" for run in runs), flush=True)


if __name__ == "__main__":
    main()
