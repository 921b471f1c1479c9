/* global element */
/* exported enhanceTable */
"use strict";

// A searchable table shows this many rows until it is asked for all.
const FIRST_ROWS = 25;

function enhanceTable(table) {
  const refresh = table.dataset.search ? addSearch(table) : () => {};
  const headings = Array.from(table.tHead.rows[0].cells);
  headings.forEach((heading, column) => {
    const button = element("button", "sort", heading.textContent);
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const numeric = heading.classList.contains("number");
      const current = heading.getAttribute("aria-sort");
      const descending = current ? current === "ascending" : numeric;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      sortRows(table.tBodies[0], column, numeric, descending ? -1 : 1);
      refresh();
    });
  });
}

// A cell that opens is named by its summary.
function nameIn(cell) {
  return (cell.querySelector("summary") || cell).textContent;
}

function sortRows(body, column, numeric, direction) {
  const compare = numeric
    ? (a, b) => a.dataset.value - b.dataset.value
    : (a, b) => nameIn(a).localeCompare(nameIn(b));
  body.append(...Array.from(body.rows).sort((a, b) => direction * compare(a.cells[column], b.cells[column])));
}

// Gives the function that applies the search again.
function addSearch(table) {
  const input = element("input");
  const status = element("span", "help");
  const more = element("button", "plain", "Show all");
  const bar = element("p", "search");
  input.type = "search";
  input.placeholder = `Search ${table.dataset.search}`;
  input.setAttribute("aria-label", input.placeholder);
  status.setAttribute("role", "status");
  bar.append(input, status, more);
  table.parentElement.before(bar);

  let limit = FIRST_ROWS;
  const refresh = () => {
    const wanted = input.value.trim().toLowerCase();
    let found = 0;
    for (const row of table.tBodies[0].rows) {
      const matches = nameIn(row.cells[0]).toLowerCase().includes(wanted);
      found += matches ? 1 : 0;
      row.hidden = !matches || found > limit;
    }
    status.textContent = found ? `${Math.min(found, limit)} of ${found.toLocaleString("en")}` : "Nothing matches";
    more.hidden = found <= limit;
  };
  input.addEventListener("input", refresh);
  more.addEventListener("click", () => {
    limit = Infinity;
    refresh();
    input.focus();
  });
  refresh();
  return refresh;
}
