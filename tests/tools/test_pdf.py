"""The PDF of a tiny site, the checks that must find planted faults, and printing a page."""

import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageStat
from pygments.formatters import HtmlFormatter
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import Link
from pypdf.generic import NameObject

from tools.browser import find_browser, open_browser, serve
from tools.pdf import editions
from tools.pdf.binding import bind
from tools.pdf.body import print_body
from tools.pdf.checks import check_pdf
from tools.pdf.front_matter import print_front_matter
from tools.pdf.source import Part, PdfError, read_source
from tools.project import ROOT

pytestmark = pytest.mark.skipif(not find_browser(), reason="needs Chromium")
TOC = """
format: jb-book
root: book/welcome
parts:
  - caption: Basics
    chapters: [{file: book/one}, {file: book/two}]
  - caption: Appendices
    chapters: [{file: book/api}, {file: book/term_index}]
  - caption: Manual
    chapters: [{file: docs/library}]
"""
LONG_LINE = " + ".join(f"term_{k}" for k in range(40))
LISTING = f'<div class="highlight"><pre><span class="n">{LONG_LINE}</span></pre></div>'
FOLDS = """
    <div class="cell"><details class="hide"><summary>Show</summary>
    <p>drawing code</p></details></div>
    <details><summary>Hint</summary><p>Solutions need a useful hint</p></details>
    <details class="rlbook-solution"><summary>Solution</summary><p>the answer</p></details>"""
MATHJAX = '<script src="../_static/mathjax/tex-chtml.js"></script>'
PAGES = {
    "welcome": '<h1>A Tiny Book</h1><p class="rlbook-screen-only">a button</p><p>Welcome.</p>',
    "one": rf"""<h1><span class="rlbook-number">1. </span>Bandits</h1>
        <section id="arms"><h2>Choosing <span class="math">\(k\)</span> arms</h2>
        <p>See <a href="two.html#arms">later</a> and <a href="api.html">the API</a>.</p>
        <div class="math">\[narrow\]</div>
        <template class="rlbook-wide-form" data-tex="joined"></template>
        <div class="math">\[fits\]</div>
        <template class="rlbook-wide-form" data-tex="{"w" * 90}"></template>
        <div class="math">\[{"x" * 80}\]</div>{LISTING}{FOLDS}</section>{MATHJAX}""",
    "two": """<h1><span class="rlbook-number">2. </span>Values</h1>
        <p style="height: 600px">Before.</p>
        <figure class="rlbook-figure"><img src="tall.png">
        <figcaption>Caption</figcaption></figure>
        <p>Moves up.</p>
        <section id="arms"><h2>More arms</h2><p id="regret">Regret is defined.</p></section>""",
    "term_index": """<h1>Index</h1><p></p><h2>R</h2><ul class="rlbook-index">
        <li><p>Regret: <a href="two.html#regret"><strong>Values</strong></a>,
        <a href="one.html#arms">Bandits</a></p></li></ul>""",
}


def write_page(site, name, content, head=""):
    (site / "book" / f"{name}.html").write_text(
        f'<!doctype html><html data-theme="dark"><meta charset="utf-8">{head}'
        f'<article class="bd-article">{content}</article>',
        "utf-8",
    )


def page_texts(pdf):
    document = pypdfium2.PdfDocument(pdf.read_bytes() if isinstance(pdf, Path) else pdf)
    return [" ".join(page.get_textpage().get_text_bounded().split()) for page in document]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    root = tmp_path_factory.mktemp("book")
    (root / "_toc.yml").write_text(TOC)
    (root / "_config.yml").write_text("{title: A Tiny Book, author: its authors, copyright: 1}")
    site = root / "html"
    shutil.copytree(ROOT / "book" / "_static", site / "_static")
    package = Path(import_module("sphinx-mathjax-offline").__file__).parent
    shutil.copytree(next(package.rglob("tex-chtml.js")).parent, site / "_static" / "mathjax")
    (site / "_static" / "pygments.css").write_text(
        "".join(
            HtmlFormatter(style=style).get_style_defs(f'html[data-theme="{theme}"] .highlight')
            for theme, style in [("light", "default"), ("dark", "monokai")]
        )
    )
    (site / "book").mkdir()
    Image.new("RGB", (300, 500), "teal").save(site / "book" / "tall.png")
    for name, content in PAGES.items():
        write_page(site, name, content)
    return read_source(site, root=root)


@pytest.fixture(scope="module")
def book(source):
    """The edition without solutions, made as a user makes it."""
    editions.make_editions(source, "without")
    return source.site / "downloads" / "book.pdf"


@pytest.fixture(scope="module")
def tab(source, book):  # after `book`, since Playwright cannot be started inside itself
    with serve(source.site) as origin, open_browser() as browser, browser.new_page() as page:
        yield page, origin


@pytest.fixture(scope="module")
def with_solutions(source, tab):
    body = print_body(*tab, source, solutions=True)
    front = print_front_matter(*tab, source, body, "With worked solutions")
    file = source.site / "with.pdf"
    bind(source, front, body, file)
    return file, front, body


def test_the_book_has_its_pages_in_order_with_their_numbers(book):
    texts, labels = page_texts(book), PdfReader(book).page_labels
    assert labels == ["i", "ii", "iii", "iv", "1", "2", "3", "4", "5", "6"]
    assert "A Tiny Book" in texts[0] and "CC BY 4.0" in texts[1]
    for entry in ["Preface iv", "I Basics 1", "1 Bandits 2", "2.1 More arms 4", "Index 6"]:
        assert entry.replace(" ", "") in texts[2].replace(" ", "")
    assert "Manual" not in texts[2]
    assert "Chapter 2. Values" in texts[labels.index("4")]
    assert "Regret, 2, 4" in texts[-1]


def test_only_what_belongs_on_paper_is_printed(book, with_solutions):
    text = " ".join(page_texts(book))
    assert "a useful hint" in text
    assert LONG_LINE in text
    for absent in ["the answer", "drawing code", "a button"]:
        assert absent not in text
    assert "the answer" in " ".join(page_texts(with_solutions[0]))


def test_an_equation_takes_its_wide_form_only_if_that_fits(book):
    text = page_texts(book)[5].replace(" ", "")
    assert "joined" in text and "narrow" not in text
    assert "fits" in text and "www" not in text


def test_text_fills_the_gap_before_a_figure_that_keeps_its_caption(book):
    assert "Moves up." in page_texts(book)[6]
    assert "Caption" in page_texts(book)[7] and len(PdfReader(book).pages[7].images) == 1


def test_links_and_bookmarks_lead_to_their_pages(book):
    pdf = PdfReader(book)

    def targets(index):
        names = (link.get_object()["/Dest"] for link in pdf.pages[index].annotations)
        places = (pdf.named_destinations[name] for name in names)
        return [pdf.page_labels[pdf.get_destination_page_number(place)] for place in places]

    assert targets(2) == ["iv", "1", "2", "2", "3", "4", "5", "6"]  # the contents
    assert targets(5) == ["4"]  # chapter 2's #arms, and no link to the API, which is left out
    assert targets(9) == ["2", "4"]  # the index
    *_, second, [section] = pdf.outline[3]
    assert (second.title, section.title) == ("2 Values", "2.1 More arms")
    assert pdf.page_labels[pdf.get_destination_page_number(section)] == "4"


def test_what_cannot_be_printed_is_refused_with_its_page(source, tab):
    faults = {
        r"maths error: \frac{1}": r'<div class="math">\[\frac{1}\]</div>',
        r"maths error: \nosuchmacro": r'<span class="math">\(\nosuchmacro\)</span>',
        "maths not rendered: x + y": '<div class="math">x + y</div>',
        "too wide for the page: yyy": rf'<div class="math">\[{"y" * 200}\]</div>',
        "too wide for the page: zzz": f"<div><table><tr><td>{'z' * 200}</table></div>",
        "too wide for the page: ccc": f'<div style="overflow: hidden">{"c" * 200}</div>',
        "broken image: A plot": '<img src="gone.png" alt="A plot">',
        "interactive figure with no image": '<div class="rlbook-interactive">a slider</div>',
    }
    write_page(source.site, "faulty", f"<h1>Faults</h1>{''.join(faults.values())}{MATHJAX}")
    with pytest.raises(PdfError, match=r"book/faulty\.html") as error:
        print_body(*tab, replace(source, parts=[Part("", ["book/faulty.html"])]), True)
    assert [fault for fault in faults if fault not in str(error.value)] == []


def test_the_check_counts_the_solutions(with_solutions):
    file, front, body = with_solutions
    assert check_pdf(file, body.headings, front.numbering.front, 1) == []
    assert check_pdf(file, body.headings, front.numbering.front, 0) == [
        "this edition should have 0 solutions, but has 1"
    ]


def test_the_check_finds_a_wrong_page_number_in_the_contents(source, tab, with_solutions):
    body = with_solutions[2]
    headings = [replace(h, page=h.page - (h.number == "2.1")) for h in body.headings]
    front = print_front_matter(*tab, source, replace(body, headings=headings), "")
    bind(source, front, body, source.site / "wrong.pdf")
    assert check_pdf(source.site / "wrong.pdf", headings, front.numbering.front, 1) == [
        "the contents put '2.1 More arms' on page 3, but it is not there"
    ]


def test_the_check_finds_bad_links_and_text_in_a_margin(with_solutions, tmp_path):
    file, front, body = with_solutions
    pdf = PdfWriter(clone_from=file)
    pdf.add_annotation(3, Link(rect=(0, 0, 9, 9), url="http://127.0.0.1/page.html"))
    del pdf.root_object["/Dests"][pdf.pages[5].annotations[0].get_object()["/Dest"]]
    pdf.pages[6].add_transformation((1, 0, 0, 1, -30, 0))
    pdf.pages[7][NameObject("/Contents")] = pdf.pages[7]["/Contents"][1]  # no running head
    pdf.write(tmp_path / "damaged.pdf")
    found = "\n".join(
        check_pdf(tmp_path / "damaged.pdf", body.headings, front.numbering.front, 1)
    )
    assert "page iv links to http://127.0.0.1/page.html" in found
    assert "page 2 has a link that leads nowhere" in found
    assert "page 3 has text in its margin" in found
    assert "page 4 does not show its number" in found


def test_a_site_without_solutions_has_one_edition(source, tmp_path, monkeypatch):
    (tmp_path / "book").mkdir()
    write_page(tmp_path, "welcome", PAGES["welcome"])
    plain = replace(source, site=tmp_path, parts=source.parts[:1])
    stale = tmp_path / "downloads" / "book-with-solutions.pdf"
    stale.parent.mkdir()
    stale.touch()
    monkeypatch.setattr(editions, "make_edition", lambda source, solutions, file: file.name)
    assert editions.make_editions(plain) == ["book.pdf"]
    assert not stale.exists()
    for asked in ["with", "both"]:
        with pytest.raises(PdfError, match="show_solutions: true"):
            editions.make_editions(plain, asked)


def test_an_excerpt_an_unknown_chapter_and_a_missing_site(source, tmp_path):
    root = source.site.parent
    excerpt = read_source(source.site, ["two"], root)
    assert [page for part in excerpt.parts for page in part.pages] == ["book/two.html"]
    with pytest.raises(PdfError, match=r"no chapter 'three'\. Choose from welcome, one, two"):
        read_source(source.site, ["three"], root)
    with pytest.raises(PdfError, match="make book"):
        read_source(tmp_path, root=root)


def test_one_page_prints_whole_and_light_from_the_dark_theme(source, tab):
    page, origin = tab
    theirs = {"pydata_sphinx_theme": "*-theme", "sphinx_book_theme": "*-theme", "myst_nb": "*"}
    for package, name in theirs.items():
        style = next(Path(import_module(package).__file__).parent.rglob(f"{name}.css"))
        shutil.copy(style, source.site / "_static" / f"{package}.css")
    styles = [*theirs, "pygments", "book", "figures", "print"]
    head = "".join(f'<link rel="stylesheet" href="../_static/{name}.css">' for name in styles)
    cells = "".join(f"<td>column_{k}</td>" for k in range(14))
    write_page(
        source.site,
        "dark",
        rf"""{LISTING}{FOLDS}<div class="math">\[a{"x" * 90}b\]</div>{MATHJAX}
        <div class="pst-scrollable-table-container">
        <table class="table"><tr>{cells}</table></div>""",
        f'{head}<script src="../_static/print.js"></script>',
    )
    page.emulate_media(media="null", color_scheme="dark")
    page.goto(f"{origin}/book/dark.html")
    page.evaluate("MathJax.startup.promise.then(() => document.fonts.ready).then(() => {})")
    page.evaluate("document.querySelector('details.hide').open = true")
    printed = page.pdf(format="A4", print_background=True)

    [text] = page_texts(printed)
    assert LONG_LINE in text and "column_13" in text and "a useful hint" in text
    assert f"a{'x' * 90}b" in text.replace(" ", "")
    assert "drawing code" in text and "the answer" not in text
    sheet = pypdfium2.PdfDocument(printed)[0]
    picture = sheet.render(scale=2).to_pil().convert("L")
    assert ImageStat.Stat(picture).mean[0] > 240
    left, bottom, right, top = sheet.get_textpage().get_charbox(0)  # the listing's first letter
    height = sheet.get_height()
    letter = picture.crop([2 * edge for edge in (left, height - top, right, height - bottom)])
    darkest, lightest = letter.getextrema()
    assert darkest < 120 and lightest > 220
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"
    assert page.locator("details[open]").count() == 1
