from fractions import Fraction

import pytest

from rlbook_lib.course.exams.typed import read_number

THREE_EIGHTHS = [
    *("0.375", ".375", "+0.375", "0,375", "0.3750", "3.75e-1", "0.375.", "'3/8", "3 / 8"),
    *(r"\frac{3}{8}", r"$\dfrac{3}{8}$", r"\frac38", r"\(0{,}375\)", "$$\n0.375\n$$"),
    *("**0.375**", "**0.375**.", "*0.375*", "`0.375`", r"$\boxed{0.375}$", "(3/8)"),
    *("≈ 0.375", r"$\approx 0.375$", "~0.375", "about 0.375", "The answer is 0.375."),
    *("= 0.375", "y = 0.375", "1 - 5 * 0.125 = 0.375", r"$\hat{A}_0 = 3/8 = 0.375$"),
    *("A = **0.375**", "**A = 0.375**", "A = 1 - 0.625\n= 0.375", "0.375 (3 d.p.)"),
    *("min(0.375, 2) = 0.375", "3/8\n\n0.375", "From the table:\n0.375", "\u00a00.375<br>"),
    "-3/-8",
]
NEGATIVE = [
    *("-0.375", "−0.375", "–0,375", "-3/8", "3/-8", r"-\frac{3}{8}", r"\frac{-3}{8}"),
    *("**-0.375**", "y = - 0.375", "-(3/8)", "(-0.375)", "${-0.375}$", "$- 0.375$"),
]
FOR_A_PERSON = [
    *("no idea", "?", "-", "0.3 or 0.4", "y = 0.3 or y = 0.4", "y = 0.3, y = 0.4", "0.3, 0.4"),
    *("0.3\n\n0.4", "3/8 = 0.5", "1 + 2", "2*3", "2**3", "2^3", "2²", "1 1/2", "1½", "3/0"),
    *("~~0.3~~", "~~0.3~~ 0.4", "- 0.375", "not 0.375", "x >= 3", "±3", "08-Mar", "3/8/2026"),
    *("nan", "inf", "1e999999", "9" * 5000, "37.5%", "1.2.3", "0.375 =", "print(1)", "5!"),
    *("~~y = 0.3~~", "1,234.5"),
]


@pytest.mark.parametrize("typed", THREE_EIGHTHS)
def test_a_number_is_read_as_students_type_it(typed):
    assert read_number(typed) == Fraction(3, 8)


@pytest.mark.parametrize("typed", NEGATIVE)
def test_a_minus_sign_is_kept(typed):
    assert read_number(typed) == Fraction(-3, 8)


@pytest.mark.parametrize("typed", FOR_A_PERSON, ids=lambda typed: typed[:20])
def test_what_is_not_one_number_is_never_guessed(typed):
    assert read_number(typed) is None


@pytest.mark.parametrize("typed", ["37.5%", "37,5 %", r"$37.5\%$", "0.375 = 37.5%", "0.375"])
def test_a_probability_may_be_a_percentage(typed):
    assert read_number(typed, is_probability=True) == Fraction(3, 8)
