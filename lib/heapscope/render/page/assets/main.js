/* global Zooms, breakAtSeparators, enhanceTable, labelCells */
"use strict";

document.querySelectorAll("tbody, dd, h2").forEach(breakAtSeparators);
document.querySelectorAll("table").forEach(labelCells);
document.querySelectorAll("table[data-sortable]").forEach(enhanceTable);

const zooms = new Zooms(Array.from(document.querySelectorAll(".icicle")));

// Only a page with one picture has buttons that lead to its boxes.
document.querySelectorAll("[data-box]").forEach((button) => {
  button.addEventListener("click", () => zooms.picture(0).choose(zooms.picture(0).boxes[button.dataset.box]));
});

// The first half of a double click zooms, so the second would fall on whatever has moved under the pointer.
let isZooming = false;
["mousedown", "click"].forEach((name) => addEventListener(name, (event) => {
  if (event.detail <= 1) isZooming = Boolean(event.target.closest(".icicle button, [data-box]"));
  else if (isZooming) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true }));

// The focus follows, so that the next Tab goes into the section.
function openSection(hash) {
  const section = document.getElementById(hash.slice(1));
  if (!section?.matches("details")) return;
  section.open = true;
  section.querySelector("summary").focus({ preventScroll: true });
}

// A link to the address that the page already has makes no hashchange.
document.querySelectorAll("a").forEach((link) => link.addEventListener("click", () => openSection(link.hash)));
addEventListener("hashchange", () => openSection(location.hash));
openSection(location.hash);
