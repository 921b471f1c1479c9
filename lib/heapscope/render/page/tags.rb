# frozen_string_literal: true

module HeapScope
  module Page
    # Builds HTML in which every String is text, unless it came from one of these methods.
    module Tags
      Html = Struct.new(:to_s) # rubocop:disable Lint/StructNewOverride

      private

      def raw(html) = Html.new(html)

      def tag(name, *children, **attributes)
        inner = children.flatten.compact.map { |child| child.is_a?(Html) ? child.to_s : Markup.html(child) }
        raw("#{void(name, **attributes)}#{inner.join}</#{name}>")
      end

      def void(name, **attributes)
        raw("<#{name}#{attributes.compact.map { |key, value| %( #{key}="#{Markup.html(value)}") }.join}>")
      end

      # At most about `limit` bytes. It keeps both ends.
      def clip(text, limit)
        text = Format.plain(text)
        return text if text.bytesize <= limit

        [text.byteslice(0, limit / 2), text.byteslice(-limit / 2..)].map { |part| part.scrub("") }.join("…")
      end

      def section(title, *children, id: nil) = tag(:section, tag(:h2, title), children, id:)

      # Each label with its values.
      def definitions(rows) = tag(:dl, rows.map { |label, values| [tag(:dt, label), values.map { tag(:dd, _1) }] })

      # A leak or a process: its labelled rows, and beside them the chart that stands for their sparkline.
      def entry(badge, level, title, rows, chart)
        rows = rows.transform_values { |values| values.map { _1.sub(/  [▁-█]+(?=;|\z)/, "") } }
        [tag(:p, badge, class: "badge #{level}"), tag(:h2, title),
         tag(:div, definitions(rows), chart, class: "columns")]
      end

      def count(number) = Figure.count(number)
      def bytes(number) = Figure.bytes(number)

      def share(part, whole, text = Format.percent(part, whole))
        Figure.new(part, [bar(part, whole), tag(:span, text)], "share")
      end

      # `own` is drawn solid, and the rest of the part pale.
      def bar(part, whole, own: part, **attributes)
        fill = tag(:i, style: "width:#{percentage(part, whole)};--own:#{percentage(own, part)}")
        tag(:span, fill, class: "bar", "aria-hidden": true, **attributes)
      end

      def percentage(part, whole) = "#{whole.positive? ? (100.0 * part / whole).clamp(0, 100).round(1) : 0}%"
      def help(text) = tag(:p, text, class: "help")

      # The script makes it sortable, and searchable if `search` says what its rows are. The rows of `foot` stay last:
      # those for what is not listed, and then the total.
      def table(headings, rows, foot: [], search: nil, sortable: true)
        head = heading_row(headings, rows.first || foot.first || [])
        scroller(tag(:table, tag(:thead, head), tag(:tbody, rows.map { table_row(_1) }),
                     (tag(:tfoot, foot.map { table_row(_1) }) if foot.any?),
                     "data-sortable": (true if sortable), "data-search": search))
      end

      def table_of(data)
        rows = data.map_cells { |cell, figure| figure ? Figure.new(nil, cell) : cell }
        foot = rows.pop(data.foot_size)
        table(data.headings, rows, foot:, sortable: false)
      end

      # The block gives a row's cells under `headings`.
      def share_table(shares, *headings)
        rows, foot = [shares.shown.map { [yield(_1), _2] }, shares.foot.map { [[_1], _2] }].map do |list|
          list.map { |cells, n| [*cells.values_at(0...headings.size), shares.figure(n), share(n, shares.whole)] }
        end
        table([*headings, shares.heading, "Share"], rows, foot:, sortable: false)
      end

      def heading_row(headings, sample)
        cells = headings.zip(sample).map do |text, value|
          value.is_a?(Figure) ? tag(:th, text, class: "number", "data-unit": value.unit) : tag(:th, text)
        end
        tag(:tr, cells)
      end

      def table_row(values) = tag(:tr, values.map { |value| cell(value) })

      def cell(value)
        value.is_a?(Figure) ? tag(:td, value.text, class: "number", "data-value": value.value || -1) : tag(:td, value)
      end

      def scroller(table) = tag(:div, table, class: "scroller")

      # `boxes` are `[parent's index, label, value, detail]`, parents first. One without a detail stands for its
      # parent's parts that are too small to draw. The script draws them.
      def icicle(boxes, unit:, label:)
        json = NativeJson.generate(boxes).gsub("<") { "\\u003c" }
        tag(:div, tag(:script, raw(json), type: "application/json"), tag(:noscript, "The picture needs JavaScript."),
            class: "icicle", role: "group", "aria-label": label, "data-unit": unit)
      end
    end
  end
end
