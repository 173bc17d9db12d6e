"""The decks of slides: their content, their controls, and that their check can fail."""

import base64
import io
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image
from pypdf import PdfReader

from tools import browser
from tools.contents import chapters
from tools.outputs import code_cells
from tools.project import ROOT
from tools.slides import __main__ as command
from tools.slides import check, excerpts, markup
from tools.slides.layout import Sizes, divide
from tools.slides.outline import outline
from tools.slides.reading import read_sections
from tools.slides.topics import Break, Item, Topic

needs_chromium = pytest.mark.skipif(not browser.find_browser(), reason="needs Chromium")

STEPS = "\n".join(f">    {n}. Do step number {n} to $x$." for n in range(1, 26))
ROWS = "\n".join(f"| {n} | {n * n} |" for n in range(30))
FILLER = "Springs are made of steel, and steel is made of iron and a little carbon. " * 5
EQUATION = "$$\nE = k\n$$"
OPENING = """# Toys

Toys are small.

**Learning objectives.** You should be able to:

- wind a toy.

## Winding

Let $k$ be the stiffness. The energy of the spring is

$$
E = k x^2 / 2,
\\tag{1}
$$

where $x$ is the extension.

> **Theorem.** The energy is never negative.

*Proof.* It is a square. ∎
"""
CLOSING = f"""> **Algorithm: winding**
>
> 1. Start.
> 2. Repeat:
{STEPS}

## Squares

| Number | Square |
|---|---|
{ROWS}

## Exercises

A secret exercise.

## Summary

- Springs store energy.

<details>
<summary>Can $E$ be negative?</summary>

No, it cannot.

</details>
"""


def png():
    file = io.BytesIO()
    Image.new("RGB", (1080, 640), "white").save(file, "png")
    return base64.b64encode(file.getvalue()).decode()


def output_cell(source, data, **metadata):
    return new_code_cell(source, outputs=[new_output("display_data", data)], metadata=metadata)


def interactive(height):
    return {
        "text/html": '<div class="rlbook-interactive"><img class="rlbook-fallback" hidden '
        f'alt="A dial" src="data:image/png;base64,{png()}">'
        f'<div style="height:{height}px"><input type="range" value="50"></div></div>'
    }


def plot():
    return output_cell("", {"image/png": png()}, mystnb={"image": {"alt": "A plot"}})


def claim(text, mark="✓ Checked"):
    return output_cell("", {"text/html": f'<div class="rlbook-claim">{mark}: {text}</div>'})


def listing():
    return new_code_cell("pass", metadata={"tags": ["from-scratch"]})


def projected(*parts):
    """The text of each topic of a chapter whose cells are these texts and code cells."""
    cells = [new_markdown_cell(part) if isinstance(part, str) else part for part in parts]
    notebook = new_notebook(cells=cells)
    topics = outline(read_sections(notebook, [c.outputs for c in code_cells(notebook)]))
    return [re.sub(r"<[^>]*>", "", " ".join(i.html for i in topic.items)) for topic in topics]


def toy_chapter(opening=OPENING):
    cells = [
        new_markdown_cell(opening),
        output_cell("rl.Diagram()", {"image/png": png()}, mystnb={"image": {"alt": "A toy"}}),
        new_markdown_cell("**Figure 1.** A toy."),
        output_cell("", {"text/html": '<div class="rlbook-claim">It runs.</div>'}),
        output_cell("", interactive(300)),
        new_markdown_cell("**Figure 2.** A small dial.\n\nNow move the dial to zero."),
        output_cell("", interactive(900)),
        new_markdown_cell("**Figure 3.** A large dial."),
        new_markdown_cell("## Racing"),
        plot(),
        new_markdown_cell("**Figure 4.** A race."),
        *(claim(f"Toy {n} wins by {'a long, ' * 9}long way.") for n in range(5)),
        new_markdown_cell(f"One race cannot rank the toys. {FILLER}"),
        new_markdown_cell(CLOSING),
    ]
    described = {"label": "Toys", "prerequisites": [], "question": "Why wind?"}
    return new_notebook(cells=cells, metadata={"rlbook": described})


def make_slides(root, notebooks, *arguments):
    """Run the command on a book of these notebooks, which hold their own outputs."""
    (root / "book").mkdir()
    (root / "site").mkdir()
    (root / "_config.yml").write_text("title: A book")
    entries = "".join(f"  - file: book/{name}\n" for name in notebooks)
    (root / "_toc.yml").write_text(f"format: jb-book\nroot: book/welcome\nchapters:\n{entries}")
    for name, notebook in notebooks.items():
        nbformat.write(notebook, root / "book" / f"{name}.ipynb")

    def own_outputs(read, store):
        return {path: [c.outputs for c in code_cells(each)] for path, each in read.items()}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "up_to_date_outputs", own_outputs)
        patch.setattr(command, "MOST_BROWSERS", 1)
        command.main(["--site", str(root / "site"), *arguments], root)


def test_sentences_do_not_end_inside_maths_code_or_citations():
    parts = [
        "*The loss.*",
        "Mnih et al. (2015) use $a. B$ and `c. D`, with 0.5 of it.",
        "Why?",
        "$x$ is small.",
    ]
    assert excerpts.sentences(" ".join(parts)) == parts


def test_a_lead_in_starts_with_a_sentence_that_stands_alone():
    parts = [
        "Unrelated words come first.",
        "A long sentence introduces the critic and its many weights.",
        "It is trained on the squared error of its predictions, which is",
    ]
    assert excerpts.lead_in(parts) == range(1, 3)


def test_an_opening_does_not_stop_part_of_the_way_through_a_series():
    parts = ["The first term is a loss.", "The second is a bonus.", "Much else follows."]
    assert excerpts.opening(parts, words=6) == range(2)


class TestWhatIsProjected:
    def test_a_result_has_its_whole_set_up_and_interpretation(self):
        needed = [
            f"We remove the spring. {FILLER}A short spring counts as none.",
            f"All variants are wound three times as far. {FILLER}Nothing else changes.",
            "Each toy races six times.",
            f"Springs help. {FILLER}Six races cannot show by how much.",
            "Friction may be the cause, but treat that as a hypothesis.",
        ]
        text = " ".join(
            projected("## Races", *needed[:3], claim("+9"), *needed[3:], "Toys are old.")
        )
        assert all(paragraph in text for paragraph in needed)
        assert "Toys are old" not in text

    def test_a_derivation_keeps_its_purpose_and_its_conclusion(self):
        before = f"The full gradient is biased. {FILLER}Any spring satisfies"
        after = f"The first term is the energy. {FILLER}Our update has no such bias."
        (text,) = projected("## Bias", "Bias matters.", before, EQUATION, after)
        assert before in text and after in text

    def test_a_technique_keeps_its_benefit_and_its_drawback(self):
        what = f"Toys stop. {FILLER}A **flywheel** stores energy. It keeps a toy going."
        drawback = f"A wheel is heavy. {FILLER}The drawback is a slow start."
        (text,) = projected("## Wheels", EQUATION, "Wheels turn.", what, drawback)
        assert what.replace("**", "") in text and drawback in text

    def test_a_list_entry_is_shown_whole(self):
        (text,) = projected("## Tricks", f"- *Keeping the best.* {FILLER}So we restore it.")
        assert "So we restore it." in text

    @pytest.mark.parametrize(
        "leaning", ["This is **drag**.", "Air causes **drag** too.", "The second is **drag**."]
    )
    def test_a_paragraph_brings_the_one_that_it_leans_on(self, leaning):
        start = ["## Forces", EQUATION, "Forces add."]
        assert "Oil resists" in projected(*start, "Oil resists motion.", leaning)[0]
        assert "Oil resists" not in projected(*start, "Oil resists.", "Air has **drag**.")[0]

    def test_sentences_that_lean_on_unseen_code_are_dropped(self):
        (text,) = projected(
            "## Toys from scratch",
            listing(),
            "That is all of it. Training it is quick. The loop above is short. The next cell "
            "runs the toy. It prints a lot. Each toy runs twice.",
            claim("It runs."),
        )
        assert text == "Each toy runs twice. ✓ Checked: It runs."

    def test_a_key_term_is_not_defined_away_from_its_passage(self):
        topics = projected(
            "## Gears",
            "Let us run the toy. In the code, each gear is a list. This is a **train**.",
            plot(),
            "## Key terms\n\n- **Train:** Some gears.",
        )
        assert topics == ["Let us run the toy."]

    def test_a_lead_in_goes_with_its_figure_and_not_with_the_result_before(self):
        topics = projected(
            "## Races", claim("Fast."), "Toys win.", "Finally, we plot the laps.", plot()
        )
        assert topics == ["✓ Checked: Fast. Toys win.", "Finally, we plot the laps."]

    def test_a_bug_in_unseen_code_is_left_out(self):
        (text,) = projected(
            "## Diagnostics and common bugs",
            "*Shapes.* If you forget the `squeeze`, the toy stops. The loss still falls.",
            "*Overwinding.* A spring can snap. Count the turns.",
        )
        assert text == "Overwinding A spring can snap. Count the turns."

    def test_a_check_of_code_is_left_out_but_a_finding_beside_it_is_not(self):
        (text,) = projected(
            "## Energy",
            "Springs store energy. The next cell confirms this.",
            claim("They agree.", "≡ Exact"),
            claim("Toys run."),
        )
        assert text == "Springs store energy. ✓ Checked: Toys run."

    @pytest.mark.parametrize("is_cited", [False, True])
    def test_a_walkthrough_stops_before_a_second_plot_that_is_not_cited(self, is_cited):
        topics = projected(
            "## Toys in the library",
            *(plot(), "**Figure 1.** Laps.", "We also plot the turns."),
            *(plot(), "**Figure 2.** Turns."),
            "## Later\n\nSee Figure 2." if is_cited else "",
        )
        assert "Laps." in topics[0]
        assert ("Turns." in " ".join(topics)) == is_cited


def test_figures_take_the_number_of_the_chapter():
    numbered = markup.number_figures("Figure 2. Figures 3 and 10, not Figure 6.4.", 11)
    assert (
        numbered.replace("\xa0", " ") == "Figure 11.2. Figures 11.3 and 11.10, not Figure 6.4."
    )


def test_an_equation_stays_with_its_lead_in():
    items = [Item("text", 0), Item("lead-in", 1), Item("equation", 2, cost=Break.BAD)]
    slides = divide(Topic("", "", items), Sizes(500, [100, 200, 250]))
    assert [[item.html for item in slide.items] for slide in slides] == [
        ["text"],
        ["lead-in", "equation"],
    ]


@pytest.mark.parametrize("entry", chapters(), ids=lambda entry: entry.name)
def test_every_numbered_equation_of_a_chapter_is_shown_in_order(entry):
    notebook = nbformat.read(ROOT / "book" / f"{entry.page}.ipynb", as_version=4)
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    topics = outline(read_sections(notebook, [[] for _ in code_cells(notebook)]))
    shown = "".join(item.html for topic in topics for item in topic.items)
    tag = re.compile(r"\\tag\{\d+\}")
    assert tag.findall(shown) == tag.findall(text.partition("\n## Exercises")[0])


def test_an_unknown_chapter_is_refused_with_the_list_of_chapters(tmp_path, capsys):
    with pytest.raises(SystemExit):
        make_slides(tmp_path, {"toys": toy_chapter()}, "tyos")
    assert "no chapter is named 'tyos'. Choose from: toys." in capsys.readouterr().err


@needs_chromium
class TestAFinishedDeck:
    @pytest.fixture(scope="class")
    @classmethod
    def outcome(cls, tmp_path_factory):
        """The site and the message, from making a sound deck and a faulty one."""
        root = tmp_path_factory.mktemp("book")
        faulty = OPENING.replace("k x^2", "x + " * 60 + "x").replace("$k$", r"$\nosuchmacro$")
        notebooks = {
            "first": toy_chapter(),
            "toys": toy_chapter(),
            "faulty": toy_chapter(faulty.replace("**Learning", "**Our")),
        }
        with pytest.raises(SystemExit) as failure:
            make_slides(root, notebooks, "toys", "faulty")
        return root / "site", str(failure.value)

    @pytest.fixture(scope="class")
    @classmethod
    def deck(cls, outcome):
        return outcome[0] / "downloads" / "slides" / "toys.html"

    @pytest.fixture(scope="class")
    @classmethod
    def chromium(cls, deck):
        with browser.open_browser() as opened:
            yield opened

    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, chromium, deck):
        page = chromium.new_page(viewport={"width": 640, "height": 480}, has_touch=True)
        page.goto(deck.as_uri())
        return page

    @staticmethod
    def go_to(page, selector):
        name = page.locator(f".slide:has({selector})").first.get_attribute("id")
        page.evaluate("name => { location.hash = name; }", name)
        page.wait_for_selector(f"#{name}.current")
        return int(name.removeprefix("slide-"))

    @staticmethod
    def current(page):
        return int(page.evaluate("location.hash").removeprefix("#slide-"))

    def test_the_command_fails_on_the_faulty_chapter_alone_and_names_the_slide(self, outcome):
        _, message = outcome
        assert re.search(r"faulty.html: slide \d+ \(Winding\): overflow", message)
        assert "(Winding): maths error: Undefined control sequence" in message
        assert "faulty.html: no slide has its objectives" in message
        assert "toys.html" not in message

    def test_it_has_the_lecture_and_not_the_exercises(self, page, deck):
        text = page.locator("main").text_content()
        assert "Chapter 2" in text and "Why wind?" in text and "Figure\xa02.1." in text
        assert "be the stiffness" in text and "is the extension" in text
        assert "The energy is never negative." in page.locator(".theorem").text_content()
        assert "secret" not in deck.read_text("utf-8")
        assert page.get_by_text("Chapter", exact=True).get_attribute("href") == (
            "../../book/toys.html"
        )
        index = deck.with_name("index.html").read_text("utf-8")
        assert 'href="toys.html"' in index and "first.html" not in index

    def test_long_pseudocode_and_tables_are_divided_with_nothing_lost(self, page):
        assert page.locator(".slide.algorithm").count() > 1
        numbers = page.locator(".step > .number").all_text_contents()
        assert numbers == ["1", "2", *(f"2.{n}" for n in range(1, 26))]
        assert page.locator(".slide:has(thead)").count() > 1
        assert page.locator("td:first-child").all_text_contents() == list(map(str, range(30)))

    def test_an_interactive_figure_is_live_only_if_it_fits(self, page):
        assert page.locator(".slide", has_text="A small dial").locator("input").count() == 1
        large = page.locator(".slide", has_text="A large dial")
        assert large.locator("input").count() == 0
        assert large.locator("img").get_attribute("alt") == "A dial"

    def test_keys_taps_and_numbers_move_between_slides(self, page):
        self.go_to(page, "h1")
        box = page.locator(".current").bounding_box()
        assert (box["width"], box["height"]) == (640, 360)
        visited = []
        for keys in (["ArrowRight"], ["Space"], ["PageUp"], ["5", "Enter"], ["Home"]):
            for key in keys:
                page.keyboard.press(key)
            visited.append(self.current(page))
        for across in (600, 20):
            page.touchscreen.tap(across, 30)
            visited.append(self.current(page))
        assert visited == [2, 3, 2, 5, 1, 2, 1]

    def test_a_swipe_to_the_left_goes_forward(self, page):
        self.go_to(page, "h1")
        session = page.context.new_cdp_session(page)
        for kind, across in (("Start", [150]), ("Move", [90]), ("Move", [20]), ("End", [])):
            points = [{"x": x, "y": 240} for x in across]
            event = {"type": f"touch{kind}", "touchPoints": points}
            session.send("Input.dispatchTouchEvent", event)
        page.wait_for_selector("#slide-2.current")

    def test_a_figure_keeps_the_arrow_keys_while_it_is_in_use(self, page):
        number = self.go_to(page, "input")
        page.locator("input").press("ArrowRight")
        assert (page.locator("input").input_value(), self.current(page)) == ("51", number)
        page.keyboard.press("PageDown")
        page.keyboard.press("ArrowRight")
        assert self.current(page) == number + 2

    def test_an_answer_appears_on_the_next_key_press(self, page):
        self.go_to(page, ".answer")
        assert not page.get_by_text("No, it cannot.").is_visible()
        page.keyboard.press("ArrowRight")
        assert page.get_by_text("No, it cannot.").is_visible()

    def test_the_notes_hold_the_prose_that_a_slide_leaves_out(self, page):
        self.go_to(page, ".theorem")
        with page.expect_popup() as notes:
            page.keyboard.press("n")
        assert "It is a square." in notes.value.locator("body").text_content()
        assert "It is a square." not in page.locator("main").text_content()
        notes.value.close()

    def test_what_to_try_in_a_figure_is_in_the_notes_of_its_slide(self, page):
        notes = page.locator(".slide", has_text="A small dial").locator("template.notes")
        assert "move the dial" in notes.inner_html()
        assert "move the dial" not in page.locator("main").text_content()

    def test_results_that_overflow_their_figure_go_with_their_interpretation(self, page):
        slide = page.locator(".slide", has_text="One race cannot rank")
        assert "Toy 4 wins" in slide.text_content()
        assert slide.locator("img").count() == 0

    def test_printing_gives_one_slide_on_each_page(self, page):
        printed = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
        assert len(printed) == page.locator(".slide").count()
        assert printed[0].mediabox.width / printed[0].mediabox.height == pytest.approx(16 / 9)
        assert "No, it cannot." in printed[-1].extract_text()

    def test_each_planted_fault_is_found_on_its_own_slide(self, chromium, deck, tmp_path):
        planted = [
            ("overflow", '<p style="height:700px">Tall</p>'),
            ("overflow", f'<p style="white-space:nowrap">{"wide " * 60}</p>'),
            ("type of 12 px", '<p style="font-size:12px">Small</p>'),
            ("type of 14 px", '<p style="font-size:28px;zoom:0.5">Shrunk</p>'),
            ("maths not rendered", "<p>$x + y$</p>"),
            ("broken image", '<img src="data:image/png;base64,AAAA" alt="A toy">'),
            ("image with no alt text", f'<img src="data:image/png;base64,{png()}" width="9">'),
            ("script error", "<script>noSuchFunction()</script>"),
        ]
        slides = "".join(
            f'<section class="slide"><h2>Fault {n}</h2><div class="text">{body}</div></section>'
            for n, (_, body) in enumerate(planted)
        )
        text = deck.read_text("utf-8").replace("</main>", f"{slides}</main>")
        text = re.sub(r'data-holds="[^"]*"', "", text) + '<link rel="stylesheet" href="a.css">'
        (tmp_path / "faulty.html").write_text(text, "utf-8")
        found = "\n".join(check.Checker(chromium).faults(tmp_path / "faulty.html"))
        for n, (fault, _) in enumerate(planted):
            assert f"(Fault {n}): {fault}" in found
        for part in check.REQUIRED:
            assert f"no slide has its {part}" in found
        assert "it needs another file" in found
