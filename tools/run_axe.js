// Runs in the page for tools/check_site.py, once axe-core is loaded, in each view in turn.
// Returns the violations, and the text styles whose contrast was found to be sufficient.
async ({ ourContent, passedStyles }) => {
  const SAMPLES = 3; // of each style, since axe cannot judge text that is clipped or covered
  const everything = [...document.querySelectorAll(`${ourContent}, ${ourContent} *`)];
  const visible = everything.filter((each) => each.checkVisibility({ visibilityProperty: true }));

  // Contrast is by far the slowest rule, and the site repeats a few styles thousands of times.
  // Text with the same colour, size and layers behind it has the same contrast on every page.
  const backdrops = new Map([[null, ""]]);
  const backdrop = (element) => {
    if (!backdrops.has(element)) {
      const css = getComputedStyle(element);
      const layer = `${css.backgroundColor} ${css.backgroundImage} ${css.opacity} ${css.filter}`;
      const isClear = layer === "rgba(0, 0, 0, 0) none 1 none";
      // What lies behind floating text depends on where it is, so it stands for nothing else.
      const floats = ["absolute", "fixed"].includes(css.position) || element.matches("svg");
      const place = floats ? `${location.pathname} ${innerWidth} ${everything.indexOf(element)}` : "";
      backdrops.set(element, backdrop(element.parentElement) + (isClear ? "" : layer) + place);
    }
    return backdrops.get(element);
  };
  const styleOf = (element, isWord) => {
    const { color, fill, fontSize, fontWeight, textDecorationLine, textShadow } =
      getComputedStyle(element);
    // A link must also stand out from the text around it.
    const link = element.closest("a");
    const around = link && getComputedStyle(link.parentElement).color;
    const text = [color, fill, fontSize, fontWeight, textDecorationLine, textShadow, around];
    return [element.tagName, ...text, isWord, backdrop(element)].join("|");
  };

  const passed = new Set(passedStyles);
  const counts = new Map();
  const samples = new Map();
  const unjudged = [];
  everything.forEach((element) => element.removeAttribute("data-sample"));
  for (const element of visible) {
    const texts = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    const isField = element.matches("input:not([type=range]), select, textarea");
    const text = texts.map((node) => node.data).join("").trim();
    // MathJax's copy of each formula for screen readers is clipped out of sight.
    if (!(text || isField) || element.closest("mjx-assistive-mml")) continue;
    // Axe gives no verdict on punctuation or one letter, so those cannot stand for a word.
    const isWord = isField || /[\p{L}\d].*[\p{L}\d]/su.test(text);
    const style = styleOf(element, isWord);
    counts.set(style, (counts.get(style) ?? 0) + 1);
    if (passed.has(style) || counts.get(style) > SAMPLES) continue;
    samples.set(element, style);
    if (!isWord) unjudged.push(style);
  }
  samples.forEach((style, element) => element.setAttribute("data-sample", ""));
  axe.configure({ rules: [{ id: "color-contrast", selector: "[data-sample]" }] });

  // A later view is checked in full only if it shows other elements. Otherwise all that can
  // differ is the colours, and which boxes scroll.
  const before = window.visibleInLastView;
  window.visibleInLastView = visible;
  const isSame = before?.length === visible.length && before.every((e, k) => e === visible[k]);
  const scrolls = (box) =>
    /auto|scroll/.test(getComputedStyle(box).overflow) &&
    (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight);
  const changed = [
    ...[...samples.keys()].map((element) => element.closest("a") ?? element),
    ...visible.filter((box) => box.tabIndex < 0 && scrolls(box)),
  ];
  if (isSame && !changed.length) return { violations: [], passedStyles: [] };

  // Most of a page's elements are highlighted tokens and MathJax's glyphs, to which only the
  // contrast rule applies. Axe walks `childNodes`, so shadowing that property skips them and
  // leaves the layout alone.
  const isPlain = (node) =>
    node.matches("span, :not(:defined)") &&
    !node.getAttributeNames().some((name) => /^(id|role|tabindex|lang|aria-.*|data-.*)$/.test(name));
  for (const box of everything.filter((element) => element.matches("pre, mjx-math"))) {
    delete box.childNodes;
    if ([...box.querySelectorAll("*")].every(isPlain)) {
      const firstText = [...box.childNodes].filter((node) => node.textContent.trim()).slice(0, 1);
      Object.defineProperty(box, "childNodes", { value: firstText, configurable: true });
    }
  }

  // Preloading fetches imported style sheets again, from the wrong folder.
  const options = { preload: false, elementRef: true, selectors: false };
  const results = await axe.run(isSame ? changed : ourContent, options);
  const measured = results.passes.find((rule) => rule.id === "color-contrast")?.nodes ?? [];
  const styles = [...unjudged, ...measured.map((node) => samples.get(node.element))];
  return {
    violations: results.violations.map(({ id, impact, nodes: [{ html, failureSummary }] }) => (
      { id, impact, html, failureSummary }
    )),
    // After a violation nothing is remembered, so every page that has the fault reports it.
    passedStyles: results.violations.some((rule) => /contrast|link-in/.test(rule.id)) ? [] : styles,
  };
};
