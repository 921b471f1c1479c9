/* global breakAtSeparators, element, foldBoxes, formatValue, isShut, otherOf, ownValue, parseBoxes, wayDown */
/* exported Icicle */
"use strict";

// A tree of boxes, each as wide as its value, with its parts below it. Boxes are buttons, for the keyboard's sake.
//
// The line and the list under the picture are always about its top box. Only a zoom or a search changes them, so
// nothing moves under the pointer.
class Icicle {
  // `onChoose` is called after each zoom that the reader chose.
  constructor(container, onChoose) {
    this.onChoose = onChoose;
    this.unit = container.dataset.unit;
    this.boxes = parseBoxes(JSON.parse(container.querySelector("script").textContent));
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
    this.tip = element("p", "tip");
    this.tip.setAttribute("role", "status");
    this.legend = element("ol", "legend");
    this.sum = element("p", "sum");
    container.append(this.trail, this.canvas, this.status, this.search, this.legend, this.sum);
    container.addEventListener("keydown", (event) => event.key === "Escape" && this.escape(event));
    ["mouseleave", "focusout"].forEach((name) => this.canvas.addEventListener(name, () => this.point(this.current)));
    this.zoom([this.root]);
  }

  // `way` leads from the root to the new top box, through each "other" that was opened.
  zoom(way) {
    this.way = way;
    this.current = way[way.length - 1];
    this.shown = new Map();
    this.above = new Map();
    this.tip.hidden = true;
    this.canvas.replaceChildren(this.draw(this.current, 1, 0, 210), this.tip);
    this.shown.get(this.current).tabIndex = 0;
    this.trail.replaceChildren(...way.slice(0, -1).map((box) => this.button(box, "plain")));
    this.status.replaceChildren(...this.description(this.current));
    this.list();
  }

  // The way as plain data: each step's label and its place among its siblings, or for "other" how many it stands for.
  route() {
    return this.way.slice(1).map((box, index) => (
      [box.label, box.isOther ? -box.children.length : this.way[index].children.indexOf(box)]));
  }

  // A reloaded page may have other boxes, so it goes only as far as the labels agree.
  follow(route) {
    const way = [this.root];
    for (const [label, place] of route) {
      const { children } = way[way.length - 1];
      const box = place < 0 ? otherOf(children.slice(place)) : children[place];
      if (box?.label !== label || isShut(box)) break;
      way.push(box);
    }
    this.zoom(way);
  }

  choose(box) {
    if (isShut(box)) return;
    this.search.value = "";
    this.zoom(this.wayTo(box));
    this.onChoose();
    this.shown.get(box).focus();
  }

  wayTo(box) {
    if (this.way.includes(box)) return this.way.slice(0, this.way.indexOf(box) + 1);
    if (!this.shown.has(box)) return wayDown(box, (step) => step.parent);
    return [...this.way.slice(0, -1), ...wayDown(box, (step) => this.above.get(step))];
  }

  // It ends a search, or else goes up one box.
  escape(event) {
    event.preventDefault();
    this.choose(this.search.value ? this.current : this.way[this.way.length - 2] ?? this.root);
  }

  // Most boxes are too narrow for their names, so the top box's parts are listed too. A search lists what it finds.
  list() {
    const wanted = this.search.value.trim().toLowerCase();
    const matches = (box) => Boolean(box) && !box.isOther && box.detail.toLowerCase().includes(wanted);
    this.shown.forEach((button, box) => button.classList.toggle("dim", Boolean(wanted) && !matches(box)));
    this.legend.classList.toggle("found", Boolean(wanted));
    if (!wanted) return this.listParts();
    const isFound = (box) => matches(box) && !wayDown(box.parent, (step) => step.parent).some(matches);
    this.listFound(this.boxes.filter(isFound).sort((a, b) => b.value - a.value));
  }

  listParts() {
    const { drawn, value } = this.current;
    const own = drawn.length ? ownValue(this.current) : 0;
    const name = (box) => (box.label.startsWith(":") ? box.parent.label + box.label : box.label);
    this.legend.replaceChildren(...drawn.map((box) => this.entry(box, name(box))));
    if (own) this.legend.append(this.row(element("li"), "itself, in none of these", own));
    this.sum.hidden = !drawn.length;
    this.row(this.sum, "Total", value);
  }

  listFound(found) {
    const sum = (boxes) => boxes.reduce((total, box) => total + box.value, 0);
    const rest = found.slice(Icicle.FOUND);
    this.legend.replaceChildren(...found.slice(0, Icicle.FOUND).map((box) => this.entry(box, box.detail)));
    if (rest.length) this.legend.append(this.row(element("li"), `${rest.length} more`, sum(rest)));
    if (!found.length) this.legend.append(element("li", "help", "Nothing matches"));
    this.sum.hidden = !found.length;
    this.row(this.sum, "Total, without parts that are too small to draw", sum(found));
  }

  entry(box, text) {
    const item = this.row(element("li"), breakAtSeparators(this.button(box, "plain", text)), box.value);
    const swatch = element("i", box.isOther ? "swatch other" : "swatch");
    swatch.style.cssText = this.shown.get(box)?.style.cssText ?? "";
    item.prepend(swatch);
    item.title = box.detail;
    return item;
  }

  row(item, name, value) {
    item.replaceChildren(name, element("span", "number", formatValue(value, this.unit)));
    return item;
  }

  draw(box, width, depth, hue) {
    const column = element("div", "column");
    const button = this.button(box, box.isOther ? "box other" : "box");
    button.tabIndex = -1;
    button.style.setProperty("--hue", hue);
    // A box that is drawn under a resting pointer gets a mouseenter, but no mousemove.
    ["focus", "mousemove"].forEach((name) => button.addEventListener(name, () => this.point(box)));
    button.addEventListener("keydown", (event) => this.move(box, event));
    this.shown.set(box, button);
    const row = element("div", "row");
    column.append(button, row);
    const isLeaf = depth === Icicle.DEPTH || !box.value || (depth > 0 && box.isOther);
    box.drawn = isLeaf ? [] : foldBoxes(box, width, depth === 0);
    box.drawn.forEach((child, index) => {
      this.above.set(child, box);
      const part = this.draw(child, (width * child.value) / box.value, depth + 1, depth ? hue : index * 47 + 20);
      part.style.width = `${(100 * child.value) / box.value}%`;
      row.append(part);
    });
    return column;
  }

  button(box, className, text = box.label) {
    const button = element("button", className, text);
    button.setAttribute("aria-label", `${text}, ${formatValue(box.value, this.unit)}`);
    if (isShut(box)) button.setAttribute("aria-disabled", "true");
    button.addEventListener("click", () => this.choose(box));
    return button;
  }

  description(box) {
    const percent = this.root.value ? ((100 * box.value) / this.root.value).toFixed(1) : "0";
    const size = element("strong", "", `${formatValue(box.value, this.unit)} (${percent}%) `);
    return [size, breakAtSeparators(element("code", "", box.detail))];
  }

  // Describes any box but the top one, in a tip that floats under it.
  point(box) {
    this.tip.hidden = box === this.current || !this.shown.has(box);
    if (this.tip.hidden) return;
    const [frame, place] = [this.canvas, this.shown.get(box)].map((node) => node.getBoundingClientRect());
    this.tip.replaceChildren(...this.description(box));
    Object.assign(this.tip.style, { top: `${place.bottom - frame.top}px`, left: 0 });
    this.tip.style.left = `${Math.min(place.left - frame.left, frame.width - this.tip.offsetWidth - 1)}px`;
  }

  move(box, event) {
    const above = this.above.get(box);
    const siblings = above ? above.drawn : [];
    const targets = {
      ArrowUp: above,
      ArrowDown: box.drawn[0],
      ArrowLeft: siblings[siblings.indexOf(box) - 1],
      ArrowRight: siblings[siblings.indexOf(box) + 1],
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    if (targets[event.key]) this.shown.get(targets[event.key]).focus();
  }
}

Icicle.DEPTH = 8;
Icicle.FOUND = 12;
