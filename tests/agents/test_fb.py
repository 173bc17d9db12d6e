"""What is particular to the Forward-Backward agent."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, Tuple

import rlbook_lib as rl
from benchmarks.goals import mixed_scores
from rlbook_lib import equations as eq
from tests.environments import Bandit, Counter, learned, quick, updates_made, weights

MAZE = "rlbook/ContinuousMaze-v0"
STATES, RIGHT, LEFT = range(4), 2, 4


def corridor():
    return gym.make("rlbook/FourRooms-v0", layout="...G", max_episode_steps=8)


def trained(**settings):
    settings = {"gamma": 0.6, "z_dim": 4, "hidden": (64,), "batch_size": 128, **settings}
    agent = quick(rl.FB, corridor, learning_rate=0.01, anneal_learning_rate=True, **settings)
    agent.learn_from(rl.collect(corridor, 1000), 1200)
    return agent


@pytest.fixture(scope="module")
def greedy():
    return trained(temperature=0)


def test_a_greedy_backup_learns_the_optimal_values_of_a_reward_it_never_saw(greedy):
    states = rl.collect(corridor, 1000)["observation"]
    reward = np.array([1.0, 0, 0, -0.5])
    z = greedy.task_from_rewards(states, reward[states])
    P, r = rl.tabular_model(corridor())[0], np.tile(reward[:, None], 5)
    best = eq.action_values(P, r, eq.value_iteration(P, r, 0.6), 0.6)
    np.testing.assert_allclose(greedy.q_values(STATES, task=z), best, atol=0.3)
    assert greedy.value(0, task=3 * z) == pytest.approx(3 * greedy.value(0, task=z), rel=1e-4)


def test_a_hot_backup_learns_the_random_walks_values():
    agent = trained(temperature=1e6)
    P, r = rl.tabular_model(corridor())
    walk = eq.action_values(P, r, eq.policy_evaluation(P, r, np.full((4, 5), 0.2), 0.6), 0.6)
    np.testing.assert_allclose(agent.q_values(STATES), walk, atol=0.25)
    assert agent.history["entropy"].values[-1] == pytest.approx(np.log(5), abs=1e-3)


def test_the_task_reaches_act_evaluate_and_animate(greedy):
    home = greedy.task_from_goal(0)
    assert [greedy.act(s, task=home) for s in (1, 2, 3)] == [LEFT] * 3
    assert [greedy.act(s) for s in (0, 1, 2)] == [RIGHT] * 3
    assert rl.evaluate(greedy).min() >= 5 > 1 >= rl.evaluate(greedy, task=home).max()
    assert rl.animate(greedy, task=home, gpi=[home]).total_reward <= 1


def test_a_temperature_samples_the_boltzmann_policy_whatever_the_tasks_length(greedy):
    z = eq.to_sphere(torch.tensor(greedy.task_from_goal(0))).numpy()
    odds = np.exp(greedy.q_values([1], task=z)[0] / 2)
    taken = [greedy.act(1, task=z / 50, temperature=2) for _ in range(1000)]
    np.testing.assert_allclose(
        np.bincount(taken, minlength=5) / 1000, odds / odds.sum(), atol=0.05
    )


@pytest.mark.parametrize("gpi", [True, "goals", "fresh", "noise", np.eye(4)])
def test_gpi_only_raises_values_and_is_the_same_policy_after_loading(gpi, tmp_path):
    agent = quick(rl.FB, corridor, z_dim=4)
    agent.learn(40)
    plain, improved = (agent.q_values(STATES, gpi=each) for each in (False, gpi))
    assert (improved >= plain - 1e-6).all()
    assert (improved > plain + 1e-4).any()
    agent.save(tmp_path / "agent")
    assert np.array_equal(
        rl.load(tmp_path / "agent", corridor).q_values(STATES, gpi=gpi), improved
    )


def test_rewards_never_reach_the_networks():
    paid = quick(rl.FB, corridor, exploration_final_eps=0.2)
    other = gym.wrappers.TransformReward(corridor(), lambda reward: 5 - reward)
    otherwise = quick(rl.FB, other, exploration_final_eps=0.2)
    for agent in (paid, otherwise):
        agent.learn(60)
    assert torch.equal(weights(paid.F), weights(otherwise.F))


def test_below_an_epsilon_of_one_each_episode_pursues_a_task_of_its_own(greedy):
    agent = quick(
        rl.FB,
        corridor,
        z_dim=4,
        hidden=(64,),
        goal_share=1,
        learning_starts=0,
        train_freq=10**6,
        exploration_initial_eps=0,
        exploration_final_eps=0,
    )
    agent.F, agent.B = greedy.F, greedy.B
    agent.learn(400)
    episodes = agent.replay.at(np.arange(400)).observation.argmax(axis=1).reshape(-1, 8)
    assert (episodes[1:, -3:].std(axis=1) == 0).mean() > 0.9
    assert len(set(episodes[:, -1])) > 2


@pytest.mark.parametrize(
    ("radius", "quartiles"),
    [("fixed", [1, 1, 1]), ("uniform", [0.25, 0.5, 0.75]), ("cauchy", [0.207, 0.5, 1.207])],
)
def test_the_radii_of_blind_draws(radius, quartiles):
    agent = quick(rl.FB, corridor, z_dim=9, z_radius=radius, goal_share=0)
    agent.learn(5)
    z = agent.draw_tasks(np.zeros((8000, 4), np.float32))
    assert np.quantile(z.norm(dim=1) / 3, [0.25, 0.5, 0.75]) == pytest.approx(
        quartiles, rel=0.07
    )
    assert eq.to_sphere(z).mean(dim=0).abs().max() < 0.05


def test_the_share_of_tasks_that_are_goals():
    agent = quick(rl.FB, corridor, goal_share=0.3)
    agent.learn(15)
    goals = eq.to_sphere(torch.tensor(agent.embed(STATES)))
    z = agent.draw_tasks(np.zeros((2000, 4), np.float32))
    assert (torch.cdist(z, goals).amin(dim=1) < 0.01).float().mean() == pytest.approx(
        0.3, abs=0.04
    )


def test_with_goals_f_is_blind_to_the_desired_one_and_b_sees_the_achieved_one():
    agent = quick(rl.FB, MAZE, normalize_observations=True, normalize_goals=True)
    agent.learn(40)
    here = {"observation": [0.1, 0.2], "achieved_goal": [0.3, 0.4], "desired_goal": [0.5, 0.6]}
    z = agent.task_from_goal([0.5, 0.6])
    assert np.array_equal(agent.task_from_goal(here), agent.task_from_goal([0.3, 0.4]))
    elsewhere = {**here, "desired_goal": [1, 1]}
    np.testing.assert_allclose(
        agent.q_values([here]), agent.q_values([elsewhere], task=z), 1e-5
    )


@pytest.mark.parametrize("hindsight", [None, "future"])
@pytest.mark.parametrize("falls", [False, True])
def test_a_fall_ends_the_future_and_reaching_an_episodes_goal_does_not(falls, hindsight):
    class World(type(gym.make("rlbook/BitFlip-v0").unwrapped)):
        def step(self, action):
            seen = {**super().step(action)[0], "desired_goal": self.goal * (-1) ** falls}
            return seen, 0.0, True, False, {"slack": 0.1}

        def compute_terminated(self, achieved_goal, desired_goal, info):
            return np.abs(achieved_goal - desired_goal)[..., 0] < info.get("slack", 0.1)

    agent = quick(rl.FB, World(1), hindsight=hindsight, copy_info_dict=True)
    agent.learn(10)
    batch = agent.replay.sample(30, agent.rng)
    ahead = agent.next_F(batch, agent.draw_tasks(batch.observation))
    assert (ahead.any(dim=1) != falls).all()


def test_training_on_data_goes_on_without_adding_it_again_and_a_refusal_stores_nothing():
    agent, data = quick(rl.FB, corridor), rl.collect(corridor, 10)
    with pytest.raises(ValueError, match="0 or more"):
        agent.learn_from(data, -1)
    agent.learn_from(data)
    agent.learn_from()
    assert (len(agent.replay), agent.steps) == (10, 20)


def test_with_no_rewards_a_forgotten_task_is_pointed_out():
    agent = quick(rl.FB, lambda: gym.make("rlbook/FourRooms-v0", rewards={}))
    agent.learn(25)
    with pytest.warns(UserWarning, match="Pass task="):
        agent.act(0)


def test_the_normalisers_make_it_blind_to_units_and_are_saved(tmp_path):
    def world(scale):
        return Bandit(lambda x, _: x[0] / scale, Box(scale, 2 * scale, (2,)))

    settings = {"normalize_observations": True, "normalize_goals": True}
    small, large = (quick(rl.FB, world(scale), **settings) for scale in (1, 128))
    for agent in (small, large):
        agent.learn(40)
    large.save(tmp_path / "agent")
    loaded = rl.load(tmp_path / "agent", world(128))
    np.testing.assert_allclose(small.q_values([[1, 2]]), loaded.q_values([[128, 256]]), 1e-3)


def test_radial_basis_features():
    agent = quick(rl.FB, Bandit(abs, Box(np.float32([0, 10]), np.float32([1, 30]))), rbf_grid=3)
    bumps = agent._state(np.float32([[0.5, 10]])).reshape(3, 3)
    expected = np.exp(-0.5 * np.array([[1, 2, 5], [0, 1, 4], [1, 2, 5]]))
    np.testing.assert_allclose(bumps, expected, 1e-5)


@pytest.mark.parametrize(
    "space",
    [
        Box(0, 255, (12, 12, 3), np.uint8),
        Box(-1, 1, (2, 3), np.float64),
        Tuple([Discrete(3, start=1), MultiBinary(2)]),
        Dict({"a": Discrete(2), "b": Box(0, 1, (2,))}),
    ],
)
def test_any_observations_and_actions_that_start_at_minus_one(space):
    env = Bandit(lambda *_: 1.0, space, Discrete(3, start=-1))
    agent = quick(rl.FB, env, normalize_goals=True)
    before = weights(agent.B)
    agent.learn_from(rl.collect(env, 30), 5)
    agent.learn(25)
    assert not torch.equal(before, weights(agent.B))
    assert set(env.actions) == {-1, 0, 1}
    assert agent.act(space.sample(), task=agent.task_from_goal(space.sample())) in (-1, 0, 1)


def test_learning_from_data_never_touches_the_environment():
    env, data = Counter(), rl.collect(Counter, 10)
    env.reset = env.step = None
    agent = quick(rl.FB, env, n_envs=3, gradient_steps=2)
    agent.learn_from(data)
    assert (agent.steps, updates_made(agent.optimizer), len(agent.history.returns)) == (
        12,
        8,
        0,
    )
    stored = agent.replay.at(np.arange(len(agent.replay)))
    assert np.array_equal(stored.observation.argmax(1) + 1, stored.next_observation.argmax(1))


def test_data_may_be_a_dict_of_arrays_with_no_rewards_or_endings():
    data = rl.collect(MAZE, 70)
    bare = {"action": data["action"].tolist()}
    for name in ("observation", "next_observation"):
        bare[name] = {
            key: np.array([each[key] for each in data[name]]) for key in data[name][0]
        }
    agents = [quick(rl.FB, MAZE, hindsight="future") for _ in range(2)]
    for agent, given in zip(agents, (data, bare), strict=True):
        agent.learn_from(given, 10)
    assert np.array_equal(*(learned(agent, data["observation"][:3]) for agent in agents))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"action": [0]}, "an entry for every step"),
        ({"action": [0, 1, 5]}, "from 0 to 4"),
        ({"reward": [0, 0, np.nan]}, "not finite"),
        ({"observation": [0, 1, 9]}, "does not fit the space"),
        ({"terminate": [0, 0, 0]}, "Did you mean 'terminated'"),
        (rl.collect(corridor, 1001), "larger buffer_size"),
    ],
)
def test_bad_data_is_refused_before_any_is_stored(change, message):
    agent = quick(rl.FB, corridor)
    with pytest.raises(ValueError, match=message):
        agent.learn_from({**rl.collect(corridor, 3), **change})
    assert len(agent.replay) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.act(0, task=3), r"task_from_goal.*shape \(4,\)"),
        (lambda agent: agent.act(0, gpi="goal"), "Did you mean 'goals'"),
        (lambda agent: agent.act(0, tsak=3), "Did you mean 'task'"),
        (lambda agent: agent.act(0, True, temperature=1), "not both"),
        (lambda agent: agent.task_from_rewards([0, 1], [1]), r"shape \(2,\)"),
        (lambda agent: agent.task_from_rewards([], []), "at least one"),
        (lambda agent: agent.learn_from([1, 2]), "rl.collect makes one"),
        (lambda _: rl.FB("CartPole-v1", rbf_grid=3), "finite bounds"),
        (lambda _: rl.FB(corridor, forward_input="observation"), "Leave it at 'all'"),
        (lambda _: rl.FB(MAZE).task_from_goal([1, 2, 3]), "The goals must be"),
        (lambda _: rl.FB(MAZE).task_from_goal([5, 8]), "must lie in"),
        (lambda _: rl.evaluate(rl.DQN(corridor), task=0), "DQN takes no task="),
    ],
)
def test_bad_calls(greedy, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(greedy)


def test_the_value_loss_and_mixed_training_tasks_keep_the_optimal_values():
    agent = trained(temperature=0, value_coef=0.5, goals_per_task=3, forward_input_scale=2)
    states = rl.collect(corridor, 1000)["observation"]
    reward = np.array([0.5, -1, 0, 1])
    z = agent.task_from_rewards(states, reward[states])
    P, r = rl.tabular_model(corridor())[0], np.tile(reward[:, None], 5)
    best = eq.action_values(P, r, eq.value_iteration(P, r, 0.6), 0.6)
    np.testing.assert_allclose(agent.q_values(STATES, task=z), best, atol=0.3)


@pytest.mark.parametrize("size", [1, 3])
def test_a_training_task_rewards_up_to_goals_per_task_states(size):
    agent = quick(rl.FB, "rlbook/TwoRooms-v0", z_dim=25, goal_share=1, goals_per_task=size)
    agent.learn(20)
    (table,) = (each for each in agent.B.modules() if isinstance(each, torch.nn.Linear))
    table.weight.data[:], table.bias.data[:] = torch.eye(25), 0  # so z is the reward itself
    z = agent.draw_tasks(np.zeros((200, 25)))
    assert (z != 0).sum(dim=1).max() == size
    assert (z < 0).any() == (size > 1)
    np.testing.assert_allclose(z.norm(dim=1), 5, rtol=1e-5)


def test_the_tuned_agent_beats_one_exact_step_of_improvement_on_mixed_rewards():
    agent = rl.FB.tuned("rlbook/TwoRooms-v0")
    agent.learn()
    scores = mixed_scores(agent, gym.make("rlbook/TwoRooms-v0"))
    assert scores["FB"] >= scores["one exact step"] + 0.05
