# frozen_string_literal: true

module HeapScope
  module Tasks
    # Measures sizes in the last cycles of a hunt's warm-up. Those are the same in every run, however long the hunt then
    # goes on, so a leak or a cache that is filling has come equally far.
    class Scale
      # Each figure is the median of this many cycles. A peak runs the GC many times, so it has fewer.
      ROUNDS = 5
      PEAK_ROUNDS = 2
      NO_WARMUP = "Sizes are measured in the warm-up, and WARMUP is 0."

      # How many cycles of warm-up there are. Work that may write gets no more than were asked for.
      attr_reader :warmup

      def initialize(work, warmup, config)
        @work = work
        @config = config
        @warmup = work.read_only? ? warmup + ROUNDS : warmup
        @rounds = []
        @limitations = @warmup.zero? ? [NO_WARMUP] : []
        @libraries = @readings = nil
      end

      def boot
        @work.boot do |app|
          @app = app
          @traced = Traces::Middleware.new(app)
          self
        end
      end

      # Runs the work once. A first cycle loads code, so it is measured only if it is all the warm-up that there is.
      def cycle(index)
        left = @warmup - index
        return @work.call unless left.between?(1, ROUNDS) && (index.positive? || left == 1)

        @with_peak = left <= PEAK_ROUNDS
        @work.call { |once| @rounds << round(once) }
        weigh_heap if left == 1
      end

      # As the Rack app. A request lasts until its body is closed.
      def call(env)
        return @app.call(env) unless @readings

        answer = Answer.new(env, nil)
        @readings << (reading = Reading.new(peak: @with_peak))
        status, headers, body = @traced.call(env)
        [status, headers, ::Rack::BodyProxy.new(body) { reading.finish(answer) }]
      end

      # In the shape of `Shapes::SIZES`.
      def to_h
        conditions = ["Ruby #{RUBY_VERSION[/\d+\.\d+/]}", *("RAILS_ENV=#{::Rails.env}" if App.rails)]
        { revision: Regression::Sizes::REVISION, conditions:, endpoints:, libraries: @libraries,
          limitations: @limitations | @rounds.flatten.flat_map(&:limitations) }
      end

      private

      def round(once)
        @readings = []
        tracing_all { @app ? once.call : job(once) }
        @readings
      ensure
        @readings.each(&:stop)
        @readings = nil
      end

      def job(once)
        @readings << (reading = Reading.new(peak: @with_peak))
        Tracing.request("work") { once.call }
        reading.finish(nil)
      end

      def tracing_all
        config = HeapScope.config
        before = [config.trace_rate, config.trace_bytes]
        config.trace_rate = 1.0
        config.trace_bytes = true
        yield
      ensure
        config.trace_rate, config.trace_bytes = before
      end

      # The GC drops what only waits for it, such as the finalizers of dead objects.
      def weigh_heap
        GC.start
        @libraries = HeapChange.sizes(Heap.capture).map do |row|
          ignored, holders = row[:holders].partition { |path, _| @config.ignore_class?(path) }
          row.merge(bytes: row[:bytes] - ignored.sum(&:last), holders: holders.to_h)
        end
      rescue CapabilityError, AnalysisLimitError => e
        @limitations << "The heap's size was not measured: #{e.message}"
      end

      def endpoints
        names = @work.names
        rounds = @rounds.map do |readings|
          readings.group_by.with_index { |reading, at| names[at] || reading.endpoint || "request #{at + 1}" }
        end
        rounds.flat_map(&:keys).uniq.map { |name| { name:, **Reading.typical(rounds.filter_map { _1[name] }) } }
      end
    end
  end
end
