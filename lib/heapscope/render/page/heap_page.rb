# frozen_string_literal: true

require_relative "heap_boxes"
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
      # The largest classes list this many paths to their instances, and the others list one.
      TRACED_CLASSES = 300
      PATHS = 5
      RETAINERS_HELP = "The picture starts with names, and a name may be large from many small things. These are the " \
                       "largest single places under any name, and each leads to its box. Retained is what would be " \
                       "freed without it. In a path, [*] is any element or value."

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
        words = MemoryParts.new(figures)
        section(words.headline, help(words.sentences.join(" ")), parts.to_html)
      end

      def picture
        text = "A box with only a name has all that is under that name. A box with a class is as wide as what would " \
               "be freed without its objects. Choose a box to zoom in. Arrow keys move, and Escape zooms out."
        section("What retains the memory", help(text), icicle(boxes.to_a, unit: "bytes", label: "Retained size"))
      end

      def boxes = @boxes ||= HeapBoxes.new(@heap, @heap.native.picture(BOXES))

      def retainers
        found = @heap.top_retainers(limit: RETAINERS)
        foot = [["The rest of the heap", nil, bytes(@heap.total_bytes - found.sum(&:retained_bytes)),
                 count(@heap.object_count - found.sum(&:retained_objects))],
                ["Total", nil, bytes(@heap.total_bytes), count(@heap.object_count)]]
        section("Largest retainers", help(RETAINERS_HELP),
                table(%w[Path Class Retained Objects], found.map { retainer(_1) }, foot:))
      end

      def retainer(row)
        path = tag(:code, row.path)
        [boxes.index_of(row)&.then { tag(:button, path, class: "plain", "data-box": _1) } || path,
         ClassWords.of(row.class_name), bytes(row.retained_bytes), count(row.retained_objects)]
      end

      def class_table(classes)
        shown = classes.first(CLASSES)
        rows = shown.zip(paths_to(shown)).map do |row, paths|
          [held_by(clip(ClassWords.of(row[:name]), 120), row, paths), count(row[:count]), bytes(row[:shallow_bytes])]
        end
        text = "Open a class to see what holds its instances. Names in lower case are Ruby's own objects."
        section("Classes", help(text),
                table(["Class", "Objects", "Own bytes"], rows, foot: class_foot(classes), search: "classes"))
      end

      def class_foot(classes)
        rest = Rest.row(classes.drop(CLASSES), "smaller class", "smaller classes")
        objects, size = %i[count shallow_bytes].map { |key| classes.sum { |row| row[key] } }
        [rest&.values_at(:name, :count, :shallow_bytes),
         [HeapBoxes::UNCOUNTED, @heap.object_count - objects, @heap.total_bytes - size],
         ["Total", @heap.object_count, @heap.total_bytes]].compact.map { [_1, count(_2), bytes(_3)] }
      end

      def paths_to(classes)
        lists = @heap.native.paths_to(classes.map { |row| row[:name] }, PATHS)
        lists.map.with_index { |paths, rank| rank < TRACED_CLASSES ? paths : paths.first(1) }
      end

      def held_by(name, row, paths)
        items = paths.map { |path| tag(:li, tag(:b, Format.count(path[:count])), tag(:code, clip(path[:path], 160))) }
        rest = row[:count] - paths.sum { |path| path[:count] }
        items << tag(:li, tag(:b, Format.count(rest)), "on other paths") if rest.positive?
        tag(:details, tag(:summary, name), @libraries.of_class(row[:name]), tag(:ul, items, class: "paths"))
      end
    end
  end
end
