"""Search, the index and links to the repository, on a small site with the book's theme."""

import json
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools import browser
from tools.back_matter import spellings
from tools.check_search import check_search
from tools.inline_maths import as_html
from tools.passages import sections
from tools.project import ROOT
from tools.term_index import Chapter, index_entries

needs_browser = pytest.mark.skipif(not browser.find_browser(), reason="needs Chromium")
CONFIGURATION = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
extensions = ["myst_nb", "sphinx_external_toc"]
extensions += ["tools.sphinx_links", "tools.sphinx_search", "tools.sphinx_terms"]
exclude_patterns = ["_build", "docs/private.md"]
html_theme = "sphinx_book_theme"
html_theme_options = {{"navbar_persistent": []}}
html_static_path = [{str(ROOT / "book" / "_static")!r}]
myst_enable_extensions = ["dollarmath"]
nb_execution_mode = "off"
mathjax_path = "data:,"
"""
FILLER = "Other words fill the screen.\n\n" * 40
CHAPTER = rf"""# Estimators

Importance sampling is the subject. We use importance sampling, and more importance sampling.

## Reweighting

{FILLER}
We call this **importance sampling**. Its ratio is $\rho_t$, and $\mathbb{{E}}[\rho_t] = 1$.

An **ε-greedy policy** suffers from **maximisation bias**.

<details>
<summary>Why is a tortoise slow?</summary>

It carries a shell.

</details>

<div class="rlbook-launch">

Press the zeppelin.

</div>

## Key terms

- **Importance sampling (IMS)**: Reweighting samples.
- **ε-greedy policy**: Sometimes random.
- **Maximisation bias**: Too high.
"""
GUIDE = f"""# Guide

You may import it. See [the notes](private.md#one), [a script](../run.py)
and [this](../book/one.ipynb).

{FILLER}
<details><summary>Hyperparameters</summary><dl>
<div class="rlbook-hyperparameter" id="rate">
<dt><code>learning_rate</code></dt><dd>A size.</dd></div>
</dl></details>
"""
EXPLANATIONS = {
    "importance sampling": {"book/one.html": "Importance sampling"},
    "ims": {"book/one.html": "Importance sampling"},
    "epsilon greedy policy": {"book/one.html": "ε-greedy policy"},
    "maximization bias": {"book/one.html": "Maximisation bias"},
}


def write_book(root, chapter=CHAPTER, repository=""):
    cell = new_code_cell("import xylophone")
    cell.outputs = [new_output("stream", text="quagmire")]
    declared = {"label": "One", "prerequisites": [], "question": "Why?"}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"rlbook": declared, "kernelspec": kernel, "language_info": {"name": "python"}}
    notebook = new_notebook(cells=[new_markdown_cell(chapter), cell], metadata=metadata)
    pages = "[file: book/one, file: book/appendices/term_index, file: docs/guide]"
    files = {
        "conf.py": CONFIGURATION,
        "_config.yml": f"repository: {{url: '{repository}'}}",
        "_toc.yml": f"format: jb-book\nroot: welcome\nchapters: {pages}",
        "welcome.md": "# Welcome",
        "run.py": "",
        "book/one.ipynb": nbformat.writes(notebook),
        "book/appendices/term_index.md": "# Index\n\n<!-- index -->\n",
        "docs/guide.md": GUIDE,
        "docs/private.md": "# One",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")


def build(root):
    command = [sys.executable, "-m", "sphinx", "-M", "html", ".", "_build", "-W", "-E"]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GITHUB_REPOSITORY", raising=False)
        result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return root / "_build" / "html"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("book")
    write_book(root)
    return build(root)


def read(path):
    return path.read_text("utf-8")


@needs_browser
def test_a_sound_site_passes_the_check(site):
    assert check_search(site, EXPLANATIONS) == []


# For each problem: the file, the text to replace, and its replacement.
FAULTS = {
    "'xylophone' is code": ("searchindex.js", "It carries", "xylophone"),
    "'quagmire' is code": ("searchindex.js", "a shell", "quagmire"),
    "an excerpt holds markup": ("searchindex.js", "Its ratio", r"\\frac{1}{2}"),
    "not the passage that explains it": ("searchindex.js", '"ims"', '"other"'),
    "has no match marked": (
        "_static/search.js",
        "mark(title, marked), mark(words, marked)",
        "words",
    ),
    "its fold is shut": ("_static/search.js", "fold.open = true", "fold.open = false"),
    "it is not in view": (
        "_static/search.js",
        "(shown ?? passage)",
        "document.querySelector('article h1')",
    ),
}


@needs_browser
def test_the_check_finds_planted_faults(site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "site")
    for name, old, new in FAULTS.values():
        assert old in read(copy / name)
        (copy / name).write_text(read(copy / name).replace(old, new), "utf-8")
    problems = "\n".join(check_search(copy, EXPLANATIONS))
    assert [problem for problem in FAULTS if problem not in problems] == []


@needs_browser
def test_a_reader_searches_a_site_that_is_opened_from_a_disk(site):
    with browser.open_browser() as chromium, chromium.new_page() as page:
        page.goto((site / "book" / "one.html").as_uri())
        assert page.evaluate("typeof rlbookSearchIndex") == "undefined"  # not loaded until used

        def excerpts(query):
            page.fill("dialog input", "")
            page.wait_for_selector("dialog [role=status]:empty", state="attached")
            page.fill("dialog input", query)
            page.wait_for_selector("dialog [role=status]:has-text('match')")
            return page.locator(".rlbook-result-excerpt").all_inner_texts()

        page.keyboard.press("Control+k")
        assert not any("import it" in each for each in excerpts("importance"))
        assert [each[:17] for each in excerpts("import")] == ["You may import it"]
        assert excerpts("torto") == ["Why is a tortoise slow?"]
        assert excerpts("what is rho")[0].startswith("We call this")
        assert excerpts("zeppelin") == excerpts("<img src=x> [(") == []

        assert excerpts("carried shells") == ["It carries a shell."]
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")  # to a passage of this same page
        assert page.locator("details[open] mark").all_inner_texts() == ["carries", "shell"]
        assert not page.locator("dialog[open]").count()


@needs_browser
def test_a_missing_index_is_reported_to_the_reader(site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "site")
    (copy / "searchindex.js").unlink()
    (problem,) = check_search(copy, EXPLANATIONS)
    assert "The search index could not be loaded" in problem


def test_the_index_page_links_each_term_once_and_replaces_sphinxs(site):
    page = read(site / "book" / "appendices" / "term_index.html")
    assert page.count("Importance sampling (IMS)") == 1
    assert page.count('href="../one.html#term-importance-sampling-ims"') == 2
    assert page.count("IMS (Importance sampling)") == 1
    assert "maximization" not in page.lower()
    assert "url=book/appendices/term_index.html" in read(site / "genindex.html")


def test_with_no_address_a_link_off_the_site_names_its_file(site):
    (guide,) = sections(read(site / "docs" / "guide.html"))
    expected = "See the notes (in docs/private.md), a script (in run.py) and this."
    assert expected in guide.passages[0].html
    assert not (site / "_downloads").exists()


def test_a_rebuild_forgets_removed_words_and_links_to_the_new_address(site, tmp_path):
    root = shutil.copytree(site.parent.parent, tmp_path / "book")
    assert "shell" in read(site / "searchindex.js")
    write_book(root, CHAPTER.replace("shell", "house"), "https://github.com/OWNER/NAME")
    rebuilt = build(root)
    index = json.loads(read(rebuilt / "searchindex.js").partition(" = ")[2].removesuffix(";"))
    assert "house" in str(index)
    assert "shell" not in str(index)
    guide = read(rebuilt / "docs" / "guide.html")
    for target in ("docs/private.md#one", "run.py"):
        assert f'href="https://github.com/OWNER/NAME/blob/main/{target}"' in guide
    assert 'href="../book/one.html"' in guide

    (root / "run.py").unlink()
    with pytest.raises(AssertionError, match=r"target not found.*run\.py"):
        build(root)


@pytest.mark.parametrize(
    "name", ["rlbook-launch", "rlbook-interactive", "rlbook-screen-only", "cell"]
)
def test_what_is_not_prose_is_no_passage(name):
    body = f'<h1>T</h1><p>a <b class="{name}">b</b>c</p><div class="{name}"><p>d</p></div>'
    (section,) = sections(f"<article>{body}<pre>e</pre></article>")
    assert [passage.html for passage in section.passages] == ["a c"]


@pytest.mark.parametrize(
    ("tex", "shown"),
    [
        (r"Q_\theta(s', a)", "Q<sub>θ</sub>(s′, a)"),
        (r"\frac{1}{1 - \gamma}", "1/(1−γ)"),
        (r"x^{a = b} < \sqrt{n}", "x<sup>a=b</sup> &lt; √n"),
        (r"\nosuchmacro", "…"),
        (r"x^", "…"),
    ],
)
def test_inline_maths_is_never_shown_as_tex(tex, shown):
    assert as_html(tex) == shown


def test_an_index_entry_leads_to_the_section_that_uses_a_term_most():
    uses = {"a": {"p1": "A TD error."}, "b": {"p2": "None.", "p3": "TD errors, a TD-error."}}
    chapters = [
        Chapter("one", "One", {"TD error (δ)": "here"}, {}),
        Chapter("two", "Two", {"ε-greedy": "top"}, uses),
        Chapter("three", "Three", {}, {"a": {"p1": "A TD error, a STD error, a STD error."}}),
        Chapter("four", "Four", {"TD error": "again"}, uses),
    ]
    greedy, error = index_entries(chapters)
    assert (greedy.letter, error.letter, error.term) == ("E", "T", "TD error (δ)")
    assert [(each.page, each.anchor, each.introduces) for each in error.locators] == [
        ("one", "here", True),
        ("four", "again", True),
        ("two", "p3", False),
    ]


def test_a_term_of_one_word_is_indexed_only_where_it_is_introduced():
    uses = {"a": {"p1": "A baseline, another baseline and a third baseline."}}
    chapters = [
        Chapter("one", "One", {"Baseline": "here"}, {}),
        Chapter("two", "Two", {}, uses),
    ]
    (entry,) = index_entries(chapters)
    assert [each.page for each in entry.locators] == ["one"]


def test_a_term_is_found_without_the_abbreviation_inside_it():
    assert "temporal difference learning" in spellings("Temporal-difference (TD) learning")
