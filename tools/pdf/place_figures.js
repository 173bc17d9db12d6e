// A figure or an algorithm that does not fit at the foot of a page would leave a gap there. This
// shrinks such a figure a little, or lets the text after it move up into the gap, as LaTeX does
// with a float. An algorithm is allowed to continue on the next page.
//
// A script cannot see where the pages break. It can see where columns break, and they follow the
// same rules, so each chapter is set in columns of a page's size meanwhile.
() => {
  const SMALLEST_SCALE = 0.75;
  const TOLERATED_GAP = 0.12; // as a fraction of the page's height
  const MARGINS = 28; // pixels, around a figure
  const UNBROKEN = `.rlbook-figure, .rlbook-algorithm, .rlbook-map,
    .cell_output:not(figure *):has(img), .rlbook-recorded:has(img)`;

  const isShown = (element) => element.getBoundingClientRect().height > 0;
  const lastBox = (element) => [...element.getClientRects()].at(-1);

  // The last thing before a block, apart from the headings that would move to a new page with it.
  const previous = (block) => {
    let element = block;
    do {
      while (!element.previousElementSibling) element = element.parentElement;
      element = element.previousElementSibling;
    } while (element.matches("h2, h3, h4, .label") || !isShown(element));
    while (element.matches("section, .unfolded")) element = element.lastElementChild;
    return element;
  };

  // The height that is left empty on the page before, if the block starts a page.
  const gapBefore = (block) => {
    const page = block.closest("article").getBoundingClientRect();
    const pageOf = (box) => Math.floor((box.left - page.left + 1) / page.width);
    const before = lastBox(previous(block));
    return before && pageOf(before) < pageOf(block.getClientRects()[0])
      ? page.bottom - before.bottom
      : 0;
  };

  const shrinkToFit = (block) => {
    const pictures = block.matches("svg") ? [block] : block.querySelectorAll("img");
    if (pictures.length !== 1) return false;
    const [picture] = pictures;
    const needed = lastBox(block).bottom - block.closest("article").getBoundingClientRect().top;
    const { height } = picture.getBoundingClientRect();
    const scale = 1 - (needed + MARGINS - gapBefore(block)) / height;
    if (scale < SMALLEST_SCALE || scale >= 1) return false;
    const style = picture.style.cssText;
    picture.style.zoom = scale * getComputedStyle(picture).zoom;
    if (gapBefore(block)) picture.style.cssText = style;
    return !gapBefore(block);
  };

  const canBePassed = (element) =>
    element?.matches("p, ul, ol, div, blockquote") && !element.querySelector("img");

  // A sentence may run on into an equation, a list or a listing, and out of it again.
  const continues = (element) => {
    const before = element.previousElementSibling;
    if (element.matches("div.math, ul, ol")) return true;
    if (element.matches("p")) return /^[a-z]/.test(element.textContent);
    return before.matches("p") && /[^.?!)]$/.test(before.textContent.trim());
  };

  // Where a figure may go next: into the following subsection, but never out of its section.
  const nextPlace = (figure) => {
    let next = figure.nextElementSibling ?? figure.parentElement.nextElementSibling;
    if (next?.matches("section:not(.rlbook-exercise)")) {
      next = next.querySelector(":scope > h3 + *");
    }
    if (!canBePassed(next)) return null;
    while (canBePassed(next.nextElementSibling) && continues(next.nextElementSibling)) {
      next = next.nextElementSibling;
    }
    return next;
  };

  const place = (block, tolerated) => {
    if (!gapBefore(block) || shrinkToFit(block)) return;
    if (block.matches(".rlbook-algorithm")) {
      if (gapBefore(block) > 1.5 * tolerated) block.style.breakInside = "auto";
    } else if (block.matches(".rlbook-figure")) {
      while (gapBefore(block) > tolerated && nextPlace(block)) {
        const passed = nextPlace(block);
        passed.after(block);
        if (passed.matches(".rlbook-algorithm")) place(passed, tolerated);
      }
    }
  };

  // With the other chapters hidden, each change lays out only one chapter again.
  const articles = [...document.querySelectorAll("article")];
  articles.forEach((article) => article.classList.add("waiting"));
  for (const article of articles) {
    article.classList.replace("waiting", "in-columns");
    for (const block of article.querySelectorAll(UNBROKEN)) {
      place(block, TOLERATED_GAP * article.clientHeight);
    }
    article.classList.replace("in-columns", "waiting");
  }
  articles.forEach((article) => article.classList.remove("waiting"));
};
