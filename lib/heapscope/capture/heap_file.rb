# frozen_string_literal: true

module HeapScope
  # Reads a saved heap or a dump. Whatever is wrong with it, the error is one line that names the file and the cause.
  module HeapFile
    # A Native::Heap. A block is given the bytes read so far and the file's size, which is nil for a pipe.
    def self.read(name)
      File.open(name, "rb") do |file|
        raise Errno::EISDIR if file.stat.directory?

        stat = file.stat if file.stat.file?
        Native::Heap.read(file.fileno, stat&.mtime&.to_f) { |bytes| yield bytes, stat&.size if block_given? }
      end
    rescue SystemCallError => e
      raise InvalidReportError, "#{Format.plain(name)}: cannot be read (#{e.class.new.message})"
    rescue InvalidReportError => e
      raise InvalidReportError, "#{Format.plain(name)}: #{Format.plain(e.message)}"
    end
  end
  private_constant :HeapFile
end
