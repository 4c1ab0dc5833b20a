// What is wrong with the open page at its present width, and its ids, links and prose.
async () => {
  await document.fonts.ready;
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  all("article details").forEach((details) => (details.open = true));
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);

  const faults = [];
  const report = (kind, node) => faults.push(`${kind}: ${node.textContent.trim().slice(0, 50)}`);
  const box = (node) => node.getBoundingClientRect();
  const overflows = (node) => node.clientWidth && node.scrollWidth > node.clientWidth + 2;

  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("sideways scroll: the page");
  for (const node of all("article pre > code, article button, article td")) {
    if (parseFloat(getComputedStyle(node).fontSize) < 12) report("small type", node);
  }
  for (const code of all("article pre > code")) {
    if (overflows(code) && !code.querySelector(".row")) report("listing does not wrap", code);
  }
  for (const node of all("article :is(div, span, code, p):not(.line)")) {
    if (!overflows(node) || getComputedStyle(node).overflowX === "visible") continue;
    const sign = getComputedStyle(node, "::before").content;
    if (!sign.includes("more")) report("cut off with no sign", node);
  }
  for (const claim of innerWidth >= 1280 ? all(".claim") : []) {
    const [argument, evidence] = [...claim.children].map(box);
    if (evidence.left < argument.right || Math.abs(evidence.top - argument.top) > 1) {
      report("code not beside its claim", claim);
    }
  }

  // Slanted labels have boxes that overlap although their letters do not.
  const upright = (text) => Math.abs(text.getCTM().a * text.getCTM().b) < 1e-3;
  for (const drawing of all(".drawing")) {
    const hidden = drawing.hidden;
    drawing.hidden = false;
    const texts = all("text", drawing).filter(upright);
    const boxes = texts.map(box);
    boxes.forEach((a, i) => {
      const shared = (b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
      const slack = 0.3 * Math.min(a.width, a.height); // A box is taller than its letters.
      const meets = (b) => Math.min(shared(b, "left", "right"), shared(b, "top", "bottom")) > slack;
      const j = boxes.findIndex(meets);
      if (0 <= j && j < i) report(`labels collide: ${texts[j].textContent.trim()} and`, texts[i]);
    });
    drawing.hidden = hidden;
  }

  const ids = all("[id]").filter((node) => !node.closest("svg")).map((node) => node.id);
  faults.push(...ids.filter((id, i) => ids.indexOf(id) < i).map((id) => `id used twice: ${id}`));
  const prose = document.body.cloneNode(true);
  all("pre, code, script, style", prose).forEach((node) => node.remove());
  return { faults, ids, prose: prose.textContent, links: all("a[href]").map((a) => a.href) };
}
