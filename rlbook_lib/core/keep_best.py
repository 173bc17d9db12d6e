"""The `keep_best` setting: remember the best policy seen, and go back to it at the end."""

import copy
import math
from typing import TYPE_CHECKING, Any

from rlbook_lib.core.evaluation import evaluate
from rlbook_lib.core.schedule import Schedule

if TYPE_CHECKING:
    from rlbook_lib.core.agent import Agent


class BestPolicy:
    def __init__(self, seed: int) -> None:
        self.seed = seed  # every candidate plays the same episodes, so the comparison is fair
        self.score = -math.inf
        self.policy: dict[str, Any] | None = None

    def review(self, agent: "Agent", schedule: Schedule) -> None:
        """Call after each rollout. The best is restored once; later training is left alone."""
        left = schedule.steps_left(agent.steps)
        due = left > 0 and schedule.crossed(agent.steps, agent.settings.eval_interval)
        finishing = left <= 0 < schedule.steps_left(schedule.round_began)
        if due or finishing:
            score = float(evaluate(agent, agent.settings.eval_episodes, self.seed).mean())
            agent.history.add(agent.steps, "eval_return", score)
            if score >= self.score:  # a tie goes to the policy that trained for longer
                self.score, self.policy = score, copy.deepcopy(agent._policy_state())
        if finishing and self.policy is not None:
            agent._load_policy_state(self.policy)

    def state_dict(self) -> dict[str, Any]:
        return {"score": self.score, "policy": self.policy}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.score, self.policy = state["score"], state["policy"]
