/* exported element, formatNumber, formatValue, breakAtSeparators */
"use strict";

// Text is only ever set as text.
function element(name, className, text) {
  const node = document.createElement(name);
  if (className) node.className = className;
  if (text !== undefined) node.textContent = text;
  return node;
}

// Lets a long name or path wrap between its parts, and not inside a word.
function breakAtSeparators(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  texts.forEach((text) => {
    const parts = text.data.replace(/(::|\w\/(?=\w))|([#.](?=[@<A-Z]|[a-z_]\w{4}))/g, "$1\0$2").split("\0");
    if (parts.length > 1) text.replaceWith(...parts.flatMap((part) => [element("wbr"), part]).slice(1));
  });
  return root;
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
