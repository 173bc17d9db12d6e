// Turns the index's links into page numbers, and hides the rest of the book so that the index
// can be printed by itself. `labels` has the page number of each anchor.
(labels) => {
  const index = document.querySelector("article.index");
  for (const entry of index.querySelectorAll(".rlbook-index li > p")) {
    const locators = new Map();
    for (const link of entry.querySelectorAll("a[href]")) {
      const label = labels[link.hash.slice(1)];
      const bold = link.querySelector("strong");
      (bold ?? link).textContent = label;
      if (bold || !locators.has(label)) locators.set(label, link);
    }
    while (entry.querySelector("a")) entry.lastChild.remove();
    const term = entry.textContent.replace(/:\s*$/, "");
    const links = [...locators].sort(([a], [b]) => a - b).flatMap(([, link]) => [", ", link]);
    entry.replaceChildren(term, ...links);
    entry.parentElement.hidden = !links.length; // as in an excerpt
  }
  for (const block of document.body.children) block.hidden = block !== index;
};
