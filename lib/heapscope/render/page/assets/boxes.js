/* exported parseBoxes, foldBoxes, isShut, otherOf, ownValue, wayDown */
"use strict";

// The top box shows this many parts. Below that, a part needs this share of the picture's width.
const TOP_PARTS = 22;
const NARROWEST = 0.008;

// The tree of a picture, root first. Each box's children are sorted, with "other" last.
function parseBoxes(rows) {
  const boxes = rows.map(([, label, value, detail]) => (
    { label, value, detail: detail ?? "Parts that are too small to draw", isOther: detail === null, children: [] }));
  rows.forEach(([parent], index) => {
    if (parent === null) return;
    boxes[index].parent = boxes[parent];
    boxes[parent].children.push(boxes[index]);
  });
  boxes.forEach((box) => box.children.sort((a, b) => a.isOther - b.isOther || b.value - a.value));
  return boxes;
}

// The parts to draw under a box that has `width` of the picture. The rest join an "other", which opens to them.
function foldBoxes(box, width, isTop) {
  const fits = (child, index) => (isTop ? index < TOP_PARTS : (width * child.value) / box.value >= NARROWEST);
  const wide = box.children.filter((child, index) => !child.isOther && fits(child, index));
  const children = box.children.slice(wide.length);
  if (children.length <= 1) return box.children;
  return wide.length ? [...wide, otherOf(children)] : [];
}

function otherOf(children) {
  const value = children.reduce((sum, child) => sum + child.value, 0);
  return { label: "other", value, detail: "Parts that are too narrow at this zoom", isOther: true, children };
}

// What was too small to keep has no parts to show, so it stays shut.
function isShut(box) {
  return box.isOther && !box.children.length;
}

// What is in none of its parts. Less than a tenth is rounding.
function ownValue(box) {
  const own = box.children.reduce((rest, child) => rest - child.value, box.value);
  return own < 0.1 ? 0 : own;
}

// The boxes from the top down to this one, where `above` gives each one's parent.
function wayDown(box, above) {
  const way = [];
  for (let step = box; step; step = above(step)) way.unshift(step);
  return way;
}
