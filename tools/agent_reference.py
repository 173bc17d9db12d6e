"""What the API reference says about an agent: its hyperparameters and tuned values.

The lists are written as HTML, which has far fewer elements than Sphinx would make of them.
"""

import html
from collections import Counter
from dataclasses import fields
from typing import Any

from markdown_it import MarkdownIt

import rlbook_lib as rl
from tools.docs_tables import algorithms, description

MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("emphasis")


def hyperparameters(kind: Any) -> str:
    """A fold that lists them, starting with those that the fewest other agents have."""
    sharers = Counter(
        field.name for each in algorithms(rl.Learner) for field in fields(each.settings_class)
    )
    defaults = vars(kind.settings_class())
    rows = [
        f'<div class="rlbook-hyperparameter" id="{kind.__name__}-{name}">'
        f"<dt><code>{name}</code> = {_value(defaults[name])}</dt>"
        f"<dd>{MARKDOWN.renderInline(description(kind.settings_class, name))}</dd></div>"
        for name in sorted(defaults, key=sharers.__getitem__)
    ]
    return _fold(f"The {len(rows)} hyperparameters, with their defaults", rows)


def tuned_values(kind: Any) -> str:
    """A fold with the keywords that `tuned` passes for each task, or "" if it has no tasks."""
    tasks = kind.tuned_settings() if issubclass(kind, rl.Agent) else {}
    rows = [
        f'<div class="rlbook-tuned"><dt>{html.escape(task)}</dt>'
        f"<dd>{', '.join(_keyword(*each) for each in values.items())}</dd></div>"
        for task, values in tasks.items()
    ]
    return _fold(f"Tuned values for {html.escape(', '.join(tasks))}", rows) if rows else ""


def _keyword(name: str, value: Any) -> str:
    return f"{name}={_value(value)}".replace(" ", "&nbsp;")


def _value(value: Any) -> str:
    return html.escape(repr(value), quote=False)


def _fold(label: str, rows: list[str]) -> str:
    return (
        f'<details class="rlbook-settings"><summary>{label}</summary>'
        f"<dl>{''.join(rows)}</dl></details>"
    )
