"""Where the book's files are, and where it lives on GitHub."""

import os
import re
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parent.parent
GITHUB_ADDRESS = re.compile(
    r"(?:(?:https|ssh)://(?:[^@/]+@)?github\.com/|git@github\.com:)"
    r"(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


def notebooks(root: Path = ROOT) -> list[Path]:
    found = (root / "book").rglob("*.ipynb")
    return sorted(path for path in found if ".ipynb_checkpoints" not in path.parts)


def repository_url(root: Path = ROOT) -> str:
    """From GitHub Actions, else _config.yml, else the git remote; "" if none names GitHub.

    Actions comes first, because a fork inherits the setting of the repository that it copies.
    """
    if name := os.environ.get("GITHUB_REPOSITORY"):
        return f"https://github.com/{name}"
    config = yaml.safe_load((root / "_config.yml").read_text("utf-8"))
    if setting := config.get("repository", {}).get("url"):
        if not (url := github_url(setting)):
            raise ValueError(
                f"repository.url in _config.yml is {setting!r}. Colab opens only notebooks on "
                "GitHub, so write it as https://github.com/OWNER/NAME, or leave it empty."
            )
        return url
    return github_url(ask_git(root, "remote", "get-url", "origin"))


def github_url(address: str) -> str:
    """The address in its plain https form, without credentials; "" if it is not GitHub's."""
    match = GITHUB_ADDRESS.fullmatch(address.strip())
    return f"https://github.com/{match['name']}" if match else ""


def ask_git(root: Path, *arguments: str) -> str:
    """What git prints; "" if it fails."""
    try:
        result = subprocess.run(["git", "-C", root, *arguments], capture_output=True)
    except FileNotFoundError:  # no git, as with a downloaded zip
        return ""
    return "" if result.returncode else result.stdout.decode(errors="replace").strip()
