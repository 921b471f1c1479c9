# frozen_string_literal: true

module HeapScope
  module Page
    # Builds HTML in which every String is text, unless it came from one of these methods.
    module Tags
      Html = Struct.new(:to_s) # rubocop:disable Lint/StructNewOverride

      # A number for a table, with the text that shows it.
      Figure = Struct.new(:value, :text)

      private

      def raw(html) = Html.new(html)

      def tag(name, *children, **attributes)
        inner = children.flatten.compact.map { |child| child.is_a?(Html) ? child.to_s : Markup.html(child) }
        raw("#{void(name, **attributes)}#{inner.join}</#{name}>")
      end

      def void(name, **attributes)
        raw("<#{name}#{attributes.compact.map { |key, value| %( #{key}="#{Markup.html(value)}") }.join}>")
      end

      def section(title, *children) = tag(:section, tag(:h2, title), children)

      # Each label with its values.
      def definitions(rows) = tag(:dl, rows.map { |label, values| [tag(:dt, label), values.map { tag(:dd, _1) }] })

      def count(number) = Figure.new(number, number ? Format.count(number) : "-")
      def bytes(number) = Figure.new(number, Format.bytes(number))
      def share(part, whole) = Figure.new(part, [bar(part, whole), tag(:span, Format.percent(part, whole))])

      # `own` is drawn solid, and the rest of the part pale.
      def bar(part, whole, own: part, **attributes)
        fill = tag(:i, style: "width:#{percentage(part, whole)};--own:#{percentage(own, part)}")
        tag(:span, fill, class: "bar", "aria-hidden": true, **attributes)
      end

      def percentage(part, whole) = "#{whole.positive? ? (100.0 * part / whole).clamp(0, 100).round(1) : 0}%"
      def help(text) = tag(:p, text, class: "help")

      # The script makes it sortable, and searchable if `search` says what its rows are.
      def table(headings, rows, search: nil, sortable: true)
        head = heading_row(headings, rows.first || [])
        body = rows.map { |row| tag(:tr, row.map { |value| cell(value) }) }
        scroller(tag(:table, tag(:thead, head), tag(:tbody, body),
                     "data-sortable": (true if sortable), "data-search": search))
      end

      def heading_row(headings, sample)
        tag(:tr, headings.zip(sample).map { |text, value| tag(:th, text, class: ("number" if value.is_a?(Figure))) })
      end

      def cell(value)
        value.is_a?(Figure) ? tag(:td, value.text, class: "number", "data-value": value.value || -1) : tag(:td, value)
      end

      def scroller(table) = tag(:div, table, class: "scroller")

      # `boxes` are `[parent's index, label, value, detail]`, parents first. The script draws them.
      def icicle(boxes, unit:, label:)
        json = NativeJson.generate(boxes).gsub("<") { "\\u003c" }
        tag(:div, tag(:script, raw(json), type: "application/json"), tag(:noscript, "The picture needs JavaScript."),
            class: "icicle", role: "group", "aria-label": label, "data-unit": unit)
      end
    end
  end
end
