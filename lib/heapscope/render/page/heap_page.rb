# frozen_string_literal: true

require_relative "library_section"
require_relative "parts_chart"

module HeapScope
  module Page
    # One heap: a picture of what retains its memory, its largest retainers, and its classes.
    class HeapPage
      include HeapFriend
      include Tags

      # These and the length of a name keep the file under 3 MB for any heap.
      BOXES = 4000
      CLASSES = 2000
      RETAINERS = 20
      NAME_BYTES = 300
      # The largest classes list the paths to their instances.
      TRACED_CLASSES = 200
      PATHS = 5

      def initialize(heap)
        @heap = heap
        @libraries = LibrarySection.new(heap, CLASSES)
      end

      def to_s
        title = HeapText.total(@heap)
        notes = HeapText.notes(@heap).map { |note| tag(:p, note) }
        Page.render(title, [tag(:h1, title), notes, @libraries.to_html, memory, picture, retainers,
                            class_table(HeapText.class_rows(@heap))])
      end

      private

      def memory
        figures = HeapText.memory_figures(@heap) or return
        parts = PartsChart.new([figures[:parts]], unmeasured: figures[:unmeasured])
        section("Where the process's #{Format.bytes(figures[:rss_bytes])} of RSS was",
                help(MemoryParts.new(figures).sentences.join(" ")), parts.to_html)
      end

      def picture
        text = "The first row has the top-level names. Below it, a box is as wide as what would be freed without its " \
               "objects. Choose a box to zoom in and see its path. Arrow keys move, and Escape zooms out."
        section("What retains the memory", help(text),
                icicle(boxes(NativeJson.parse(@heap.native.picture(BOXES))), unit: "bytes", label: "Retained size"))
      end

      def boxes(parts)
        named = parts.map do |part|
          above = parts[part[:parent]] if part[:parent]
          [part[:parent], above ? label(part, above) : "What the program holds, without inline caches", part[:bytes],
           detail(part)]
        end
        named + parts.each_with_index.filter_map do |part, index|
          [index, "other", part[:other_bytes], "Parts that are too small to draw"] if part[:other_bytes].positive?
        end
      end

      # What the path adds to that of the box above.
      def label(part, above)
        path = part[:path]
        extends = path != above[:path] && path.start_with?(above[:path])
        rest = extends ? path.delete_prefix(above[:path]) : path[/[^.]*\z/]
        name = rest.sub(/\A(::|\.)/, "")
        clip(part[:class_name] ? "#{name} (#{part[:class_name]})".strip : name, 80)
      end

      def detail(part)
        total = Format.plural(part[:objects], "object")
        return total unless part[:parent]
        return "#{clip(part[:path])}: all #{total} that are reached through it" unless part[:class_name]

        "#{clip(part[:path])}: #{Format.count(part[:count])} × #{clip(part[:class_name], 80)}, retaining #{total}"
      end

      # Keeps both ends.
      def clip(text, limit = NAME_BYTES)
        text = Format.plain(text)
        return text if text.bytesize <= limit

        [text.byteslice(0, limit / 2), text.byteslice(-limit / 2..)].map { |part| part.scrub("") }.join("…")
      end

      def retainers
        rows = @heap.top_retainers(limit: RETAINERS).map do |row|
          [tag(:code, row.path), row.class_name, bytes(row.retained_bytes), count(row.retained_objects)]
        end
        text = "Retained is what would be freed without it. In a path, [*] is any element or value."
        section("Largest retainers", help(text), table(%w[Path Class Retained Objects], rows))
      end

      def class_table(classes)
        rows = classes.first(CLASSES).zip(paths_to(classes.first(TRACED_CLASSES))).map do |row, paths|
          [held_by(clip(row[:name], 120), row, paths.to_a), count(row[:count]), bytes(row[:shallow_bytes])]
        end
        rows << other_classes(classes.drop(CLASSES)) if classes.size > CLASSES
        text = "Open a class to see what holds its instances. " \
               "Names in parentheses are Ruby's own objects: (iseq) is compiled code."
        section("Classes", help(text), table(["Class", "Objects", "Own bytes"], rows, search: "classes"))
      end

      def other_classes(rest) = ["other", count(rest.sum { _1[:count] }), bytes(rest.sum { _1[:shallow_bytes] })]

      def paths_to(classes) = NativeJson.parse(@heap.native.paths_to(classes.map { |row| row[:name] }, PATHS))

      def held_by(name, row, paths)
        items = paths.map { |path| tag(:li, tag(:b, Format.count(path[:count])), tag(:code, clip(path[:path], 200))) }
        rest = row[:count] - paths.sum { |path| path[:count] }
        items << tag(:li, tag(:b, Format.count(rest)), "on other paths") if rest.positive?
        tag(:details, tag(:summary, name), @libraries.of_class(row[:name]), tag(:ul, items, class: "paths"))
      end
    end
  end
end
