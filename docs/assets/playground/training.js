// Training for the live figure: SMO a few steps at a time, with a bug if one is chosen, and the
// duality gap of its answer. `smo` and `decide` come from docs/examples/fit.js.

const sum = (values) => values.reduce((total, value) => total + value, 0);

// Each bug changes one part of a right program.
const RIGHT = { problem: (problem) => problem, tolerance: 1e-9, bias: (_, state) => state.bias };
const BUGS = {
  none: {},
  "mean-bias": { bias: meanOverSupportVectors },
  "half-c": { problem: (problem) => ({ ...problem, C: problem.C / 2 }) },
  "early-stop": { tolerance: 0.5 },
};

// Only a free support vector has y f(x) = 1. This takes it to hold for the bounded ones too.
function meanOverSupportVectors(problem, { coef }) {
  const support = [...coef.keys()].filter((i) => coef[i] !== 0);
  const withoutBias = (i) => decide(problem, { coef, bias: 0 }, problem.X[i]);
  return sum(support.map((i) => problem.y[i] - withoutBias(i))) / (support.length || 1);
}

export class Training {
  steps = 0;

  // `start` is feasible coefficients to go on from; by default, zeros.
  constructor(problem, bug, start) {
    this.problem = problem;
    this.program = { ...RIGHT, ...BUGS[bug] };
    this.states = smo(this.program.problem(problem), start);
    this.state = this.states.next().value;
  }

  get done() {
    return this.state.violation < this.program.tolerance;
  }

  advance(steps) {
    for (const last = this.steps + steps; this.steps < last && !this.done; this.steps++) {
      this.state = this.states.next().value;
    }
  }

  get model() {
    return { coef: this.state.coef, bias: this.program.bias(this.problem, this.state) };
  }
}

// The two objectives of a model, computed from the data alone. Its coefficients must be feasible.
export function certificate(problem, model) {
  const { X, y, C } = problem;
  const f = X.map((x) => decide(problem, model, x));
  const margins = f.map((value, i) => y[i] * value);
  const squaredNorm = sum(model.coef.map((c, i) => c * (f[i] - model.bias)));
  const primal = squaredNorm / 2 + C * sum(margins.map((m) => Math.max(0, 1 - m)));
  const dual = sum(model.coef.map(Math.abs)) - squaredNorm / 2;
  return { margins, primal, dual, gap: Math.max(0, primal - dual) };
}
