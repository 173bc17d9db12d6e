"""The calls that every agent shares. The algorithms themselves are in the other files."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch

from rlbook_lib._files import PathLike
from rlbook_lib._messages import suggest
from rlbook_lib._validation import Whole, checked
from rlbook_lib.adapters.actions import ActionAdapter, DiscreteActions
from rlbook_lib.adapters.normalizer import Normalizer
from rlbook_lib.adapters.observations import ObservationAdapter, network_inputs
from rlbook_lib.adapters.source import EnvLike, EnvSource, UnsuitedError
from rlbook_lib.core.callbacks import CallbackLike, as_callbacks
from rlbook_lib.core.checkpoint import write_checkpoint
from rlbook_lib.core.collector import Collector
from rlbook_lib.core.history import History
from rlbook_lib.core.interrupts import deferred_interrupt
from rlbook_lib.core.keep_best import BestPolicy
from rlbook_lib.core.registry import with_alternatives
from rlbook_lib.core.replaceable import Equation, choose_equations
from rlbook_lib.core.runtime import resolve_device, torch_seeded_by, torch_threads
from rlbook_lib.core.schedule import Schedule
from rlbook_lib.core.settings import NetworkSettings, Settings
from rlbook_lib.core.state import restore, state_of
from rlbook_lib.memory.replay import ReplayBuffer
from rlbook_lib.memory.transitions import Transitions

AgentT = TypeVar("AgentT", bound="Agent")
CPU = torch.device("cpu")


class Agent(ABC):
    """An algorithm bound to an environment.

    Args:
        env: A Gymnasium id, a function that makes an environment, or one environment.
        seed: Fixes the whole run. The global generators are neither read nor moved.
        device: "cpu", "cuda", or "auto" for a GPU where there is one.
        equations: Your own functions, by the names of the equations that they replace.
        **settings: Any field of the agent's settings.
    """

    _SETTINGS: ClassVar[type[Settings]]
    _EQUATIONS: ClassVar[Sequence[Equation]]
    _TUNED: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    _OBSERVATIONS: ClassVar[Callable[..., ObservationAdapter]] = network_inputs
    _ACTIONS: ClassVar[Callable[..., ActionAdapter]] = DiscreteActions
    _OPTIONS: ClassVar[Sequence[str]] = ()  # the keywords that `policy` and `_values` add
    _DRAWS_FOR_EACH_EPISODE: ClassVar[bool] = False  # so exploring ones cannot share a policy

    settings: Settings
    normalizer: Normalizer | None = None
    replay: ReplayBuffer | None = None
    _unseen: np.ndarray | None = None

    def __init__(
        self,
        env: EnvLike,
        seed: int = 0,
        device: str | torch.device = "cpu",
        *,
        equations: Mapping[str, Equation] | None = None,
        **settings: Any,
    ) -> None:
        kind = type(self)
        self.settings = given = kind._SETTINGS.from_keywords(kind.__name__, settings)
        self.equations = choose_equations(kind.__name__, kind._EQUATIONS, equations or {})
        self._replacements = dict(equations or {})
        self._replaced = sorted(self._replacements)
        self.seed = checked("seed", seed, Whole)
        self.device = resolve_device(device)
        self._threads = given.threads

        streams = np.random.default_rng(self.seed).spawn(5)
        self.rng, self._act_rng, self._env_rng, weights_rng, best_rng = streams
        try:
            source = EnvSource(env, kind._OBSERVATIONS, kind._ACTIONS)
        except UnsuitedError as error:
            raise with_alternatives(error, Agent) from None
        self._bind(source, int(best_rng.integers(2**63)))
        if given.keep_best:
            self._source.another().close()  # so that it fails now, and not mid-run
        observations: Any = self._source.observations.space
        if isinstance(given, NetworkSettings) and given.normalize_observations:
            self.normalizer = Normalizer(observations.shape, given.clip_observations)
        with torch_seeded_by(weights_rng):
            self._build(observations, self._source.actions.space)

    @classmethod
    def tuned(cls: type[AgentT], env: str, seed: int = 0, **overrides: Any) -> AgentT:
        """The agent with the book's settings for this task. Takes `device` and `equations`."""
        if not isinstance(env, str) or env not in cls._TUNED:
            raise ValueError(
                f"{cls.__name__} has no tuned settings for {env!r}. {suggest(env, cls._TUNED)} "
                f"For any other task, call {cls.__name__}(env, **settings)."
            )
        return cls(env, seed, **{**cls._TUNED[env], **overrides})

    @property
    def steps(self) -> int:
        """The transitions collected so far, summed over environments."""
        return self._collector.steps

    @property
    def learning_rate(self) -> float:
        """The rate for the latest rollout, which falls to zero if it is annealed."""
        progress = self._schedule.progress(self._schedule.round_began)
        return self.settings.learning_rate * (1 - progress * self.settings.anneal_learning_rate)

    def learn(
        self,
        steps: int | None = None,
        callback: CallbackLike | Sequence[CallbackLike] | None = None,
    ) -> History:
        """Train up to `settings.total_steps`, or for `steps` more, and return the history.

        Ctrl-C finishes the round in hand and then raises `KeyboardInterrupt`; the agent can
        act, be saved, and learn on.
        """
        callbacks = as_callbacks(callback)
        last_step = self._schedule.plan(self.steps, steps)
        if steps is None and last_step == self.steps:
            warnings.warn(
                f"The agent has already taken its {self.steps:,} steps, so learn() did "
                "nothing. Call learn(n) for n more, or make a new agent to start again.",
                stacklevel=2,
            )
        with ExitStack() as stack:
            stack.enter_context(torch_threads(self._threads))
            stack.enter_context(self._collector.in_use())
            interrupted = stack.enter_context(deferred_interrupt())
            for watcher in callbacks:
                watcher.on_start(self, last_step)
                stack.callback(watcher.on_end, self)
            while self.steps < last_step and not interrupted.is_set():
                self._advance()
                verdicts = [watcher.on_step(self) for watcher in callbacks]
                if any(verdict is False or verdict is np.False_ for verdict in verdicts):
                    break
        self._schedule.overran(self.steps - last_step)
        return self.history

    def act(self, observation: Any, explore: bool = False, **options: Any) -> Any:
        """The greedy action, in the environment's own space; `explore` acts as in training.

        An agent that knows several tasks takes `options`, such as `task=`.
        """
        policy = self._policy_with(self._act_rng, explore, options)
        return self._source.actions(policy(self._batch([observation]))[0])

    def value(self, observation: Any, **options: Any) -> float:
        """The agent's estimate of the discounted return from here, in reward units."""
        return float(self._values(self._batch([observation]), **self._known(options))[0])

    def save(self, path: PathLike, replay: bool = False) -> None:
        """Write one file that `rl.load` opens. `replay` includes the replay buffer."""
        write_checkpoint(path, self._content(replay and self.replay is not None))

    def close(self) -> None:
        """Close the agent's environments and worker processes."""
        self._collector.stop()
        self._source.close()

    def __repr__(self) -> str:
        env = repr(self._source.id) if self._source.id else "..."
        return f"{type(self).__name__}({env}, seed={self.seed}) after {self.steps:,} steps"

    # What an algorithm supplies. Observations and actions here are in the agent's own form.

    @abstractmethod
    def _build(self, observations: Any, actions: Any) -> None:
        """Make the tables, networks and optimisers for these spaces."""

    @abstractmethod
    def policy(self, observations: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """A batch of actions: exploring with `rng`, or greedy if it is None."""

    @abstractmethod
    def iterate(self) -> None:
        """One round: collect a rollout, and learn from it."""

    @abstractmethod
    def _values(self, observations: np.ndarray) -> np.ndarray: ...

    def _models(self) -> dict[str, Any]:
        """What the policy is made of. A checkpoint stores each under its attribute's name."""
        return self._attributes(torch.nn.Module)

    def _on_restart(self) -> None:
        """The episodes in progress were dropped, and new ones have begun."""
        if self.replay is not None:
            self.replay.cut_episodes()

    # What an algorithm can call.

    @property
    def _observations(self) -> np.ndarray:
        return self._collector.observations

    def _step(self, actions: np.ndarray) -> Transitions:
        step = self._collector.step(actions)
        if self.normalizer is not None:
            self.normalizer.update(step.observation)
            if getattr(self.settings, "hindsight", None):  # or new goals would be clipped
                goals, met = self._source.goals, step.next_observation.copy()
                met[:, goals.desired] = met[:, goals.achieved]
                self.normalizer.update(met)
        return step

    def _normalize_later(self, observations: np.ndarray) -> None:
        """The normaliser will take these in when this round's learning is done."""
        self._unseen = observations

    def _refuse_unused(self, equation: str, setting: str) -> None:
        """Call where `setting` has switched `equation` off, in case the reader replaced it."""
        if equation in self._replaced:
            value = getattr(self.settings, setting)
            raise ValueError(
                f"With {setting}={value!r}, your {equation} is unused. Change {setting}."
            )

    def _every(self, interval: int) -> bool:
        """Whether the latest rollout reached a multiple of `interval` steps."""
        return self._schedule.crossed(self.steps, interval)

    def _inputs(self, observations: np.ndarray) -> torch.Tensor:
        """Raw observations as a network's input, under today's statistics."""
        normalize = self.normalizer or np.asarray
        return self._on_device(normalize(observations))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        array = np.asarray(array)
        floats = array.dtype.kind == "f"
        return self._on_device(array.astype(np.float32, copy=False) if floats else array)

    def _on_device(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self.device == CPU else tensor.to(self.device)

    def _batch(self, observations: Iterable[Any]) -> np.ndarray:
        if not np.iterable(observations):
            raise TypeError(f"Give a batch of observations. For one, write [{observations!r}].")
        space: Any = self._source.observations.space
        batch = [self._source.observations(observation) for observation in observations]
        return np.array(batch, space.dtype).reshape(-1, *space.shape)

    # The rest is bookkeeping.

    def _bind(self, source: EnvSource, evaluation_seed: int) -> None:
        """Begin a run in this environment, with no steps taken."""
        given, self._source = self.settings, source
        self.history = History(given.log_interval)
        self._collector = Collector(
            source, given.n_envs, given.workers, self._env_rng, self.history
        )
        self._schedule = Schedule(given.total_steps, given.rollout, given.anneal_learning_rate)
        self._best = BestPolicy(evaluation_seed)

    def _advance(self) -> None:
        self._schedule.round_began, self._unseen = self.steps, None
        try:
            self._begin_round()
            self.iterate()
        except BaseException:
            self._collector.stop(force=True)  # some environments may be a step ahead
            raise
        if self.normalizer is not None and self._unseen is not None:
            self.normalizer.update(self._unseen)
        if self.settings.keep_best:
            self._best.review(self, self._schedule)

    def _begin_round(self) -> None:
        if not self._collector.running:
            self._collector.start()
            self._on_restart()

    def _policy_with(
        self, rng: np.random.Generator, explore: bool, options: Mapping[str, Any]
    ) -> Callable[[np.ndarray], np.ndarray]:
        options = self._known(options)
        return lambda batch: self.policy(batch, rng if explore else None, **options)

    def _known(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        for name in options.keys() - set(self._OPTIONS):
            advice = suggest(name, self._OPTIONS) if self._OPTIONS else "Leave it out."
            raise TypeError(f"{type(self).__name__} takes no {name}= here. {advice}")
        return options

    def _attributes(self, kind: type) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, kind)}

    def _source_for(self, env: EnvLike | None, task: Any = None) -> EnvSource:
        """`task` matters only to an agent whose tasks have environments of their own."""
        if env is None:
            return self._source
        source = EnvSource(env, type(self)._OBSERVATIONS, type(self)._ACTIONS)
        source.require_sizes(self._source.describe())
        return source

    def _policy_parts(self) -> dict[str, Any]:
        normalizer = {} if self.normalizer is None else {"normalizer": self.normalizer}
        return {**self._models(), **normalizer}

    def _parts(self, replay: bool) -> dict[str, Any]:
        return {
            **self._policy_parts(),
            **self._attributes(torch.optim.Optimizer),
            **({"replay": self.replay} if replay else {}),
            "history": self.history,
            "schedule": self._schedule,
            "best": self._best,
            "rng": self.rng,
            "act_rng": self._act_rng,
            "env_rng": self._env_rng,
        }

    def _content(self, replay: bool) -> dict[str, Any]:
        return {
            "agent": checkpoint_name(type(self)),
            "env": self._source.id,
            "spaces": self._source.describe(),
            "seed": self.seed,
            "settings": asdict(self.settings),
            "equations": self._replaced,
            "steps": self.steps,
            "state": state_of(self._parts(replay)),
        }

    def _restore(self, content: dict[str, Any]) -> None:
        self._collector.steps = content["steps"]
        self._schedule.round_began = max(self.steps - self.settings.rollout, 0)
        restore(self._parts("replay" in content["state"]), content["state"])


def checkpoint_name(kind: type) -> str:
    """A reader's class keeps its module's name, so that it never passes for one of ours."""
    ours = kind.__module__.startswith("rlbook_lib.")
    return kind.__name__ if ours else f"{kind.__module__}.{kind.__qualname__}"
