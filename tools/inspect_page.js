// Runs in the page for tools/check_site.py. Returns its problems, and its links to be checked.
async (ourContent) => {
  const problems = [];
  const all = (selector) => [...document.querySelectorAll(selector)];
  const report = (kind, detail) => problems.push(`${kind}: ${detail.trim().slice(0, 100)}`);

  await window.MathJax?.startup?.promise;
  all("details").forEach((fold) => (fold.open = true));
  await document.fonts.ready;
  await new Promise((done) => requestAnimationFrame(done));
  await new Promise((done) => setTimeout(done, 300)); // for the page's own resize handlers
  // The theme fades from one view to the next.
  for (const each of document.getAnimations()) if (each instanceof CSSTransition) each.finish();

  for (const maths of all(".math")) {
    if (!maths.querySelector("mjx-container")) report("maths not rendered", maths.textContent);
  }
  // An unknown macro is no error to MathJax, which only paints it red.
  for (const error of all("mjx-merror, mjx-mtext[style*='red']")) {
    report("maths error", error.closest("mjx-container").textContent);
  }
  const content = document.querySelector(ourContent);
  const walker = content && document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
  while (walker?.nextNode()) {
    const { textContent, parentElement } = walker.currentNode;
    const literal = parentElement.closest("pre, code, script, style, .math");
    if (!literal && textContent.includes("$")) report("stray dollar sign", textContent);
  }

  for (const image of all("img")) {
    await image.decode().catch(() => {});
    const name = image.getAttribute("src").slice(0, 60);
    if (!image.naturalWidth && !image.src.startsWith("data:")) report("broken image", name);
    // Sphinx fills in missing alt text with the file's name.
    const described = image.alt && !/\.(png|gif|svg|jpe?g)$/.test(image.alt);
    if (content?.contains(image) && !described) report("image with no alt text", name);
  }
  all(".output.stderr").forEach((output) => report("a cell warned", output.textContent));

  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) report("sideways scrolling", `${scrollWidth} > ${clientWidth} px`);
  for (const maths of all("div.math")) {
    const spill = maths.scrollWidth - maths.clientWidth;
    if (spill > 1) report(`equation ${spill} px too wide`, maths.textContent);
  }

  // A tall bracket reaches the edge of its formula, so a box that clips there cuts its ends.
  const box = (element) => element.getBoundingClientRect();
  for (const maths of all("div.math mjx-math").filter((each) => each.checkVisibility())) {
    for (let around = maths; !around.matches("div.math"); ) {
      around = around.parentElement;
      if (getComputedStyle(around).overflowY === "visible") continue;
      const room = Math.min(box(maths).top - box(around).top, box(around).bottom - box(maths).bottom);
      if (room < 2) report("clipped equation", around.textContent);
    }
  }
  for (const table of innerWidth >= 1200 && content ? content.querySelectorAll("table") : []) {
    if (box(table).width > box(content).width) report("table too wide", table.textContent);
  }
  const middle = (element) => box(element).left + box(element).width / 2;
  for (const picture of all("figure :is(img, .rlbook-interactive)")) {
    if (box(picture).width && Math.abs(middle(picture) - middle(picture.closest("figure"))) > 3) {
      report("figure not centred", picture.closest("figure").id);
    }
  }
  for (const output of all(".cell_output")) {
    if (output.textContent.includes("not attempted")) report("not attempted", output.textContent);
  }

  // The href property of a link inside an SVG is no string.
  const address = (link) => new URL(link.getAttribute("href"), document.baseURI).href;
  return { problems, links: all("a[href]").map(address) };
};
