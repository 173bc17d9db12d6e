"""What the grader asks of a worker process, and the files through which the two communicate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rlbook_lib.exercises.checking import Outcome

# All are in the scratch folder. The worker also writes "k.json" with its answer to task k.
JOB_FILE = "job.json"
PROGRESS_FILE = "progress"  # a line for each step that begins: its name and its time limit
FINISHED_FILE = "finished"
WORKING_FOLDER = "work"  # the only place in which the notebook's cells may write

WALL_PER_CPU_SECOND = 4  # a busy computer must not cost marks, nor a sleeper wait for ever


@dataclass(frozen=True)
class Task:
    """One exercise to answer. It holds inputs, and never their expected outputs.

    Attributes:
        function: The name of the stub.
        inputs: As `encode_inputs` gives them.
        seconds: The CPU time that the function may take on all of the inputs.
        gradients: The inputs whose gradients are checked.
    """

    id: str
    function: str
    inputs: Sequence[dict[str, Any]]
    seconds: float
    gradients: Sequence[str] = ()


@dataclass(frozen=True)
class Job:
    """One run of a submission.

    Attributes:
        code: The source of each code cell.
        statement_seconds: The CPU time after which a top-level statement is interrupted.
        megabytes: The resident memory at which the worker is stopped.
        stopped: The steps that ended an earlier worker, and why. They are not tried again.
    """

    code: Sequence[str]
    is_script: bool
    tasks: Sequence[Task]
    statement_seconds: float
    megabytes: float
    stopped: Mapping[str, str] = field(default_factory=dict)


class Unmarked(NamedTuple):
    """Another version of an answer, which is reported if it would earn a different mark.

    It is reported in any case if the student certainly edited the answer after its last check.
    """

    description: str
    outcome: Outcome
    was_edited: bool


def out_of_time(seconds: float) -> str:
    return f"ran for more than {seconds:g} seconds"
