// Whatever scrolls sideways must take the focus, or a keyboard cannot scroll it.
const markScrollable = () => {
  const boxes = "pre, .output, .highlight, div.math, .pst-scrollable-table-container";
  for (const box of document.querySelectorAll(`article :is(${boxes})`)) {
    if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  }
};
addEventListener("load", markScrollable);
addEventListener("resize", markScrollable);
document.addEventListener("toggle", markScrollable, true);

// On a phone the menus are drawers, which the theme leaves open after a jump within the page.
document.addEventListener("click", ({ target }) => {
  target.closest("dialog[id$='sidebar-modal'] a[href]")?.closest("dialog").close();
});
