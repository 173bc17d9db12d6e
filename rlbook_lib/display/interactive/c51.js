// One distributional Bellman backup, and its categorical projection onto the atoms.

const ATOM_COLOURS = [...PALETTE, "grey"]; // with more atoms than colours, every bar is blue

// The next state's distribution has the same outline whatever the number of atoms.
function resample(outline, count) {
  const heights = range(count).map((j) => {
    const position = (j * (outline.length - 1)) / (count - 1);
    const lower = Math.min(Math.floor(position), outline.length - 2);
    return outline[lower] + (position - lower) * (outline[lower + 1] - outline[lower]);
  });
  return heights.map((height) => height / sum(heights));
}

// What each atom receives from a point x that has the given probability.
function project(x, probability, atoms) {
  const clipped = clip(x, atoms[0], atoms.at(-1));
  const spacing = atoms[1] - atoms[0];
  return atoms.map((z) => probability * Math.max(0, 1 - Math.abs(clipped - z) / spacing));
}

function variance(values, probabilities) {
  const centre = dot(values, probabilities);
  return dot(values.map((value) => (value - centre) ** 2), probabilities);
}

// Bars that are in the same place stand on top of each other.
function stacked(bars) {
  const heights = new Map();
  return bars.map((bar) => {
    const base = heights.get(bar.x) ?? 0;
    heights.set(bar.x, base + bar.value);
    return { ...bar, base };
  });
}

function build(ui, { outline, limit, ...data }) {
  const reward = ui.slider("Reward r", { min: -2, max: 2, step: 0.05, value: data.reward });
  const gamma = ui.slider("Discount factor γ", { min: 0, max: 1, step: 0.01, value: data.gamma });
  const count = ui.slider("Number of atoms N", { min: 2, max: 51, step: 1, value: outline.length });
  const terminal = ui.checkbox("The step terminates (d = 1)", false);
  let atoms, panels;

  ui.picture("A distribution, its Bellman backup, and the projection of that.", (width) => {
    const tallest = Math.max(...panels.flat().map(({ base, value }) => base + value));
    const scales = { x: [-limit - 2.3, limit + 2.3], y: [0, 1.1 * tallest] };
    const titles = ["The next state’s distribution", "Shrunk and shifted (5)", "Projected (6)"];
    const shapes = panels.map((bars, k) => {
      const axes = new Axes({ width, top: 24 + 128 * k, height: 78, ...scales });
      const thickness = clip(0.4 * (axes.x(atoms[1]) - axes.x(atoms[0])), 2, 11);
      const colour = (j) => (atoms.length > ATOM_COLOURS.length ? BLUE : ATOM_COLOURS[j]);
      return [
        axes.band(-limit, limit, "grey", 0.1),
        atoms.map((z) => axes.curve([[z, 0], [z, scales.y[1]]], RULE, 0.8)),
        axes.frame({
          title: titles[k],
          xLabel: k === 2 && "return",
          xTicks: ticks(...scales.x, 11),
          yTicks: ticks(...scales.y, 3),
        }),
        bars.map(({ x, value, base, j }) => {
          const style = { fill: colour(j), "data-mark": ["next", "moved", "projected"][k] };
          return axes.bar(x, value, thickness, style, base);
        }),
      ];
    });
    return { height: 398, shapes };
  });

  ui.onChange(() => {
    atoms = range(count.value).map((j) => limit * ((2 * j) / (count.value - 1) - 1));
    const p = resample(outline, count.value);
    const moved = atoms.map((z) => reward.value + (terminal.checked ? 0 : gamma.value * z));
    const parts = moved.map((x, j) => project(x, p[j], atoms));
    const m = atoms.map((_, i) => sum(parts.map((part) => part[i])));
    panels = [
      atoms.map((x, j) => ({ x, value: p[j], j })),
      moved.map((x, j) => ({ x, value: p[j], j })),
      parts.flatMap((part, j) => part.map((value, i) => ({ x: atoms[i], value, j }))),
    ].map((bars) => stacked(bars.filter(({ value }) => value > 0)));
    const clipped = sum(p.filter((_, j) => Math.abs(moved[j]) > limit + 1e-9));
    return [
      ["Mean before the projection", fixed(dot(moved, p), 3)],
      ["Mean after it", fixed(dot(atoms, m), 3)],
      ["Variance before the projection", fixed(variance(moved, p), 3)],
      ["Variance after it", fixed(variance(atoms, m), 3)],
      ["Probability that was clipped", fixed(clipped, 3)],
    ];
  });
}
