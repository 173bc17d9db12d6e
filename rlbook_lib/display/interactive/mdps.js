// Value iteration, sweep by sweep, on a maze whose rewards the reader paints.

const TOLERANCE = 1e-6;

function build(ui, data) {
  const maze = new Maze(data.maze);
  let sweeps = data.sweeps;
  let untilConverged = false;
  let V, Q, largest;

  const advance = (count) => {
    sweeps += count;
    untilConverged = false;
  };
  ui.buttons("Run value iteration", [
    ["1 sweep", () => advance(1)],
    ["10 sweeps", () => advance(10)],
    ["Converge", () => (untilConverged = true)],
    ["Restart from zero", () => advance(-sweeps)],
  ]);
  const gamma = ui.slider("Discount factor γ", { min: 0, max: 0.99, step: 0.01, value: data.gamma });
  const board = maze.board(ui, {
    description: "A maze, with the value and the greedy action of each cell.",
    cursor: maze.cells[0],
    brush: rewardBrush(ui, [1, 0.5, 0, -1]),
    drawState: (s, side) =>
      valueCell({ value: V[s], largest, q: Q[s], reward: maze.rewards[s] }, side),
  });

  // An edit changes the problem, so the sweeps are always made again from V = 0.
  ui.onChange(() => {
    if (untilConverged) sweeps = maze.optimalValues(gamma.value, TOLERANCE).sweeps;
    let previous = (V = maze.zeros);
    for (let k = 0; k < sweeps; k++) [previous, V] = [V, maze.optimalityBackup(V, gamma.value)];
    Q = maze.actionValues(V, gamma.value);
    const optimal = maze.optimalValues(gamma.value).V;
    largest = distance(optimal, maze.zeros);
    const change = distance(V, previous);
    const state = maze.stateAt(...board.cursor);
    return [
      ["Sweeps k", sweeps],
      ["Latest change Δ", sweeps ? fixed(change, 3) : "none yet"],
      ["Largest error against V*", fixed(distance(V, optimal), 3)],
      ["Its bound (11)", fixed(gamma.value ** sweeps * largest, 3)],
      ["Selected cell", board.selection],
      ["Its value", state === undefined ? "a wall" : fixed(V[state], 3)],
      ["Its greedy action", state === undefined ? "a wall" : ACTIONS[greedyAction(Q[state])]],
    ];
  });
}
