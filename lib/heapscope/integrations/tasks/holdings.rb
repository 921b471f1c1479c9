# frozen_string_literal: true

module HeapScope
  module Tasks
    # heapscope:heap. Shows where the booted app's memory is, or what holds one class's instances.
    class Holdings
      def initialize(settings, console)
        @console = console
        @work = (Work.new(settings, console) if settings.work)
        @cycles = settings.read("CYCLES", :count, 1)
        @top = settings.read("TOP", :count, HeapOutline::TOP)
        @class_name = settings["CLASS"]
        @output = Output.new(settings, console, ".json" => method(:save_json), ".html" => :save_html, ".heap" => :save,
                                                ".heapsnapshot" => :save_heapsnapshot)
      end

      def run
        heap = capture
        @duplicates = @class_name ? [] : Duplicates.find(@top)
        @outline = HeapOutline.new(heap, @top)
        @paths = (heap.paths_to(@class_name, limit: @top) if @class_name)
        text = [headline, "", *lines].join("\n")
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

      def headline = @work ? "#{@outline.headline} after #{@work}" : @outline.headline

      def lines
        return HeapText.instances(@paths, @class_name) if @paths

        HeapText.overview(@outline) + HeapText.duplicates(@duplicates)
      end

      def save_json(heap, path)
        rows = @paths ? @paths.map(&:to_h) : @outline.retainers.map(&:fields)
        document = { object_count: heap.object_count, total_bytes: heap.total_bytes, memory: heap.memory&.to_h,
                     libraries: @outline.libraries.rows, rows:, duplicates: @duplicates }
        JsonOutput.save(path, document)
      end
    end
  end
end
