"""The library behind *Deep Reinforcement Learning, Derived and Run*.

What `__all__` lists is public and keeps working in later releases. The rest is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlbook_lib import envs as _envs  # noqa: F401 (importing it registers the environments)
from rlbook_lib import equations
from rlbook_lib._version import __version__
from rlbook_lib.adapters.model import tabular_model
from rlbook_lib.agents.a2c import A2C
from rlbook_lib.agents.bayesian_dqn import BayesianDQN
from rlbook_lib.agents.c51 import C51
from rlbook_lib.agents.ddpg import DDPG
from rlbook_lib.agents.double_dqn import DoubleDQN
from rlbook_lib.agents.dqn import DQN
from rlbook_lib.agents.fb import FB
from rlbook_lib.agents.icnn import ICNN
from rlbook_lib.agents.mbpa import MbPA
from rlbook_lib.agents.ppo import PPO
from rlbook_lib.agents.reinforce import REINFORCE
from rlbook_lib.agents.sac import SAC
from rlbook_lib.agents.successor import SuccessorFeatures
from rlbook_lib.agents.tabular import SARSA, QLearning
from rlbook_lib.agents.td3 import TD3
from rlbook_lib.agents.trpo import TRPO
from rlbook_lib.core.callbacks import Callback, ProgressBar
from rlbook_lib.core.datasets import collect
from rlbook_lib.core.evaluation import evaluate
from rlbook_lib.core.history import History
from rlbook_lib.core.loading import load
from rlbook_lib.experiments.claims import claim
from rlbook_lib.experiments.seeds import seed

if TYPE_CHECKING:
    from rlbook_lib.course.grading.preview import preview
    from rlbook_lib.diagnosis.doctor import diagnose
    from rlbook_lib.display.animation import animate
    from rlbook_lib.display.grids import plot_grid
    from rlbook_lib.display.listing import show_source
    from rlbook_lib.display.live import LivePlot
    from rlbook_lib.display.style import use_style
    from rlbook_lib.exercises.checking import add_check, check
    from rlbook_lib.experiments.comparison import compare
    from rlbook_lib.experiments.statistics import estimate
    from rlbook_lib.experiments.sweeps import load_sweep

# Imported on first use, so that training alone loads no matplotlib, SciPy or joblib.
_LAZY = {
    "LivePlot": "display.live",
    "add_check": "exercises.checking",
    "animate": "display.animation",
    "check": "exercises.checking",
    "compare": "experiments.comparison",
    "diagnose": "diagnosis.doctor",
    "estimate": "experiments.statistics",
    "load_sweep": "experiments.sweeps",
    "plot_grid": "display.grids",
    "preview": "course.grading.preview",
    "show_source": "display.listing",
    "use_style": "display.style",
}

__all__ = [
    "A2C",
    "C51",
    "DDPG",
    "DQN",
    "FB",
    "ICNN",
    "PPO",
    "REINFORCE",
    "SAC",
    "SARSA",
    "TD3",
    "TRPO",
    "BayesianDQN",
    "Callback",
    "DoubleDQN",
    "History",
    "LivePlot",
    "MbPA",
    "ProgressBar",
    "QLearning",
    "SuccessorFeatures",
    "__version__",
    "add_check",
    "animate",
    "check",
    "claim",
    "collect",
    "compare",
    "diagnose",
    "equations",
    "estimate",
    "evaluate",
    "load",
    "load_sweep",
    "plot_grid",
    "preview",
    "seed",
    "show_source",
    "tabular_model",
    "use_style",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
