"""The problems, in the book's order.

An id is permanent, and so are the numbers that it draws. Any change to a problem's draws,
mistakes or printed numbers can change exams that were already set, so it needs a new id.
"""

from rlbook_lib.course.exams.bank import (
    continuous_control,
    foundations,
    policy_gradients,
    values,
)
from rlbook_lib.course.exams.problem import Problem

PROBLEMS: dict[str, Problem] = {
    problem.id: problem
    for part in (foundations, values, policy_gradients, continuous_control)
    for problem in part.PROBLEMS
}
