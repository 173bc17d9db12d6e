// Numbers the parts and sections, lists each part's chapters on its page, and returns the
// headings in order. Chapters keep the numbers that they have on the site.
() => {
  const headings = [];
  const create = (tag, className, ...children) => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  const linkTo = (anchor, ...children) =>
    Object.assign(create("a", "", ...children), { href: `#${anchor}` });
  // Chromium records where an element was printed only if something links to it.
  const links = Object.assign(create("nav", ""), { hidden: true });

  // MathJax draws each character from a class that holds its code point.
  const plainText = (element) => {
    const copy = element.cloneNode(true);
    for (const glyph of copy.querySelectorAll("mjx-c")) {
      const code = parseInt(glyph.className.match(/mjx-c([0-9A-F]+)/)[1], 16);
      glyph.replaceWith(String.fromCodePoint(code).normalize("NFKC"));
    }
    return copy.textContent.replace(/\s+/g, " ").trim();
  };

  const add = (element, level, number, listed, kind = "") => {
    element.id = element.id.startsWith("link-") ? element.id : `heading-${headings.length}`;
    const heading = { level, number, listed, title: plainText(element), anchor: element.id };
    if (number) element.prepend(create("span", "number", `${kind} ${number}`.trim()), " ");
    links.append(linkTo(element.id));
    headings.push(heading);
    return heading;
  };

  const roman = (n) =>
    "X".repeat(n / 10) + ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"][n % 10];
  const numberOf = (article) =>
    article.querySelector("h1 .rlbook-number")?.textContent.match(/\w+/)[0] ?? "";

  let partCount = 0;
  let chapterList = null;
  for (const block of document.querySelectorAll("body > :is(.part, article)")) {
    const title = block.querySelector("h1");
    if (block.matches(".part")) {
      partCount += 1;
      if (block.hidden) continue;
      const hasChapters = /\d/.test(numberOf(block.nextElementSibling));
      add(title, 0, hasChapters ? roman(partCount) : "", true, "Part");
      chapterList = block.appendChild(create("ul", ""));
      continue;
    }
    if (!chapterList) title.textContent = "Preface";
    const number = numberOf(block);
    title.querySelector(".rlbook-number")?.remove();
    const chapter = add(title, 1, number, true, /\d/.test(number) ? "Chapter" : "Appendix");
    chapterList?.append(
      create("li", "", linkTo(chapter.anchor, create("span", "number", number), chapter.title)),
    );

    // The sections of the glossary and the index are the letters of the alphabet.
    const sections = [...block.querySelectorAll("h2")];
    const alphabetical = sections.length && sections.every((h) => plainText(h).length === 1);
    block.classList.toggle("alphabetical", alphabetical);
    if (block.matches(".index")) continue;
    let sectionCount = 0;
    let section = number;
    for (const element of block.querySelectorAll(alphabetical ? "h2" : "h2, h3")) {
      if (element.matches("h3")) add(element, 3, "", false);
      else if (alphabetical || !number) add(element, 2, "", !alphabetical && !!chapterList);
      else add(element, 2, (section = `${number}.${++sectionCount}`), true);
      element.parentElement.dataset.section = section;
    }
  }

  // On paper a link cannot be followed, so the glossary gives the section's number too.
  for (const link of document.querySelectorAll(".alphabetical:not(.index) a[href^='#']")) {
    const target = document.getElementById(link.hash.slice(1));
    const section = target.closest("[data-section]")?.dataset.section;
    if (section?.includes(".")) link.append(`, §${section}`);
  }
  document.body.append(links);
  return headings;
};
