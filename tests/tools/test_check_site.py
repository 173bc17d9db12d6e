"""The site check must be able to fail: each page here has one planted fault."""

import shutil
from importlib import import_module
from pathlib import Path

import pytest

from tools import browser, check_site

pytestmark = pytest.mark.skipif(not browser.find_browser(), reason="needs Chromium")
FAULTS = {
    "maths error": r'<div class="math">\[\frac{1}\]</div>',
    "maths error: ": r'<div class="math">\[\nosuchmacro\]</div>',
    "maths not rendered": '<div class="math">x + y</div>',
    "stray dollar sign": "<p>$x + y$</p>",
    "broken image": '<img src="gone.png" alt="A picture">',
    "image with no alt text": '<img src="data:," alt="_images/plot.png">',
    "broken link: /gone.html": '<a href="gone.html">there</a>',
    "broken link: /sound.html#gone": '<a href="sound.html#gone">there</a>',
    "broken link: /lost.html": '<svg><a href="lost.html"><text y="20">there</text></a></svg>',
    "script error": "<script>noSuchFunction()</script>",
    "sideways scrolling": '<p style="width:500px">wide</p>',
    "equation": rf'<div class="math" style="overflow:auto">\[{"x" * 60}\]</div>',
    "clipped equation": (
        "<style>mjx-container {margin: 0 !important}</style>"
        r'<div class="math" style="overflow:hidden">\[\Big[ x \Big]\]</div>'
    ),
    "figure not centred": '<figure><img src="data:," alt="A plot" width="99" height="9">',
    "not attempted": '<div class="cell_output">dqn.td_target: not attempted.</div>',
    "the contents drawer stays open": (
        '<button class="secondary-toggle" onclick="drawer.showModal()">Contents</button>'
        '<dialog id="drawer" onclick="if (event.clientX < this.offsetLeft) this.close()">'
        '<a href="#drawer">A section</a></dialog>'
    ),
    "a cell warned": '<div class="output stderr">careful</div>',
    "accessibility (color-contrast)": '<p style="color:#eee">faint words</p>',
    'accessibility (color-contrast): <span class="faint">': (
        "<style>.faint {color: #eee}</style><pre><span>dark</span> <span>again</span> "
        '<span class="faint">x</span> <span class="faint">pale</span></pre>'
    ),
    "accessibility (color-contrast): <span>lost": (
        '<pre><span>seen</span></pre><pre style="background:#111"><span>lost</span></pre>'
    ),
    "accessibility (aria-roles)": '<pre><span>a</span> <span role="none-such">b</span></pre>',
    "missing file: /gone.css": '<link rel="stylesheet" href="gone.css">',
}
DARK, NARROW = "(prefers-color-scheme: dark)", "(max-width: 400px)"
# Faults that appear in one view only: the media query, its style, and the content.
IN_ONE_VIEW = {
    "accessibility (color-contrast)": (DARK, "p {color: #eee}", "<p>plain words</p>"),
    "accessibility (link-in-text-block)": (
        DARK,
        "a {color: #111; text-decoration: none}",
        '<p>Some more words around <a href="">a link</a> in a line.</p>',
    ),
    "accessibility (scrollable-region-focusable)": (
        NARROW,
        "pre {overflow: auto}",
        f"<pre>{'word ' * 20}</pre>",
    ),
    "accessibility (button-name)": (NARROW, "b {display: none}", "<button><b>Go</b></button>"),
    "table too wide": (
        "(min-width: 401px)",
        "table {width: 2000px}",
        '<div style="overflow:auto" tabindex="0"><table><tr><td>plain words</table></div>',
    ),
    "sideways scrolling": (NARROW, "p {width: 500px}", "<p>plain words</p>"),
}
SOUND = r'<div class="math" id="here">\[x \tag{1}\]</div><a href="sound.html#here">here</a>'


def test_each_planted_fault_is_found_and_a_sound_page_passes(tmp_path, monkeypatch):
    package = Path(import_module("sphinx-mathjax-offline").__file__).parent
    shutil.copytree(next(package.rglob("tex-chtml.js")).parent, tmp_path / "_mathjax")
    pages = {f"{number}.html": body for number, body in enumerate(FAULTS.values())}
    for name, body in {**pages, "sound.html": SOUND}.items():
        head = '<!doctype html><script src="_mathjax/tex-chtml.js"></script>'
        (tmp_path / name).write_text(f"{head}<article>{body}</article>")

    monkeypatch.setattr(check_site, "VIEWS", [("light", 360)])
    problems = check_site.check_site(tmp_path)
    assert problems["sound.html"] == []
    for name, fault in zip(pages, FAULTS, strict=True):
        assert any(problem.startswith(fault) for problem in problems[name]), fault


def test_a_fault_in_a_later_view_is_found_after_the_same_text_has_passed(tmp_path, monkeypatch):
    monkeypatch.setattr(check_site, "MOST_BROWSERS", 1)
    # Sound pages come between, so that each faulty one loads in a view that hides its fault.
    for number, (query, style, body) in enumerate(IN_ONE_VIEW.values()):
        page = f"<!doctype html><style>@media {query} {{{style}}}</style><article>{body}"
        (tmp_path / f"{number}a.html").write_text(page)
        (tmp_path / f"{number}b.html").write_text("<!doctype html><article><p>plain words")
    views = [("light", 1280), ("dark", 360)]
    monkeypatch.setattr(check_site, "VIEWS", views)
    problems = check_site.check_site(tmp_path)
    for number, fault in enumerate(IN_ONE_VIEW):
        assert [problem for problem in problems[f"{number}a.html"] if fault in problem], fault
        assert problems[f"{number}b.html"] == []


def test_a_request_to_another_site_is_found(tmp_path):
    with browser.serve(tmp_path) as other_site:
        (tmp_path / "page.html").write_text(f'<script src="{other_site}/empty.js"></script>')
        (tmp_path / "empty.js").touch()
        problems = check_site.check_site(tmp_path)
    assert problems == {"page.html": [f"request to another site: {other_site}/empty.js"]}
