"""Choosing an off-policy agent's replay buffer."""

import math
from typing import Any

from rlbook_lib._memory import memory_limit, require_room
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.settings import BufferSettings
from rlbook_lib.memory.hindsight import HindsightBuffer, Relabelling
from rlbook_lib.memory.replay import ReplayBuffer


def make_replay(
    agent: Agent, settings: BufferSettings, goals_only: bool = False
) -> ReplayBuffer:
    source, collector = agent._source, agent._collector
    spaces = source.observations.space, source.actions.space
    source.keeps_info = settings.copy_info_dict
    _require_room(settings, *spaces)
    if settings.hindsight is None:
        agent._refuse_unused("hindsight_step", "hindsight")
        return ReplayBuffer(settings.buffer_size, settings.n_envs, *spaces)
    if not goals_only:
        source.goals.require_rewards()
    how = Relabelling(
        source.goals,
        settings.hindsight,
        settings.hindsight_ratio,
        agent.equations.hindsight_step,
        lambda: collector.infos,
        goals_only,
    )
    return HindsightBuffer(settings.buffer_size, settings.n_envs, *spaces, how)


def _require_room(settings: BufferSettings, observations: Any, actions: Any) -> None:
    """Only the part that the run will fill takes memory."""
    seen, done = (math.prod(x.shape) * x.dtype.itemsize for x in (observations, actions))
    each = 2 * seen + done + 6 + 16 * bool(settings.hindsight)  # a reward, flags and counts
    filled = min(settings.buffer_size, settings.total_steps or settings.buffer_size)
    mend = f"Lower buffer_size: {memory_limit() // each // 2:,} would take half of it."
    require_room(f"A replay buffer of {filled:,} transitions", filled * each, mend)
