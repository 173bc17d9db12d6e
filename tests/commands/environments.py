"""Environments for the commands' tests, named as "tests.commands.environments:Name-v0"."""

import os
import time
from pathlib import Path

import gymnasium as gym

from tests.environments import Counter


class Faulty(Counter):
    """The file "fault" says what goes wrong at step 150, until it is deleted."""

    def step(self, action):
        fault = Path(os.environ["TEST_CONTROL"], "fault")
        self.taken = getattr(self, "taken", 0) + 1
        if self.taken == 150 and fault.exists():
            if fault.read_text() == "crash":
                os._exit(7)
            return 0, float("nan"), False, False, {}
        return super().step(action)


class Gated(Counter):
    """Says which process steps it, then waits until the test opens the gate."""

    def step(self, action):
        folder = Path(os.environ["TEST_CONTROL"])
        if not (folder / "open").exists():
            (folder / f"{os.getppid()}-{os.getpid()}.waiting").touch()
            while not (folder / "open").exists():
                time.sleep(0.02)
        observation, _, *rest = super().step(action)
        return observation, action + self.np_random.normal(), *rest


gym.register("Faulty-v0", Faulty)
gym.register("Gated-v0", Gated)
