// Tabular Q-learning, step by step, on a cliff that the reader can redraw.

const ACTIONS = ["up", "right", "down", "left"];
const MOVES = [[-1, 0], [0, 1], [1, 0], [0, -1]];
const TIME_LIMIT = 500;

// The rules of CliffWalking-v1, with walls. A state is a [row, column].
class Cliff {
  constructor(layout) {
    this.grid = layout.map((row) => [...row]);
    const row = layout.findIndex((each) => each.includes("S"));
    this.start = [row, layout[row].indexOf("S")];
  }

  step([row, column], action) {
    const next = [row + MOVES[action][0], column + MOVES[action][1]];
    const symbol = this.grid[next[0]]?.[next[1]] ?? "#";
    if (symbol === "#") return { next: [row, column], reward: -1, terminated: false };
    if (symbol === "C") return { next: this.start, reward: -100, terminated: false };
    return { next, reward: -1, terminated: symbol === "G" };
  }
}

class Learner {
  constructor(cliff) {
    this.cliff = cliff;
    this.table = cliff.grid.map((row) => row.map(() => [0, 0, 0, 0]));
    this.random = randomNumbers();
    this.steps = this.episodes = 0;
    this.beginEpisode();
  }

  beginEpisode() {
    this.state = this.cliff.start;
    this.episodeSteps = 0;
  }

  q([row, column]) {
    return this.table[row][column];
  }

  // The ε-greedy policy, which breaks ties at random.
  choose(epsilon) {
    const q = this.q(this.state);
    const explore = this.random() < epsilon;
    const candidates = range(4).filter((action) => explore || q[action] === Math.max(...q));
    return candidates[Math.floor(this.random() * candidates.length)];
  }

  learn(action, alpha, gamma) {
    const { state } = this;
    const { next, reward, terminated } = this.cliff.step(state, action);
    const target = reward + (terminated ? 0 : gamma * Math.max(...this.q(next)));
    const before = this.q(state)[action];
    this.q(state)[action] += alpha * (target - before);
    this.latest = { state, action, reward, next, terminated, target, before };
    this.state = next;
    this.steps++;
    if (terminated || ++this.episodeSteps === TIME_LIMIT) {
      this.episodes++;
      this.beginEpisode();
    }
  }

  // The cells that the greedy policy visits, or null if it never reaches a goal.
  greedyPath() {
    const path = [this.cliff.start];
    while (path.length <= this.table.flat().length) {
      const { next, terminated } = this.cliff.step(path.at(-1), argmax(this.q(path.at(-1))));
      path.push(next);
      if (terminated) return path;
    }
    return null;
  }
}

function describeUpdate(learner) {
  if (!learner.latest) {
    const labels = ["Latest step", "Reward r", "Target y", "TD error δ", "Q(s, a)"];
    return labels.map((label) => [label, "none yet"]);
  }
  const { state, action, reward, next, terminated, target, before } = learner.latest;
  const cell = (each) => `(${each.join(", ")})`;
  return [
    ["Latest step", `${cell(state)} ${ACTIONS[action]} to ${terminated ? "goal" : cell(next)}`],
    ["Reward r", plain(reward)],
    ["Target y", fixed(target)],
    ["TD error δ", fixed(target - before)],
    ["Q(s, a)", `from ${fixed(before)} to ${fixed(learner.q(state)[action])}`],
  ];
}

// A cell is cut into four triangles, one for the value of each action.
function drawActionValues(q, side, updatedAction) {
  const corners = [[0, 0], [side, 0], [side, side], [0, side]];
  const isDecided = q.some((value) => value !== q[0]);
  return q.map((value, action) => {
    const triangle = [corners[action], corners[(action + 1) % 4], [side / 2, side / 2]];
    const [down, right] = MOVES[action];
    const words = value === 0 ? "0" : fixed(value, Math.abs(value) < 9.95 ? 1 : 0);
    const isSqueezed = right !== 0 && words.length > 3; // or it would touch the next cell's
    return [
      polygon(triangle, tint(Math.sign(value) * Math.log1p(Math.abs(value)), Math.log1p(100))),
      line([corners[action], [side / 2, side / 2]], RULE, 0.5),
      action === updatedAction
        ? polygon(triangle, { fill: "none", stroke: BLUE, "stroke-width": 2.5 })
        : "",
      text(side * (0.5 + 0.28 * right), side * (0.5 + 0.34 * down), words, {
        "font-size": side < 72 ? 11 : 13,
        "font-weight": isDecided && value === Math.max(...q) ? 700 : 400,
        ...(isSqueezed && { textLength: 0.36 * side, lengthAdjust: "spacingAndGlyphs" }),
        "data-mark": "q",
        "data-value": value,
      }),
    ];
  });
}

function build(ui, { layout, alpha: firstAlpha, epsilon: firstEpsilon, gamma }) {
  const cliff = new Cliff(layout);
  let learner = new Learner(cliff);

  const take = (action) => learner.learn(action, alpha.value, gamma);
  const step = () => take(learner.choose(epsilon.value));
  const runEpisodes = (count) => {
    for (const last = learner.episodes + count; learner.episodes < last; ) step();
  };
  ui.buttons("Let the agent act", [
    ["1 step", step],
    ["1 episode", () => runEpisodes(1)],
    ["50 episodes", () => runEpisodes(50)],
    ["Reset the table", () => (learner = new Learner(cliff))],
  ]);
  ui.buttons("Or choose its action", ACTIONS.map((name, action) => [name, () => take(action)]));
  const fraction = { min: 0, max: 1, step: 0.05 };
  const alpha = ui.slider("Learning rate α", { ...fraction, value: firstAlpha });
  const epsilon = ui.slider("Exploration rate ε", { ...fraction, value: firstEpsilon });
  const kinds = [["cliff", "C"], ["wall", "#"], ["goal", "G"], ["ground", "."]];
  const brush = ui.choice("Cell to paint", kinds, "C");

  const board = new Board(ui, {
    description: "A cliff, with the four action values of each cell.",
    rows: [0, layout.length - 1],
    columns: [0, layout[0].length - 1],
    cursor: cliff.start,
    paint(row, column) {
      if (cliff.grid[row][column] === "S") return;
      cliff.grid[row][column] = brush.value;
      if (brush.value !== "." && String(learner.state) === String([row, column])) {
        learner.beginEpisode();
      }
    },
    drawCell(row, column, side) {
      const symbol = cliff.grid[row][column];
      const labelled = (fill, name) => [
        box(0, 0, side, side, { fill }),
        text(side / 2, side / 2, name, { fill: "white", "font-weight": 600 }),
      ];
      if (symbol === "#") return box(0, 0, side, side, WALL);
      if (symbol === "C") return labelled("#4d4d4d", "cliff");
      if (symbol === "G") return labelled("#007a59", "goal");
      const { state, action } = learner.latest ?? {};
      const updated = String(state) === String([row, column]) ? action : null;
      return [
        drawActionValues(learner.q([row, column]), side, updated),
        box(0, 0, side, side, { fill: "none", stroke: "grey" }),
        symbol === "S" ? text(8, side - 10, "S", { "font-weight": 700 }) : "",
        String(learner.state) === String([row, column])
          ? disc(side / 2, side / 2, side / 11, { fill: BLUE, stroke: INK })
          : "",
      ];
    },
    underlay: () =>
      line((learner.greedyPath() ?? []).map(board.centre), GREEN, 15, { opacity: 0.35 }),
  });

  ui.onChange(() => {
    const path = learner.greedyPath();
    const [row, column] = board.cursor;
    const kind = kinds.find(([, symbol]) => symbol === cliff.grid[row][column])?.[0] ?? "start";
    return [
      ...describeUpdate(learner),
      ["Steps, episodes", `${learner.steps}, ${learner.episodes}`],
      ["Steps in the greedy path", path ? path.length - 1 : "no path"],
      ["Selected cell", `(${row}, ${column}), ${kind}`],
    ];
  });
  // The controls are many, so the readout goes under the grid, beside the entry that it explains.
  ui.stage.append(ui.readout);
}
