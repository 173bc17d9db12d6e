"""The version check that every stored record of a course passes when it is read."""

from pathlib import Path


def require_known_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise ValueError(
            f"{path} has format {found}, and this library reads up to {newest}. "
            "Install the library that wrote it, or a later one."
        )
