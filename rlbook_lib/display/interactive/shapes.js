// SVG shapes as text, in pixels, and axes that convert a plot's own units into pixels.

const INK = "currentColor";
const RULE = "var(--rlbook-rule)";
const PALETTE = ["blue", "orange", "green", "pink", "yellow", "sky"].map(
  (name) => `var(--rlbook-${name})`,
);
const [BLUE, ORANGE, GREEN] = PALETTE;
const DASHED = { "stroke-dasharray": "5 4" };
const SMALL = { "font-size": 12 };

function shape(tag, { fill, stroke, ...attributes }, content = "") {
  // Only a style may refer to a CSS variable.
  const style = (fill ? `fill:${fill};` : "") + (stroke ? `stroke:${stroke}` : "");
  const pairs = Object.entries(attributes).map(([name, value]) => `${name}="${value}"`);
  return `<${tag} ${pairs.join(" ")} style="${style}">${[content].flat(Infinity).join("")}</${tag}>`;
}

const group = (attributes, shapes) => shape("g", attributes, shapes);
const box = (x, y, width, height, more) => shape("rect", { x, y, width, height, ...more });
const disc = (cx, cy, r, more) => shape("circle", { cx, cy, r, ...more });
const text = (x, y, words, more) =>
  shape("text", { x, y, dy: "0.35em", "text-anchor": "middle", ...more }, words);
const polygon = (points, more) => shape("polygon", { points: points.join(" "), ...more });
const line = (points, stroke, thickness = 1, more = {}) =>
  shape("polyline", {
    points: points.join(" "),
    fill: "none",
    stroke,
    "stroke-width": thickness,
    "stroke-linejoin": "round",
    ...more,
  });

// A row of keys, from a list of [name, sample], where `sample(x, y)` draws a small shape.
function legend(left, y, entries) {
  let x = left;
  return entries.map(([name, sample]) => {
    const shapes = [sample(x + 8, y), text(x + 20, y, name, { ...SMALL, "text-anchor": "start" })];
    x += 30 + 6.4 * name.length;
    return shapes;
  });
}

const lineKey = (colour, more) => (x, y) => line([[x - 8, y], [x + 8, y]], colour, 2, more);
const boxKey = (fill, more) => (x, y) => box(x - 7, y - 5, 14, 10, { fill, ...more });

// Round numbers between `low` and `high`, and no more than about `count` of them.
function ticks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((k) => k * power).find((each) => (high - low) / each <= count);
  const first = Math.ceil(low / step - 1e-9);
  const last = Math.floor(high / step + 1e-9);
  return range(last - first + 1).map((k) => Number(((first + k) * step).toPrecision(6)));
}

class Axes {
  // The plot fills the picture's `width`, apart from a margin for the labels of the y axis.
  constructor({ width, top, height, x, y, left = 40 }) {
    Object.assign(this, { left, right: width - 10, top, bottom: top + height, xs: x, ys: y });
    this.middle = (this.left + this.right) / 2;
  }

  x(value) {
    const [low, high] = this.xs;
    return this.left + ((value - low) / (high - low)) * (this.right - this.left);
  }

  y(value) {
    const [low, high] = this.ys;
    return this.bottom - ((value - low) / (high - low)) * (this.bottom - this.top);
  }

  at = ([x, y]) => [this.x(x), this.y(y)];

  // The inverse of `x`.
  valueAt(pixel) {
    const [low, high] = this.xs;
    return low + ((pixel - this.left) / (this.right - this.left)) * (high - low);
  }

  frame({ title, xLabel, xTicks = ticks(...this.xs, 7), yTicks = ticks(...this.ys, 4) }) {
    const { left, right, top, bottom, middle } = this;
    return [
      yTicks.map((y) => [
        line([[left, this.y(y)], [right, this.y(y)]], RULE, 0.6),
        text(left - 6, this.y(y), plain(y), { ...SMALL, "text-anchor": "end" }),
      ]),
      xTicks.map((x) => [
        line([[this.x(x), bottom], [this.x(x), bottom + 4]], INK),
        text(this.x(x), bottom + 13, plain(x), SMALL),
      ]),
      line([[left, top], [left, bottom], [right, bottom]], INK),
      title ? text((right + 10) / 2, top - 14, title, { "font-weight": 600 }) : "",
      xLabel ? text(middle, bottom + 30, xLabel) : "",
    ];
  }

  curve(points, colour, thickness = 2, more = {}) {
    return line(points.map(this.at), colour, thickness, more);
  }

  // A bar that is `thickness` pixels wide, and stands on `base`.
  bar(x, value, thickness, more, base = 0) {
    const top = this.y(base + value);
    const attributes = { "data-x": x, "data-value": value, ...more };
    return box(this.x(x) - thickness / 2, top, thickness, this.y(base) - top, attributes);
  }

  // Shades the whole height of the plot, from one x to another.
  band(from, to, fill, opacity = 0.14) {
    const [x, height] = [this.x(from), this.bottom - this.top];
    return box(x, this.top, this.x(to) - x, height, { fill, opacity });
  }
}
