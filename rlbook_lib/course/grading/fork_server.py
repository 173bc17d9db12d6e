"""A process that imports the library once, and then forks a worker for each submission.

It reads a scratch folder's path from each line of its input, and replies with the worker's
process id. It never holds a submission or an answer, so every worker starts in the same state.
"""

import gc
import json
import os
import sys
import tempfile
from contextlib import suppress
from typing import NoReturn

from rlbook_lib.course.grading import worker


def serve() -> NoReturn:
    gc.freeze()  # or a worker's garbage collector would copy every page that it shares with us
    for line in sys.stdin:
        _reap_workers()
        if (pid := os.fork()) == 0:
            _become_worker(json.loads(line))
        print(f"\nforked {pid}", flush=True)
    _reap_workers()
    os._exit(0)


def _reap_workers() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _become_worker(folder: str) -> NoReturn:
    """Give this process what `launching.spawn_worker` gives a new one, and run the job."""
    try:
        os.setsid()
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(null, 1)
        os.chdir(folder)
        os.environ["TMPDIR"] = os.environ["TEMP"] = tempfile.tempdir = sys.path[0] = folder
        worker.main()
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
