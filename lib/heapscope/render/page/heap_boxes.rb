# frozen_string_literal: true

module HeapScope
  module Page
    # The core's parts of a heap as the boxes of a picture.
    class HeapBoxes
      include Tags

      # With the number of boxes, these keep the file small.
      NAME_BYTES = 80
      PATH_BYTES = 160

      def initialize(heap, parts)
        @heap = heap
        @parts = parts
      end

      def to_a
        named = @parts.drop(1).map { |part| [part[:parent], label(part), part[:bytes], detail(part)] }
        others = @parts.each_with_index.map { |part, index| [index, "other", part[:other_bytes], nil] }
        [[nil, "The whole heap", @heap.total_bytes, Format.plural(@heap.object_count, "object")], *named,
         *[*others, uncounted].select { |_, _, bytes| bytes.positive? }]
      end

      # The box of a retainer's row, unless it is too small to draw.
      def index_of(row)
        wanted = [row.name, row.fields[:class_name], row.bytes, row.objects]
        @parts.index { |part| part.values_at(:path, :class_name, :bytes, :objects) == wanted }
      end

      private

      def uncounted
        whole = @parts.first
        name = HeapOutline::UNCOUNTED
        [0, name, @heap.total_bytes - whole[:bytes],
         "#{name}: #{Format.plural(@heap.object_count - whole[:objects], "object")}, such as the caches that " \
         "Ruby keeps for each method and call"]
      end

      # What the path adds to that of the box above.
      def label(part)
        path, above = [part, @parts[part[:parent]]].map { |each| each[:path] }
        rest = path != above && path.start_with?(above) ? path.delete_prefix(above) : path.rpartition(/\.|::/).last
        name = rest.sub(/\A(::|\.)/, "")
        clip(part[:class_name] ? ClassWords.after(name, part[:class_name], " ").strip : name, NAME_BYTES)
      end

      def detail(part)
        path = clip(part[:path], PATH_BYTES)
        total = Format.plural(part[:objects], "object")
        return "#{path}: the #{total} under this name" unless part[:class_name]

        "#{path}: #{Format.count(part[:count])} × #{clip(ClassWords.of(part[:class_name]), NAME_BYTES)}, " \
          "retaining #{total}"
      end
    end
  end
end
