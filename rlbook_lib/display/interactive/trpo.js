// One TRPO update of a Gaussian policy. A step is a pair of changes, to μ and to log σ.

const SHRINK = 0.8;
const TRIES = 10;

const scaled = (vector, factor) => vector.map((entry) => factor * entry);

class Update {
  // The old policy has the mean 0.
  constructor(actions, advantages, sigma, delta) {
    Object.assign(this, { actions, advantages, sigma, delta });
    const scores = [(a) => a / sigma ** 2, (a) => (a / sigma) ** 2 - 1];
    this.g = scores.map((score) => dot(advantages, actions.map(score)) / actions.length);
    this.fisher = [1 / sigma ** 2, 2]; // the matrix is diagonal
    this.plain = this.toEllipse(this.g);
    this.natural = this.toEllipse(this.g.map((entry, k) => entry / this.fisher[k]));
    const passes = (step) => this.kl(step) <= delta && this.surrogate(step) > this.surrogate([0, 0]);
    const fractions = range(TRIES).map((k) => SHRINK ** k);
    this.fraction = fractions.find((each) => passes(scaled(this.natural, each))) ?? 0;
    this.accepted = scaled(this.natural, this.fraction);
  }

  density(action, [mu, logRatio]) {
    const sigma = this.sigma * Math.exp(logRatio);
    return Math.exp(-0.5 * ((action - mu) / sigma) ** 2) / (sigma * Math.sqrt(2 * Math.PI));
  }

  surrogate(step) {
    const ratios = this.actions.map((a) => this.density(a, step) / this.density(a, [0, 0]));
    return dot(ratios, this.advantages) / ratios.length;
  }

  kl([mu, logRatio]) {
    return logRatio + 0.5 * (1 + (mu / this.sigma) ** 2) * Math.exp(-2 * logRatio) - 0.5;
  }

  // The step in this direction for which ½ ΔᵀFΔ = δ.
  toEllipse(direction) {
    const curvature = dot(this.fisher, direction.map((entry) => entry ** 2));
    return scaled(direction, Math.sqrt((2 * this.delta) / curvature));
  }

  // The step in this direction whose exact KL divergence is δ, by bisection.
  toBoundary(direction) {
    const step = this.toEllipse(direction);
    let [inside, outside] = [0, 2];
    while (outside - inside > 1e-4) {
      const middle = (inside + outside) / 2;
      if (this.kl(scaled(step, middle)) <= this.delta) inside = middle;
      else outside = middle;
    }
    return scaled(step, inside);
  }
}

function arrow([x0, y0], [x1, y1], colour) {
  const turn = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI;
  const transform = `translate(${x1} ${y1}) rotate(${turn})`;
  return [
    line([[x0, y0], [x1, y1]], colour, 2),
    polygon([[1, 0], [-9, 4], [-9, -4]], { fill: colour, transform }),
  ];
}

function drawWeightSpace(update, width) {
  // Both axes have the same scale, so that angles are true.
  const [x, y] = [[-0.38, 0.38], [-0.27, 0.29]];
  const height = ((width - 62) * (y[1] - y[0])) / (x[1] - x[0]);
  const axes = new Axes({ width, left: 52, top: 44, height, x, y });
  const angles = range(121).map((k) => (k * Math.PI) / 60);
  const directions = angles.map((angle) => [update.sigma * Math.cos(angle), Math.sin(angle)]);
  const origin = axes.at([0, 0]);
  const along = scaled([-update.g[1], update.g[0]], 0.08 / Math.hypot(...update.g));
  const contour = [-1, 1].map((sign) => update.natural.map((entry, k) => entry + sign * along[k]));
  const region = { fill: GREEN, opacity: 0.25 };
  const accepted = (cx, cy) => disc(cx, cy, 4, { fill: INK });
  const shapes = [
    legend(4, 10, [
      ["KL ≤ δ", boxKey(GREEN, region)],
      ["quadratic approximation", lineKey(INK, DASHED)],
    ]),
    legend(4, 29, [
      ["ordinary", lineKey(BLUE)],
      ["natural", lineKey(ORANGE)],
      ["accepted", accepted],
    ]),
    axes.frame({ xLabel: "change in μ" }),
    text(0, 0, "change in log σ", { transform: `translate(8 ${44 + height / 2}) rotate(-90)` }),
    polygon(directions.map((each) => axes.at(update.toBoundary(each))), region),
    axes.curve(directions.map((each) => update.toEllipse(each)), INK, 1.2, DASHED),
    axes.curve(contour, ORANGE, 1),
    arrow(origin, axes.at(update.plain), BLUE),
    arrow(origin, axes.at(update.natural), ORANGE),
    accepted(...axes.at(update.accepted)),
  ];
  return { height: height + 86, shapes };
}

function drawPolicies(update, width) {
  const peak = Math.max(...[[0, 0], update.accepted].map((step) => update.density(step[0], step)));
  const axes = new Axes({ width, left: 52, top: 24, height: 70, x: [-2, 2], y: [0, 1.05 * peak] });
  const curve = (step) => range(161).map((k) => [k / 40 - 2, update.density(k / 40 - 2, step)]);
  const shapes = [
    legend(axes.left, 10, [["old policy", lineKey(INK, DASHED)], ["new policy", lineKey(ORANGE)]]),
    axes.frame({ xLabel: "action", xTicks: [-2, 0, 2], yTicks: [] }),
    axes.curve(curve([0, 0]), INK, 1.2, DASHED),
    axes.curve(curve(update.accepted), ORANGE),
    update.actions.map((action, k) => {
      const isGood = update.advantages[k] > 0;
      const [x, y] = axes.at([action, 0]);
      return [disc(x, y, 4, { fill: INK }), text(x, y + 13, isGood ? "good" : "bad", SMALL)];
    }),
  ];
  return { height: 134, shapes };
}

function build(ui, { actions, advantages, ...data }) {
  const delta = ui.slider("KL limit δ", { min: 0.005, max: 0.06, step: 0.005, value: data.delta });
  const sigma = ui.slider("Old policy’s σ", { min: 0.2, max: 1, step: 0.05, value: data.sigma });
  let update;

  ui.picture("The trust region in weight space, with the ordinary and the natural step.", (width) =>
    drawWeightSpace(update, width),
  );
  ui.picture("The densities of the old and the new policy.", (width) => drawPolicies(update, width));

  ui.onChange(() => {
    update = new Update(actions, advantages, sigma.value, delta.value);
    return [
      ["Natural step Δ", `(${update.natural.map((entry) => fixed(entry, 3)).join(", ")})`],
      ["gᵀΔ for the natural step", fixed(dot(update.g, update.natural), 3)],
      ["gᵀΔ for the ordinary step", fixed(dot(update.g, update.plain), 3)],
      ["Exact KL of the natural step", fixed(update.kl(update.natural), 4)],
      ["Fraction of the step taken", fixed(update.fraction)],
      ["Exact KL of the accepted step", fixed(update.kl(update.accepted), 4)],
      ["Surrogate after it", fixed(update.surrogate(update.accepted), 3)],
    ];
  });
}
