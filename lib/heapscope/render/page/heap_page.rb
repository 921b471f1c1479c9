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
      # The largest classes list this many paths to their instances, and the others list one.
      TRACED_CLASSES = 300
      PATHS = 5
      RETAINERS_HELP = "The picture starts with names, and a name may be large from many small things. These are the " \
                       "largest single places under any name, and each leads to its box. Retained is what would be " \
                       "freed without it. In a path, [*] is any element or value."
      CLASSES_HELP = "Open a class to see which libraries have its bytes, and what holds its instances. Names in " \
                     "lower case are Ruby's own objects."
      CODE_HELP = "Compiled code is the instructions of the methods, blocks and files that Ruby has loaded. To have " \
                  "less, load less: remove a gem, or give it require: false and require it where it is used. In a " \
                  "Rails app, bin/rake heapscope:boot shows which gems never ran."
      CONTENTS_HELP = "Each list divides the same heap in another way, so each has another largest part."
      # Each section's id, its name in the contents, and how it divides the heap.
      CONTENTS = {
        libraries: ["Memory by library", "goes by the gem whose code or data it is. Start here to drop a gem."],
        rss: ["RSS", "is the whole process, of which the heap is one part."],
        picture: ["What retains the memory", "goes by the constant or variable that leads to it, whoever defined it."],
        retainers: ["Largest retainers", "are single places that would free the most. Start here to shrink a cache."],
        classes: ["Classes", "counts each object's own bytes, and nothing that it refers to."]
      }.freeze

      def initialize(heap)
        @heap = heap
        @outline = HeapOutline.new(heap, classes: CLASSES)
        @libraries = LibrarySection.new(heap, @outline)
      end

      def to_s
        title = @outline.headline
        sections = { libraries: part(:libraries, @libraries.to_html), rss: memory, picture:, retainers:, classes: }
        Page.render(title, [tag(:h1, title), @outline.notes.map { tag(:p, _1) }, contents(sections.compact.keys),
                            sections.values])
      end

      private

      def contents(ids)
        items = CONTENTS.slice(*ids).map { |id, (name, words)| tag(:li, tag(:a, name, href: "##{id}"), " #{words}") }
        tag(:nav, tag(:p, CONTENTS_HELP), tag(:ul, items, class: "contents"), "aria-label": "Contents")
      end

      def part(id, *children) = section(CONTENTS.fetch(id).first, children, id:)

      def memory
        figures = @outline.memory_figures or return
        parts = PartsChart.new([figures[:parts]], unmeasured: figures[:unmeasured])
        words = MemoryParts.new(figures)
        section(words.headline, help(words.sentences.join(" ")), parts.to_html, id: :rss)
      end

      def picture
        text = "A box with only a name has all that is under that name. A box with a class is as wide as what would " \
               "be freed without its objects. Choose a box to zoom in. Arrow keys move, and Escape zooms out."
        part(:picture, help(text), icicle(boxes.to_a, unit: "bytes", label: "Retained size"))
      end

      def boxes = @boxes ||= HeapBoxes.new(@heap, @heap.native.picture(BOXES))

      def retainers
        rows = @outline.retainers.map { [link(_1), ClassWords.of(_1.fields[:class_name]), *figures(_1)] }
        foot = @outline.retainers_foot.map { [_1.name, nil, *figures(_1)] }
        part(:retainers, help(RETAINERS_HELP), table(%w[Path Class Retained Objects], rows, foot:))
      end

      def figures(row) = [bytes(row.bytes), count(row.objects)]

      def link(row)
        path = tag(:code, row.name)
        boxes.index_of(row)&.then { tag(:button, path, class: "plain", "data-box": _1) } || path
      end

      def classes
        shown = @outline.classes
        rows = shown.zip(paths_to(shown)).map { |row, paths| [held_by(row, paths), *figures(row).reverse] }
        foot = @outline.classes_foot.map { [_1.name, *figures(_1).reverse] }
        part(:classes, help(CLASSES_HELP), help(CODE_HELP),
             table(["Class", "Objects", "Own bytes"], rows, foot:, search: "classes"))
      end

      def paths_to(classes)
        lists = @heap.native.paths_to(classes.map { |row| row.fields[:name] }, PATHS)
        lists.map.with_index { |paths, rank| rank < TRACED_CLASSES ? paths : paths.first(1) }
      end

      def held_by(row, paths)
        items = paths.map { |path| tag(:li, tag(:b, Format.count(path[:count])), tag(:code, clip(path[:path], 160))) }
        rest = row.objects - paths.sum { |path| path[:count] }
        items << tag(:li, tag(:b, Format.count(rest)), "on other paths") if rest.positive?
        tag(:details, tag(:summary, clip(row.name, 120)), @libraries.of_class(row),
            tag(:h4, "Objects by path"), tag(:ul, items, class: "paths"))
      end
    end
  end
end
