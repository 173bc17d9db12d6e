"""Starting a chapter's processes under tools/tracing/sitecustomize.py, and reading its log."""

import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

TRACER = Path(__file__).parent / "tracing" / "sitecustomize.py"


class Trace:
    """The files that one run of one notebook uses, in all of its processes."""

    def __init__(self, root: Path) -> None:
        self.started_ns = time.time_ns()
        self._root = root.resolve()
        self._folder = tempfile.TemporaryDirectory(prefix="rlbook-", ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "trace.log")
        self._log.touch()

    @property
    def environment(self) -> dict[str, str]:
        """The variables to start the kernel with."""
        folders = [str(TRACER.parent), os.environ.get("PYTHONPATH")]
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, folders)),
            "RLBOOK_TRACE_LOG": str(self._log),
            "RLBOOK_TRACE_ROOT": str(self._root),
        }

    def events(self) -> defaultdict[str, set[Path]]:
        """The paths that have been reported so far, by the kind of event."""
        events = defaultdict(set)
        for line in self._log.read_text("utf-8").splitlines():
            kind, _, path = line.partition(" ")
            events[kind].add(Path(path))
        return events

    def close(self) -> None:
        self._folder.cleanup()
