import itertools

import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose

from rlbook_lib.adapters.actions import BoundedActions, GaussianActions
from rlbook_lib.adapters.normalizer import Normalizer
from rlbook_lib.adapters.observations import StateIndices, network_inputs


def test_lopsided_bounds():
    box = spaces.Box(np.float32([0, -3]), np.float32([1, 5]))
    for output, expected in {-1: (0, -3), 0: (0.5, 1), 1: (1, 5), 7: (1, 5)}.items():
        action = BoundedActions(box)(np.full(2, output))
        assert_allclose(action, expected)
        assert action in box


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_actions_keep_the_shape_and_type_of_their_box(dtype):
    box = spaces.Box(-0.1, 0.7, (2, 3), dtype)
    assert BoundedActions(box)(np.linspace(-1, 1, 6, dtype=np.float32)) in box


def test_infinite_bounds_are_refused():
    with pytest.raises(TypeError, match="finite bounds"):
        BoundedActions(spaces.Box(0, np.inf, (1,)))


def test_nested_observations_become_flat_float32():
    space = spaces.Dict(a=spaces.Discrete(3, start=5), b=spaces.Box(0, 9, (1, 2), np.float64))
    flat = network_inputs(space)({"a": 6, "b": np.array([[7.0, 8.0]])})
    assert flat.dtype == np.float32
    assert flat.tolist() == [0, 1, 0, 7, 8]


@pytest.mark.parametrize("shape", [(2,), (4, 4)])
def test_an_array_that_the_environment_reuses_is_copied(shape):
    dtype = np.float32 if len(shape) == 1 else np.uint8
    reused = np.zeros(shape, dtype)
    seen = network_inputs(spaces.Box(0, 255, shape, dtype))(reused)
    reused += 1
    assert not seen.any()


@pytest.mark.parametrize(
    ("shape", "seen"),
    [
        ((6, 8, 3), (3, 6, 8)),
        ((3, 6, 8), (3, 6, 8)),
        ((6, 8), (1, 6, 8)),
        ((2, 6, 8, 3), (6, 6, 8)),
    ],
)
def test_images_get_their_channels_first(shape, seen):
    assert network_inputs(spaces.Box(0, 255, shape, np.uint8))(np.ones(shape)).shape == seen


def test_every_discrete_observation_has_a_row_of_its_own():
    parts = spaces.Discrete(2, start=-1), spaces.MultiDiscrete([3, 2], start=[1, 0])
    index = StateIndices(spaces.Tuple(parts))
    rows = [index((a, [b, c])) for a, b, c in itertools.product((-1, 0), (1, 2, 3), (0, 1))]
    assert rows == list(range(12)) == list(range(index.space.n))


@pytest.mark.parametrize("adapter", [StateIndices, network_inputs])
@pytest.mark.parametrize("observation", [-1, 3, 0.5, (1, {}), "a"])
def test_an_observation_outside_a_discrete_space_is_refused(adapter, observation):
    with pytest.raises(ValueError, match="does not fit"):
        adapter(spaces.Discrete(3))(observation)


def test_the_normaliser_has_the_moments_of_all_it_has_seen():
    data = np.random.default_rng(0).normal([1e4, -3], [0.1, 5], (100, 2)).astype(np.float32)
    normalizer = Normalizer((2,), clip=3)
    for batch in np.split(data, [1, 2, 40]):
        normalizer.update(batch)
    assert_allclose(normalizer.mean, data.astype(float).mean(0))
    assert_allclose(normalizer.variance, data.astype(float).var(0))
    assert normalizer(np.array([[0, 1e9]])).tolist() == [[-3, 3]]
    assert normalizer.count == 100


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (spaces.Box(0, 10, (3,), np.uint8), [0, 7, 10]),
        (spaces.Box(-np.inf, np.inf, (3,)), [-5, 0.38, 5]),
        (spaces.Box(0, np.inf, (3,)), [0, 0.38, 5]),
    ],
)
def test_a_gaussians_sample_is_stretched_only_between_finite_bounds(space, expected):
    action = GaussianActions(space)(np.array([-5, 0.38, 5]))
    assert space.contains(action)
    assert action.tolist() == pytest.approx(expected)
