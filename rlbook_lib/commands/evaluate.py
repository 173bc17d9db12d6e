"""Score a checkpoint on fresh episodes, and animate one if asked."""

import argparse
from contextlib import closing
from pathlib import Path

from rlbook_lib._output import show_text
from rlbook_lib.commands._settings import count
from rlbook_lib.commands._shared import whole
from rlbook_lib.core.agent import Agent
from rlbook_lib.core.evaluation import evaluate
from rlbook_lib.core.loading import UnknownClassError, load
from rlbook_lib.experiments.recipes import agent_class, find_modules_here
from rlbook_lib.experiments.run_folder import BEST, LAST


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agent", nargs="?", metavar="module:Class", help="only for an agent of your own")
    add("checkpoint", type=Path, help="a file; or a folder of `rlbook train`, for its best")
    add("--episodes", type=count, default=20, metavar="N", help="by default, 20")
    add("--seed", type=whole, default=0, help="picks the episodes")
    add("--explore", action="store_true", help="act as in training, and not greedily")
    add("--max-steps", type=count, metavar="N", help="cut episodes here")
    add("--env", help="if not the one it was trained on, or if it needs module:Name-v0")
    add("--device", default="cpu", help="cpu, cuda or auto")
    add("--animation", type=Path, metavar="FILE.gif", help="animate the first episode")


def run(options: argparse.Namespace) -> None:
    path = options.checkpoint
    if path.is_dir():
        path = path / (BEST if (path / BEST).exists() else LAST)
    if options.animation and options.animation.suffix.lower() != ".gif":
        raise ValueError(f"An animation is a GIF, so {options.animation} must end in .gif.")
    find_modules_here(options.env or "")
    kind = agent_class(options.agent) if options.agent else Agent
    try:
        agent = load(path, options.env, options.device)
    except UnknownClassError as error:
        module, _, name = error.name.rpartition(".")
        if not module:
            raise
        raise ValueError(
            f"{path} holds an agent of your own class. A file cannot cause a module to be "
            f"imported, so name it: rlbook evaluate {module}:{name} {options.checkpoint}"
        ) from error
    except (TypeError, ValueError, ImportError) as error:
        advice = "--env module:Name-v0"
        raise ValueError(str(error).replace("rl.load(path, env=...)", advice)) from error
    if not isinstance(agent, Agent):
        raise ValueError(
            f"{path} holds a learner with no environment, such as a classifier. "
            "Open it with rl.load(path)."
        )
    if not isinstance(agent, kind):
        raise ValueError(f"{path} holds a {type(agent).__name__}. Leave out {options.agent}.")

    with closing(agent):
        how = {"explore": options.explore}
        how |= {"max_steps": options.max_steps} if options.max_steps else {}
        returns = evaluate(agent, options.episodes, options.seed, **how)
        show_text(f"{path}: {agent!r}")
        show_text(
            f"Mean return {returns.mean():.6g} over {len(returns)} episodes, with a standard "
            f"deviation of {returns.std():.3g}. They run from {returns.min():.6g} to "
            f"{returns.max():.6g}."
        )
        if options.animation:
            from rlbook_lib.display.animation import animate

            animation = animate(agent, options.seed, **how)
            animation.save(options.animation)
            show_text(f"Animated {animation.steps} steps: {options.animation}")
