"""Where one build of the book is published, which decides how its notebooks install."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tools.project import ROOT, ask_git, repository_url
from tools.publish_notebooks import BRANCH

COLAB = "https://colab.research.google.com/github/"
# What the library's wheel is built from.
PACKAGED = ("pyproject.toml", "README.md", "LICENSE", "rlbook_lib", "book")


@dataclass(frozen=True)
class Edition:
    """Each field is "" where it is not known.

    Attributes:
        repository: The address of a git repository that readers can open.
        commit: The commit of that repository that holds exactly this library.
        site: The address at which this build will be served, with no final slash.
    """

    repository: str = ""
    commit: str = ""
    site: str = ""

    @property
    def pinned_repository(self) -> str:
        """Without a commit, git would install some other version of the library."""
        return self.repository if self.commit else ""

    def colab_url(self, page: str) -> str:
        """Colab opens notebooks only from GitHub, so for any other address this is ""."""
        if not self.repository.startswith("https://github.com/"):
            return ""
        name = self.repository.removeprefix("https://github.com/")
        return f"{COLAB}{name}/blob/{BRANCH}/{page}.ipynb"


def current_edition(root: Path = ROOT) -> Edition:
    if os.environ.get("RLBOOK_PRIVATE") == "true":
        return Edition(site=_site())
    repository = repository_url(root)
    return Edition(repository, _pushed_commit(root) if repository else "", _site())


def _site() -> str:
    if address := os.environ.get("RLBOOK_SITE_URL"):
        if not re.fullmatch(r"https?://[^\s\"\\?#]+", address):
            raise ValueError(
                f"RLBOOK_SITE_URL is {address!r}. Set it to the address of the site's top "
                "folder, starting with https://, or leave it empty."
            )
        return address.rstrip("/")
    # GitHub Pages gives a site this address, and redirects from it to a custom domain.
    owner, _, name = os.environ.get("GITHUB_REPOSITORY", "").partition("/")
    if not name:
        return ""
    host = f"{owner.lower()}.github.io"
    return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"


def _pushed_commit(root: Path) -> str:
    if not (root / ".git").exists() or ask_git(root, "status", "--porcelain", "--", *PACKAGED):
        return ""
    pushed = ask_git(root, "branch", "--remotes", "--contains", "HEAD")
    return ask_git(root, "rev-parse", "HEAD") if pushed else ""
