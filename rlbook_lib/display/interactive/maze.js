// The library's GridWorld: its model, dynamic programming on it, and its cells on a Board.

const ACTIONS = ["stay", "up", "right", "down", "left"];
const MOVES = [[0, 0], [-1, 0], [0, 1], [1, 0], [0, -1]];
const TIE = 1e-9; // action values that are closer than this count as equal

class Maze {
  constructor({ cells, rewards, slip, rows, columns }) {
    Object.assign(this, { cells, rewards, slip, rows, columns });
    this.states = new Map(cells.map((cell, state) => [String(cell), state]));
    this.next = cells.map(([row, column], state) =>
      MOVES.map(([down, right]) => this.stateAt(row + down, column + right) ?? state),
    );
    this.zeros = cells.map(() => 0);
  }

  // Undefined for a wall.
  stateAt(row, column) {
    return this.states.get(`${row},${column}`);
  }

  // Q(s, a) = r(s) + γ Σ P(s′ | s, a) V(s′). A slip replaces the action by a random one.
  actionValues(V, gamma, rewards = this.rewards) {
    return this.next.map((successors, state) => {
      const values = successors.map((next) => V[next]);
      const slipped = this.slip * mean(values);
      return values.map((value) => rewards[state] + gamma * ((1 - this.slip) * value + slipped));
    });
  }

  optimalityBackup(V, gamma) {
    return this.actionValues(V, gamma).map((q) => Math.max(...q));
  }

  // Repeats a backup that is a γ-contraction, until V is within `tolerance` of its fixed point.
  solve(backup, gamma, tolerance = 1e-7) {
    for (let V = this.zeros, sweeps = 1; ; sweeps++) {
      const previous = V;
      V = backup(previous);
      if (!(gamma * distance(V, previous) > (1 - gamma) * tolerance)) return { V, sweeps };
    }
  }

  optimalValues(gamma, tolerance) {
    return this.solve((V) => this.optimalityBackup(V, gamma), gamma, tolerance);
  }

  // The values of a policy, which has a row of probabilities for each state.
  evaluate(policy, gamma, rewards = this.rewards) {
    const backup = (V) => this.actionValues(V, gamma, rewards).map((q, s) => dot(policy[s], q));
    return this.solve(backup, gamma).V;
  }

  // `drawState(state, side)` draws a free cell. With a `brush`, the reader paints its value.
  board(ui, { description, cursor, drawState, brush }) {
    const drawCell = (row, column, side) => {
      const state = this.stateAt(row, column);
      return state === undefined ? box(0, 0, side, side, WALL) : drawState(state, side);
    };
    const paint = (row, column) => {
      const state = this.stateAt(row, column);
      if (state !== undefined) this.rewards[state] = brush.value;
    };
    const { rows, columns } = this;
    return new Board(ui, { description, rows, columns, cursor, drawCell, paint: brush && paint });
  }
}

const distance = (U, V) => Math.max(...U.map((value, state) => Math.abs(value - V[state])));
const greedyAction = (q) => q.findIndex((value) => value >= Math.max(...q) - TIE);

function rewardBrush(ui, rewards) {
  const options = rewards.map((reward) => [plain(reward), reward]);
  return ui.choice("Reward to paint", options, rewards[0]);
}

// An arrow, or a dot for staying still. Nothing is drawn if all the actions are equally good.
function greedyArrow(q, x, y, size) {
  if (Math.max(...q) - Math.min(...q) <= TIE) return "";
  const action = greedyAction(q);
  const outline = [[0, -1], [0.75, 0], [0.2, 0], [0.2, 1], [-0.2, 1], [-0.2, 0], [-0.75, 0]];
  const transform = `translate(${x} ${y}) rotate(${90 * (action - 1)}) scale(${size})`;
  const mark = { transform, "data-mark": "action" };
  return action === 0 ? disc(0, 0, 0.45, mark) : polygon(outline, mark);
}

const rewardColour = (reward) => (reward > 0 ? "#f0e442" : "#b84400");

function rewardOutline(reward, side) {
  const style = { fill: "none", stroke: rewardColour(reward), "stroke-width": 2.5 };
  return reward ? box(1.5, 1.5, side - 3, side - 3, style) : "";
}

// A label in the cell's top left corner.
function rewardBadge(reward, side) {
  if (!reward) return "";
  const words = plain(Number(reward.toPrecision(2)));
  const width = 5 + 7 * words.length - (words.includes(".") ? 4 : 0);
  const letters = { fill: reward > 0 ? "black" : "white", "font-size": 11, "font-weight": 700 };
  return [
    rewardOutline(reward, side),
    box(1, 1, width, 14, { fill: rewardColour(reward) }),
    text(1 + width / 2, 8, words, { ...letters, "data-mark": "reward" }),
  ];
}

// A cell with its value, its greedy action and its reward.
function valueCell({ value, largest, q, reward }, side) {
  const digits = Math.abs(value) < (side < 44 ? 9.95 : 99.95) ? 1 : 0;
  const letters = { "font-size": side < 44 ? 11 : 13, "data-mark": "value", "data-value": value };
  return [
    box(0, 0, side, side, tint(value, largest)),
    rewardBadge(reward, side),
    greedyArrow(q, side * (reward ? 0.8 : 0.5), side * 0.32, side * 0.16),
    text(side / 2, side * 0.75, fixed(value, digits), letters),
  ];
}
