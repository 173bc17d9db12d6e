"""Telling from the call stack whether a student's code is in control."""

from pathlib import Path
from types import FrameType

OUR_FOLDER = str(Path(__file__).parent)


def student_is_running(frame: FrameType | None, working_folder: Path) -> bool:
    """Whether `frame` is the student's code, or a library call that their code made.

    It is false while a package is being imported, since an interrupted import leaves the
    package unusable, and false in the grader's own code.
    """
    while frame is not None:
        file = frame.f_code.co_filename
        if file.startswith(("<frozen importlib", OUR_FOLDER)):
            return False
        if file.startswith(("<ipython-input", str(working_folder))):
            return True
        frame = frame.f_back
    return False
