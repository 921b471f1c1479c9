# frozen_string_literal: true

module HeapScope
  # The object graph at one moment. It lives outside Ruby's heap, and keeps no Ruby object alive.
  #
  #   heap = HeapScope::Heap.capture
  #   heap.top_retainers(limit: 5).each { |row| puts "#{row.path} retains #{row.retained_bytes} bytes" }
  class Heap
    include HeapFriend

    Retainer = Struct.new(:path, :class_name, :shallow_bytes, :retained_bytes, :retained_objects, keyword_init: true)
    # rubocop:disable Lint/StructNewOverride
    Instances = Struct.new(:path, :count, :shallow_bytes, keyword_init: true)
    # rubocop:enable Lint/StructNewOverride

    # No heap has more objects, so no result has more rows.
    MAX_ROWS = (2**32) - 1
    private_constant :Retainer, :Instances, :MAX_ROWS
    private_class_method :new

    # What the roots reach now. It runs no GC.
    def self.capture
      GraphWalk.permit!("Heap.capture")
      new(Native::Heap.capture(LibraryPaths.libraries, Bounds::Growing.readings))
    end

    # Reads a saved heap or a file from ObjectSpace.dump_all, gzipped or not.
    def self.load(path, &) = new(HeapFile.read(Arguments.path!(:path, path), &))

    def initialize(native)
      @native = native
      freeze
      native.charge_gc
    end

    def object_count = @native.object_count

    def total_bytes = @native.total_bytes

    # The parts of its process's RSS at the capture. Nil for a dump, and for a file that heapscope 1.0 saved.
    def memory = HeapOutline.new(self).memory_figures&.then { |figures| Memory.new(figures) }

    # `{name:, bytes:, objects:}` for each gem, "app", "ruby" and "(shared)", largest first. They add up to the heap.
    def libraries = @native.libraries.map { |row| row.slice(:name, :bytes, :objects) }

    # The named places where memory accumulates, largest first. No object is in two rows.
    def top_retainers(limit: 20) = rows(Retainer, @native.top_retainers(row_limit(limit)))

    # The paths to the direct instances of a class, most instances first. Takes the class or its name.
    def paths_to(class_name, limit: 10)
      name = Format.utf8(Arguments.class_name!(:class_name, class_name))
      rows(Instances, @native.paths_to([name], row_limit(limit)))
    end

    # Writes the graph and its names, and no object's value. Returns `path`.
    def save(path) = AtomicFile.write(path, @native.saved)

    # One page to explore the heap in, which works offline. Returns `path`.
    def save_html(path) = AtomicFile.write(path, Page::HeapPage.new(self).to_s)

    # The graph for the Memory panel of Chrome DevTools, with no object's value. Returns `path`.
    def save_heapsnapshot(path) = AtomicFile.write(path) { |file| @native.each_heapsnapshot_piece { file.write(_1) } }

    # The graph as an SQLite database, with no object's value. Returns `path`.
    def save_sqlite(path)
      name = FilePath.absolute(Arguments.path!(:path, path))
      raise Error, "cannot write #{Format.plain(path)}: a database needs a regular file" if AtomicFile.stream?(name)

      AtomicFile.write(path) { |file| @native.write_sqlite(file.path)&.then { raise SystemCallError, _1 } }
    end

    def inspect = "#<#{self.class.name}>"

    private

    def row_limit(limit) = [Arguments.integer!(:limit, limit, min: 0), MAX_ROWS].min

    def rows(type, lists) = lists.flatten.map { |row| type.new(**row).freeze }
  end

  # Reads a saved heap or a dump. Whatever is wrong with it, the error is one line that names the file and the cause.
  module HeapFile
    # What `reader` makes of it. A block is given the bytes read so far and the file's size, which is nil for a pipe.
    def self.read(name, reader = Native::Heap)
      File.open(name, "rb") do |file|
        raise Errno::EISDIR if file.stat.directory?

        stat = file.stat if file.stat.file?
        reader.read(file.fileno, stat&.mtime&.to_f) { |bytes| yield bytes, stat&.size if block_given? }
      end
    rescue SystemCallError => e
      raise InvalidReportError, "#{Format.plain(name)}: cannot be read (#{ErrorLine.cause(e)})"
    rescue InvalidReportError => e
      raise InvalidReportError, "#{Format.plain(name)}: #{Format.plain(e.message)}"
    end
  end
  private_constant :HeapFile
end
