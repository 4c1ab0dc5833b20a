// The map of claims: choosing one shows what it rests on, and what rests on it.

const map = document.querySelector(".map");
const chapters = map.querySelector(".chapters");
const panel = map.querySelector(".chosen");
const menu = panel.querySelector("select");
const buttons = new Map([...chapters.querySelectorAll("button")].map((b) => [b.dataset.claim, b]));

const needs = (id) => buttons.get(id).dataset.needs.split(" ").filter(Boolean);
const users = (id) => [...buttons.keys()].filter((other) => needs(other).includes(id));

// The claims that `next` leads to from one, in any number of steps, in the book's order.
function reached(id, next) {
  const found = new Set(next(id));
  for (const other of found) for (const further of next(other)) found.add(further);
  return [...buttons.keys()].filter((other) => found.has(other));
}

// Mark one side of a claim on the map, and list it in the panel.
function showSide(id, side, next) {
  const direct = next(id);
  const further = reached(id, next).filter((other) => !direct.includes(other));
  for (const other of direct) buttons.get(other).className = `${side} direct`;
  for (const other of further) buttons.get(other).className = side;

  const copies = (ids) => ids.map((other) => buttons.get(other).cloneNode(true));
  const list = panel.querySelector(`[data-side="${side}"]`);
  list.querySelector("p").replaceChildren(...(direct.length ? copies(direct) : ["None."]));
  list.querySelector("details").hidden = !further.length;
  list.querySelector("summary").textContent = `and ${further.length} more through those`;
  list.querySelector("details p").replaceChildren(...copies(further));
}

function choose(id) {
  for (const [other, button] of buttons) {
    button.className = "";
    button.ariaPressed = other === id;
  }
  showSide(id, "before", needs);
  showSide(id, "after", users);
  const entry = document.getElementById(id); // In the index below.
  panel.querySelector(".statement").replaceChildren(...entry.cloneNode(true).children);
  menu.value = id;
  drawArrows();
}

function arrow(from, to, side) {
  const origin = chapters.getBoundingClientRect();
  const [a, b] = [from, to].map((id) => buttons.get(id).getBoundingClientRect());
  // An arrow leaves and enters by the facing edges. Within one line, it arcs above.
  const down = Math.sign(Math.round(b.top - a.top));
  const [x1, x2] = [a, b].map((box) => box.left + box.width / 2 - origin.left);
  const y1 = (down > 0 ? a.bottom : a.top) - origin.top;
  const y2 = (down < 0 ? b.bottom : b.top) - origin.top;
  const [out, back] = down ? [30 * down, -30 * down] : [-18, -18];
  const curve = `M${x1},${y1} C${x1},${y1 + out} ${x2},${y2 + back} ${x2},${y2}`;
  return `<path class="${side}" d="${curve}" marker-end="url(#arrowhead)"/>`;
}

function drawArrows() {
  const id = menu.value;
  map.querySelector(".arrows g").innerHTML = [
    ...needs(id).map((other) => arrow(other, id, "before")),
    ...users(id).map((other) => arrow(id, other, "after")),
  ].join("");
}

function remember(id) {
  history.replaceState(null, "", `?claim=${id}#map`);
}

for (const chapter of chapters.children) {
  const group = Object.assign(document.createElement("optgroup"), {
    label: chapter.querySelector("strong").textContent,
  });
  for (const button of chapter.querySelectorAll("button")) {
    group.append(new Option(button.textContent, button.dataset.claim));
  }
  menu.append(group);
}

menu.addEventListener("change", () => {
  choose(menu.value);
  remember(menu.value);
});
map.addEventListener("click", ({ target }) => {
  const id = target.closest("button")?.dataset.claim;
  if (!id) return;
  const inPanel = panel.contains(target);
  choose(id);
  remember(id);
  if (inPanel) panel.focus({ preventScroll: true }); // The pressed button is gone.
  panel.scrollIntoView({ block: "nearest" }); // On a phone, the panel is above the map.
});

const wanted = new URLSearchParams(location.search).get("claim");
const headline = chapters.querySelector("button:has(.star)") ?? chapters.querySelector("button");
choose(buttons.has(wanted) ? wanted : headline.dataset.claim);
new ResizeObserver(drawArrows).observe(chapters);
