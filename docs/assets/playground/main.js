// The live figure of docs/book/playground.md: its state, and what each control does to it.

import { Grid, HEIGHT, WIDTH } from "./contours.js";
import { Training } from "./training.js";
import { drawCurves, drawFrame, drawNumbers, drawPair, drawPoints, part, root } from "./view.js";

const MOST_POINTS = 200;
const STEPS_IN_A_FRAME = 3000; // A longer solve goes on in the next frame, so a drag never waits.
const STARTS = JSON.parse(part("starts").textContent);
const controls = part("controls").elements;

let X, y, centre, grid;
let selected = 0;
let training, reference; // The chosen program's run and, if it has a bug, a right program's.
let byHand = false; // Whether SMO waits for the Step button.
let frame = null;

// Training

function problem() {
  const slider = (name) => Number((10 ** controls[name].value).toPrecision(2));
  const kernel = { name: controls.kernel.value, gamma: slider("gamma"), coef0: 1, degree: 3 };
  return { X, y, C: slider("C"), kernel };
}

// Moving a point leaves the coefficients feasible, so SMO can then go on from where it was.
function train({ resume = false } = {}) {
  const bug = controls.bug.value;
  const run = (program, earlier) => {
    if (!y.includes(1) || !y.includes(-1)) return null;
    // A program that stops early would get better each time that it went on.
    const goesOn = resume && !byHand && program !== "early-stop";
    return new Training(problem(), program, goesOn ? earlier?.state.coef : undefined);
  };
  training = run(bug, training);
  reference = bug === "none" ? null : run("none", reference);
  redraw();
}

const waitsForStep = () => byHand && training && !training.done;

function redraw() {
  root.ariaBusy = true;
  frame ??= requestAnimationFrame(advanceAndDraw);
}

function advanceAndDraw() {
  frame = null;
  const running = [byHand ? null : training, reference].filter(Boolean);
  for (const run of running) run.advance(STEPS_IN_A_FRAME / running.length);
  drawCurves(grid, training, reference);
  drawPair(X, waitsForStep() && training.state.pair);
  drawPoints(problem(), training, selected);
  drawNumbers(training, status());
  controls.finish.disabled = !waitsForStep();
  root.ariaBusy = false;
  if (running.some((run) => !run.done)) redraw();
}

function status() {
  if (!training) return "Add a point of each class.";
  if (!byHand) return training.done ? "SMO has stopped." : "SMO is running…";
  if (training.done) return `SMO has stopped after step ${training.steps}.`;
  const [i, j] = training.state.pair;
  return `Steps taken: ${training.steps}. The next changes points ${i + 1} and ${j + 1}.`;
}

// Settings

function applySettings() {
  const { C, kernel } = problem();
  for (const [name, value] of Object.entries({ C, gamma: kernel.gamma })) {
    controls[name].ariaValueText = controls[`${name}-value`].value = value;
  }
  controls.gamma.disabled = kernel.name === "linear";
  train();
}

function applyKernel() {
  grid = new Grid(centre, problem().kernel);
  applySettings();
}

function set(name, value) {
  const control = controls[name];
  if (control.type === "range" && value > 0) control.value = Math.log10(value);
  if ([...(control.options ?? [])].some((option) => option.value === value)) control.value = value;
}

function loadData(settings = {}) {
  const start = STARTS[controls.data.value];
  ({ X, y, centre } = structuredClone(start));
  selected = 0;
  for (const name of ["kernel", "C", "gamma"]) {
    set(name, start.settings[name]);
    set(name, settings[name]);
  }
  drawFrame(centre);
  applyKernel();
}

// Editing the points

function inView(x) {
  const reach = [WIDTH / 2 - 0.1, HEIGHT / 2 - 0.1];
  const clamp = (u, t) => Math.max(centre[t] - reach[t], Math.min(centre[t] + reach[t], u));
  return x.map((u, t) => Number(clamp(u, t).toFixed(2)));
}

function select(i) {
  selected = i;
  drawPoints(problem(), training, selected);
  part("points").children[i]?.focus({ preventScroll: true });
}

function add(x, label) {
  if (X.length === MOST_POINTS) return;
  [X, y] = [[...X, inView(x)], [...y, label]];
  train();
  select(X.length - 1);
}

function move(x) {
  X = X.with(selected, inView(x));
  train({ resume: true });
}

function relabel() {
  y = y.map((label, i) => (i === selected ? -label : label));
  train();
}

function remove() {
  [X, y] = [X.toSpliced(selected, 1), y.toSpliced(selected, 1)];
  train();
  select(Math.max(0, selected - 1));
}

// Mouse and touch

const points = part("points");
let grip = null; // During a drag, the way from the pointer to the point's middle.

function position({ clientX, clientY }) {
  const place = new DOMPoint(clientX, clientY).matrixTransform(points.getScreenCTM().inverse());
  return [place.x, place.y];
}

// The areas that take a press overlap, and the nearest point is the one that is meant.
function nearest([u, v]) {
  const distances = X.map(([x1, x2]) => Math.hypot(x1 - u, x2 - v));
  return distances.indexOf(Math.min(...distances));
}

points.addEventListener("pointerdown", (event) => {
  event.preventDefault(); // Or the focus would go to the uppermost point.
  const at = position(event);
  select(nearest(at));
  grip = X[selected].map((u, t) => u - at[t]);
  points.setPointerCapture(event.pointerId);
});
points.addEventListener("pointermove", (event) => {
  if (grip) move(position(event).map((u, t) => u + grip[t]));
});
points.addEventListener("lostpointercapture", () => (grip = null));
points.addEventListener("dblclick", relabel);
// A finger on a point drags it. Anywhere else it scrolls the page.
points.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
part("negative-side").addEventListener("click", (event) => {
  add(position(event), Number(controls.label.value));
});

// Keyboard and buttons

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const KEYS = {
  n: () => select((selected + 1) % X.length),
  p: () => select((selected + X.length - 1) % X.length),
  " ": relabel,
  Enter: relabel,
  Delete: remove,
  Backspace: remove,
};
points.addEventListener("keydown", (event) => {
  const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
  if (ctrlKey || metaKey || altKey || !(key in ARROWS || key in KEYS)) return;
  event.preventDefault();
  event.stopPropagation(); // The theme turns the page on N and P.
  if (key in KEYS) KEYS[key]();
  else move(X[selected].map((u, t) => u + ARROWS[key][t] * (shiftKey ? 0.5 : 0.1)));
});

const BUTTONS = {
  add: () => add(centre, Number(controls.label.value)),
  relabel,
  remove,
  restore: () => loadData(),
  step() {
    if (waitsForStep()) {
      training.advance(1);
      redraw();
    } else {
      byHand = true;
      train();
    }
  },
  finish() {
    byHand = false;
    redraw();
  },
};
for (const [name, action] of Object.entries(BUTTONS)) {
  controls[name].addEventListener("click", action);
}
controls.data.addEventListener("input", () => loadData());
for (const name of ["kernel", "gamma"]) controls[name].addEventListener("input", applyKernel);
for (const name of ["C", "bug"]) controls[name].addEventListener("input", applySettings);

// A link can choose where the figure starts, as in ?data=circles&C=10&bug=mean-bias&step=0.
const link = Object.fromEntries(new URLSearchParams(location.search));
set("data", link.data);
set("bug", link.bug);
byHand = "step" in link;
loadData(link);
