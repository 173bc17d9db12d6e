"""Use the built site's search as a reader does, and report what is wrong with it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import lxml.etree
import lxml.html
from playwright.sync_api import Page

from tools.back_matter import bold_pattern, chapter_texts, key_terms, spellings
from tools.browser import TIMEOUT, open_browser, serve

# For each query, the chapters that should answer it, with the term that each introduces.
Explanations = dict[str, dict[str, str]]
Results = dict[str, list[dict[str, Any]]]

FOLDED_QUERY = "learning_rate"  # the API reference has its meaning inside a fold
TEX_COMMANDS = ["mathbb", "mathcal", "operatorname"]
UNCLEAN = re.compile(r"\\[(\[]|\\[a-zA-Z]+\{|[_^]\{|\$[^$]+\$|</?[a-z]+>|&\w+;|Show the code")
CODE = "//article//pre | //article//*[contains(@class, 'cell_output')]"
BOLD_IN_PASSAGE = "id($anchor)[not(self::section or ancestor::*[@id='key-terms'])]//strong"
TYPE_EACH = """async (queries) => {
  const input = document.querySelector("article input");
  const results = {};
  for (const query of queries) {
    const shown = new Promise((done) => new MutationObserver((_, observer) => {
      observer.disconnect();
      done();
    }).observe(document.querySelector("article [role=status]"), { childList: true }));
    input.value = query;
    input.dispatchEvent(new Event("input"));
    await shown;
    const links = [...document.querySelectorAll("article .rlbook-results a")];
    results[query] = links.map((link) => ({
      address: link.href,
      excerpt: link.querySelector(".rlbook-result-excerpt").textContent,
      isMarked: Boolean(link.querySelector("mark")),
    }));
  }
  return results;
}"""
LANDING_FAULT = """async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const mark = target?.querySelector("mark");
  if (!mark) return "nothing is highlighted";
  const isFolded = mark.closest("details:not([open])") && !mark.closest("summary");
  if (isFolded) return "its fold is shut";
  const { x, y, width, height } = mark.getClientRects()[0];
  const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
  return mark.contains(onTop) ? "" : "it is not in view";
}"""


def check_search(site: Path, explanations: Explanations | None = None) -> list[str]:
    """The problems. By default, the queries are all the spellings of the book's key terms."""
    site = site.resolve()
    explanations = _explanations() if explanations is None else explanations
    absent = [*_words_only_in_code(site), *TEX_COMMANDS]
    problems: list[str] = []
    # The site is served from a folder, as it is on GitHub Pages.
    with serve(site.parent) as origin, open_browser() as browser, browser.new_page() as page:
        root = f"{origin}/{quote(site.name)}/"
        page.set_default_timeout(TIMEOUT)
        page.on("pageerror", lambda error: problems.append(f"script error: {error.message}"))
        page.goto(f"{root}search.html?q={FOLDED_QUERY}")
        page.wait_for_selector("article [role=status]:not(:empty):not(:has-text('Searching'))")
        if not page.locator("article .rlbook-results a").count():
            return [f"a search for {FOLDED_QUERY!r} says: {page.inner_text('article')}"]

        results: Results = page.evaluate(TYPE_EACH, [*explanations, *absent])
        problems += _missed_explanations(site, root, explanations, results)
        problems += _unclean_excerpts(results)
        problems += [
            f"{word!r} is code or TeX, but is found" for word in absent if results[word]
        ]

        found = [query for query in explanations if results[query]]
        if found:
            problems += _landing_problems(page, found[len(found) // 2], "on the search page")
        problems += _landing_problems(page, FOLDED_QUERY, "on a phone")
        if found:
            problems += _landing_problems(page, found[0], "after Ctrl-K")
    return list(dict.fromkeys(problems))


def _explanations() -> Explanations:
    explanations: Explanations = {}
    for chapter, text in chapter_texts():
        for term in key_terms(text):
            for query in spellings(term.name):
                explanations.setdefault(query, {})[f"book/{chapter.page}.html"] = term.name
    return explanations


def _words_only_in_code(site: Path) -> list[str]:
    """The words of code and outputs that do not even begin like a word of the prose."""
    code: set[str] = set()
    prose: set[str] = set()
    for path in [*site.glob("book/**/*.html"), *site.glob("docs/*.html")]:
        page = lxml.html.parse(path, lxml.html.HTMLParser(encoding="utf-8"))
        lxml.etree.strip_elements(page, "script", "style", "svg", with_tail=False)
        for element in page.xpath(CODE):
            code.update(re.findall(r"\b[a-z]{6,}\b", element.text_content()))
            element.clear(keep_tail=True)
        text = unicodedata.normalize("NFKD", " ".join(page.xpath("//article//text()")))
        prose.update(word[:4] for word in re.findall(r"[a-z]+", text.lower()))
    greek = (unicodedata.name(chr(letter)) for letter in range(ord("α"), ord("ω") + 1))
    prose.update(name.split()[-1][:4].lower() for name in greek)  # search spells them out
    return sorted(word for word in code if prose.isdisjoint({word[:3], word[:4]}))


def _missed_explanations(
    site: Path, root: str, explanations: Explanations, results: Results
) -> Iterator[str]:
    @cache
    def parsed(name: str) -> Any:
        return lxml.html.fromstring((site / name).read_text("utf-8"))

    def explains(address: str, terms: dict[str, str]) -> bool:
        parts = urlsplit(address.removeprefix(root))
        name, anchor = parts.path, unquote(parts.fragment)
        if name not in terms:
            return False
        bold = parsed(name).xpath(BOLD_IN_PASSAGE, anchor=anchor)
        texts = (each.text_content().replace("’", "'") for each in bold)
        return any(re.fullmatch(bold_pattern(terms[name]), text, re.I) for text in texts)

    for query, terms in explanations.items():
        first = [result["address"] for result in results[query][:3]]
        if not any(explains(address, terms) for address in first):
            hits = [address.removeprefix(root) for address in first]
            yield f"a search for {query!r} finds {hits}, and not the passage that explains it"


def _unclean_excerpts(results: Results) -> Iterator[str]:
    for query, shown in results.items():
        for result in shown:
            if UNCLEAN.search(result["excerpt"]):
                yield f"an excerpt holds markup: {result['excerpt']}"
            if not result["isMarked"]:
                yield f"a result for {query!r} has no match marked: {result['excerpt']}"


def _landing_problems(page: Page, query: str, route: str) -> Iterator[str]:
    """Search from the page that is open, and follow the first result."""
    on_a_phone = route == "on a phone"
    page.set_viewport_size({"width": 360 if on_a_phone else 1280, "height": 720})
    page.emulate_media(color_scheme="dark" if on_a_phone else "light")
    if on_a_phone:
        page.locator(".bd-header-article .search-button__button").click()
    elif route == "after Ctrl-K":
        page.keyboard.press("Control+k")
    box = page.locator("article" if route == "on the search page" else "dialog[open]")
    box.locator("input[type=search]").fill(query)
    link = box.locator(".rlbook-results a").first
    destination = urlsplit(link.get_attribute("href") or "")
    link.click()
    page.wait_for_url(lambda address: urlsplit(address).path == destination.path)
    if fault := page.evaluate(LANDING_FAULT):
        yield f"the first result for {query!r}, {route}, does not land on its passage: {fault}"
