// What the live figure shows: the curves, the points and the numbers.

import { HEIGHT, WIDTH } from "./contours.js";
import { certificate } from "./training.js";

export const root = document.querySelector(".playground");
export const part = (name) => root.querySelector(`.${name}`);

const number = (value, digits = 6) => String(Number(value.toPrecision(digits))).replace("-", "−");

function show(name, text) {
  const place = root.querySelector(`[data-shows="${name}"]`);
  if (place.textContent !== text) place.textContent = text; // Or a screen reader would repeat it.
}

export function drawFrame([x1, x2]) {
  // The plane is flipped, so that its coordinates are the data's, with x₂ upwards.
  const box = [x1 - WIDTH / 2, -x2 - HEIGHT / 2, WIDTH, HEIGHT];
  part("picture").setAttribute("viewBox", box.join(" "));
}

// `reference` is a right program's training, to compare with one that has a bug.
export function drawCurves(grid, training, reference) {
  const values = (run) => run && grid.values(run.problem.X, run.model);
  const [f, right] = [values(training), values(reference)];
  const outline = (field, level) => (field ? grid.outline(field, level) : "");
  const boundary = outline(f, 0);
  part("positive-side").setAttribute("d", boundary);
  part("boundary").setAttribute("d", boundary);
  part("margins").setAttribute("d", outline(f, -1) + outline(f, 1));
  part("right-boundary").setAttribute("d", outline(right, 0));
}

export function drawPair(X, pair) {
  part("pair").setAttribute("d", pair ? `M${X[pair[0]]} ${X[pair[1]]}` : "");
}

// The browser redraws an element even when an attribute is given the value that it had.
function update(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

export function drawPoints({ X, y, C }, training, selected) {
  const points = part("points");
  const blank = part("blank-point").firstElementChild;
  while (points.children.length > X.length) points.lastChild.remove();
  while (points.children.length < X.length) points.append(blank.cloneNode(true));

  const alpha = training ? training.state.coef.map(Math.abs) : y.map(() => 0);
  const largest = Math.max(...alpha);
  const describe = (i) => {
    const place = X[i].map((u) => number(u)).join(", ");
    return `Point ${i + 1} at (${place}), y = ${y[i] > 0 ? "+1" : "−1"}, α = ${number(alpha[i])}`;
  };
  [...points.children].forEach((point, i) => {
    point.classList.toggle("positive", y[i] > 0);
    point.classList.toggle("bounded", alpha[i] === C);
    point.classList.toggle("selected", i === selected);
    const tabindex = i === selected ? "0" : "-1";
    update(point, { transform: `translate(${X[i]})`, tabindex, "aria-label": describe(i) });
    const radius = alpha[i] ? 0.12 + 0.09 * Math.sqrt(alpha[i] / largest) : 0;
    update(point.querySelector(".ring"), { r: radius.toFixed(3) });
  });
  show("point", X.length ? describe(selected) : "");
}

export function drawNumbers(training, status) {
  show("status", status);
  part("numbers").hidden = !training;
  if (!training) return;
  const { problem, model } = training;
  const { margins, primal, dual, gap } = certificate(problem, model);
  const count = (values, test) => values.filter(test).length;
  const bounded = count(model.coef, (c) => Math.abs(c) === problem.C);
  show("primal", number(primal));
  show("dual", number(dual));
  const optimal = gap <= 1e-6 * primal;
  const size = `${number(gap, 3)}, or ${number((100 * gap) / primal, 2)}% of P`;
  show("gap", optimal ? "under a millionth of P" : size);
  part("gap").classList.toggle("open", !optimal);
  show("bias", number(Math.abs(model.bias) < 1e-8 ? 0 : model.bias));
  show("support", `${count(model.coef, Boolean) - bounded} free, ${bounded} bounded`);
  show("accuracy", `${count(margins, (m) => m > 0)} of ${margins.length}`);
}
