"""A Sphinx extension with the site's small repairs, and its links to GitHub."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

from tools.project import repository_url


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("single_page", False, "env", bool)
    app.connect("doctree-read", _unlink_other_pages, priority=100)
    app.connect("config-inited", _link_repository)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.add_js_file("book.js", loading_method="defer")
    app.add_js_file("print.js", loading_method="defer")
    app.add_js_file("equations.js", priority=600)  # after the settings of MathJax
    for name in ("fonts", "book", "figures", "landing"):
        app.add_css_file(f"{name}.css", priority=900)
    app.add_css_file("print.css", priority=950)
    return {"parallel_read_safe": True}


def _link_repository(app: Sphinx, config: Config) -> None:
    """With no address, the buttons that need one are left out."""
    url = repository_url(Path(app.srcdir))
    config.html_theme_options.update(
        repository_url=url,
        use_repository_button=bool(url),
        use_issues_button=bool(url),
    )


def _unlink_other_pages(app: Sphinx, document: nodes.document) -> None:
    """When a chapter is built alone, its links to other pages become plain text."""
    if app.config.single_page:
        for link in list(document.findall(addnodes.pending_xref)):
            if link.get("reftype") == "myst" and link.get("refdomain") == "doc":
                link.replace_self(link.children)


def _drop_thebe(app: Sphinx, page: str, template: str, context: Any, document: Any) -> None:
    """The book does not use Thebe, whose script is added twice and then throws an error."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename}{script.attributes}".lower()
    ]
