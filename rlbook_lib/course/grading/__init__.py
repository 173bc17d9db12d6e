"""Marking hand-ins."""
