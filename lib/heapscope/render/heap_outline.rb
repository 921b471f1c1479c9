# frozen_string_literal: true

module HeapScope
  # What one heap says: its libraries, its parts of RSS, its retainers and its classes. The text and the page show this.
  class HeapOutline
    include HeapFriend

    TOP = 20
    DUMP_NOTE = "A dump has no names for variables, so a path is a class or module and then each step's class."
    # What is in the heap's total and in no class or retainer.
    UNCOUNTED = "Ruby's caches and garbage"

    # A row of any list. `fields` are the core's, which a row that sums others lacks.
    Row = Struct.new(:name, :bytes, :objects, :fields)

    # It lists the `top` largest of each kind, unless `classes` asks for more of those.
    def initialize(heap, top = TOP, classes: top)
      @heap = heap
      @top = top
      @class_limit = classes
    end

    def headline = "#{Format.bytes(@heap.total_bytes)} in #{Format.plural(@heap.object_count, "object")}"
    def total = Row.new("Total", @heap.total_bytes, @heap.object_count)

    # What the heap's source cannot tell.
    def notes = @heap.native.origin[:is_dump] ? [DUMP_NOTE] : []

    def libraries = @libraries ||= LibraryOutline.new(@heap, @top)

    # The parts of RSS, if the heap has them.
    def memory_figures = @heap.native.origin.dig(:usage, :memory)

    def retainers
      @retainers ||= @heap.top_retainers(limit: @top).map do |row|
        Row.new(row.path, row.retained_bytes, row.retained_objects, row.to_h)
      end
    end

    def retainers_foot = [remainder("The rest of the heap", retainers), total]

    # Each class that has a reachable instance, most bytes first.
    def all_classes
      @all_classes ||= @heap.native.classes.map do |row|
        Row.new(ClassWords.of(row[:name]), row[:shallow_bytes], row[:count], row)
      end
    end

    def classes = all_classes.take(@class_limit)

    def classes_foot
      rest = Rest.row(all_classes.drop(@class_limit).map(&:to_h), "smaller class", "smaller classes")
      [(Row.new(*rest.values_at(:name, :bytes, :objects)) if rest), remainder(UNCOUNTED, all_classes), total].compact
    end

    private

    def remainder(name, rows)
      Row.new(name, @heap.total_bytes - rows.sum(&:bytes), @heap.object_count - rows.sum(&:objects))
    end
  end
end
