// Returns the faults of every slide, and the required parts that the deck holds.
async (smallestType) => {
  await Promise.allSettled([...document.images].map((image) => image.decode()));
  // An interactive figure draws itself again in the frame after it learns its width.
  for (const frame of [1, 2]) await new Promise(requestAnimationFrame);
  const faults = new Set();
  const slides = [...document.querySelectorAll(".slide")];
  const isOutside = (inner, outer) =>
    inner.width > 0 &&
    inner.height > 0 &&
    (inner.left < outer.left - 2 ||
      inner.right > outer.right + 2 ||
      inner.top < outer.top - 2 ||
      inner.bottom > outer.bottom + 2);
  const excerpt = (element) =>
    (element.textContent.trim() || element.ariaLabel || element.tagName).slice(0, 50);

  slides.forEach((slide, index) => {
    const title = slide.querySelector("h1, h2").textContent.trim();
    const report = (fault) => faults.add(`slide ${index + 1} (${title}): ${fault}`);
    const frame = slide.getBoundingClientRect();
    const scale = frame.width / slide.offsetWidth;

    if (slide.dataset.error) report(`script error: ${slide.dataset.error}`);

    for (const area of slide.querySelectorAll("header, .text, .exhibit")) {
      const bounds = area.getBoundingClientRect();
      const spilt = [...area.querySelectorAll(":not(svg *)")].find((element) =>
        isOutside(element.getBoundingClientRect(), bounds),
      );
      if (spilt || isOutside(bounds, frame) || area.scrollWidth > area.clientWidth + 2) {
        report(`overflow at "${excerpt(spilt ?? area)}"`);
      }
    }

    const walker = document.createTreeWalker(slide, NodeFilter.SHOW_TEXT);
    const written = [...slide.querySelectorAll("svg.tex")];
    while (walker.nextNode()) {
      const { data, parentElement: parent } = walker.currentNode;
      if (!data.trim() || parent.closest("footer, script, style, svg.tex")) continue;
      written.push(parent);
      if (/\$|\\[a-z]{3}/.test(data) && !parent.closest("code, .printed")) {
        report(`maths not rendered in "${data.trim().slice(0, 50)}"`);
      }
    }
    for (const element of written.filter((each) => each.checkVisibility())) {
      const isDrawn = element instanceof SVGElement && !element.matches("svg");
      const matrix = isDrawn ? element.getScreenCTM?.() : null;
      const zoom = matrix ? Math.hypot(matrix.a, matrix.b) / scale : element.currentCSSZoom;
      const size = parseFloat(getComputedStyle(element).fontSize) * zoom;
      // The labels inside an interactive figure are held to the size of those in a picture.
      const least = element.closest(".live") ? smallestType * 0.7 : smallestType;
      if (size < least - 0.05) {
        report(`type of ${size.toFixed(0)} px, below ${least}, in "${excerpt(element)}"`);
        break;
      }
    }

    for (const root of [slide, slide.querySelector("template")?.content]) {
      for (const error of root?.querySelectorAll("[data-mjx-error]") ?? []) {
        report(`maths error: ${error.dataset.mjxError}`);
      }
    }
    for (const image of slide.querySelectorAll("img")) {
      if (!image.naturalWidth) report("broken image");
      if (!image.alt.trim()) report("image with no alt text");
    }
  });

  const holds = slides.flatMap((slide) => slide.dataset.holds?.split(" ") ?? []);
  return { faults: [...faults], holds };
};
