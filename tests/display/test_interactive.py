"""What can be checked of the interactive figures without a browser."""

import base64
import io
import re

import gymnasium as gym
import nh3
import numpy as np
import pytest
import torch
from IPython.core.formatters import DisplayFormatter
from matplotlib import pyplot
from PIL import Image
from torch import nn

import rlbook_lib as rl
from rlbook_lib import equations as eq
from rlbook_lib.display.interactive import q_learning

FOUR_ROOMS, TWO_ROOMS = "rlbook/FourRooms-v0", "rlbook/TwoRooms-v0"


@pytest.fixture(scope="module")
def figure():
    return rl.interactive.ppo_clip()


def test_a_notebook_shows_it_as_html_and_nothing_else():
    before = pyplot.get_fignums()
    data, _ = DisplayFormatter().format(rl.interactive.value_iteration())
    assert set(data) == {"text/html", "text/plain"} and pyplot.get_fignums() == before


def test_a_sanitiser_leaves_the_static_picture_and_no_stray_text(figure):
    cleaned = nh3.clean(figure._repr_html_(), url_schemes={"data"})
    assert re.sub(r"<[^>]*>", "", cleaned).strip() == ""
    alt, png = re.search(r'<img alt="([^"]+)".*base64,([^"]+)"', cleaned).groups()
    assert alt == figure.alt
    assert np.ptp(Image.open(io.BytesIO(base64.b64decode(png))).convert("L")) > 200


def test_it_is_saved_as_a_whole_page(figure, tmp_path):
    figure.save(tmp_path / "clip.html")
    page = (tmp_path / "clip.html").read_text("utf-8")
    assert page.startswith("<!DOCTYPE html>") and figure._repr_html_() in page
    with pytest.raises(ValueError, match=r"must end in \.html"):
        figure.save(tmp_path / "clip.png")


def test_the_static_cliff_shows_the_optimal_values_of_gymnasiums():
    grid = np.array([list(row) for row in ["." * 12] * 3 + ["SCCCCCCCCCCG"]])
    P, r = rl.tabular_model("CliffWalking-v1")
    optimal = eq.action_values(P, r, eq.value_iteration(P, r, 0.9), 0.9)
    shown = q_learning._optimal_action_values(grid).reshape(48, 4)
    assert shown[:37] == pytest.approx(optimal[:37])


def diverged():
    agent = rl.FB(TWO_ROOMS, hidden=(8,))
    with torch.no_grad():
        next(agent.F.parameters()).fill_(np.nan)
    return agent


def with_tanh():
    agent = rl.FB(TWO_ROOMS, hidden=(8,))
    agent.F.layers[1] = nn.Tanh()
    return agent


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("value_iteration", lambda: ["CartPole-v1"], "draws mazes"),
        ("value_iteration", lambda: [FOUR_ROOMS, 1], "from 0 to 0.99"),
        ("value_iteration", lambda: [FOUR_ROOMS, 0.912], "gamma=0.91"),
        ("value_iteration", lambda: [gym.make(FOUR_ROOMS, layout="." * 13)], "smaller layout"),
        ("q_learning_steps", lambda: ["..G"], "exactly one 'S'"),
        ("q_learning_steps", lambda: ["S.G .."], "equal length"),
        ("q_learning_steps", lambda: ["S<G"], "made of"),
        ("q_learning_steps", lambda: ["S" + "." * 12], "smaller layout"),
        ("sac_temperature", lambda: [FOUR_ROOMS, (0, 0)], "is a wall"),
        ("zero_shot_policy", lambda: [rl.QLearning(TWO_ROOMS), TWO_ROOMS], "not QLearning"),
        ("zero_shot_policy", lambda: [rl.FB(TWO_ROOMS), FOUR_ROOMS], "it was trained"),
        ("zero_shot_policy", lambda: [rl.FB(TWO_ROOMS, hidden=(999,)), TWO_ROOMS], "at most"),
        ("zero_shot_policy", lambda: [with_tanh(), TWO_ROOMS], "default network"),
        ("zero_shot_policy", lambda: [diverged(), TWO_ROOMS], "not finite"),
    ],
)
def test_bad_input_is_explained(name, arguments, message):
    given = arguments()
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(rl.interactive, name)(*given)
