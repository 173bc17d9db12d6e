import copy
import json
from pathlib import Path

import numpy as np
import pytest
import torch

import rlbook_lib as rl
from rlbook_lib.core.checkpoint import VERSION
from tests.environments import weights

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=120)
X = 2 * np.eye(4)[Y] + RNG.normal(0, 0.4, (120, 4))
METHODS = ["adapt", "network", "vote", "random"]


def fitted(x=X, y=Y, **settings):
    settings = {"hidden": (8, 6), "learning_rate": 0.02, "n_epochs": 5, **settings}
    return rl.MbPA(**settings).partial_fit(x, y)


@pytest.mark.parametrize("pull", [0, 2])
def test_a_prediction_is_that_of_a_copy_that_sgd_has_fitted_to_the_neighbours(pull):
    model = fitted(n_epochs=1, n_neighbours=5, adaptation_rate=0.3, adaptation_pull=pull)
    queries = RNG.normal(size=(7, 4))
    for query, batched in zip(queries, model.predict_proba(queries), strict=True):
        distance = np.square(X - query).sum(axis=1)
        near = distance.argsort()[:5]
        closeness = torch.tensor(1 / (1e-3 + distance[near]))
        network = copy.deepcopy(model.network).double()
        optimizer = torch.optim.SGD(network.parameters(), 0.3)
        for _ in range(10):
            logits = network(torch.tensor(X[near]))
            losses = torch.nn.functional.cross_entropy(
                logits, torch.tensor(Y[near]), reduction="none"
            )
            moved = torch.cat([each.ravel() for each in network.parameters()]) - weights(
                model.network
            )
            optimizer.zero_grad()
            (closeness @ losses / closeness.sum() + pull / 2 * moved.square().sum()).backward()
            optimizer.step()
        expected = network(torch.tensor(query)).softmax(dim=0).detach()
        np.testing.assert_allclose(batched, expected, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_predicting_leaves_the_weights_and_later_training_unchanged(method):
    model, untouched = fitted(), fitted()
    first = model.predict_proba(X, method)
    assert torch.equal(weights(model.network), weights(untouched.network))
    with torch.inference_mode():
        assert np.array_equal(first, model.predict_proba(X, method))
    for each in (model, untouched):
        each.partial_fit(X, Y)
    assert torch.equal(weights(model.network), weights(untouched.network))


def test_a_vote_is_weighted_by_closeness():
    model = fitted([[0], [1], [3], [9]], ["a", "b", "b", "c"], n_neighbours=3, softening=1)
    np.testing.assert_allclose(model.predict_proba([[0]], "vote"), [[1 / 1.6, 0.6 / 1.6, 0]])
    assert model.neighbours([[2.9]]).tolist() == [[2, 1, 0]]


def test_adapting_and_replay_each_recall_a_class_that_the_network_forgets():
    old = Y == 0
    settings = {"n_epochs": 30, "hidden": (32,), "adaptation_rate": 0.3}
    plain, replaying = (
        fitted(X[old], Y[old], replay_size=size, **settings).partial_fit(X[~old], Y[~old])
        for size in (0, 8)
    )
    assert plain.score(X[old], Y[old], "network") < 0.3
    assert plain.score(X[old], Y[old]) > 0.9
    assert replaying.score(X[old], Y[old], "network") > 0.9


def held_after(policy, use, **settings):
    """A memory of 0, 1 and 2, in which `use` may touch 0, before 3 and 4 are written."""
    model = fitted([[0], [1], [2]], [0, 1, 2], memory_size=3, write_policy=policy, **settings)
    use(model)
    model.partial_fit([[3], [4]], [0, 0])
    return sorted(model.memory.keys.ravel())


def replay_the_first(model):
    model.memory.draw(1, type("Fixed", (), {"integers": lambda *_, size: np.array([0])})())


@pytest.mark.parametrize(
    ("policy", "reads", "after_replay", "after_prediction"),
    [
        ("oldest", False, 2, 2),
        ("oldest", True, 2, 0),
        ("lru", False, 0, 2),
        ("lru", True, 0, 0),
    ],
)
def test_what_makes_an_entry_new_again(policy, reads, after_replay, after_prediction):
    settings = {"neighbour_reads": reads, "n_neighbours": 1}
    assert held_after(policy, replay_the_first, **settings) == [after_replay, 3, 4]
    survivors = held_after(policy, lambda model: model.predict([[0.1]]), **settings)
    assert survivors == [after_prediction, 3, 4]


@pytest.mark.parametrize(
    ("policy", "mean_age"), [("oldest", 200), ("random", 400), ("reservoir", 2000)]
)
def test_how_far_back_each_policy_remembers(policy, mean_age):
    age = np.arange(4000)[::-1, None]
    model = fitted(age, age[:, 0] % 2, memory_size=400, write_policy=policy, batch_size=4000)
    assert model.memory.keys.mean() == pytest.approx(mean_age, rel=0.12)
    assert np.array_equal(model.memory.keys[:, 0] % 2, model.memory.labels)


def test_a_readers_arrays_of_any_shape_and_type_with_labels_that_come_late():
    names, images = np.array(["owl", "cat", "eel"])[Y], X.reshape(-1, 2, 2)
    model = fitted(images[Y < 2].tolist(), names[Y < 2].tolist())
    before = model.network(torch.tensor(X, dtype=torch.float32))
    model._admit(names[:0], ["eel"], 4)
    torch.testing.assert_close(
        model.network(torch.tensor(X, dtype=torch.float32))[:, :2], before
    )
    model.partial_fit(torch.tensor(images), names)
    assert model.classes_.tolist() == ["cat", "owl", "eel"]
    assert model.score(images, names) > 0.95


def test_with_no_memory_or_a_small_one_it_still_predicts():
    empty = fitted(memory_size=0, write_policy="random", replay_size=4)
    assert np.array_equal(empty.predict_proba(X), empty.predict_proba(X, "network"))
    assert fitted(X[:2], Y[:2]).predict(X).shape == (120,)


def test_neighbours_are_right_far_from_the_origin_and_remembering_trains_nothing():
    model = rl.MbPA(n_neighbours=1).remember(X + 10_000, Y)
    assert model.neighbours(X + 10_000).ravel().tolist() == list(range(120))
    assert (model.steps, model.score(X + 10_000, Y, "vote")) == (0, 1)


def test_a_torch_layer_can_be_the_embedding():
    assert fitted(embedding=torch.nn.Softmax(dim=1)).score(X, Y) > 0.95


def test_the_seed_fixes_it_and_torchs_generator_is_not_moved():
    before = torch.get_rng_state()
    first, again, other = (weights(fitted(seed=seed).network) for seed in (0, 0, 1))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_a_loaded_one_goes_on_exactly_and_needs_its_embedding(tmp_path):
    def embedding(x):
        return np.tanh(x)[:, :3]

    names = np.array(["x", "y", "z"])[Y]
    model = fitted(
        X, names, embedding=embedding, memory_size=50, write_policy="lru", replay_size=4
    )
    model.save(tmp_path / "model")
    loaded = rl.load(tmp_path / "model", embedding=embedding)
    for each in (model, loaded):
        each.partial_fit(X[:40], names[:40])
    assert np.array_equal(model.predict_proba(X), loaded.predict_proba(X))
    assert (loaded.memory.keys.shape, loaded.predict(X[:1])) == ((50, 3), names[0])
    with pytest.raises(ValueError, match="with an embedding"):
        rl.load(tmp_path / "model")


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_released_format_opens_whole_and_trains_on(version):
    folder = Path(__file__).parents[1] / "fixtures" / f"checkpoint_v{version}"
    expected = json.loads((folder / "expected.json").read_text())["MbPA"]
    model = rl.load(folder / "MbPA.rlbook")
    np.testing.assert_allclose(model.predict_proba(expected["x"]), expected["outputs"], 1e-3)
    assert (model.classes_.tolist(), len(model.memory)) == (
        expected["classes"],
        expected["held"],
    )
    assert model.partial_fit(expected["x"], expected["classes"]).steps > expected["steps"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: rl.MbPA(n_neighbors=3), "Did you mean 'n_neighbours'"),
        (lambda _: rl.MbPA(write_policy="resevoir"), "Did you mean 'reservoir'"),
        (lambda _: rl.MbPA(neighbour_reads=True), "'oldest' or 'lru'"),
        (lambda _: rl.MbPA(adaptation_pull=99), "overshoot"),
        (lambda _: rl.MbPA().predict(X), "partial_fit"),
        (lambda _: fitted(memory_size=0).predict(X, "vote"), "needs a memory"),
        (lambda model: model.predict(X, "adpat"), "Did you mean 'adapt'"),
        (lambda model: model.predict(X[0]), r"x\[None\]"),
        (lambda model: model.partial_fit(X[:, :2], Y), r"shape \(any, 4\)"),
        (lambda model: model.partial_fit(X * np.nan, Y), "not finite"),
        (lambda model: model.partial_fit(X, Y[:5]), "one label for each of the 120"),
        (lambda model: model.partial_fit(X, np.eye(3)[Y]), "argmax"),
        (lambda model: model.partial_fit(X, X[:, 0]), "fractions"),
        (lambda model: model.partial_fit(X, X[:, 0].astype(object)), "fractions"),
        (lambda model: model.score(X, Y.astype(str)), "mix strings and numbers"),
        (lambda _: rl.MbPA().neighbours(X), "partial_fit"),
        (lambda model: model.partial_fit(X, Y.astype(str)), "mix strings and numbers"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    model = fitted(n_epochs=1)
    before = model.predict_proba(X[:3])
    with pytest.raises((TypeError, ValueError), match=message):
        call(model)
    assert np.array_equal(before, model.predict_proba(X[:3]))
