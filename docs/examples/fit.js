// A small SMO in JavaScript. Test it with: svmref check --command "node docs/examples/fit.js"

const dot = (x, z) => x.reduce((sum, v, t) => sum + v * z[t], 0);
const squaredDistance = (x, z) => x.reduce((sum, v, t) => sum + (v - z[t]) ** 2, 0);
const kernels = {
  linear: () => dot,
  rbf: ({ gamma }) => (x, z) => Math.exp(-gamma * squaredDistance(x, z)),
};

function fit({ X, y, C, kernel }) {
  const k = kernels[kernel.name](kernel);
  const K = X.map((x) => X.map((z) => k(x, z)));
  const most = C === "inf" ? Infinity : C;
  const lo = y.map((label) => Math.min(0, label * most));
  const hi = y.map((label) => Math.max(0, label * most));
  const coef = y.map(() => 0);
  const r = [...y]; // The gradient, y - K coef.
  for (;;) {
    let i = -1; // Of the coefficients that can rise, the one that gains most.
    let j = -1; // And of those that can fall.
    r.forEach((_, t) => {
      if (coef[t] < hi[t] && (i < 0 || r[t] > r[i])) i = t;
      if (coef[t] > lo[t] && (j < 0 || r[t] < r[j])) j = t;
    });
    if (r[i] - r[j] < 1e-4) return { coef, bias: (r[i] + r[j]) / 2 };
    const curvature = Math.max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-12);
    const step = Math.min((r[i] - r[j]) / curvature, hi[i] - coef[i], coef[j] - lo[j]);
    coef[i] += step;
    coef[j] -= step;
    r.forEach((_, t) => (r[t] -= step * (K[t][i] - K[t][j])));
  }
}

function decide({ X, kernel }, { coef, bias }, z) {
  const k = kernels[kernel.name](kernel);
  return X.reduce((f, x, i) => f + coef[i] * k(x, z), bias);
}

module.exports = { fit, decide };

// The whole protocol: a problem on each line in, an answer on each line out.
if (require.main === module) {
  require("readline")
    .createInterface({ input: process.stdin })
    .on("line", (line) => console.log(JSON.stringify(fit(JSON.parse(line)))));
}
