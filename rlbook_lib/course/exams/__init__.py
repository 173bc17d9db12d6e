"""Pencil-and-paper exams, in which each student has different numbers."""
