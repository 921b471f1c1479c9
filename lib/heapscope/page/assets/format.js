/* exported element, formatValue */
"use strict";

// Text is only ever set as text.
function element(name, className, text) {
  const node = document.createElement(name);
  if (className) node.className = className;
  if (text !== undefined) node.textContent = text;
  return node;
}

function formatNumber(number) {
  return number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });
}

// A KB is 1,024 bytes.
function formatValue(value, unit) {
  if (unit !== "bytes") return `${formatNumber(value)} ${unit}`;
  const units = ["B", "KB", "MB", "GB", "TB"];
  let index = 0;
  while (value >= 1023.5 && index < units.length - 1) {
    value /= 1024;
    index += 1;
  }
  return `${formatNumber(value)} ${units[index]}`;
}
