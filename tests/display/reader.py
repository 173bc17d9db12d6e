"""Works an interactive figure as a reader does, and reads back what it shows."""

import re

import numpy as np
import pytest

READOUT = """root => [...root.querySelectorAll(".rlbook-readout > div")].map(
  row => [...row.children].map(part => part.textContent))"""
MARKS = """(root, name) => [...root.querySelectorAll(`[data-mark="${name}"]`)].map(mark => ({
  ...Object.fromEntries([...mark.attributes].map(each => [each.name, each.value])),
  cell: mark.closest("[data-cell]")?.dataset.cell,
  tag: mark.tagName, text: mark.textContent}))"""


def numbers_in(text):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*", text.replace("−", "-"))]


def as_printed(text):
    """Equals any number that rounds to the first one in `text`."""
    decimals = re.search(r"\d\.?(?<=\.)(\d+)", text)
    half_unit = 0.5 * 10.0 ** -len(decimals[1] if decimals else "")
    return pytest.approx(numbers_in(text)[0], abs=1.02 * half_unit)


class Reader:
    def __init__(self, root):
        self.root = root

    def slide(self, label, value):
        self.input(label).fill(f"{value:g}")

    def tick(self, label, checked):
        self.input(label).set_checked(checked)

    def input(self, label):
        return self.root.locator("label", has_text=label).locator("input")

    def press(self, *names):
        for name in names:
            self.button(name).press("Enter")

    def button(self, name):
        return self.root.locator(f'button:text-is("{name}")')

    def position_of(self, row, column):
        """The middle of a cell, as the argument of a click or a tap on the grid."""
        cell = self.root.locator(f'[data-cell="{row},{column}"] > rect').first.bounding_box()
        grid = self.grid.bounding_box()
        sizes = {"x": "width", "y": "height"}
        return {axis: cell[axis] + cell[size] / 2 - grid[axis] for axis, size in sizes.items()}

    @property
    def grid(self):
        return self.root.get_by_role("application")

    def click_cell(self, row, column):
        self.grid.click(position=self.position_of(row, column))

    def paint(self, brush, *cells):
        self.press(brush)
        for cell in cells:
            self.click_cell(*cell)

    def readout(self):
        return dict(self.root.evaluate(READOUT))

    def number(self, label):
        return numbers_in(self.readout()[label])[0]

    def expect(self, expected):
        """Each number must round to the one that the readout shows."""
        shown = self.readout()
        assert {label: float(value) for label, value in expected.items()} == {
            label: as_printed(shown[label]) for label in expected
        }

    def marks(self, name):
        return self.root.evaluate(MARKS, name)

    def values(self, name):
        """The values behind some marks, which must agree with their text or their heights."""
        marks = self.marks(name)
        values = np.array([float(mark["data-value"]) for mark in marks])
        if marks[0]["tag"] == "text":
            assert list(values) == [as_printed(mark["text"]) for mark in marks]
        if "data-x" in marks[0]:
            heights = np.array([float(mark["height"]) for mark in marks])
            assert heights / heights.max() == pytest.approx(values / values.max(), abs=1e-9)
        return values

    def places(self, name):
        return np.array([float(mark["data-x"]) for mark in self.marks(name)])

    def arrows(self):
        """The action in each cell that has one, read from the way that its arrow points."""
        return {
            tuple(map(int, mark["cell"].split(","))): 0
            if mark["tag"] == "circle"
            else 1 + int(re.search(r"rotate\((\d+)", mark["transform"])[1]) // 90
            for mark in self.marks("action")
        }
