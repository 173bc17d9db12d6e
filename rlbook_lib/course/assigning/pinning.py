"""Which version of the library this is, so that a whole class can install the same one."""

import hashlib
import json
import re
import subprocess
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rlbook_lib.course.problems import LIBRARY, read_chapter


@dataclass(frozen=True)
class Pin:
    """Each field is "" where it is not known."""

    repository: str = ""
    commit: str = ""
    fingerprint: str = ""  # of the library's source: it tells versions apart without git


def this_library() -> Pin:
    fingerprint = _fingerprint(LIBRARY)
    stamped = dict(re.findall(r'(?m)^(\w+) = "(.*)"', read_chapter("mdps").setup))
    origin = _installed_from()
    if "vcs_info" in origin:
        address, commit = origin["url"], origin["vcs_info"]["commit_id"]
    else:
        clone = _clone()
        same = (clone / ".git").exists() and _fingerprint(clone / LIBRARY.name) == fingerprint
        address = _git(clone, "remote", "get-url", "origin") if same else ""
        commit = _git(clone, "rev-parse", "HEAD") if same else ""
    # The stamp comes second, because a fork inherits it. It is all that the site's wheel has.
    repository = public_address(address) or stamped.get("REPOSITORY", "")
    return Pin(repository, commit or stamped.get("COMMIT", ""), fingerprint)


def has_uncommitted_changes() -> bool:
    clone = LIBRARY.parent
    return (clone / ".git").exists() and bool(_git(clone, "status", "-s", LIBRARY.name))


def is_unpushed(commit: str) -> bool:
    """Whether this clone has the commit, but none of the remote branches that it knows does."""
    clone = _clone()
    if not (clone / ".git").exists() or _git(clone, "cat-file", "-t", commit) != "commit":
        return False
    return not _git(clone, "branch", "--remotes", "--contains", commit)


def public_address(address: str) -> str:
    """As students can use it: over https, with no password. "" for a path on this computer."""
    match = re.fullmatch(r"(?:(?:https?|ssh)://(?:[^/]*@)?|[\w.-]+@)([^/:]+)[:/](.+)", address)
    if not match:
        return ""
    joint = ":" if re.match(r"https?://", address) and f"{match[1]}:" in address else "/"
    return f"https://{match[1]}{joint}{match[2].removesuffix('.git')}"


def mismatch(then: Pin, now: Pin) -> str | None:
    """How the library that grades differs from the one that was assigned, in words."""
    if then.commit and now.commit and not now.commit.startswith(then.commit):
        difference = f"pins commit {then.commit[:12]}, and this library is {now.commit[:12]}"
    elif then.fingerprint and then.fingerprint != now.fingerprint:
        difference = "was written by a library whose source differs from this one's"
    else:
        return None
    fix = f" To be sure, install commit {then.commit} and grade again." if then.commit else ""
    return f"The assignment {difference}. A check may have changed.{fix}"


def _clone() -> Path:
    origin = _installed_from()
    if not (LIBRARY.parent / ".git").exists() and "dir_info" in origin:  # pip install .
        return Path(url2pathname(urlsplit(origin["url"]).path))
    return LIBRARY.parent


def _fingerprint(library: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(library).as_posix() for path in library.rglob("*.py")):
        digest.update((library / name).read_text("utf-8").encode())  # the same with CRLF
    return digest.hexdigest()[:16]


def _installed_from() -> dict:
    """What pip noted, as in PEP 610, about the copy that is running."""
    for package in metadata.distributions(name="rlbook-lib", path=[str(LIBRARY.parent)]):
        return json.loads(package.read_text("direct_url.json") or "{}")
    return {}


def _git(folder: Path, *arguments: str) -> str:
    try:
        result = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    except FileNotFoundError:
        return ""
    return result.stdout.decode(errors="replace").strip() if result.returncode == 0 else ""
