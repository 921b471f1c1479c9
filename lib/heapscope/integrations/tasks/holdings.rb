# frozen_string_literal: true

module HeapScope
  module Tasks
    # heapscope:heap. Shows where the booted app's memory is, or what holds one class's instances.
    class Holdings
      TOP = 20

      def initialize(settings, console)
        @console = console
        @work = (Work.new(settings, console) if settings.work)
        @cycles = settings.read("CYCLES", :count, 1)
        @top = settings.read("TOP", :count, TOP)
        @class_name = settings["CLASS"]
        @output = Output.new(settings, console, ".json" => method(:save_json), ".html" => :save_html, ".heap" => :save,
                                                ".heapsnapshot" => :save_heapsnapshot)
      end

      def run
        heap = capture
        @duplicates = @class_name ? [] : Duplicates.find(@top)
        @rows = @class_name ? heap.paths_to(@class_name, limit: @top) : heap.top_retainers(limit: @top)
        @libraries = LibraryReport.new(heap)
        text = [total(heap), "", *(overview(heap) unless @class_name), *table].join("\n")
        @console.say(text)
        (@work || App).notes.each { |note| @console.warn(note) }
        @output.save(heap, text)
        0
      end

      private

      def capture
        @console.progress("booting")
        @work ? @work.boot : boot
        @console.repeat("cycle", @cycles) { @work.call } if @work
        @console.progress("reading the heap")
        Heap.capture
      end

      def boot
        App.boot
        App.rack if App.rack?
      end

      def total(heap) = @work ? "#{HeapText.total(heap)} after #{@work}" : HeapText.total(heap)
      def overview(heap) = @libraries.lines(@top) + HeapText.memory(heap)

      def table
        return HeapText.instances(@rows, @class_name) if @class_name

        HeapText.retainers(@rows) + HeapText.duplicates(@duplicates)
      end

      def save_json(heap, path)
        document = { object_count: heap.object_count, total_bytes: heap.total_bytes, memory: heap.memory&.to_h,
                     libraries: @libraries.rows, rows: @rows.map(&:to_h), duplicates: @duplicates }
        JsonOutput.save(path, document)
      end
    end
  end
end
