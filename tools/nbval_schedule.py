"""A pytest plugin that runs the longest notebooks first, and splits them into shards."""

import re
from collections.abc import Mapping
from pathlib import Path

import pytest

from tools.contents import expected_seconds


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--shard",
        default="1/1",
        metavar="K/N",
        help="run the Kth of N groups of notebooks, which take about equally long",
    )


def pytest_configure(config: pytest.Config) -> None:
    parse_shard(config.option.shard)
    if config.option.nbval_lax:
        config.option.loadscopereorder = False  # or xdist orders notebooks by their cell count


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    paths = {item.path for item in items if item.path.suffix == ".ipynb"}
    seconds = {path: expected_seconds(path) for path in paths}
    number, count = parse_shard(config.option.shard)
    others = paths - set(split(seconds, count)[number - 1])
    config.hook.pytest_deselected(items=[item for item in items if item.path in others])
    # The sort is stable, so each notebook's cells stay together and in order.
    kept = (item for item in items if item.path not in others)
    items[:] = sorted(kept, key=lambda item: -seconds.get(item.path, 0))


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise pytest.UsageError(
            f"A shard is written K/N, with K from 1 to N, as in 2/4. It cannot be {text!r}."
        )
    return int(match[1]), int(match[2])


def split(seconds: Mapping[Path, float], count: int) -> list[list[Path]]:
    """Give each notebook, longest first, to the shard that has the least work so far."""
    shards: list[list[Path]] = [[] for _ in range(count)]
    for path in sorted(seconds, key=lambda path: (-seconds[path], path)):
        min(shards, key=lambda shard: sum(seconds[each] for each in shard)).append(path)
    return shards
