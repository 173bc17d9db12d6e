"""Push the site's notebooks to the branch that Colab opens them from.

Run it in a clone, after building the site, as `python -m tools.publish_notebooks`. It needs
only git and the standard library, so the job that may write to the repository installs nothing.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BRANCH = "notebooks"
SUBJECT = "Publish the notebooks of"


class PublishError(Exception):
    """The branch was left as it was."""


def publish(folder: Path, clone: Path, remote: str = "origin") -> str:
    """Make the notebooks in `folder` the whole of the branch's next commit, and return it.

    The clone's own files, index and branches are not touched.
    """
    _require_installable(folder)
    parent = _published_commit(clone, remote)
    with tempfile.TemporaryDirectory() as temporary:
        index = {"GIT_INDEX_FILE": str(Path(temporary, "index"))}
        files = f"--work-tree={folder.resolve()}"
        git(clone, files, "add", "--force", "--", ":(top)*.ipynb", **index)
        tree = git(clone, "write-tree", **index)
    if parent and tree == git(clone, "rev-parse", f"{parent}^{{tree}}"):
        return parent
    source, name, email = git(clone, "log", "-1", "--format=%H%n%an%n<%ae>").splitlines()
    author = ["-c", f"user.name={name}", "-c", f"user.email={email[1:-1]}"]
    parents = ["-p", parent] if parent else []
    commit = git(clone, *author, "commit-tree", tree, *parents, "-m", f"{SUBJECT} {source}")
    git(clone, "push", remote, f"{commit}:refs/heads/{BRANCH}")
    return commit


def _require_installable(folder: Path) -> None:
    paths = sorted(folder.rglob("*.ipynb"))
    if not paths:
        raise PublishError(f"{folder} holds no notebooks. Run `make book` first.")
    for path in paths:
        cells = json.loads(path.read_bytes())["cells"]
        code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
        if not re.search(r'(?m)^(DOWNLOADS|COMMIT) = ".+"', next(code, "")):
            raise PublishError(
                f"{path.name} could not install the library in Colab. Commit and push your "
                "changes, or set RLBOOK_SITE_URL to the site's address, and build again."
            )


def _published_commit(clone: Path, remote: str) -> str:
    if not git(clone, "ls-remote", remote, f"refs/heads/{BRANCH}"):
        return ""
    git(clone, "fetch", "--no-tags", remote, f"refs/heads/{BRANCH}")
    if not git(clone, "log", "-1", "--format=%s", "FETCH_HEAD").startswith(SUBJECT):
        raise PublishError(
            f"The branch `{BRANCH}` ends with a commit that was not made by publishing, whose "
            "files would be replaced. Rename or delete that branch, and publish again."
        )
    return git(clone, "rev-parse", "FETCH_HEAD")


def git(clone: Path, *arguments: str, **variables: str) -> str:
    result = subprocess.run(
        ["git", *arguments],
        cwd=clone,
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        raise PublishError(f"`git {' '.join(arguments)}` failed:\n{result.stderr}")
    return result.stdout.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = "_build/html/downloads/notebooks"
    parser.add_argument("folder", nargs="?", type=Path, default=built, help=f"default: {built}")
    parser.add_argument("--remote", default="origin", help="default: origin")
    options = parser.parse_args()
    try:
        commit = publish(options.folder, Path.cwd(), options.remote)
    except PublishError as error:
        sys.exit(str(error))
    print(f"The branch `{BRANCH}` is at {commit[:12]}.")


if __name__ == "__main__":
    main()
