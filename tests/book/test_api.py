"""The API reference. The site's build, in which warnings are errors, renders it."""

import inspect
from ast import literal_eval
from dataclasses import fields

import lxml.html
import pytest
from docutils.core import publish_doctree

import rlbook_lib as rl
from tools.agent_reference import hyperparameters, tuned_values
from tools.docs_tables import algorithms, description
from tools.listings import teaching_chapters
from tools.sphinx_api import as_rst, reference


def public_members():
    for name in set(rl.__all__) - {"__version__"}:
        member = getattr(rl, name)
        if inspect.ismodule(member):
            yield from ((f"{name}.{each}", getattr(member, each)) for each in member.__all__)
        else:
            yield name, member


def test_every_public_name_has_an_entry_and_a_docstring():
    page = reference()
    for name, member in public_members():
        assert page.count(f":: rlbook_lib.{name}\n") == 1
        assert member.__doc__, f"give {name} a docstring"


def test_a_new_public_name_needs_no_edit(monkeypatch):
    monkeypatch.setattr(rl, "novelty", lambda: None, raising=False)
    monkeypatch.setattr(rl, "__all__", [*rl.__all__, "novelty"])
    assert ".. autofunction:: rlbook_lib.novelty\n" in reference()


@pytest.mark.parametrize(
    "text", ["|x| ≤ π(a|s) * 2", "Q* and *V, θ_ and θ_t", "`a * b`, `Agent`s and `**more`"]
)
def test_plain_text_maths_in_a_docstring_is_shown_as_written(text):
    document = publish_doctree(as_rst(text), settings_overrides={"halt_level": 1})
    assert document.astext() == text.replace("`", "")


def rows(fold):
    items = lxml.html.fromstring(fold).findall("dl/div")
    return {item[0].text_content(): item[1].text_content() for item in items}


@pytest.mark.parametrize("kind", algorithms(rl.Learner), ids=lambda kind: kind.__name__)
def test_an_agents_entry_has_its_chapter_hyperparameters_and_tuned_values(kind):
    assert kind.__name__ in teaching_chapters(), "show one of its methods in a chapter"
    settings = kind.settings_class
    assert rows(hyperparameters(kind)) == {
        f"{field.name} = {field.default!r}": description(settings, field.name).replace("`", "")
        for field in fields(settings)
    }
    shown = rows(fold) if (fold := tuned_values(kind)) else {}
    for task, keywords in shown.items():
        pairs = (
            each.replace("\N{NO-BREAK SPACE}", " ").split("=") for each in keywords.split(", ")
        )
        shown[task] = {name: literal_eval(value) for name, value in pairs}
    assert shown == (kind.tuned_settings() if issubclass(kind, rl.Agent) else {})


def test_an_agent_is_taught_where_its_source_is_first_shown():
    taught = {name: chapter.name for name, chapter in teaching_chapters().items()}
    assert taught["DQN"] == "dqn"  # and shown again in double_dqn
    assert taught["SARSA"] == "q_learning"
    assert taught["BootstrappedDQN"] == "bayesian_q"
