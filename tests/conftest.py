import os

import IPython.display
import matplotlib
import pytest
from matplotlib import pyplot

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("RLBOOK_SEED", "RLBOOK_STRICT", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session", autouse=True)
def control_folder(tmp_path_factory):
    """It is the same for all tests, so that worker processes can be reused between them."""
    os.environ["TEST_CONTROL"] = str(folder := tmp_path_factory.mktemp("control"))
    return folder


@pytest.fixture
def control(control_folder):
    """An empty folder whose files steer the environments of tests/commands/environments.py."""
    for path in control_folder.iterdir():
        path.unlink()
    return control_folder


@pytest.fixture
def shown(monkeypatch):
    """Stands in for a notebook, and lists what it displays. An update replaces its entry."""
    pyplot.switch_backend("Agg")  # first, or matplotlib would hook into the stand-in
    outputs = []

    class Handle:
        def __init__(self):
            self.index = len(outputs) - 1

        def update(self, data, **options):
            outputs[self.index] = data

    def display(data, **options):
        outputs.append(data)
        return Handle()

    monkeypatch.setattr(IPython, "get_ipython", lambda: type("Shell", (), {"kernel": None}))
    monkeypatch.setattr(IPython.display, "display", display)
    return outputs
