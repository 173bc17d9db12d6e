// The optimal maximum-entropy policy of a maze, at any temperature.

// α log Σ exp(Q / α), with the maximum taken out so that nothing overflows.
function softMaximum(q, alpha) {
  const best = Math.max(...q);
  return best + alpha * Math.log(sum(q.map((value) => Math.exp((value - best) / alpha))));
}

function boltzmannPolicy(q, alpha) {
  const value = softMaximum(q, alpha);
  return q.map((each) => Math.exp((each - value) / alpha));
}

const entropyOf = (probabilities) => -sum(probabilities.map((p) => (p > 0 ? p * Math.log(p) : 0)));

// A spoke for each move, and a disc for staying still. Their areas show the probabilities.
function drawProbabilities(probabilities, side) {
  const centre = side / 2;
  return probabilities.map((p, action) => {
    const size = side * Math.sqrt(p);
    if (action === 0) return disc(centre, centre, 0.14 * size, { fill: INK });
    const transform = `translate(${centre} ${centre}) rotate(${90 * (action - 1)})`;
    const [base, tip] = [-0.08 * side, -0.08 * side - 0.4 * size];
    return polygon([[-0.13 * size, base], [0, tip], [0.13 * size, base]], { fill: INK, transform });
  });
}

function build(ui, { gamma, start, temperatures, ...data }) {
  const maze = new Maze(data.maze);
  const alpha = ui.slider("Temperature α", { values: temperatures, value: data.alpha });
  let policy, entropies;

  const board = maze.board(ui, {
    description: "A maze, with the policy's action probabilities and entropy in each cell.",
    cursor: maze.cells[start],
    drawState: (s, side) => [
      box(0, 0, side, side, {
        ...tint(entropies[s], Math.log(ACTIONS.length)),
        "data-mark": "entropy",
        "data-value": entropies[s],
      }),
      drawProbabilities(policy[s], side),
      rewardOutline(maze.rewards[s], side),
      s === start ? text(7, 9, "S", { ...SMALL, "font-weight": 700 }) : "",
    ],
  });

  ui.picture("The probability of each action in the selected cell.", (width) => {
    const axes = new Axes({ width, top: 36, height: 80, x: [-0.5, 4.5], y: [0, 1.2] });
    const probabilities = policy[maze.stateAt(...board.cursor)] ?? [];
    const shapes = [
      axes.frame({ title: `The policy in ${board.selection}`, xTicks: [], yTicks: [0, 0.5, 1] }),
      ACTIONS.map((name, action) => text(axes.x(action), axes.bottom + 13, name)),
      probabilities.map((p, action) => [
        axes.bar(action, p, 30, { fill: BLUE, "data-mark": "probability" }),
        text(axes.x(action), axes.y(p) - 9, fixed(p), SMALL),
      ]),
    ];
    return { height: 140, shapes };
  });

  ui.onChange(() => {
    const backup = (V) => maze.actionValues(V, gamma).map((q) => softMaximum(q, alpha.value));
    const { V } = maze.solve(backup, gamma);
    policy = maze.actionValues(V, gamma).map((q) => boltzmannPolicy(q, alpha.value));
    entropies = policy.map(entropyOf);
    const state = maze.stateAt(...board.cursor);
    return [
      ["Soft value of the start", fixed(V[start])],
      ["Its value without the bonus", fixed(maze.evaluate(policy, gamma)[start])],
      ["Mean entropy", fixed((1 - gamma) * maze.evaluate(policy, gamma, entropies)[start])],
      ["Selected cell", board.selection],
      ["Its entropy", state === undefined ? "a wall" : fixed(entropies[state])],
    ];
  });
}
