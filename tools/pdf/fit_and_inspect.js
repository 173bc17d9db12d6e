// Shrinks the equations, tables and outputs that are a little too wide for the page. Returns the
// problems that remain: whatever is still too wide, faulty maths and broken images.
() => {
  const SMALLEST_SCALE = 0.7;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const problems = [];
  const sources = new Map();
  for (const item of window.MathJax?.startup?.document?.math ?? []) {
    sources.set(item.typesetRoot, item.math);
  }
  const report = (kind, element) => {
    const formula = element.closest(".math")?.querySelector("mjx-container");
    const text = sources.get(formula) ?? (element.textContent || element.alt || element.tagName);
    const excerpt = text.replace(/\s+/g, " ").trim().slice(0, 80);
    problems.push(`${element.closest("article").dataset.page}: ${kind}: ${excerpt}`);
  };

  const wideForms = all(".wide-form").map((form) => [form, form.scrollWidth <= form.clientWidth]);
  for (const [form, fits] of wideForms) {
    if (fits) form.previousElementSibling.replaceChildren(...form.childNodes);
    form.remove();
  }

  // Every width is read before any is changed, so that the book is laid out only once.
  const scaleToFit = (box) => {
    const room = box.matches("table") ? box.parentElement : box;
    return box.scrollWidth > room.clientWidth + 1 ? room.clientWidth / box.scrollWidth : 1;
  };
  const boxes = all("div.math, table").map((box) => [box, scaleToFit(box)]);
  // Wrapping would jumble an output's columns, so it is the last resort.
  const outputs = all(":is(.output, .highlight-text) pre");
  outputs.forEach((output) => (output.style.whiteSpace = "pre"));
  const smaller = outputs.map((output) => [output, scaleToFit(output)]);
  outputs.forEach((output) => (output.style.whiteSpace = ""));
  const changes = [...boxes, ...smaller.filter(([, scale]) => scale > 0.85)]
    .filter(([, scale]) => scale < 1 && scale >= SMALLEST_SCALE)
    .map(([box, scale]) => [box, 0.98 * scale * parseFloat(getComputedStyle(box).fontSize)]);
  for (const [box, size] of changes) box.style.setProperty("font-size", `${size}px`, "important");

  for (const maths of all(".math")) {
    if (!maths.querySelector("mjx-container")) report("maths not rendered", maths);
  }
  // An unknown macro is no error to MathJax, which only paints it red.
  all("mjx-merror, mjx-mtext[style*='red']").forEach((error) => report("maths error", error));
  for (const image of document.images) if (!image.naturalWidth) report("broken image", image);
  for (const figure of all(".rlbook-interactive")) {
    const shown = [...figure.querySelectorAll("img")].some((image) => image.checkVisibility());
    if (!shown) report("interactive figure with no image to print", figure);
  }

  // A box that scrolls or clips hides what overflows it, so each box is measured by itself.
  const tooWide = all("article, article :is(div, p, pre, li, td, th, figure, h1, h2, h3)").filter(
    (box) => box.clientWidth && box.scrollWidth > box.clientWidth + 2,
  );
  for (const box of tooWide) {
    if (tooWide.some((other) => other !== box && box.contains(other))) continue;
    report(`${box.scrollWidth - box.clientWidth} px too wide for the page`, box);
  }
  return problems;
};
