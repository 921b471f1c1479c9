# frozen_string_literal: true

module HeapScope
  module Tasks
    # A leak hunt on the work that the settings name.
    class Hunt
      WARMUP = 2
      # For work that may do real writes, and for reloads, which are slow. Neither is repeated further unless asked.
      FEW_CYCLES = 8
      WRITERS = { ".json" => :save, ".html" => :save_html, ".md" => :save_markdown }.freeze

      # With `sizes`, the report has those too, unless the code is reloaded.
      def initialize(settings, console, sizes: false)
        @console = console
        @work = Work.new(settings, console).tap(&:check_repeats)
        @work = @reloading = Reloading.new(@work, alone: !settings.work) if Reloading.wanted?(settings)
        @cycles = settings.read("CYCLES", :cycles, default_cycles)
        @within = settings.read("WITHIN", :amount, nil)
        @warmup = settings.read("WARMUP", :whole, WARMUP)
        @ignored = settings.read("IGNORE", :patterns, [])
        @scale = Scale.new(@work, @warmup, config) if sizes && !@reloading
        @warmup = @scale.warmup if @scale
        @output = Output.new(settings, console, { **WRITERS, ".xml" => method(:save_junit) })
      end

      # Prints the report, saves it if OUTPUT says so, and returns it. A block gives its leaks that fail no build.
      def run
        @console.progress("booting")
        (@scale || @work).boot
        report = hunt
        report.sizes = @scale&.to_h unless @work.failed?
        @console.say(@work.to_s, "", report.to_text)
        @accepted = block_given? ? yield(report) : []
        CI.annotations(report, accepted: @accepted).each { |line| @console.say(line) }
        @output.save(report, report.to_text)
        report
      end

      def mask = @work.mask

      private

      def default_cycles = !@reloading && @work.read_only? ? :auto : FEW_CYCLES
      def save_junit(report, path) = CI.save_junit(report, path, accepted: @accepted)

      def hunt
        LeakHunt.new(cycles: @cycles, within: @within, warmup: @warmup, config: hunt_config, patterns_go: "IGNORE='…'",
                     reloading: !@reloading.nil?, progress: @console.method(:progress))
                .run(->(index) { cycle(index) }) do |result, metadata|
          known = { notes: @work.notes, doubts: @work.failed? ? @work.notes : [], inventories: @output.wanted? }
          result.build({ **metadata, work: @work.to_s }, **known) { @reloading&.add_pins(_1, config) }
        end
      end

      def config = HeapScope.config.dup.tap { |copy| copy.ignore_patterns += @ignored }
      def hunt_config = @reloading ? OldCode.leave_to_pins(config) : config

      def cycle(index)
        @reloading&.cycles_left((@cycles == :auto ? FEW_CYCLES : @cycles) + @warmup - index)
        @scale ? @scale.cycle(index) : @work.call
      end
    end
  end
end
