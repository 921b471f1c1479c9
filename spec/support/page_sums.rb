# frozen_string_literal: true

# Adds up a page's lists and tables as a reader would, from the rounded figures that they show.
module PageSums
  # Gives `[name, total, parts]` for each column of figures, each list under a picture and each list in a row.
  # A tree of spans has its total in its first row, and a comparison has none.
  LISTS = <<~JS
    const all = (root, selector) => Array.from(root.querySelectorAll(selector));
    const texts = (root, selector) => all(root, selector).map((it) => it.textContent);
    const columns = all(document, "table").flatMap((table) => {
      const headings = texts(table, "th");
      const column = (index) => texts(table, `tr:not([hidden]) > td:nth-child(${index + 1})`);
      if (headings[0] === "Span") return [["Own", column(3)[0], column(4)]];
      if (headings.join() === "Part,Before,After,Change") return [];
      if (headings.includes("Tuned") || headings.includes("Trials")) return [];
      return all(table, "th.number").map(({ cellIndex }) => {
        const cells = column(cellIndex);
        return [`${headings[0]}: ${headings[cellIndex]}`, table.tFoot ? cells.pop() : "no total", cells];
      });
    });
    const legends = all(document, ".icicle:has(.legend .number)").flatMap((it) => {
      const totals = texts(it, it.querySelector(".found") ? ".sum .number" : ".sum .number, .status strong");
      return totals.map((total) => [it.ariaLabel, total, texts(it, ".legend .number")]);
    });
    const paths = all(document, "tr:has(.paths)")
      .map((row) => [texts(row, "summary")[0], row.cells[1].textContent, texts(row, ".paths b")]);
    const sizes = all(document, ".sizes").map((list) => {
      const total = list.closest("li")?.firstChild ?? list.closest("tr").cells[2];
      return [texts(list.parentElement, "summary")[0], total.textContent, texts(list, ":scope > li > b")];
    });
    return [...columns, ...legends, ...paths, ...sizes];
  JS
  FIGURE = /\A(?<under><)?(?<number>[-+]?\d[\d,.]*) ?(?<unit>[KMG]B|%)?/
  UNITS = { "KB" => 1 << 10, "MB" => 1 << 20, "GB" => 1 << 30 }.freeze

  class << self
    # Those whose parts miss their total by more than rounding explains. A column of means has a blank total.
    def wrong(lists)
      lists.reject do |_, total, parts|
        next true if total.empty?

        (whole, slack), *figures = [total, *parts].map { |text| read(text) }
        total.match?(FIGURE) && (whole - figures.sum(&:first)).abs <= slack + figures.sum(&:last)
      end
    end

    private

    # A figure's value, and how far rounding may have moved it.
    def read(text)
      match = FIGURE.match(text) or return [0, 0]
      number = match[:under] ? 0 : match[:number].delete(",").to_f
      [number, number.abs < 10 && match[:unit] != "%" ? 0.051 : 0.501].map { _1 * UNITS.fetch(match[:unit], 1) }
    end
  end
end
