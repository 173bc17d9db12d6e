"""Grading submissions, and writing gradebooks and feedback."""
