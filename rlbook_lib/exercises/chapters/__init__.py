"""One module for each chapter: known answers, input generators and common mistakes.

A case's name seeds its random inputs, so renaming a case changes what is checked and graded.
"""
