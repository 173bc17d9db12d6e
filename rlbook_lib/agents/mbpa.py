"""Memory-based parameter adaptation (Sprechmann et al., 2018). It is a classifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from rlbook_lib import equations as library
from rlbook_lib._validation import Count, NonNegative, Positive, Whole, checked
from rlbook_lib.adapters.examples import checked_keys, checked_labels, require_one_kind
from rlbook_lib.core.history import History
from rlbook_lib.core.learner import Learner
from rlbook_lib.core.replaceable import Equation
from rlbook_lib.core.runtime import torch_seeded_by, torch_threads
from rlbook_lib.core.settings import CheckedSettings
from rlbook_lib.memory.episodic import EpisodicMemory, WritePolicy
from rlbook_lib.networks.layers import mlp

Method = Literal["adapt", "network", "vote", "random"]
COPIED_WEIGHTS = 2**20  # at most, in the copies that adapt side by side: they stay in the cache
QUERIES_AT_ONCE = 256


@dataclass(frozen=True, kw_only=True)
class MbPASettings(CheckedSettings):
    hidden: tuple[Count, ...] = (100,)  # the widths of the hidden layers
    learning_rate: Positive = 1e-3  # Adam's step size
    batch_size: Count = 32  # the new examples in each minibatch
    # The passes over the examples of each `partial_fit`. The memory is offered each one once.
    n_epochs: Count = 1
    threads: Count = 1  # PyTorch's threads

    memory_size: Whole = 5_000  # the capacity of the episodic memory
    # "reservoir" holds a uniform sample of all examples. Otherwise a new example replaces the
    # "oldest", a "random" one, or the one least recently written or replayed ("lru").
    write_policy: WritePolicy = "reservoir"
    # With "oldest" or "lru", being found as a neighbour makes an entry new again.
    neighbour_reads: bool = False
    replay_size: Whole = 0  # the remembered examples that join each minibatch

    n_neighbours: Count = 8  # the nearest neighbours to which the network is adapted
    softening: Positive = 1e-3  # ε in a neighbour's unnormalised weight, 1 / (ε + distance²)
    adaptation_steps: Whole = 10  # the gradient steps of local adaptation
    adaptation_rate: Positive = 0.05  # the size of those steps
    adaptation_pull: NonNegative = 0.0  # the precision of the prior about the trained weights

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.neighbour_reads and self.write_policy not in ("oldest", "lru"):
            raise ValueError(
                f"neighbour_reads refreshes ages, which {self.write_policy!r} ignores. Set "
                "write_policy to 'oldest' or 'lru'."
            )
        if self.adaptation_rate * self.adaptation_pull > 1:
            raise ValueError(
                "adaptation_rate × adaptation_pull is above 1, so a step would overshoot the "
                "trained weights. Lower one of them."
            )


class MbPA(Learner):
    """Memory-based parameter adaptation (Sprechmann et al., 2018), which is a classifier.

    It has a network and an episodic memory, and scikit-learn's `partial_fit`, `predict` and
    `score`. x has an example in each row, of any shape. Labels may be numbers or strings, and
    new ones may come at any time. Scale x to about unit size.

    Args:
        embedding: A fixed function from a batch of examples to their keys. The memory holds
            keys, and the network reads them. Without one, a key is the example itself.
        equations: Your own functions, by the names of the equations that they replace.
    """

    settings_class = MbPASettings
    EQUATIONS = (library.neighbour_weights, library.neighbour_loss, library.adaptation_step)
    TRANSIENT = ("_embedding", "_classes", "_key_size")
    settings: MbPASettings
    network: nn.Sequential
    memory: EpisodicMemory

    def __init__(
        self,
        seed: int = 0,
        device: str | torch.device = "cpu",
        *,
        embedding: Callable[[Any], Any] | None = None,
        equations: Mapping[str, Equation] | None = None,
        **settings: Any,
    ) -> None:
        if "network" in settings:
            raise TypeError(
                "MbPA adapts copies of its own output network, which grows with the classes. "
                "Give your network as embedding=, and MbPA's will read its outputs."
            )
        super().__init__(seed, device, equations=equations, **settings)
        self._embedding = embedding
        self.rng, self.history = np.random.default_rng(self.seed), History(1_000)
        self._classes: list[Any] = []
        self._key_size: int | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return np.array(self._classes)

    def partial_fit(self, x: Any, y: Any, classes: Any = None) -> "MbPA":
        """Train on these, then offer them to the memory. `classes` can name more labels."""
        keys = self._keys(x)
        labels = self._admit(self._labels(y, len(keys)), classes, keys.shape[1])
        with torch_threads(self.settings.threads):
            for _ in range(self.settings.n_epochs):
                order, size = self.rng.permutation(len(keys)), self.settings.batch_size
                for batch in np.split(order, range(size, len(order), size)):
                    self.update(keys[batch], labels[batch])
        self.memory.write(keys, labels, self.rng)
        return self

    def remember(self, x: Any, y: Any) -> "MbPA":
        """Offer examples to the memory, with no training. The next prediction can use them."""
        keys = self._keys(x)
        labels = self._admit(self._labels(y, len(keys)), None, keys.shape[1])
        self.memory.write(keys, labels, self.rng)
        return self

    def update(self, keys: np.ndarray, labels: np.ndarray) -> None:
        settings, memory = self.settings, self.memory
        self._steps += len(keys)  # a step is one new example trained on
        if settings.replay_size and len(memory):
            slots = memory.draw(settings.replay_size, self.rng)
            keys = np.concatenate([keys, memory.keys[slots]])
            labels = np.concatenate([labels, memory.labels[slots]])
        loss = nn.functional.cross_entropy(
            self.network(self.to_tensor(keys)), self.to_tensor(labels)
        )
        self.gradient_step(self.optimizer, loss)
        self.log_metrics({"loss": loss})

    @torch.enable_grad()
    def adapt(self, queries: Tensor, keys: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        """(B, C) logits. Each query has a copy of the network, fitted to its K neighbours."""
        rate, pull = self.settings.adaptation_rate, self.settings.adaptation_pull
        originals = [each.detach().expand(len(queries), *each.shape) for each in self._weights]
        copies = originals
        for _ in range(self.settings.adaptation_steps):
            copies = [each.detach().requires_grad_() for each in copies]
            losses = self.equations.neighbour_loss(_run(copies, keys), labels, weights)
            gradients = torch.autograd.grad(losses.sum(), copies)  # the copies do not mix
            with torch.no_grad():
                parts = zip(copies, originals, gradients, strict=True)
                copies = [self.equations.adaptation_step(*part, rate, pull) for part in parts]
        return _run(copies, queries[:, None])[:, 0]

    def predict_proba(self, x: Any, method: Method = "adapt") -> np.ndarray:
        """(B, C) probabilities of `classes_`. The weights are left as they were.

        Args:
            method: "adapt" fits a copy to the nearest examples, and "random" to random ones.
                "network" uses no memory, and "vote" only the neighbours' weighted labels.
        """
        method = checked("method", method, Method)
        self._require_fitted()
        if method == "vote" and not len(self.memory):
            raise ValueError("A vote needs a memory. Give memory_size above 0.")
        keys, rng = self._keys(x), np.random.default_rng(self.seed)
        batches = np.split(keys, range(QUERIES_AT_ONCE, len(keys), QUERIES_AT_ONCE))
        with torch_threads(self.settings.threads), torch.inference_mode(False), torch.no_grad():
            result = torch.cat([self._probabilities(each, method, rng) for each in batches])
        if not result.isfinite().all():
            raise FloatingPointError(
                "Adapting diverged. Lower adaptation_rate, or scale x down."
            )
        return result.numpy(force=True)

    def predict(self, x: Any, method: Method = "adapt") -> np.ndarray:
        best = self.predict_proba(x, method).argmax(axis=1)
        return self.classes_[best]

    def score(self, x: Any, y: Any, method: Method = "adapt") -> float:
        """The accuracy: the fraction of x that is given its label in y."""
        labels = self._labels(y, len(x))
        return float(np.mean(self.predict(x, method) == labels))

    def neighbours(self, x: Any) -> np.ndarray:
        """(B, K): the rows of `memory.keys` that are nearest each example."""
        self._require_fitted()
        return self.memory.nearest(self._keys(x), self.settings.n_neighbours)

    def _probabilities(
        self, batch: np.ndarray, method: Method, rng: np.random.Generator
    ) -> Tensor:
        memory, count, queries = self.memory, self.settings.n_neighbours, self.to_tensor(batch)
        if method == "network" or not len(memory):
            return self.network(queries).softmax(dim=1)
        if method == "random":
            slots = rng.integers(len(memory), size=(len(batch), count))
        else:
            slots = memory.nearest(batch, count)
        keys, labels = self.to_tensor(memory.keys[slots]), self.to_tensor(memory.labels[slots])
        distance = (keys - queries[:, None]).square().sum(dim=2)
        weights = self.equations.neighbour_weights(distance, self.settings.softening)
        if method == "vote":
            return weights.new_zeros(len(batch), len(self._classes)).scatter_add(
                1, labels, weights
            )
        size = max(COPIED_WEIGHTS // sum(each.numel() for each in self._weights), 1)
        groups = zip(
            *(each.split(size) for each in (queries, keys, labels, weights)), strict=True
        )
        return torch.cat([self.adapt(*group) for group in groups]).softmax(dim=1)

    def _content(self, parts: Mapping[str, Any]) -> dict[str, Any]:
        spaces = {"key_size": self._key_size, "classes": self._classes}
        embedded = self._embedding is not None
        return super()._content(parts) | {"spaces": spaces, "embedded": embedded}

    def _restore(self, content: dict[str, Any]) -> None:
        key_size, classes = content["spaces"]["key_size"], content["spaces"]["classes"]
        if key_size is not None:
            self._admit(np.array(classes[:0]), classes, key_size)
        super()._restore(content)

    @property
    def _weights(self) -> list[nn.Parameter]:
        return list(self.network.parameters())

    def _require_fitted(self) -> None:
        if self._key_size is None:
            raise ValueError("Nothing has been learned yet. Call partial_fit(x, y) first.")

    def _keys(self, x: Any) -> np.ndarray:
        if isinstance(self._embedding, nn.Module):
            x = torch.as_tensor(x, dtype=torch.float32, device=self.device)
        with torch.no_grad():
            keys = x if self._embedding is None else self._embedding(x)
        return checked_keys(keys, self._key_size)

    def _labels(self, y: Any, count: int) -> np.ndarray:
        return checked_labels(y, count, self._classes)

    def _admit(self, y: np.ndarray, classes: Any, key_size: int) -> np.ndarray:
        """The labels as positions in `classes_`, after making room for any new ones."""
        settings = self.settings
        named = [*np.ravel([] if classes is None else classes).tolist(), *np.unique(y).tolist()]
        known = list(dict.fromkeys([*self._classes, *named]))
        require_one_kind(known)
        if self._key_size is None:
            how = settings.write_policy, settings.neighbour_reads
            self.memory = EpisodicMemory(settings.memory_size, key_size, *how)
        if len(known) > len(self._classes):
            with torch_seeded_by(self.rng):
                wider = mlp([key_size, *settings.hidden, len(known)]).to(self.device)
            if self._key_size is not None:
                for new, old in zip(wider.parameters(), self._weights, strict=True):
                    new.data[: len(old)] = old.data
            self.network, self.optimizer = wider, self.make_optimizer(wider.parameters())
        self._classes, self._key_size = known, key_size
        positions = {label: position for position, label in enumerate(known)}
        return np.array([positions[label] for label in y.tolist()], np.int64)


def _run(copies: list[Tensor], x: Tensor) -> Tensor:
    """B copies of an MLP, as weights and biases in turn, each on its own (B, K, ·) inputs."""
    for depth, (weight, bias) in enumerate(zip(copies[::2], copies[1::2], strict=True)):
        x = (weight @ (x.relu() if depth else x).mT).mT + bias[:, None]
    return x
