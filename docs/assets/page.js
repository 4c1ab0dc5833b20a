// What every page needs: sliders, and a sign on whatever is wider than its column.

// A slider shows one of the frames that the build drew.
for (const slider of document.querySelectorAll(".slider")) {
  const frames = [...slider.querySelectorAll(".drawing")];
  slider.addEventListener("input", ({ target }) => {
    const chosen = frames[target.valueAsNumber];
    for (const frame of frames) frame.hidden = frame !== chosen;
    slider.querySelector("output").textContent = chosen.ariaLabel;
    target.ariaValueText = chosen.ariaLabel;
  });
}

// Phones hide scroll bars, so the style sheet puts words on anything of the class "scrolls".
const watcher = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const scrolls = target.scrollWidth > target.clientWidth + 2;
    // In the next frame, since the words change the size that is being observed.
    requestAnimationFrame(() => target.classList.toggle("scrolls", scrolls));
  }
});
addEventListener("load", async () => {
  await document.fonts.ready;
  const scrollers = ".md-typeset__scrollwrap, .equation, .highlight pre > code";
  for (const scroller of document.querySelectorAll(scrollers)) watcher.observe(scroller);
});
