"""Printing the built site as a book. docs/pdf.md describes the steps."""
