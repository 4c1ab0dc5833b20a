// A decision function on a grid over the figure, and its level curves. `kernels` comes from
// docs/examples/fit.js.

export const [WIDTH, HEIGHT] = [8, 7]; // Of the figure, in the units of the data.
const SPACING = 0.08;
// The grid runs two nodes past each edge, so that curves can close out of sight.
const [COLUMNS, ROWS] = [WIDTH, HEIGHT].map((length) => Math.ceil(length / SPACING) + 5);

export class Grid {
  constructor([x1, x2], kernel) {
    this.k = kernels[kernel.name](kernel);
    this.nodes = Array.from({ length: COLUMNS * ROWS }, (_, node) => [
      x1 - WIDTH / 2 + ((node % COLUMNS) - 2) * SPACING,
      x2 - HEIGHT / 2 + (Math.floor(node / COLUMNS) - 2) * SPACING,
    ]);
    // Each point's kernel values at the nodes. A drag then computes only those of one point.
    this.columns = new WeakMap();
  }

  column(x) {
    if (!this.columns.has(x)) {
      const column = new Float64Array(this.nodes.length);
      for (let node = 0; node < column.length; node++) column[node] = this.k(x, this.nodes[node]);
      this.columns.set(x, column);
    }
    return this.columns.get(x);
  }

  // The decision function at each node.
  values(X, { coef, bias }) {
    const f = new Float64Array(this.nodes.length).fill(bias);
    X.forEach((x, i) => {
      if (coef[i] === 0) return;
      const [c, column] = [coef[i], this.column(x)];
      for (let node = 0; node < f.length; node++) f[node] += c * column[node];
    });
    return f;
  }

  // An SVG path round the region where f > level, by marching squares.
  outline(f, level) {
    const inside = new Uint8Array(f.length); // The outermost nodes count as outside.
    for (let row = 1; row < ROWS - 1; row++) {
      for (let node = row * COLUMNS + 1; node < (row + 1) * COLUMNS - 1; node++) {
        inside[node] = f[node] > level;
      }
    }
    const next = crossings(inside);
    let path = "";
    for (const first of next.keys()) {
      const points = [];
      for (let edge = first; next.has(edge); ) {
        const { a, b, following } = next.get(edge);
        const share = Math.max(0, Math.min(1, (level - f[a]) / (f[b] - f[a]) || 0));
        const between = (u, t) => (u + share * (this.nodes[b][t] - u)).toFixed(3);
        points.push(this.nodes[a].map(between));
        next.delete(edge);
        edge = following;
      }
      path += `M${points.join(" ")}Z`;
    }
    return path;
  }
}

// For each edge of the grid from a node a inside to a node b outside, the curve's following edge.
function crossings(inside) {
  const next = new Map();
  const name = (a, b) => a * inside.length + b;
  for (let node = 0; node < inside.length - COLUMNS - 1; node++) {
    const above = node + COLUMNS;
    if ((inside[node] + inside[node + 1] + inside[above] + inside[above + 1]) % 4 === 0) continue;
    const cell = [node, node + 1, above + 1, above];
    const corner = (side) => cell[side % 4];
    for (let side = 0; side < 4; side++) {
      if (inside[corner(side)] || !inside[corner(side + 1)]) continue;
      // Going round the cell, this side leads into the region. Find the side that leads out.
      let out = side + 1;
      while (inside[corner(out + 1)]) out++;
      const [a, b] = [corner(side + 1), corner(side)];
      next.set(name(a, b), { a, b, following: name(corner(out), corner(out + 1)) });
    }
  }
  return next;
}
