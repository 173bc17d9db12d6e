"""Stable-Baselines3's version of one of our agents, with the same settings and networks.

These differences remain. SB3's DQN always has the Huber loss and a clipped gradient. Its A2C
and PPO clip actor and critic together, and its PPO standardises each minibatch's advantages.
Its DDPG's critic takes the action in the first layer. It has no `keep_best`.
"""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import sb3_contrib
import stable_baselines3 as sb3
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

SAME_NAME = {
    "A2C": "n_steps gae_lambda ent_coef vf_coef max_grad_norm normalize_advantage",
    "PPO": "n_steps gae_lambda ent_coef vf_coef max_grad_norm normalize_advantage "
    "n_epochs clip_range",
    "TRPO": "n_steps gae_lambda normalize_advantage target_kl cg_max_steps cg_damping "
    "line_search_shrinking_factor line_search_max_iter n_critic_updates",
    "DQN": "target_update_interval exploration_initial_eps exploration_final_eps "
    "exploration_fraction",
    "DDPG": "",
    "TD3": "policy_delay target_policy_noise target_noise_clip",
    "SAC": "",
}
REPLAY = "batch_size buffer_size learning_starts train_freq gradient_steps tau n_steps"


def counterpart(agent: Any, env_id: str) -> Any:
    name, ours = type(agent).__name__, agent.settings
    replays = hasattr(ours, "buffer_size")
    shared = f"gamma {SAME_NAME[name]} {REPLAY if replays else ''}"
    theirs = {key: getattr(ours, key) for key in shared.split()}
    rate = ours.learning_rate
    theirs["learning_rate"] = falling(rate) if ours.anneal_learning_rate else rate
    theirs["policy_kwargs"] = {"net_arch": list(ours.hidden)}
    env = vector_env(env_id, ours.n_envs, getattr(ours, "reward_scale", 1.0))
    if ours.normalize_observations:
        env = VecNormalize(env, norm_reward=False, clip_obs=ours.clip_observations)

    if name == "A2C":
        theirs["use_rms_prop"] = False
    if name in ("PPO", "TRPO"):
        theirs["batch_size"] = getattr(ours, "batch_size", None) or ours.rollout
    if name == "DQN":
        theirs["max_grad_norm"] = ours.max_grad_norm or np.inf
    if name in ("DDPG", "TD3"):
        zeros = np.zeros(agent.action_space.shape)
        theirs["action_noise"] = NormalActionNoise(zeros, zeros + ours.noise_std)
    if name == "SAC":
        learned = ours.ent_coef == "auto"
        theirs["ent_coef"] = f"auto_{ours.initial_ent_coef}" if learned else ours.ent_coef
    if replays and ours.hindsight:
        theirs["replay_buffer_class"] = sb3.HerReplayBuffer
        theirs["replay_buffer_kwargs"] = {
            "goal_selection_strategy": ours.hindsight,
            "n_sampled_goal": round(ours.hindsight_ratio / (1 - ours.hindsight_ratio)),
        }
    kind = sb3_contrib.TRPO if name == "TRPO" else getattr(sb3, name)
    in_parts = isinstance(env.observation_space, gym.spaces.Dict)
    policy = "MultiInputPolicy" if in_parts else "MlpPolicy"
    return kind(policy, env, seed=agent.seed, device="cpu", **theirs)


def falling(start: float) -> Callable[[float], float]:
    return lambda share_left: start * max(share_left, 0)


def vector_env(env_id: str, n_envs: int = 1, reward_scale: float = 1.0) -> VecEnv:
    """With no Monitor, which would cost SB3 time and tell us nothing."""

    def make() -> gym.Env:
        env = gym.make(env_id)
        if reward_scale == 1:
            return env
        return gym.wrappers.TransformReward(env, lambda reward: reward_scale * float(reward))

    return DummyVecEnv([make] * n_envs)
