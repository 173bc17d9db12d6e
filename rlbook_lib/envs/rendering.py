"""Validation of the `render_mode` argument, for all of the book's environments."""

import gymnasium as gym

from rlbook_lib._messages import suggest


def checked_render_mode(env: gym.Env, render_mode: str | None) -> str | None:
    modes = env.metadata["render_modes"]
    if render_mode not in (None, *modes):
        raise ValueError(
            f"render_mode cannot be {render_mode!r}. {suggest(render_mode, modes)}"
        )
    return render_mode
