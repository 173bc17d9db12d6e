// Prepares a page for the printer, and afterwards puts it back as the reader had it.
(() => {
  let restore = null;

  // The least width that it needs, in multiples of its font size. print.css scales it to fit.
  const recordWidth = (box) => {
    const style = box.style.cssText;
    box.style.cssText += "; width: min-content !important; max-width: none !important";
    const width = box.scrollWidth / parseFloat(getComputedStyle(box).fontSize);
    box.style.cssText = style;
    if (width) box.style.setProperty("--rlbook-width", width);
  };

  addEventListener("beforeprint", () => {
    if (restore) return;
    const root = document.documentElement;
    const { theme } = root.dataset;
    // Hints and answers are printed. Solutions and folded code are printed if they are open.
    const folds = document.querySelectorAll("article details:not([open], .hide, .rlbook-solution)");
    restore = () => {
      root.dataset.theme = theme;
      folds.forEach((fold) => (fold.open = false));
    };
    root.dataset.theme = "light";
    folds.forEach((fold) => (fold.open = true));
    document.querySelectorAll("article :is(div.math, table)").forEach(recordWidth);
  });

  addEventListener("afterprint", () => {
    restore?.();
    restore = null;
  });
})();
