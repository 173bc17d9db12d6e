"""For instructors: writing assignments, grading submissions, and filling gradebooks."""
