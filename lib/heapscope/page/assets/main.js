/* global Icicle, enhanceTable */
"use strict";

document.querySelectorAll("table[data-sortable]").forEach(enhanceTable);

// A closed section's picture is drawn when it first opens.
document.querySelectorAll(".icicle").forEach((container) => {
  const closed = container.closest("details:not([open])");
  if (closed) closed.addEventListener("toggle", () => new Icicle(container), { once: true });
  else new Icicle(container);
});

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target) target.open = true;
}

addEventListener("hashchange", openTarget);
openTarget();
