# frozen_string_literal: true

module HeapScope
  module Tasks
    # The objects, the bytes and the peak of one traced request or job, from `new` until `finish`. Each figure is
    # `{amount:, lines:, libraries:}`.
    class Reading
      # A baseline keeps the lines and libraries that have one part in this many of a figure.
      PARTS = 100

      class << self
        # The figures of one endpoint, from its readings in each round: those of its mean request in the median round.
        def typical(rounds)
          Regression::Sizes::MEASURES.to_h do |measure|
            measured = rounds.map { |readings| readings.filter_map { _1.figures[measure] } }.reject(&:empty?)
            [measure, (median(measured) if measured.any?)]
          end.compact
        end

        private

        # Lines come from samples, so they are the mean of all rounds.
        def median(rounds)
          amount = rounds.map { |figures| figures.sum { _1[:amount] } / figures.size }.sort[(rounds.size - 1) / 2]
          all = rounds.flatten
          { amount:, **%i[lines libraries].to_h { |key| [key, means(all.flat_map { _1[key] }, all.size, amount)] } }
        end

        def means(pairs, count, whole)
          means = pairs.group_by(&:first).map { |name, same| [name, (same.sum(&:last) / count).round] }
          means.select { |_, mean| mean.positive? && mean * PARTS >= whole }.sort.to_h
        end
      end

      attr_reader :endpoint, :figures, :limitations

      def initialize(peak:)
        @figures = {}
        @limitations = []
        Native::Totals.take_window
        start_peak if peak
      end

      # `answer` is a request's, and has the app's own name for its endpoint.
      def finish(answer)
        finish_peak if @watch
        traces = Traces.new(Native::Totals.take_window)
        traces.endpoints.max_by(&:total_allocations)&.then { count(_1) }
        @endpoint = answer&.endpoint
        missing = %i[objects bytes] - @figures.keys
        @limitations.push("The #{missing.join(" and ")} were not counted.", *traces.to_h[:notes]) if missing.any?
      end

      # For work that raised, and so did not finish.
      def stop = @watch&.stop

      private

      def start_peak
        @watch = Native::Peak.new
        @watch.start(LibraryPaths.prefixes, false)
        @watch.leave_out_garbage
      rescue CapabilityError => e
        no_peak(e.message)
      end

      def finish_peak
        peak = @watch.finish.then { Peak.new(_1) } # Naming Peak first would load its code within the watch.
        return no_peak(peak.limitations.first) if peak.limitations.any?

        lines = peak.to_h[:lines]
        note(:peak, peak.bytes, lines.map { _1.values_at(:site, :bytes) }, lines.map { _1.values_at(:within, :bytes) })
      rescue CapabilityError => e
        no_peak(e.message)
      end

      def no_peak(reason)
        @watch = nil
        @limitations << "Peaks were not measured: #{reason}"
      end

      def count(trace)
        lists = [trace.app_lines, trace.sites].map { |rows| rows.map { _1.values_at(:site, :allocations) } }
        note(:objects, trace.root.allocations, *lists)
        note(:bytes, trace.root.allocated_bytes, trace.byte_sites.map { _1.values_at(:site, :bytes) }, [])
      end

      # `lines` are the app's nearest, and `sites` those that allocated.
      def note(measure, amount, lines, sites)
        return unless amount

        libraries = sites.filter_map do |site, part|
          library = site && LibraryPaths.library_in(site)
          [LibraryPaths.without_version("#{library}/").chop, part] if library
        end
        @figures[measure] = { amount: amount.round, lines: lines.select { _1.first.match?(/:\d+\z/) }, libraries: }
      end
    end
  end
end
