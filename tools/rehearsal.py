"""A local stand-in for GitHub, on which the book can be published and its notebooks fetched."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import nbformat
from nbformat import NotebookNode

from tools.browser import serve
from tools.downloads import NOTEBOOKS, write_downloads
from tools.edition import Edition
from tools.library_wheel import copy_sources
from tools.project import notebooks
from tools.publish_notebooks import BRANCH, git, publish


@dataclass(frozen=True)
class Rehearsal:
    """`clone` has been pushed to the bare repository `remote`. `site` is served at `url`."""

    clone: Path
    remote: Path
    site: Path
    url: str

    def push(self) -> str:
        git(self.clone, "add", "--all")
        author = ["-c", "user.name=rehearsal", "-c", "user.email=", "-c", "commit.gpgsign=no"]
        git(self.clone, *author, "commit", "--allow-empty", "--message", "Rehearse")
        git(self.clone, "push", "origin", "HEAD")
        return git(self.clone, "rev-parse", "HEAD")

    def write_site(self, edition: Edition, folder: Path) -> Path:
        """The site's downloads without its pages, so that no notebook has to run."""
        paths = (path.relative_to(self.clone) for path in notebooks(self.clone))
        pages = [path.with_suffix("").as_posix() for path in paths]
        return write_downloads(self.clone, folder, pages, edition)

    def publish(self) -> Path:
        """Do what a push and the workflow do, and return the site's wheel."""
        edition = Edition(self.remote.as_uri(), self.push(), self.url)
        wheel = self.write_site(edition, self.site)
        publish(self.site / NOTEBOOKS, self.clone)
        return wheel

    def from_the_branch(self, page: str) -> NotebookNode:
        return nbformat.reads(git(self.remote, "show", f"{BRANCH}:{page}.ipynb"), as_version=4)

    def from_the_site(self, page: str) -> NotebookNode:
        address = f"{self.url}/{NOTEBOOKS}/{page}.ipynb"
        with build_opener(ProxyHandler({})).open(address) as response:
            return nbformat.reads(response.read().decode(), as_version=4)


@contextmanager
def rehearse(root: Path, folder: Path) -> Iterator[Rehearsal]:
    """Work on a copy of the files in `root`, whether or not they are committed."""
    clone, remote, site = folder / "clone", folder / "remote.git", folder / "site"
    copy_sources(root, clone)
    shutil.copy(root / ".gitignore", clone)
    site.mkdir()
    git(folder, "init", "--bare", str(remote))
    git(clone, "init")
    git(clone, "remote", "add", "origin", remote.as_uri())
    with serve(site) as url:
        yield Rehearsal(clone, remote, site, url)
