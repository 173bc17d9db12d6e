"""Typical bugs, planted in the projects' solutions, and what the agents then learn.

Training them all takes about ten minutes, so the results are kept in planted_bugs.json. After a
change to the bugs or the probes, run `python -m tests.exercises.planted_bugs` to record them.
"""

import inspect
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlbook_lib.exercises.catalogue import PROJECT_CHECKS
from rlbook_lib.exercises.checking import trials

FILE = Path(__file__).with_suffix(".json")
SEEDS = (0, 2)


class Bug(NamedTuple):
    right: str
    wrong: str
    hint: str | None  # words from the only hint that is true of it, or None if none is


AFTER_RESET = "env.reset()[0] if truncated else next_state"
TARGET = "target = value + advantage"
BUGS = {
    "dqn: no mask": Bug("gamma * mask *", "gamma *", "bootstraps after termination"),
    "dqn: inverted mask": Bug("not terminated", "terminated", "mask is inverted"),
    "dqn: no discount": Bug("gamma * mask *", "mask *", "does not discount"),
    "dqn: fixed gamma": Bug("r + gamma *", "r + 0.99 *", "a constant of your own"),
    "dqn: no bootstrap": Bug(
        "r + gamma * mask * target(next_s).amax(dim=1)", "r", "leaves that value out"
    ),
    "dqn: frozen target": Bug(
        "target.load_state_dict(online.state_dict())", "pass", "never updated"
    ),
    "dqn: truncation masked": Bug(
        "not terminated", "not (terminated or truncated)", "truncation as termination"
    ),
    "dqn: reset observation": Bug(
        "= next_state, not", f"= {AFTER_RESET}, not", "before env.reset()"
    ),
    "dqn: same state": Bug("target(next_s)", "target(s)", "from the same state"),
    "dqn: mean": Bug("amax(dim=1)", "mean(dim=1)", "averages over"),
    "dqn: min": Bug("amax(dim=1)", "amin(dim=1)", "the worse of"),
    "dqn: batch max": Bug("amax(dim=1)", "max()", "whole minibatch"),
    "dqn: broadcast": Bug("a[:, None])[:, 0], y", "a[:, None]), y", "broadcasts"),
    "dqn: no step": Bug("optimizer.step()", "pass", "optimizer.step()"),
    "dqn: large lr": Bug("lr=1e-3", "lr=0.3", "learning rate so large"),
    "dqn: small lr": Bug("lr=1e-3", "lr=3e-5", "learning rate is not tiny"),
    "dqn: argmax": Bug("amax(dim=1)", "argmax(dim=1)", "argmax in place of max"),
    "dqn: max not gather": Bug(
        "online(s).gather(1, a[:, None])[:, 0]", "online(s).amax(dim=1)", None
    ),
    "dqn: no zero_grad": Bug("optimizer.zero_grad()", "pass", None),
    "dqn: greedy": Bug("max(0.05, 1 - 2 * step / steps)", "0", None),
    "dqn: stale state": Bug("truncated else next_state", "truncated else state", None),
    "dqn: slow target": Bug("step % 100 == 0", "step % 1000 == 0", None),
    "ppo: no mask": Bug("gamma * bootstraps *", "gamma *", "bootstraps after termination"),
    "ppo: no discount": Bug("    rng = np", "    gamma = 1\n    rng = np", "does not discount"),
    "ppo: td no gamma": Bug("gamma * bootstraps", "bootstraps", "does not discount"),
    "ppo: truncation masked": Bug(
        "next_state, not terminated", "next_state, not over", "truncation as termination"
    ),
    "ppo: reset observation": Bug(
        "reward, next_state, not", f"reward, {AFTER_RESET}, not", "before env.reset()"
    ),
    "ppo: advantage as target": Bug(
        TARGET, "target = advantage.clone()", "fitted to the advantages"
    ),
    "ppo: reward as target": Bug(TARGET, "target = r.float()", "the immediate reward"),
    "ppo: sign": Bug("value_loss - objective", "value_loss + objective", "wrong sign"),
    "ppo: inverted ratio": Bug(
        "log_prob(s[rows], a[rows]) - old_log_prob[rows]",
        "old_log_prob[rows] - log_prob(s[rows], a[rows])",
        "divided by the old one",
    ),
    "ppo: broadcast": Bug(
        "critic(s[rows])[:, 0], target", "critic(s[rows]), target", "broadcasts"
    ),
    "ppo: no step": Bug("optimizer.step()", "pass", "optimizer.step()"),
    "ppo: actor frozen": Bug("*actor.parameters(), ", "", "the actor's parameters"),
    "ppo: critic frozen": Bug(", *critic.parameters()", "", "the critic's parameters"),
    "ppo: logits": Bug("actor(s).softmax(dim=1), critic", "actor(s), critic", "softmax"),
    "ppo: large lr": Bug("lr=1e-3", "lr=0.3", "learning rate so large"),
    "ppo: small lr": Bug("lr=1e-3", "lr=2e-5", "learning rate is not tiny"),
    "ppo: normalised target": Bug(
        TARGET,
        "target = value + (advantage - advantage.mean()) / (advantage.std() + 1e-8)",
        None,
    ),
}


def project_of(name):
    return PROJECT_CHECKS[f"{name.partition(':')[0]}_project.train"]


def learn(name, inputs):
    """Train the solution with this bug on one probe."""
    project, bug = project_of(name), BUGS[name]
    source, namespace = inspect.getsource(inspect.getmodule(project.solution)), {}
    assert source.count(bug.right) == 1
    exec(source.replace(bug.right, bug.wrong), namespace)
    return project.probing.run(namespace[project.solution.__name__], *inputs.values())


def flattened(learned):
    parts = learned if isinstance(learned, tuple) else [learned]
    return np.concatenate([np.ravel(part) for part in parts]).astype(float).round(2).tolist()


def record():
    lines = []
    for name in BUGS:
        for seed in SEEDS:
            probes = [trial.inputs for (trial,) in trials(project_of(name), seed).values()]
            numbers = [flattened(learn(name, inputs)) for inputs in probes]
            lines.append(f'"{name}, seed {seed}": {json.dumps(numbers)}')
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8", newline="\n")


if __name__ == "__main__":
    record()
