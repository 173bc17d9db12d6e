// One sample's term in PPO's clipped surrogate objective, for each sign of the advantage.

const RATIOS = [0.4, 1.6];
const ROUNDING = 1e-9;

// The term, and its derivative with respect to the ratio. At an end of the interval the
// derivative is that of the inside, as it is in PyTorch.
function clippedTerm(ratio, advantage, epsilon, takeMinimum) {
  const unclipped = ratio * advantage;
  const clipped = clip(ratio, 1 - epsilon, 1 + epsilon) * advantage;
  const term = takeMinimum ? Math.min(unclipped, clipped) : clipped;
  return { term, derivative: Math.abs(term - unclipped) < ROUNDING ? advantage : 0 };
}

function build(ui, { clipRange }) {
  const [min, max] = RATIOS;
  const ratio = ui.slider("Probability ratio", { min, max, step: 0.01, value: 1 });
  const epsilon = ui.slider("Clip range ε", { min: 0.05, max: 0.5, step: 0.05, value: clipRange });
  const minimum = ui.checkbox("Take the minimum, as PPO does", true);
  const at = (r, advantage) => clippedTerm(r, advantage, epsilon.value, minimum.checked);
  let axes;

  const svg = ui.picture("The clipped objective against the ratio, in two panels.", (width) => {
    const corners = [min, 1 - epsilon.value, 1 + epsilon.value, max];
    const panels = [1, -1].map((advantage, k) => {
      const y = advantage > 0 ? [0.3, 1.7] : [-1.7, -0.3];
      axes = new Axes({ width, top: 48 + 172 * k, height: 120, x: RATIOS, y });
      const { term, derivative } = at(ratio.value, advantage);
      const [dotX, dotY] = axes.at([ratio.value, term]);
      const push = [[9, -5], [18, 0], [9, 5]].map(([dx, dy]) => [dotX + derivative * dx, dotY + dy]);
      return [
        axes.band(corners[1], corners[2], GREEN),
        axes.frame({
          title: `Advantage ${advantage > 0 ? "+1" : "−1"}`,
          xLabel: k === 1 && "probability ratio",
        }),
        axes.curve(RATIOS.map((r) => [r, r * advantage]), ORANGE, 2, DASHED),
        axes.curve(corners.map((r) => [r, at(r, advantage).term]), BLUE, 3),
        disc(dotX, dotY, 6, { fill: INK }),
        derivative ? polygon(push, { fill: INK, "data-mark": "push" }) : "",
      ];
    });
    const keys = [["clipped objective", lineKey(BLUE)], ["unclipped", lineKey(ORANGE, DASHED)]];
    return { height: 380, shapes: [legend(axes.left, 10, keys), panels] };
  });
  ui.onPoint(svg, (x) => (ratio.value = axes.valueAt(x)));
  ui.hint("An arrowhead shows which way the gradient moves the ratio.");

  ui.onChange(() =>
    [[1, "+1"], [-1, "−1"]].flatMap(([advantage, name]) => {
      const { term, derivative } = at(ratio.value, advantage);
      const effect = ["lowers the ratio", "is zero", "raises the ratio"][derivative + 1];
      return [
        [`Term for Â = ${name}`, fixed(term)],
        [`Gradient for Â = ${name}`, effect],
      ];
    }),
  );
}
