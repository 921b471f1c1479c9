/* global Icicle, breakAtSeparators, enhanceTable */
"use strict";

document.querySelectorAll("tbody, dd, h2").forEach(breakAtSeparators);
document.querySelectorAll("table[data-sortable]").forEach(enhanceTable);

// A closed section's picture is drawn when it first opens.
document.querySelectorAll(".icicle").forEach((container) => {
  const closed = container.closest("details:not([open])");
  if (closed) closed.addEventListener("toggle", () => new Icicle(container), { once: true });
  else new Icicle(container);
});

// The focus follows, so that the next Tab goes into the section.
function openSection(hash) {
  const section = document.getElementById(hash.slice(1));
  if (!section) return;
  section.open = true;
  section.querySelector("summary").focus({ preventScroll: true });
}

// A link to the address that the page already has makes no hashchange.
document.querySelectorAll("a").forEach((link) => link.addEventListener("click", () => openSection(link.hash)));
addEventListener("hashchange", () => openSection(location.hash));
openSection(location.hash);
