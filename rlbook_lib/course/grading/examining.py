"""Marking a class's notebooks on several cores, and storing the result of each."""

import hashlib
import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import metadata
from typing import Any

from tqdm import tqdm

from rlbook_lib.course.assigning.assignment import Assignment
from rlbook_lib.course.assigning.pinning import this_library
from rlbook_lib.course.cells import Cell, Document, Unreadable
from rlbook_lib.course.gradebooks.submissions import Submission
from rlbook_lib.course.grading.answers import ELSEWHERE, AnswerFinder
from rlbook_lib.course.grading.marking import Limits, Marker
from rlbook_lib.course.grading.store import Graded, Result, Store
from rlbook_lib.course.grading.written_page import WrittenPage
from rlbook_lib.course.running.isolation import Supervisor
from rlbook_lib.course.running.launching import fork_worker

PINNED = re.compile(r'^COMMIT = "(\w+)"', re.M)


class Examiner:
    """A submission is run again only if it has changed, or if something that marks it has."""

    def __init__(
        self, assignment: Assignment, seed: int, limits: Limits, store: Store, page: WrittenPage
    ) -> None:
        self._supervisor = Supervisor(fork_worker)
        self._marker = Marker(assignment, seed, limits, self._supervisor)
        self._finder, self._page, self._store = AnswerFinder(assignment), page, store
        self._has_written = bool(assignment.written)
        self._conditions = digest(
            [problem.id for problem in assignment.problems],
            [each.source for each in assignment.own.values()],
            assignment.tolerances,
            seed,
            asdict(limits),
            this_library().fingerprint,
            _installed_packages(),
        )
        self.reused: list[str] = []

    def examine(
        self, submissions: Sequence[Submission], source: str, jobs: int, rerun: bool
    ) -> list[Graded]:
        pool = ThreadPoolExecutor(jobs)  # each thread mostly watches a process
        try:
            graded = pool.map(lambda each: self._examine(each, source, rerun), submissions)
            return list(tqdm(graded, "Grading", len(submissions), unit=" submissions"))
        finally:
            self._supervisor.cancelled.set()  # so that Ctrl-C does not wait for the workers
            pool.shutdown(cancel_futures=True)

    def is_stale(self, graded: Graded) -> bool:
        """Whether an earlier run marked it with another seed, check, limit or package."""
        return graded.key not in (graded.content, digest(graded.content, self._conditions))

    def _examine(self, submission: Submission, source: str, rerun: bool) -> Graded:
        try:
            document, files = submission.read(), submission.helper_files()
        except Unreadable as cause:
            key = content = digest(str(cause))
            self._store.put(key, Result(unreadable=str(cause)))
        else:
            content = digest(asdict(document), {name: f.hex() for name, f in files.items()})
            key = digest(content, self._conditions)
            is_known = any(each.key == key for each in self._store.graded)
            if rerun or not self._store.has_result(key):
                self._store.put(key, self._result(document, files))
            elif is_known:
                self.reused.append(key)
        return Graded(submission.identity, source, key, content, submission.notes)

    def _result(self, document: Document, files: dict[str, bytes]) -> Result:
        try:
            marks = self._marker.mark(document, files)
            answers = self._finder.find(document.cells) if self._has_written else {}
            return Result(
                marks,
                {key: self._page.render(cells) for key, cells in answers.items() if cells},
                {
                    key: _answer_digest(cells or answers[ELSEWHERE])
                    for key, cells in answers.items()
                },
                commit="".join(PINNED.findall("\n".join(document.code))[:1]),
            )
        except OSError:
            raise  # such as a full disk, which is not this submission's fault
        except Exception as error:  # one strange file must not stop the class
            return Result(unreadable=f"the grader failed on it ({type(error).__name__})")


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def _answer_digest(cells: list[Cell]) -> str:
    """Splitting a cell in two or changing the spacing does not change an answer."""
    words = [word for cell in cells for word in f"{cell.source} {cell.printed}".split()]
    return digest(words, [image for cell in cells for image in cell.images])


def _installed_packages() -> list[str]:
    """An instructor may install a package that a student's answer turned out to need."""
    return sorted(f"{each.name} {each.version}" for each in metadata.distributions())
