// Shows search results as the reader types, and takes them to the passage that they choose.
(() => {
  const { Engine, WORD, stem, keys } = window.rlbookSearchEngine;
  const ROOT = new URL("..", document.currentScript.src);
  const PAGE_SIZE = 12;
  const EXCERPT = { before: 10, match: 4, length: 36 }; // in words
  const MARKED = "mark"; // the parameter of a result's address that lists the stems to mark

  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };

  // The index is large, so it is loaded only once the reader goes to a search box.
  let loading;
  const engine = () =>
    (loading ??= new Promise((resolve, reject) => {
      const onload = () => resolve(new Engine(window.rlbookSearchIndex));
      const onerror = () => {
        loading = undefined; // so that the next keystroke tries again
        reject(new Error("The search index could not be loaded. Check your connection."));
      };
      document.head.append(make("script", { src: new URL("searchindex.js", ROOT), onload, onerror }));
    }));

  const mark = (element, marked) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      if (text.parentElement.closest(".math, pre, svg, script, style")) continue;
      for (const match of [...text.data.matchAll(WORD)].reverse()) {
        if (!marked.includes(stem(match[0]))) continue;
        const range = new Range();
        range.setStart(text, match.index);
        range.setEnd(text, match.index + match[0].length);
        range.surroundContents(make("mark", { className: "rlbook-match" }));
      }
    }
    return element;
  };

  // The words around the first place at which the most of the query's words are together.
  const excerpt = (html, marked) => {
    const words = html.split(" ");
    const matches = words.map((word) => keys(word).filter((key) => marked.includes(key)));
    const counts = matches.map((here, place) =>
      here.length ? new Set(matches.slice(place, place + EXCERPT.match).flat()).size : 0,
    );
    const best = counts.indexOf(Math.max(...counts));
    const latest = Math.min(best - EXCERPT.before, words.length - EXCERPT.length);
    const start = best < EXCERPT.length / 2 ? 0 : Math.max(0, latest);
    const end = start + EXCERPT.length;
    const text = words.slice(start, end).join(" ");
    return `${start ? "… " : ""}${text}${end < words.length ? " …" : ""}`;
  };

  const result = ({ entry, term, marked }) => {
    const { page, section } = entry;
    const onwards = page.sections.slice(page.sections.indexOf(section));
    const opening = onwards.find((each) => each.passages.length)?.passages[0];
    const text = entry.isHeading ? (opening?.html ?? "") : entry.html;
    const present = marked.filter((key) => entry.keys.includes(key));
    const address = new URL(`${page.address}#${entry.anchor}`, ROOT);
    address.searchParams.set(MARKED, [...new Set(present)].join(" "));

    const place = make("span", { className: "rlbook-result-place" });
    if (section !== page.sections[0]) place.innerHTML = page.sections[0].title;
    if (term) place.prepend(make("span", { className: "rlbook-result-kind" }, "Key term"));
    const title = make("span", { className: "rlbook-result-title", innerHTML: section.title });
    const words = make("span", {
      className: "rlbook-result-excerpt",
      innerHTML: excerpt(text, marked),
    });
    const link = make("a", { href: address }, place, mark(title, marked), mark(words, marked));
    return make("li", {}, link);
  };

  const summary = (query, count) => {
    if (count) return `${count} ${count === 1 ? "section matches" : "sections match"}.`;
    return `Nothing matches “${query}”. Try fewer words. The code in the chapters is not searched.`;
  };

  const land = async (address) => {
    const target = document.getElementById(decodeURIComponent(address.hash.slice(1)));
    if (!target) return;
    for (const old of document.querySelectorAll(".rlbook-passage")) {
      old.classList.remove("rlbook-passage");
      old.querySelectorAll(".rlbook-match").forEach((each) => each.replaceWith(each.textContent));
      old.normalize();
    }
    const passage = (target.matches("section") && target.querySelector("h1, h2, h3, h4")) || target;
    mark(passage, address.searchParams.get(MARKED).split(" ")).classList.add("rlbook-passage");
    // A question is the summary of a fold, whose answer is left for the reader to open.
    const inside = passage.matches("summary") ? passage.parentElement.parentElement : passage;
    for (let fold = inside; (fold = fold.closest("details")); fold = fold.parentElement) {
      fold.open = true;
    }
    address.searchParams.delete(MARKED);
    history.replaceState(null, "", address);

    // Maths and fonts move the text as they arrive.
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
    const shown = passage.offsetHeight > innerHeight / 2 ? passage.querySelector("mark") : null;
    (shown ?? passage).scrollIntoView({ block: "center", behavior: "instant" });
  };

  const attach = (form) => {
    const input = form.querySelector("input");
    const dialog = form.closest("dialog");
    const status = make("p", { className: "rlbook-search-status", role: "status" });
    const list = make("ol");
    const more = make("button", { type: "button", hidden: true }, "Show more results");
    const results = make("div", { className: "rlbook-results" }, status, list, more);
    form.after(results);

    let hits = [];
    const showMore = () => {
      const shown = list.children.length;
      list.append(...hits.slice(shown, shown + PAGE_SIZE).map(result));
      more.hidden = list.children.length === hits.length;
      return list.children[shown];
    };
    const update = async () => {
      if (!status.textContent) status.textContent = "Searching…";
      try {
        const ready = await engine();
        const query = input.value.trim();
        hits = ready.search(query);
        status.textContent = query && summary(query, hits.length);
        if (!dialog) history.replaceState(null, "", `?${new URLSearchParams({ q: query })}`);
      } catch (error) {
        hits = [];
        status.textContent = error.message;
      }
      list.replaceChildren();
      showMore();
      results.scrollTop = 0;
    };

    input.addEventListener("input", update);
    input.addEventListener("focus", () => engine().catch(() => {})); // typing reports a failure
    more.addEventListener("click", () => showMore().firstChild.focus());
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      await update();
      list.querySelector("a")?.focus(); // which also puts a phone's keyboard away
    });
    form.parentElement.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const stops = [input, ...results.querySelectorAll("a, button:not([hidden])")];
      if (step && stops.includes(event.target)) {
        event.preventDefault();
        stops[stops.indexOf(event.target) + step]?.focus();
      }
    });
    list.addEventListener("click", (event) => {
      const link = event.target.closest("a");
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
      dialog?.close();
      if (link.pathname === location.pathname) {
        event.preventDefault();
        history.pushState(null, "", link.href);
        land(new URL(link.href));
      }
    });

    if (dialog) {
      const close = make("button", { type: "button", className: "rlbook-search-close" }, "Close");
      close.addEventListener("click", () => dialog.close());
      form.append(close);
    } else {
      input.value = new URLSearchParams(location.search).get("q") ?? "";
      input.focus();
      if (input.value) update();
    }
  };

  document.querySelectorAll("form.bd-search").forEach(attach);
  if (new URLSearchParams(location.search).has(MARKED)) {
    addEventListener("load", () => land(new URL(location)));
  }
})();
