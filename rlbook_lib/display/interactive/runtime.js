// What every figure shares: its controls, its readout, and starting it on the page.
// A figure's own file defines `build(ui, data)`, where `ui` is an Interface.

const DEFAULT_WIDTH = 440; // of the pictures, until the page has been laid out

const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const mean = (numbers) => sum(numbers) / numbers.length;
const dot = (left, right) => left.reduce((total, number, k) => total + number * right[k], 0);
const clip = (number, low, high) => Math.min(Math.max(number, low), high);
const argmax = (numbers) => numbers.indexOf(Math.max(...numbers));

// A number as the book prints it: with a true minus sign, and never as −0.00.
const plain = (number) => String(number).replace("-", "−");
const fixed = (number, digits = 2) => plain(Number(number.toFixed(digits)).toFixed(digits));

// Uniform numbers between 0 and 1 from Lehmer's generator, so that every reader sees the same run.
function randomNumbers() {
  let state = 123456789;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

function append(parent, tag, attributes = {}, html = "") {
  const element =
    tag === "svg"
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.innerHTML = html;
  parent?.append(element);
  return element;
}

// No element has an id, because a notebook can show the same output twice.
class Interface {
  #pictures = [];
  #update = () => [];

  constructor(title) {
    this.element = append(null, "div", {
      class: "rlbook-live",
      role: "group",
      "aria-label": title,
      "data-lm-suppress-shortcuts": "true", // or JupyterLab takes the arrow keys and Enter
    });
    // A page's own shortcuts may turn to another chapter on an arrow key.
    this.element.addEventListener("keydown", (event) => {
      if (event.key.startsWith("Arrow")) event.stopPropagation();
    });
    this.stage = append(this.element, "div", { class: "rlbook-pictures" });
    this.panel = append(this.element, "div", { class: "rlbook-panel" });
    this.readout = append(null, "div", { class: "rlbook-readout", role: "status" });

    // Pictures are drawn at their real width, so that their text is the same size on a phone.
    this.width = DEFAULT_WIDTH;
    new ResizeObserver(([{ contentRect }]) => {
      if (!contentRect.width || Math.round(contentRect.width) === this.width) return;
      this.width = Math.round(contentRect.width);
      this.#draw();
    }).observe(append(this.stage, "div"));
  }

  // `draw(width)` returns the picture's height and a list of its shapes.
  picture(description, draw) {
    const svg = append(this.stage, "svg", { role: "img", "aria-label": description });
    this.#pictures.push([svg, draw]);
    return svg;
  }

  // Calls `point(x, y)` at a click or a tap, and while the mouse drags. A finger that drags
  // scrolls the page, as it does elsewhere.
  onPoint(svg, point) {
    let usingMouse = false;
    let dragging = false;
    const report = (event) => {
      const box = svg.getBoundingClientRect();
      const scale = this.width / box.width;
      point((event.clientX - box.left) * scale, (event.clientY - box.top) * scale);
      this.refresh();
    };
    svg.classList.add("rlbook-pointable");
    svg.addEventListener("pointerdown", (event) => {
      usingMouse = event.pointerType === "mouse";
      dragging = usingMouse && event.button === 0;
      if (dragging) report(event);
    });
    svg.addEventListener("pointermove", (event) => {
      dragging &&= event.buttons === 1;
      if (dragging) report(event);
    });
    svg.addEventListener("click", (event) => usingMouse || report(event));
  }

  hint(text) {
    append(this.stage, "div", { class: "rlbook-hint" }, text);
  }

  // A slider from `min` to `max` in steps of `step`, or else through a list of `values`.
  slider(label, { value, min, max, step, values }) {
    const row = append(this.panel, "label", {}, `<span>${label}</span>`);
    const shown = append(row, "span", { class: "rlbook-number", "aria-hidden": "true" });
    const limits = values ? { min: 0, max: values.length - 1, step: 1 } : { min, max, step };
    const input = append(row, "input", { type: "range", ...limits });
    const digits = String(limits.step).split(".")[1]?.length ?? 0;
    const control = {
      get value() {
        return values ? values[input.valueAsNumber] : input.valueAsNumber;
      },
      set value(number) {
        input.value = values ? values.indexOf(number) : number;
        show();
      },
    };
    const show = () => {
      shown.textContent = values ? plain(control.value) : fixed(control.value, digits);
      input.setAttribute("aria-valuetext", shown.textContent);
    };
    input.addEventListener("input", () => {
      show();
      this.refresh();
    });
    control.value = value;
    return control;
  }

  checkbox(label, checked) {
    const row = append(this.panel, "label");
    const input = append(row, "input", { type: "checkbox" });
    append(row, "span", {}, label);
    input.checked = checked;
    input.addEventListener("input", () => this.refresh());
    return input;
  }

  // A row of buttons, from a list of [name, action].
  buttons(label, actions) {
    const row = append(this.panel, "div", { class: "rlbook-buttons", role: "group" });
    row.setAttribute("aria-label", label);
    append(row, "span", { "aria-hidden": "true" }, label);
    return actions.map(([name, act]) => {
      const button = append(row, "button", { type: "button" }, name);
      button.addEventListener("click", () => {
        act();
        this.refresh();
      });
      return button;
    });
  }

  // A row of buttons of which one is pressed, from a list of [name, value].
  choice(label, options, value) {
    const control = {};
    const choose = (chosen) => {
      control.value = chosen;
      buttons.forEach((button, k) => button.setAttribute("aria-pressed", options[k][1] === chosen));
    };
    const buttons = this.buttons(label, options.map(([name, each]) => [name, () => choose(each)]));
    choose(value);
    return control;
  }

  // `update()` runs after every change, before the pictures are drawn. It returns the readout,
  // as a list of [label, text].
  onChange(update) {
    this.#update = update;
    this.panel.append(this.readout);
  }

  refresh() {
    const row = ([label, text]) =>
      `<div><span>${label}</span> <span class="rlbook-number">${text}</span></div>`;
    this.readout.innerHTML = this.#update().map(row).join("");
    this.#draw();
  }

  #draw() {
    for (const [svg, draw] of this.#pictures) {
      const { height, shapes } = draw(this.width);
      svg.setAttribute("viewBox", `0 0 ${this.width} ${height}`);
      svg.innerHTML = shapes.flat(Infinity).join("");
    }
  }
}

// The static picture is hidden last, so it stays if anything before that fails.
function start(key, title, data) {
  for (const root of document.querySelectorAll(`.rlbook-interactive[data-key="${key}"]`)) {
    if (root.rlbookStarted) continue;
    const ui = new Interface(title);
    build(ui, structuredClone(data));
    ui.refresh();
    root.querySelector(".rlbook-live")?.remove(); // a saved page holds a copy that cannot respond
    root.append(ui.element);
    root.rlbookStarted = true;
    root.classList.add("rlbook-started");
  }
}
