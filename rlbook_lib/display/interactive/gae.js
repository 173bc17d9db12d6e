// The weights that truncated GAE gives to the n-step estimates, and to the TD errors.

function build(ui, data) {
  const fraction = { min: 0, max: 1, step: 0.01 };
  const lambda = ui.slider("Trace-decay parameter λ", { ...fraction, value: data.lambda });
  const gamma = ui.slider("Discount factor γ", { ...fraction, value: data.gamma });
  const steps = ui.slider("Steps of data K", { min: 1, max: 60, step: 1, value: data.steps });
  let onEstimates, onErrors;

  const barChart = (width, weights, first, fill, { mark, ...labels }) => {
    const x = [first - 0.7, first + Math.max(weights.length, 5) - 0.3];
    const axes = new Axes({ width, top: 26, height: 110, x, y: [0, 1.05 * Math.max(...weights)] });
    const thickness = 0.75 * (axes.x(1) - axes.x(0));
    const shapes = [
      axes.frame(labels),
      weights.map((value, k) => axes.bar(first + k, value, thickness, { fill, "data-mark": mark })),
    ];
    return { height: 182, shapes };
  };
  ui.picture("The weight of each n-step estimate.", (width) =>
    barChart(width, onEstimates, 1, BLUE, {
      mark: "estimate",
      title: "Weights of the n-step estimates (2)",
      xLabel: "number of observed rewards, n",
    }),
  );
  ui.picture("The weight of each TD error.", (width) =>
    barChart(width, onErrors, 0, ORANGE, {
      mark: "error",
      title: "Weights of the TD errors (3)",
      xLabel: "delay, k",
    }),
  );

  ui.onChange(() => {
    const delays = range(steps.value);
    // The longest estimate also takes the weights of those for which there are no data.
    const share = (k) => (k === steps.value - 1 ? 1 : 1 - lambda.value);
    onEstimates = delays.map((k) => share(k) * lambda.value ** k);
    onErrors = delays.map((k) => (gamma.value * lambda.value) ** k);
    const bias = dot(onEstimates, delays.map((k) => gamma.value ** (k + 1)));
    return [
      ["Mean of n", fixed(dot(onEstimates, delays.map((k) => k + 1)))],
      ["Weight of the longest estimate", fixed(onEstimates.at(-1), 3)],
      ["Bound on the bias", `${fixed(bias)} ‖e‖<sub>∞</sub>`],
      ["Bound on the variance", `${fixed(dot(onErrors, onErrors))} σ²`],
    ];
  });
}
