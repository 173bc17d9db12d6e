import subprocess
import sys

import pytest

from rlbook_lib.cli import COMMANDS, main

TRAIN_EVALUATE_AND_SWEEP = """
import sys
from rlbook_lib.cli import main
assert main("train qlearning FrozenLake-v1 --untuned --steps 20 --out run".split()) == 0
assert main("evaluate run --episodes 1".split()) == 0
assert main("sweep sarsa --env FrozenLake-v1 --steps 20 --seeds 1 --out s".split()) == 0
unwanted = ("rlbook_lib.course", "rlbook_lib.exercises")
print([name for name in sys.modules if name.startswith(unwanted)])
"""


def test_training_imports_neither_the_grader_nor_the_exercises(tmp_path):
    command = [sys.executable, "-c", TRAIN_EVALUATE_AND_SWEEP]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.splitlines()[-1] == "[]"


@pytest.mark.parametrize(("arguments", "status"), [(["--help"], 0), (["trian"], 2), ([], 2)])
def test_without_a_valid_command_every_command_is_listed(arguments, status, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == status
    printed = "".join(capsys.readouterr())
    assert all(name in printed for name in COMMANDS)
