/* global breakAtSeparators, element, formatValue */
/* exported Icicle */
"use strict";

// A tree of boxes, each as wide as its value, with its parts below it. Boxes are buttons, for the keyboard's sake.
class Icicle {
  constructor(container) {
    this.unit = container.dataset.unit;
    this.boxes = Icicle.parse(JSON.parse(container.querySelector("script").textContent));
    this.root = this.boxes[0];
    this.search = element("input");
    Object.assign(this.search, { type: "search", placeholder: "Find in the picture" });
    this.search.setAttribute("aria-label", this.search.placeholder);
    this.search.addEventListener("input", () => this.list());
    this.status = element("p", "status");
    this.status.setAttribute("role", "status");
    this.trail = element("nav", "trail");
    this.trail.setAttribute("aria-label", "Zoom out");
    this.canvas = element("div", "boxes");
    this.legend = element("ol", "legend");
    container.append(this.trail, this.canvas, this.status, this.search, this.legend);
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("mouseleave", () => this.describe(this.current));
    this.zoom(this.root);
  }

  static parse(rows) {
    const boxes = rows.map(([, label, value, detail]) => ({ label, value, detail, children: [] }));
    rows.forEach(([parent], index) => {
      if (parent === null) return;
      boxes[index].parent = boxes[parent];
      boxes[parent].children.push(boxes[index]);
    });
    const size = (box) => (box.label === "other" ? -1 : box.value);
    boxes.forEach((box) => box.children.sort((a, b) => size(b) - size(a)));
    return boxes;
  }

  zoom(box) {
    this.current = box;
    this.shown = new Map();
    this.canvas.replaceChildren(this.draw(box, 1, 0, 210));
    this.shown.get(box).tabIndex = 0;
    this.trail.replaceChildren();
    for (let above = box.parent; above; above = above.parent) this.trail.prepend(this.button(above, "plain"));
    this.list();
    this.describe(box);
  }

  // Most boxes are too narrow for their names, so the largest parts are listed too. A search lists what it finds.
  list() {
    const wanted = this.search.value.trim().toLowerCase();
    const matches = (box) => wanted && box?.label !== "other" && box?.detail?.toLowerCase().includes(wanted);
    this.shown.forEach((button, box) => button.classList.toggle("dim", Boolean(wanted) && !matches(box)));
    const found = this.boxes.filter((box) => matches(box) && !matches(box.parent)).sort((a, b) => b.value - a.value);
    const parts = this.current.drawn.filter((_, index, all) => index < Icicle.LISTED - 1 || index === all.length - 1);
    const entries = wanted ? found.slice(0, Icicle.LISTED).map((box) => this.entry(box, box.detail))
      : parts.map((box) => this.entry(box, box.label.startsWith(":") ? box.parent.label + box.label : box.label));
    this.legend.classList.toggle("found", Boolean(wanted));
    this.legend.replaceChildren(...(wanted && !found.length ? [element("li", "help", "Nothing matches")] : entries));
  }

  entry(box, text) {
    const item = element("li");
    const swatch = element("i", box.label === "other" ? "swatch other" : "swatch");
    swatch.style.cssText = this.shown.get(box)?.style.cssText ?? "";
    const button = breakAtSeparators(this.button(box, "plain", text));
    item.append(swatch, button, element("span", "number", formatValue(box.value, this.unit)));
    return item;
  }

  // What is too narrow to see at this zoom joins "other", which zooms in on those parts.
  draw(box, width, depth, hue) {
    const column = element("div", "column");
    const button = this.button(box, box.label === "other" ? "box other" : "box");
    button.tabIndex = -1;
    button.style.setProperty("--hue", hue);
    this.shown.set(box, button);
    const row = element("div", "row");
    column.append(button, row);
    const isLeaf = depth === Icicle.DEPTH || !box.value || (depth > 0 && box.label === "other");
    box.drawn = isLeaf ? [] : Icicle.fold(box, width, depth === 0);
    box.drawn.forEach((child, index) => {
      const part = this.draw(child, (width * child.value) / box.value, depth + 1, depth ? hue : index * 47 + 20);
      part.style.width = `${(100 * child.value) / box.value}%`;
      row.append(part);
    });
    return column;
  }

  static fold(box, width, isTop) {
    const wide = box.children.filter((child, index) =>
      child.label !== "other" && ((width * child.value) / box.value >= Icicle.NARROWEST || (isTop && index < 20)));
    const children = box.children.filter((child) => !wide.includes(child));
    if (children.length === 0 || (children.length === 1 && children[0].label === "other")) return box.children;
    const value = children.reduce((sum, child) => sum + child.value, 0);
    const other = { label: "other", value, detail: "Parts that are too narrow at this zoom", children, parent: box };
    return wide.length ? [...wide, other] : [];
  }

  button(box, className, text = box.label) {
    const button = element("button", className, text);
    button.setAttribute("aria-label", `${text}, ${formatValue(box.value, this.unit)}`);
    button.addEventListener("click", () => this.choose(box));
    button.addEventListener("focus", () => this.describe(box));
    button.addEventListener("mouseenter", () => this.describe(box));
    return button;
  }

  choose(box) {
    this.search.value = "";
    this.zoom(box);
    this.shown.get(box).focus();
  }

  describe(box) {
    const percent = this.root.value ? ((100 * box.value) / this.root.value).toFixed(1) : "0";
    const size = element("strong", "", `${formatValue(box.value, this.unit)} (${percent}%) `);
    this.status.replaceChildren(size, breakAtSeparators(element("code", "", box.detail || box.label)));
  }

  press(event) {
    const boxes = Array.from(this.shown.keys());
    const box = boxes.find((candidate) => this.shown.get(candidate) === event.target);
    const above = boxes.find((candidate) => candidate.drawn.includes(box));
    const siblings = above ? above.drawn : [];
    const targets = {
      ArrowUp: above,
      ArrowDown: box.drawn[0],
      ArrowLeft: siblings[siblings.indexOf(box) - 1],
      ArrowRight: siblings[siblings.indexOf(box) + 1],
    };
    if (event.key === "Escape") this.choose(this.current.parent || this.root);
    if (!(event.key in targets)) return;
    event.preventDefault();
    if (targets[event.key]) this.shown.get(targets[event.key]).focus();
  }
}

Icicle.DEPTH = 8;
Icicle.NARROWEST = 0.008;
Icicle.LISTED = 12;
