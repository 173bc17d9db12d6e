// The single and the double estimator of a maximum, when the estimates have uniform errors.

const TRIALS = 4000;
const LIMITS = [-2, 1]; // no estimate can lie outside these
const BINS = 45;

function trial(trueValues, c, random) {
  const estimates = () => trueValues.map((value) => value + c * (2 * random() - 1));
  const [first, second] = [estimates(), estimates()];
  const selected = argmax(first);
  return { first, second, selected, single: first[selected], double: second[selected] };
}

// The expectations of the two estimators. With the errors rescaled to lie between 0 and 1, and the
// gap to u, the largest estimate is at most x with the probability x min(1, x + u)ⁿ⁻¹.
function exactBiases(n, c, gap) {
  if (c === 0) return { single: 0, double: 0 };
  const u = Math.min(gap / (2 * c), 1);
  const area = (1 - u ** (n + 1)) / (n + 1) - (u * (1 - u ** n)) / n + (1 - (1 - u) ** 2) / 2;
  const bestIsSelected = (1 - u ** n) / n + u;
  return { single: c * (1 - 2 * area), double: -gap * (1 - bestIsSelected) };
}

function histogram(samples) {
  const fractions = range(BINS).map(() => 0);
  for (const sample of samples) {
    const place = (sample - LIMITS[0]) / (LIMITS[1] - LIMITS[0]);
    fractions[clip(Math.floor(place * BINS), 0, BINS - 1)] += 1 / samples.length;
  }
  return fractions;
}

function build(ui, data) {
  const count = ui.slider("Number of actions", { min: 1, max: 20, step: 1, value: data.actions });
  const c = ui.slider("Largest error c", { min: 0, max: 1, step: 0.05, value: 1 });
  const gap = ui.slider("Lead of the best action", { min: 0, max: 1, step: 0.05, value: 0 });
  let shown = data.firstTrial;
  ui.buttons("One trial", [["Draw new estimates", () => (shown = (shown + 1) % TRIALS)]]);
  let trueValues, trials;

  ui.picture("The true value and the two estimates of each action, in one trial.", (width) => {
    const n = count.value;
    const y = [-1.1 - gap.value, 1.1];
    const axes = new Axes({ width, top: 46, height: 130, x: [0.4, n + 0.6], y });
    const { first, second, selected } = trials[shown];
    const half = Math.min(14, (axes.x(1) - axes.x(0)) * 0.42);
    const single = (x, y, more) => disc(x, y, 4, { fill: BLUE, ...more });
    const double = (x, y, more) =>
      box(x - 3.5, y - 3.5, 7, 7, { fill: "none", stroke: ORANGE, "stroke-width": 2, ...more });
    const shapes = [
      text(width / 2, 10, "One trial (selected action shaded)", { "font-weight": 600 }),
      legend(axes.left, 31, [["true value", lineKey(INK)], ["Q", single], ["Q′", double]]),
      axes.band(selected + 0.5, selected + 1.5, GREEN, 0.2),
      axes.frame({
        xLabel: "action",
        xTicks: range(n + 1).filter((k) => k && (n < 11 || k % 2)),
        yTicks: [-2, -1, 0, 1].filter((tick) => tick > y[0]),
      }),
      trueValues.map((value, a) => {
        const [x, level] = axes.at([a + 1, value]);
        return [
          line([[x - half, level], [x + half, level]], INK, 2),
          double(x, axes.y(second[a]), { "data-mark": "second", "data-value": second[a] }),
          single(x, axes.y(first[a]), { "data-mark": "first", "data-value": first[a] }),
        ];
      }),
    ];
    return { height: 220, shapes };
  });

  ui.picture("Histograms of the single and the double estimate over many trials.", (width) => {
    const samples = ["single", "double"].map((name) => trials.map((each) => each[name]));
    const fractions = samples.map(histogram);
    const y = [0, 1.1 * Math.max(...fractions.flat())];
    const axes = new Axes({ width, top: 46, height: 100, x: [-2.05, 1.05], y });
    const binWidth = (LIMITS[1] - LIMITS[0]) / BINS;
    const upright = (x, ...style) => axes.curve([[x, 0], [x, y[1]]], ...style);
    const shapes = [
      text(width / 2, 10, "4,000 trials (means dashed)", { "font-weight": 600 }),
      legend(axes.left, 31, [
        ["true max", lineKey(INK)],
        ["single", boxKey(BLUE)],
        ["double", boxKey(ORANGE)],
      ]),
      axes.frame({ xLabel: "estimate of the maximum", yTicks: [] }),
      [BLUE, ORANGE].map((fill, k) =>
        fractions[k].map((fraction, bin) => {
          const x = LIMITS[0] + (bin + 0.5) * binWidth;
          return axes.bar(x, fraction, axes.x(binWidth) - axes.x(0), { fill, opacity: 0.5 });
        }),
      ),
      upright(0, INK, 2),
      [BLUE, ORANGE].map((colour, k) => upright(mean(samples[k]), colour, 2.5, DASHED)),
    ];
    return { height: 186, shapes };
  });

  ui.onChange(() => {
    trueValues = range(count.value).map((action) => (action === 0 ? 0 : -gap.value));
    const random = randomNumbers(); // the same errors every time, so that the sliders act smoothly
    trials = range(TRIALS).map(() => trial(trueValues, c.value, random));
    const exact = exactBiases(count.value, c.value, gap.value);
    return ["single", "double"].flatMap((name) => {
      const Name = name[0].toUpperCase() + name.slice(1);
      return [
        [`${Name} estimate in this trial`, fixed(trials[shown][name])],
        [`Mean of the ${name} estimates`, fixed(mean(trials.map((each) => each[name])))],
        [`Exact bias of the ${name} estimator`, fixed(exact[name])],
      ];
    });
  });
}
