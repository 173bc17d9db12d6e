"""The library as a whole: what it exports, and what imports what."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import rlbook_lib as rl
from tests.public_names import RELEASED, public_names, still_exists

LIBRARY = Path(rl.__file__).parent


def test_everything_that_was_released_still_exists():
    lines = RELEASED.read_text().splitlines()
    released, current = {line for line in lines if not line.startswith("#")}, public_names()
    gone = {line for line in released - current if not still_exists(line)}
    assert gone == set(), "a released name is gone"
    assert current - released == set(), "run `python -m tests.public_names` to list these"


def test_training_loads_nothing_for_display_or_compiling():
    heavy = {"matplotlib", "IPython", "pygame", "scipy", "joblib", "torch._dynamo"}
    script = (
        "import sys, rlbook_lib as rl; rl.QLearning('rlbook/FourRooms-v0').learn(5);"
        "rl.A2C('rlbook/FourRooms-v0').learn(10);"
        f"print(sorted({heavy} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_only_one_module_calls_private_pytorch_kernels():
    private = re.compile(r"torch\.(_[a-zA-Z]|ops\b)|_execution_engine")
    users = [p.name for p in LIBRARY.rglob("*.py") if private.search(p.read_text("utf-8"))]
    assert users == ["adam.py"]


@pytest.mark.parametrize(
    "kind", [rl.DQN, rl.REINFORCE, rl.A2C, rl.TRPO, rl.PPO, rl.DDPG, rl.TD3, rl.SAC, rl.ICNN]
)
def test_an_agent_is_whole_in_its_own_class(kind):
    assert kind.__bases__ == (rl.Agent,)
    assert {"build", "policy", "iterate", "update"} <= vars(kind).keys()
