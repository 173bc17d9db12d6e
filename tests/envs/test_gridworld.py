import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose

import rlbook_lib as rl


def maze(**options):
    return gym.make("rlbook/FourRooms-v0", **options).unwrapped


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checks():
    check_env(maze(slip=0.2, render_mode="rgb_array"))


def test_the_four_rooms():
    world = maze()
    assert (world.observation_space.n, world.action_space.n) == (68, 5)
    assert np.flatnonzero(~world.walls[5]).tolist() == [2, 7]
    assert np.flatnonzero(~world.walls[:, 5]).tolist() == [2, 8]


def test_the_optimal_value_falls_with_the_distance_to_the_goal():
    world = maze()
    V = rl.equations.value_iteration(*rl.tabular_model(world), 0.9)
    for cell, distance in {(9, 9): 0, (8, 9): 1, (6, 4): 8, (1, 1): 16}.items():
        assert V[world.state_at(*cell)] == pytest.approx(0.9**distance / 0.1)


def test_steps_follow_the_table():
    world = maze(slip=0.5, rewards={(2, 4): -3})
    P, r = rl.tabular_model(world)
    world.reset(seed=0)
    counts = np.zeros(68)
    for _ in range(4000):
        state, _ = world.reset(options={"start": (2, 4)})
        after, reward, *_ = world.step(2)
        counts[after] += 1
    assert_allclose(counts / 4000, P[state, 2], atol=0.025)
    assert P[state, 2, world.state_at(2, 5)] == pytest.approx(0.6)
    assert reward == r[state, 2] == -3
    assert r[world.state_at(9, 9)].max() == 0


def test_a_layout_from_text_needs_no_outer_wall():
    world = maze(layout="S.G", render_mode="ansi")
    assert world.reset(seed=1)[0] == 0
    assert [world.step(action)[:2] for action in (4, 1, 2, 2, 0)] == [
        (0, 0), (0, 0), (1, 0), (2, 0), (2, 1)
    ]  # fmt: skip
    assert world.render() == "..A"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "..\n."}, "same length"),
        ({"layout": ".x"}, "'x'"),
        ({"layout": "##"}, "free cell"),
        ({"rewards": {(0, 0): 1}}, "is a wall"),
        ({"slip": 2}, "from 0 to 1"),
    ],
)
def test_bad_mazes_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        maze(**options)


def test_no_value_flows_back_from_beyond_an_ending():
    V = rl.equations.value_iteration(*rl.tabular_model("CliffWalking-v1"), 0.9)
    assert V[36] == pytest.approx(-(1 - 0.9**13) / 0.1)  # 13 steps from the start


def test_a_model_needs_a_table():
    with pytest.raises(TypeError, match="no transition table"):
        rl.tabular_model("CartPole-v1")


def test_the_two_rooms_have_25_cells_and_one_doorway():
    env = gym.make("rlbook/TwoRooms-v0").unwrapped
    check_env(env, skip_render_check=True)
    assert len(env.cells) == 25
    assert [cell for cell in env.cells if cell[1] == 3] == [(1, 3)]
    _, r = rl.tabular_model(env)
    assert r[:, 0].nonzero()[0].tolist() == [env.state_at(3, 6)]
