// A slider shows one of the frames that the build drew.
document.addEventListener("input", ({ target }) => {
  const slider = target.closest(".slider");
  if (!slider) return;
  const frames = [...slider.querySelectorAll(".drawing")];
  const chosen = frames[target.valueAsNumber];
  for (const frame of frames) frame.hidden = frame !== chosen;
  slider.querySelector("output").textContent = chosen.dataset.label;
  target.setAttribute("aria-valuetext", chosen.dataset.label);
});
