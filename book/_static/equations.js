// An equation that is broken into rows for a phone may be followed by its wide form (see
// tools/wide_equations.py). Both are typeset, and a container query shows the wide form
// wherever it fits. No script has to run when the window is resized or the page is printed.
(() => {
  const SPARE = 1; // em, for rounding

  const addWideForms = () =>
    [...document.querySelectorAll("template.rlbook-wide-form")].map((template) => {
      const equation = template.previousElementSibling;
      const [narrow, wide] = ["narrow", "wide"].map((name) =>
        Object.assign(document.createElement("div"), { className: `rlbook-${name}` }),
      );
      narrow.append(...equation.childNodes);
      wide.textContent = `\\[${template.dataset.tex}\\]`;
      equation.append(narrow, wide);
      equation.classList.add("rlbook-two-forms");
      return wide;
    });

  // A copy is measured, because the original may be inside a closed fold.
  const widthsInEm = (forms) => {
    const ruler = document.createElement("div");
    ruler.style = "position: fixed; visibility: hidden; font-size: 20px";
    const copies = forms.map((form) => form.cloneNode(true));
    for (const copy of copies) copy.style = "display: block; width: max-content";
    ruler.append(...copies);
    document.body.append(ruler);
    const widths = copies.map((copy) => Math.ceil(copy.offsetWidth / 20) + SPARE);
    ruler.remove();
    return widths;
  };

  const showWhereTheyFit = (forms) => {
    const widths = widthsInEm(forms);
    forms.forEach((form, k) => (form.parentElement.dataset.needs = widths[k]));
    const style = document.createElement("style");
    for (const width of new Set(widths)) {
      style.append(`@container (min-width: ${width}em) {
        .math[data-needs="${width}"] > .rlbook-narrow { display: none; }
        .math[data-needs="${width}"] > .rlbook-wide { display: block; }
      }`);
    }
    document.head.append(style);
  };

  if (!window.MathJax) return; // a page with no maths
  MathJax.startup = {
    async pageReady() {
      const forms = addWideForms();
      await MathJax.startup.defaultPageReady();
      showWhereTheyFit(forms);
    },
  };
})();
