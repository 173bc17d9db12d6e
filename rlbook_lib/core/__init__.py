"""Collecting experience, recording it, evaluating, and storing the result."""
