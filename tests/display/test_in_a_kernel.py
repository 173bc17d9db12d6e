"""What only a real notebook kernel can show."""

from nbformat.v4 import new_code_cell, new_notebook

from tools.execution import execute

CELLS = [
    "import rlbook_lib as rl\nagent = rl.QLearning('rlbook/FourRooms-v0')\n"
    "history = agent.learn(300, rl.LivePlot())",
    "history.plot()",
    "history.plot()\nprint('not the last value')",
    "import matplotlib.pyplot as plt\nplt.plot([1, 2])",
]


def test_each_plot_appears_once_and_the_readers_own_still_do(tmp_path):
    notebook = new_notebook(cells=[new_code_cell(source) for source in CELLS])
    outputs = execute(tmp_path / "plots.ipynb", notebook)
    figures = [sum("image/png" in shown.get("data", {}) for shown in cell) for cell in outputs]
    assert figures == [1, 1, 1, 1]
