/* global element, formatNumber, formatValue */
/* exported enhanceTable, labelCells */
"use strict";

// A searchable table shows this many rows until it is asked for all.
const FIRST_ROWS = 25;

// On a phone each cell of text has a line of its own. Where a row has several, each needs its heading beside it.
function labelCells(table) {
  const headings = Array.from(table.tHead.querySelectorAll("th:not(.number)"));
  if (headings.length < 2) return;
  table.classList.add("labelled");
  for (const row of table.tBodies[0].rows) {
    headings.forEach((heading) => { row.cells[heading.cellIndex].dataset.label = heading.textContent; });
  }
}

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

// Fills `row` with the sums of `rows`, in each column that has a total.
function sumRows(table, row, name, rows) {
  const totals = Array.from(table.tFoot.lastElementChild.cells);
  const cells = totals.slice(1).map(({ cellIndex, className, textContent }) => {
    const sum = (some) => some.reduce((all, each) => all + Number(each.cells[cellIndex].dataset.value), 0);
    const { unit } = table.tHead.rows[0].cells[cellIndex].dataset;
    const texts = {
      bytes: () => formatValue(sum(rows), unit),
      count: () => formatNumber(sum(rows)),
      share: () => `${Math.round((100 * sum(rows)) / (sum(Array.from(table.tBodies[0].rows)) || 1))}%`,
    };
    return element("td", className, textContent && texts[unit]());
  });
  row.replaceChildren(element("td", "", name), ...cells);
  row.hidden = rows.length === 0;
}

// Gives the function that applies the search again. The rows that it hides are summed above the total.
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
  const rest = table.tFoot.insertRow(0);

  let limit = FIRST_ROWS;
  const refresh = () => {
    const wanted = input.value.trim().toLowerCase();
    let found = 0;
    for (const row of table.tBodies[0].rows) {
      const matches = nameIn(row.cells[0]).toLowerCase().includes(wanted);
      found += matches ? 1 : 0;
      row.hidden = !matches || found > limit;
    }
    const hidden = Array.from(table.tBodies[0].rows).filter((row) => row.hidden);
    sumRows(table, rest, `${formatNumber(hidden.length)} not shown`, hidden);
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
