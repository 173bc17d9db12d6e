// The zero-shot policy of a trained Forward-Backward model, for rewards that the reader paints.

// A matrix arrives as its number of columns, and its little-endian float32 entries in base64.
function decode({ columns, entries }) {
  const characters = atob(entries);
  const bytes = new DataView(new ArrayBuffer(characters.length));
  for (let k = 0; k < characters.length; k++) bytes.setUint8(k, characters.charCodeAt(k));
  return range(characters.length / 4 / columns).map((row) =>
    range(columns).map((column) => bytes.getFloat32(4 * (row * columns + column), true)),
  );
}

class Model {
  constructor({ B, inputs, layers }) {
    [this.B, this.inputs] = [decode(B), decode(inputs)];
    this.layers = layers.map(({ weight, bias }) => [decode(weight), decode(bias)[0]]);
  }

  // z = E[r(x) B(x)], where the data are taken to hold every state equally often.
  taskVector(rewards) {
    return this.B[0].map((_, i) => mean(this.B.map((row, x) => rewards[x] * row[i])));
  }

  // The network F, which has a ReLU after every layer but the last.
  forward(input) {
    return this.layers.reduce((x, [weight, bias], depth) => {
      const output = weight.map((row, unit) => dot(row, x) + bias[unit]);
      return depth === this.layers.length - 1 ? output : output.map((each) => Math.max(each, 0));
    }, input);
  }

  // F(s, a, z) · z. At the input of F, z is scaled to the length √N and then divided by √2.
  actionValues(z) {
    const N = z.length;
    const length = Math.hypot(...z);
    const task = z.map((entry) => (length > 0 ? (Math.sqrt(N / 2) * entry) / length : 0));
    return this.inputs.map((input) => {
      const F = this.forward([...input, ...task]);
      return ACTIONS.map((_, action) => dot(F.slice(action * N, (action + 1) * N), z));
    });
  }
}

function build(ui, { gamma, ...data }) {
  const maze = new Maze(data.maze);
  const model = new Model(data.model);
  const brush = rewardBrush(ui, [1, 0.6, 0.3, 0, -1, -5]);
  ui.buttons("Start a new task", [["Clear the rewards", () => maze.rewards.fill(0)]]);
  const shown = ui.choice("Policy to show", [["FB", "learned"], ["optimal", "optimal"]], "learned");
  let policies, largest;

  const board = maze.board(ui, {
    description: "A maze, with the policy's action and its true value in each cell.",
    cursor: maze.cells[0],
    brush,
    drawState(s, side) {
      const { V, Q } = policies[shown.value];
      return valueCell({ value: V[s], largest, q: Q[s], reward: maze.rewards[s] }, side);
    },
  });

  ui.onChange(() => {
    const Q = model.actionValues(model.taskVector(maze.rewards));
    // The maze's own model only judges the policy, and plays no part in choosing it.
    const greedy = Q.map((q) => q.map((_, action) => Number(action === greedyAction(q))));
    const V = maze.evaluate(greedy, gamma);
    const best = maze.optimalValues(gamma).V;
    policies = { learned: { V, Q }, optimal: { V: best, Q: maze.actionValues(best, gamma) } };
    largest = distance(best, maze.zeros);
    const state = maze.stateAt(...board.cursor);
    const inCell = (describe) => (state === undefined ? "a wall" : describe(Q[state]));
    return [
      ["Mean value of FB’s policy", fixed(mean(V))],
      ["Mean optimal value", fixed(mean(best))],
      ["Normalised value", mean(best) > 1e-6 ? fixed(mean(V) / mean(best)) : "undefined"],
      ["Selected cell", board.selection],
      ["FB’s action there", inCell((q) => ACTIONS[greedyAction(q)])],
      ["Its estimate F · z", inCell((q) => fixed(Math.max(...q)))],
    ];
  });
}
