"""However an answer is written, `rl.check`, `rl.preview` and `rlbook grade` agree on it.

The reference is a real Jupyter kernel, which runs each notebook as the student would.
"""

import random
import re
import textwrap

import nbformat
from nbclient import NotebookClient

import rlbook_lib as rl
from rlbook_lib.course.grading import preview
from rlbook_lib.course.running.launching import fork_worker
from tests.course.submissions import code, grade, save

NOTEBOOKS = 24
ARGUMENTS = "reward, next_q, terminated, gamma"
# The constant decides whether the answer is right. With 1 it bootstraps after termination.
FORMULA = "reward + gamma * np.max(next_q, -1) * np.where(terminated, LEAK, 1)"
PLAIN = f"def my_target({ARGUMENTS}):\n    return {FORMULA}\n"
CONSTANTS = [
    "LEAK = {}",
    "def setup():\n    global LEAK\n    LEAK = {}\nsetup()",
    "table = [7]\ndef fill(t):\n    t[0] = {}\nfill(table)\nLEAK, = table",
    "LEAK = 5\nwhile LEAK > {}:\n    LEAK -= 1",
    "for LEAK in (3, {}):\n    pass",
    "globals()['LEAK'] = {}",
    "if False:\n    rl.DQN('CartPole-v1').learn()\nelse:\n    LEAK = {}",
    "try:\n    from absent import LEAK\nexcept ImportError:\n    LEAK = {}",
    "print(LEAK := {})",
    "match [{}]:\n    case [LEAK]:\n        pass",
    "agent = rl.QLearning('FrozenLake-v1')\nagent.learn(5)\nLEAK = {}",
    "with open('leak.txt', 'w') as f:\n    f.write('{}')\nLEAK = int(open('leak.txt').read())",
]
FUNCTIONS = [
    PLAIN,
    f"my_target = lambda {ARGUMENTS}: {FORMULA}",
    f"{PLAIN}my_target = np.vectorize(my_target, signature='(),(a),(),()->()')",
    f"def make():\n{textwrap.indent(PLAIN, '    ')}    return my_target\nmy_target = make()",
    f"class T:\n    def __call__(self, {ARGUMENTS}):\n        return {FORMULA}\n"
    "my_target = T()",
    f"import functools\ndef f(unused, {ARGUMENTS}):\n    return {FORMULA}\n"
    "my_target = functools.partial(f, None)",
    f"def logged(f):\n    return lambda *a: print('called') or f(*a)\n@logged\n{PLAIN}",
    f"exec({PLAIN!r})",
    f"def my_target({ARGUMENTS}, leak=LEAK):\n    return {FORMULA.replace('LEAK', 'leak')}",
    f"def my_target({ARGUMENTS}):\n    return torch.as_tensor({FORMULA})",
    f"def my_target({ARGUMENTS}):\n    return list(helper({ARGUMENTS}))\n"
    + PLAIN.replace("my_target", "helper"),
]
CHECKS = [
    'rl.check("q_learning.target", my_target)',
    'result = rl.check(function=my_target, exercise_id="q_learning.target")',
    'for key, f in {"q_learning.target": my_target}.items():\n    rl.check(key, f)',
    'from rlbook_lib import check\nother = my_target\ncheck("q_learning.target", other)',
    'assert rl.check("q_learning.target", my_target).passed',
]
CELL_STYLES = [
    lambda cell: cell,
    lambda cell: f"%%time\n{cell}",
    lambda cell: f"!echo hello\n{cell}",
    lambda cell: f"if True:\n{textwrap.indent(cell, '    ')}",
    lambda cell: f"{cell}\n1 / 0\nLEAK = 9",
]
NOISE = ["undefined", "def broken(:", "raise SystemExit", "%matplotlib inline", "max?"]


def attempt(rng, leak, number):
    """Each style of constant and of function is used in turn, and the rest are drawn."""
    constant = CONSTANTS[number % len(CONSTANTS)].format(leak)
    cells = [constant, FUNCTIONS[number % len(FUNCTIONS)], rng.choice(CHECKS)]
    return [rng.choice(CELL_STYLES)(cell) for cell in cells]


def submission(number):
    """An earlier attempt and a later, unchecked one may surround the answer."""
    rng = random.Random(number)
    leak = rng.randrange(2)
    cells = ["import numpy as np\nimport torch\nimport rlbook_lib as rl", rng.choice(NOISE)]
    cells += attempt(rng, 1 - leak, rng.randrange(1000)) * rng.randrange(2)
    cells += [*attempt(rng, leak, number), rng.choice(NOISE)]
    cells += attempt(rng, 1 - leak, rng.randrange(1000))[: rng.randrange(3)]
    return cells, leak == 0


def verdicts_in_jupyter(notebooks, folder):
    """The number of generated cases that pass in each notebook's last check."""
    groups = [[nbformat.v4.new_code_cell(c) for c in ["%reset -f", *n]] for n in notebooks]
    book = nbformat.v4.new_notebook(cells=[cell for group in groups for cell in group])
    NotebookClient(book, allow_errors=True).execute(cwd=str(folder))
    for group in groups:
        printed = "".join(output.get("text", "") for cell in group for output in cell.outputs)
        report = re.split(r"[✓✗] q_learning.target: ", printed)[-1]
        cases = re.findall(r"^  ([✓✗]) (?!known answers)", report, re.M)
        yield 1 if report.startswith("all ") else cases.count("✓") / len(cases)


def test_the_check_the_preview_and_the_grader_agree(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(preview, "spawn_worker", fork_worker)  # it starts sooner
    notebooks, are_right = zip(*map(submission, range(NOTEBOOKS)), strict=True)
    files = {f"s{n}.ipynb": list(map(code, cells)) for n, cells in enumerate(notebooks)}
    folder = save(tmp_path / "in", files)

    checked = [round(5 * score, 2) for score in verdicts_in_jupyter(notebooks, tmp_path)]
    rows = grade(folder, "--chapter", "q_learning.3", "--seed", 11)
    graded = [float(rows[f"s{number}"]["total"]) for number in range(NOTEBOOKS)]
    for name in files:
        rl.preview("hw", {"q_learning.target": 5}, folder / name)
    previewed = re.findall(r"Checked exercises: (\S+) of 5", capsys.readouterr().out)

    assert [points == 5 for points in checked] == list(are_right)
    assert 8 <= sum(are_right) <= NOTEBOOKS - 8
    assert graded == checked
    assert list(map(float, previewed)) == checked
