"""Turning exercises into a notebook for students, and a record for the grader."""
