# frozen_string_literal: true

module HeapScope
  module Tasks
    # heapscope:heap. Shows where the booted app's memory is, or what holds one class's instances.
    class Holdings
      TOP = 20

      def initialize(settings, console)
        @console = console
        @work = (Work.new(settings) if settings.work)
        @cycles = settings.count("CYCLES", 1)
        @top = settings.count("TOP", TOP)
        @class_name = settings["CLASS"]
        @output = settings.output(%w[.json .txt])
      end

      def run
        heap = capture
        rows = @class_name ? heap.paths_to(@class_name, limit: @top) : heap.top_retainers(limit: @top)
        text = [total(heap), "", *(@class_name ? instances(rows) : retainers(rows))].join("\n")
        @console.say(text)
        (@work || App).notes.each { |note| @console.warn(note) }
        save(heap, rows, text) if @output
        0
      end

      private

      def capture
        @console.progress("booting")
        @work ? @work.boot : boot
        @work && @cycles.times do |index|
          @console.progress("cycle #{index + 1} of #{@cycles}")
          @work.call
        end
        @console.progress("reading the heap")
        Heap.capture
      end

      def boot
        App.boot
        App.rack if App.rack?
      end

      def total(heap)
        size = "#{Format.bytes(heap.total_bytes)} in #{Format.plural(heap.object_count, "object")}"
        @work ? "#{size} after #{@work}" : size
      end

      def retainers(rows)
        [line("RETAINED", "OBJECTS", "HOLDER"), *rows.map do |row|
          line(Format.bytes(row.retained_bytes), Format.count(row.retained_objects), "#{row.path}  (#{row.class_name})")
        end]
      end

      def instances(rows)
        return ["No instance of #{Format.plain(@class_name)} is reachable."] if rows.empty?

        [line("BYTES", "INSTANCES", "PATH"),
         *rows.map { |row| line(Format.bytes(row.shallow_bytes), Format.count(row.count), row.path) }]
      end

      def line(bytes, count, path) = "#{bytes.rjust(9)}  #{count.rjust(9)}  #{Format.plain(path)}"

      def save(heap, rows, text)
        document = { object_count: heap.object_count, total_bytes: heap.total_bytes, rows: rows.map(&:to_h) }
        @output.end_with?(".json") ? JsonOutput.save(@output, document) : AtomicFile.write(@output, "#{text}\n")
        @console.say("", "Saved #{Format.plain(@output)}")
      end
    end
  end
end
