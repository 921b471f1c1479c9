# frozen_string_literal: true

require_relative "counters"

module HeapScope
  module TraceStore
    # One book of a folder's counters, in a small file to which every process adds its windows. They do not depend on
    # the windows' files or on who is alive, so no merge, removal or death can lower them.
    class Ledger
      VERSION = 1
      MAX_BYTES = 4 << 20
      LOCK_TRIES = 250

      def initialize(folder, book)
        @folder = folder
        @book = book
        @path = File.join(folder, book.file)
      end

      # Raises InvalidReportError if the file cannot be used.
      def read = parse(text) || raise(InvalidReportError, "it is damaged")

      def add(totals)
        measured = Counters.measure(totals)
        added = FileLock.try(@folder, "heapscope-counters", tries: LOCK_TRIES) do
          write((parse(text) || restart).add(measured))
        end
        raise Error, "another process keeps #{@book.file} locked" unless added
      end

      private

      def text
        File.stat(@path)
        TextFile.read(@path, max_bytes: MAX_BYTES)
      rescue Errno::ENOENT
        nil # No window has been written yet.
      end

      # nil if the text is damaged.
      def parse(text)
        return Counters.new(@book) unless text

        case document(text)
        in { version: VERSION, source: String => source, endpoints: Array => rows } if rows.all? { |row| row?(row) }
          Counters.new(@book, source, rows.to_h { |row| [row[:name], row.slice(*@book.fields)] })
        in { version: Integer => version } if version > VERSION
          raise InvalidReportError, "#{@book.file} has format #{version}, and this heapscope reads up to #{VERSION}"
        else nil
        end
      end

      def document(text)
        NativeJson.parse(text)
      rescue InvalidReportError
        nil
      end

      def row?(row)
        (row in { name: String }) && row.values_at(*@book.fields).all?(0...Float::INFINITY)
      end

      def restart
        Guard.log(:warn, "#{@path} was damaged, so its counters start again from zero.")
        Counters.new(@book)
      end

      # Waiting for a slow disk would keep the lock for so long that a process at its exit gave up on it.
      def write(counters)
        endpoints = counters.rows.map { |name, row| { name:, **row } }
        text = NativeJson.generate(version: VERSION, source: counters.source, endpoints:)
        AtomicFile.write(@path, text, durable: false)
      end
    end
  end
end
