// Gathers the articles of the site's pages into this document, and typesets their maths.
// Returns the problems that it found.
async ({ parts, solutions }) => {
  const problems = [];
  const pages = new Map(); // by path: the page's article, and its elements by their ids
  const NOT_PRINTED = `script, .headerlink, .toctree-wrapper, .rlbook-screen-only, .rlbook-launch,
    .rlbook-index-letters, details.hide${solutions ? "" : ", details.rlbook-solution"}`;
  const INDEX_NOTE = `A page number in bold is that of the paragraph that introduces the term.
    The others are in the chapters that use it most.`;
  let mathjax = null;

  const read = async (path) => {
    const address = new URL(`/${path}`, location.href);
    const html = await (await fetch(address)).text();
    const page = new DOMParser().parseFromString(html, "text/html");
    const article = page.querySelector("article.bd-article");
    if (!article?.querySelector("h1")) return problems.push(`${path}: the page has no title`);
    const loader = page.querySelector("script[src*='mathjax/']");
    if (loader) {
      mathjax ??= {
        source: new URL(loader.getAttribute("src"), address).href,
        settings: [...page.scripts].find((each) => each.text.includes("window.MathJax ="))?.text,
      };
    }
    article.querySelectorAll(NOT_PRINTED).forEach((each) => each.remove());
    for (const cell of article.querySelectorAll("div.cell")) {
      if (!cell.children.length) cell.remove();
    }
    for (const image of article.querySelectorAll("img")) {
      image.src = new URL(image.getAttribute("src"), address).href;
      image.loading = "eager";
    }
    for (const link of article.querySelectorAll("a.image-reference")) {
      link.replaceWith(...link.childNodes);
    }
    // A page could break between a section's empty anchor and its heading.
    for (const anchor of article.querySelectorAll("section > span:empty")) {
      anchor.parentElement.querySelector("h1, h2, h3, h4")?.append(anchor);
    }
    article.querySelectorAll("details").forEach(unfold);
    // fit_and_inspect.js keeps one of the two forms of such an equation.
    for (const template of article.querySelectorAll("template.rlbook-wide-form")) {
      const wide = Object.assign(document.createElement("div"), { className: "math wide-form" });
      wide.textContent = `\\[${template.dataset.tex}\\]`;
      template.replaceWith(wide);
    }
    if (article.querySelector(".rlbook-index")) {
      article.classList.add("index");
      article.querySelector("h1 .rlbook-number")?.remove();
      article.querySelector("h1 + p").textContent = INDEX_NOTE;
    }
    article.dataset.page = path;
    const ids = new Map([...article.querySelectorAll("[id]")].map((each) => [each.id, each]));
    pages.set(address.pathname, { article, ids, address });
    return article;
  };

  // Chromium may break a page after a <summary>, whatever its style says.
  const unfold = (details) => {
    const box = Object.assign(document.createElement("div"), { id: details.id });
    box.className = `unfolded ${details.className}`;
    const summary = details.querySelector("summary");
    const label = Object.assign(document.createElement("div"), { className: "label" });
    label.append(...summary.childNodes);
    summary.remove();
    box.append(label, ...details.childNodes);
    details.replaceWith(box);
  };

  // Ids repeat from page to page, so whatever is linked to gets a new one. A link to something
  // that is not printed becomes plain text.
  const anchors = new Map();
  const relink = (link, base) => {
    const address = new URL(link.getAttribute("href"), base);
    if (address.origin !== location.origin) return;
    const { article, ids } = pages.get(address.pathname) ?? {};
    let target = address.hash ? ids?.get(decodeURIComponent(address.hash.slice(1))) : article;
    if (!target) return link.removeAttribute("href");
    if (target.matches("article, section")) target = target.querySelector("h1, h2, h3, h4") ?? target;
    if (!anchors.has(target)) anchors.set(target, (target.id = `link-${anchors.size}`));
    link.setAttribute("href", `#${target.id}`);
  };

  const book = [];
  for (const { caption, pages: paths } of parts) {
    const articles = await Promise.all(paths.map(read));
    if (caption) {
      // An empty part holds its number's place in an excerpt.
      const part = Object.assign(document.createElement("header"), { className: "part" });
      part.appendChild(document.createElement("h1")).textContent = caption;
      part.hidden = !paths.length;
      book.push(part);
    }
    book.push(...articles);
  }
  if (problems.length) return problems;
  for (const { article, address } of pages.values()) {
    article.querySelectorAll("a[href]").forEach((link) => relink(link, address));
  }
  document.body.append(...book, ...book.filter((block) => block.matches(".index")));

  if (mathjax) {
    if (mathjax.settings) (0, eval)(mathjax.settings);
    window.MathJax = {
      ...window.MathJax,
      chtml: { matchFontHeight: false, scale: 1.06 },
      // The hidden copy of each formula, for screen readers, would double the work.
      options: {
        ...window.MathJax?.options,
        enableMenu: false,
        menuOptions: { settings: { assistiveMml: false } },
      },
    };
    const script = Object.assign(document.createElement("script"), { src: mathjax.source });
    await new Promise((resolve, reject) => {
      script.onload = resolve;
      script.onerror = () => reject(new Error(`${mathjax.source} could not be loaded`));
      document.head.append(script);
    });
    await MathJax.startup.promise;
  }
  const loaded = (image) =>
    image.complete || new Promise((resolve) => (image.onload = image.onerror = resolve));
  await Promise.all([...document.images].map(loaded));
  document.body.getBoundingClientRect(); // a font starts to load when the layout first needs it
  await document.fonts.ready;
  return problems;
};
