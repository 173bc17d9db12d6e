"""How the time and memory of `rlbook grade` grow with the class.

python benchmarks/grading.py 20 200
"""

import csv
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from rlbook_lib.course.assigning.assignment import choose
from rlbook_lib.course.assigning.notebook import notebook_text


def write_class(folder: Path, size: int) -> None:
    """In each twenty, one loops for ever, two are blank, and five have a mistake."""
    blank, solved = (notebook_text(choose(["dqn"]), worked) for worked in (False, True))
    right = "return torch.where(terminated, reward, reward + discount * next_value)"
    assert right in solved
    kinds = [solved.replace(right, "while True: pass"), blank, blank]
    kinds += [solved.replace(right, "return reward + discount * next_value")] * 5
    kinds += [solved] * 12
    folder.mkdir()
    for number in range(size):
        # Each file must differ, because the grader runs identical files only once.
        text = kinds[number % 20].replace("# @title Set up", f"# Student {number}")
        assert text != kinds[number % 20]
        (folder / f"student{number}.ipynb").write_text(text, "utf-8")


def measure(size: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        write_class(Path(scratch, "class"), size)
        command = [sys.executable, "-m", "rlbook_lib", "grade", "class", "--chapter", "dqn"]
        started, grader, together = time.perf_counter(), 0, 0
        process = psutil.Popen(
            command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [
                    each.memory_info().rss
                    for each in [process, *process.children(recursive=True)]
                ]
                grader, together = max(grader, sizes[0]), max(together, sum(sizes))
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        with Path(scratch, "grades.csv").open(encoding="utf-8") as file:
            full = sum(row["total"] == row["max"] for row in csv.DictReader(file))
    figures = {"submissions": size, "full marks": full, "seconds": round(seconds)}
    return figures | {
        "grader, MB": round(grader / 1e6),
        "all processes, MB": round(together / 1e6),
    }


if __name__ == "__main__":
    for size in sys.argv[1:] or ["20", "200"]:
        print(json.dumps(measure(int(size))), flush=True)
