"""A Sphinx extension for links to files of the repository that are not pages of the site.

Such a link is relative, so that it works on GitHub. On the site it leads to the file on GitHub.
If the book's address is not known, it becomes plain text that names the file.
"""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from tools.project import repository_url


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-read", _redirect_links, priority=150)  # before downloads are collected
    return {"parallel_read_safe": True}


def _redirect_links(app: Sphinx, document: nodes.document) -> None:
    kinds = (addnodes.pending_xref, addnodes.download_reference)
    for link in [each for each in document.findall(nodes.Element) if isinstance(each, kinds)]:
        if link.get("reftype") == "myst" and (target := _target_off_the_site(app, link)):
            link.replace_self(_replacement(app, link, target))


def _target_off_the_site(app: Sphinx, link: nodes.Element) -> Path | None:
    """A link to a file that does not exist is left alone, so that Sphinx warns of it."""
    root, target = Path(app.srcdir).resolve(), link["reftarget"]
    if link["refdomain"] == "doc":
        if target in app.env.found_docs:
            return None
        candidates = [root / f"{target}{suffix}" for suffix in app.config.source_suffix]
    elif name := target.partition("#")[0]:
        candidates = [Path(app.env.relfn2path(name)[1]).resolve()]
    else:
        return None
    found = (path for path in candidates if path.exists() and path.is_relative_to(root))
    return next((path.relative_to(root) for path in found), None)


def _replacement(app: Sphinx, link: nodes.Element, path: Path) -> list[nodes.Node]:
    words, name = link[0].children, path.as_posix()
    if repository := repository_url(Path(app.srcdir)):
        branch = app.config.html_theme_options.get("repository_branch") or "main"
        anchor = f"#{link['reftargetid']}" if link.get("reftargetid") else ""
        address = f"{repository}/blob/{branch}/{quote(name)}{anchor}"
        return [nodes.reference("", "", *words, refuri=address)]
    if name in link.astext():
        return list(words)
    return [*words, nodes.Text(" (in "), nodes.literal(text=name), nodes.Text(")")]
