"""Lecture slides, made from each chapter's own text and outputs. See docs/slides.md.

A chapter is read as sections of blocks (`reading`). Whole sentences are chosen from its prose
(`selection`), and arranged with its equations and figures as topics (`outline`). A browser
typesets and measures each topic, which is then divided into slides (`layout`). Last, the deck
is written as one self-contained file (`pages`), and opened again to find faults (`check`).
"""
