// A small SMO in JavaScript. Test it with: svmref check --command "node docs/examples/fit.js"

function dot(x, z) {
  let sum = 0;
  for (let t = 0; t < x.length; t++) sum += x[t] * z[t];
  return sum;
}

function squaredDistance(x, z) {
  let sum = 0;
  for (let t = 0; t < x.length; t++) sum += (x[t] - z[t]) * (x[t] - z[t]);
  return sum;
}

const kernels = {
  linear: () => dot,
  poly: ({ gamma, coef0, degree }) => (x, z) => (gamma * dot(x, z) + coef0) ** degree,
  rbf: ({ gamma }) => (x, z) => Math.exp(-gamma * squaredDistance(x, z)),
};

// Yields the state before each step, and the pair that the step will change. The caller decides
// when to stop. The coefficients are signed, alpha times y, and `start` must be feasible.
function* smo({ X, y, C, kernel }, start = y.map(() => 0)) {
  const k = kernels[kernel.name](kernel);
  const K = X.map((x) => X.map((z) => k(x, z)));
  const bound = C === "inf" ? Infinity : C;
  const lo = y.map((label) => Math.min(0, label * bound));
  const hi = y.map((label) => Math.max(0, label * bound));
  const coef = [...start];
  const r = y.map((label, t) => label - dot(K[t], coef)); // The dual's gradient.
  const curvature = (i, j) => Math.max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-12);

  for (;;) {
    // Of the coefficients that can rise, i has the largest gradient.
    let i = -1;
    for (let t = 0; t < y.length; t++) {
      if (coef[t] < hi[t] && (i < 0 || r[t] > r[i])) i = t;
    }
    // Of those that can fall, j gains most when it is paired with i.
    let [j, mostGain, lowest] = [i, 0, Infinity];
    for (let t = 0; t < y.length; t++) {
      if (coef[t] <= lo[t]) continue;
      lowest = Math.min(lowest, r[t]);
      const gain = r[t] < r[i] ? (r[i] - r[t]) ** 2 / curvature(i, t) : 0;
      if (gain > mostGain) [j, mostGain] = [t, gain];
    }
    yield { coef, bias: (r[i] + lowest) / 2, violation: r[i] - lowest, pair: [i, j] };

    const step = Math.min((r[i] - r[j]) / curvature(i, j), hi[i] - coef[i], coef[j] - lo[j]);
    coef[i] = Math.min(coef[i] + step, hi[i]);
    coef[j] = Math.max(coef[j] - step, lo[j]);
    for (let t = 0; t < y.length; t++) r[t] -= step * (K[i][t] - K[j][t]);
  }
}

function fit(problem) {
  for (const { coef, bias, violation } of smo(problem)) {
    if (violation < 1e-4) return { coef, bias };
  }
}

function decide({ X, kernel }, { coef, bias }, z) {
  const k = kernels[kernel.name](kernel);
  return X.reduce((f, x, i) => f + coef[i] * k(x, z), bias);
}

// In Node, the whole protocol: a problem on each line in, an answer on each line out.
if (typeof module !== "undefined") {
  module.exports = { kernels, fit, decide };
  if (require.main === module) {
    require("readline")
      .createInterface({ input: process.stdin })
      .on("line", (line) => console.log(JSON.stringify(fit(JSON.parse(line)))));
  }
}
