"""PyTorch's device, threads and global generator, borrowed and put back."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def resolve_device(device: str | torch.device) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if str(device).partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda', 'cuda:N' or 'auto', not {device!r}.")
    resolved = torch.device(device)
    if resolved.type == "cuda" and (resolved.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device={str(device)!r} was asked for, but PyTorch sees "
            f"{torch.cuda.device_count()} GPUs. Use device='auto', which falls back to the "
            "CPU, or install a CUDA build of PyTorch on a machine with a GPU."
        )
    return resolved


@contextmanager
def torch_seeded_by(rng: np.random.Generator) -> Iterator[None]:
    """Layers draw their first weights from torch's global generator, so lend them another."""
    # One thread, since an orthogonal matrix is rounded differently by more.
    with torch.random.fork_rng(devices=[]), torch_threads(1):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
