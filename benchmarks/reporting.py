"""What the benchmarks share: one thread, and tables in Markdown."""

import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rlbook_lib.core.runtime import torch_threads


@contextmanager
def one_thread() -> Iterator[None]:
    with torch_threads(1), threadpool_limits(1):
        yield


def print_header(*columns: str) -> None:
    print(f"\nOn {processor()}:\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def median_and_range(values: Sequence[float] | np.ndarray, form: str = ".2f") -> str:
    return f"{np.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def each(values: Sequence[float] | np.ndarray, form: str = ",.0f") -> str:
    return " / ".join(f"{value:{form}}" for value in values)


def processor() -> str:
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    return named[1] if named else platform.processor()
