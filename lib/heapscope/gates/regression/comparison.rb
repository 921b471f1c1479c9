# frozen_string_literal: true

module HeapScope
  module Regression
    # A run against a baseline. Two leak hunts are compared by their steady growth over the later one's cycles.
    class Comparison
      NATIVE_RANGE = (0..(2**62))

      def initialize(baseline, current, threshold, size_threshold)
        @sizes = Sizes.new(baseline.sizes, current.sizes, size_threshold).to_h if baseline.sizes || current.sizes
        @cycles = current.cycles if baseline.cycles
        @baseline_cycles = baseline.cycles
        @baseline = @cycles ? baseline.steady(@cycles) : baseline.as_long_as(current)
        @current = @cycles ? current.steady(@cycles) : current
        @threshold = threshold
      end

      def to_h
        findings = [finding, *size_findings].compact
        {
          regression: findings.any?, result: findings.any? ? "REGRESSION" : "OK", findings:,
          baseline_retained_objects: @baseline.objects, current_retained_objects: @current.objects,
          object_change_ratio: ratio(*objects), baseline_retained_bytes: @baseline.bytes,
          current_retained_bytes: @current.bytes, bytes_change_ratio: (ratio(*bytes) if bytes.all?),
          basis: @cycles ? :steady_growth : :retained, new_holders: changed.reject { earlier(_1) }.map(&:path),
          new_leaks: unlisted.map(&:path), inconclusive: inconclusive?, sizes: @sizes
        }
      end

      private

      # A rake task gates on a leak hunt, so one that could not tell must not pass. A single measurement may.
      def inconclusive?
        return false if size_findings.any?

        @current.report.inconclusive && unlisted.empty? && !(@baseline.task || @current.report.metadata[:work]).nil?
      end

      def objects = [@baseline.objects, @current.objects]
      def bytes = [@baseline.bytes, @current.bytes]

      # A baseline of 0 counts as 1, so that the ratio is a finite number.
      def ratio(before, after) = (after - before).fdiv([before, 1].max)

      def finding
        row = total_regression || holder_regression || new_leak
        return unless row

        culprits = unlisted | changed
        Finding.new(**row, facts: row[:facts] + culprits.map { |holder| describe(holder) },
                           derived: row[:derived] + basis, subject: culprits.first&.path, holder: culprits.first)
      end

      def size_findings
        SizeWords.new(@sizes).entries.map do |entry|
          Finding.new(code: "HS008", severity: :high, subject: entry.name, facts: entry.rows["Larger"].map(&:strip),
                      suggestions: entry.rows["Next"])
        end
      end

      def total_regression
        regression(objects + (bytes.all? ? bytes : [0, 0]), @threshold) unless @cycles && changed.empty?
      end

      def regression(figures, threshold)
        Native.regression(*figures.map { |figure| figure.round.clamp(NATIVE_RANGE) }, threshold)
      end

      # A large known leak must not hide a new one, so the changed holders are also held against their own past.
      # The total must still have risen by the floor, since a holder that was only renamed looks new.
      def holder_regression
        return unless @cycles && regression(objects + bytes, 0.0)

        regression(changed_figures, @threshold)&.tap do |row|
          row[:derived] += ["Only the new and the faster holders are counted."]
        end
      end

      # A baseline that rake wrote lists the leaks that are accepted.
      def unlisted = @unlisted ||= @baseline.task ? @current.leaks.reject { listed?(_1) } : []

      def listed?(holder) = [holder, *formerly(holder)].any? { @baseline.task[:leaks].key?(_1.fingerprint) }

      def new_leak
        return if unlisted.empty?

        { code: "HS008", severity: :high, facts: [], derived: ["Any leak that the baseline does not list fails."],
          suggestions: ["Fix what holds it, or save a new baseline if it is meant."] }
      end

      def changed_figures
        sides = [changed.filter_map { |holder| earlier(holder) }, changed]
        RATES.flat_map { |rate| sides.map { |holders| holders.sum(&rate) * @cycles } }
      end

      def basis
        @cycles ? ["The figures are the holders' steady growth over #{Format.plural(@cycles, "cycle")}."] : []
      end

      def earlier(holder)
        by_fingerprint.fetch(holder.fingerprint) do
          olds = formerly(holder)
          Holder.new(path: holder.path, **RATES.to_h { |rate| [rate, olds.sum(&rate)] }) if olds.any?
        end
      end

      def by_fingerprint = @by_fingerprint ||= @baseline.holders.to_h { |holder| [holder.fingerprint, holder] }
      def vanished = @vanished ||= by_fingerprint.except(*@current.holders.map(&:fingerprint)).values

      # The holders of an older baseline that this one stands for, now that its path is written better.
      def formerly(holder)
        return [] if @baseline.path_names || !holder[:former_path]

        olds = vanished.select { |old| old.path.match?(/\A#{Regexp.escape(holder[:former_path])}(?![[:word:]])/) }
        # 1.0 counted what the VM holds with any other holder that it found.
        olds.empty? && holder[:former_path].start_with?("<VM") ? @baseline.holders : olds
      end

      # The holders that are new, or faster by more than the threshold.
      def changed
        @changed ||= @current.holders.select do |holder|
          known = earlier(holder)
          !known || (RATES.any? { holder[_1] > [known[_1], 0].max * (1 + @threshold) } && discernible?(known, holder))
        end
      end

      # A short run gives only a rough rate, as a collection's memory grows in jumps. A longer run must not magnify that
      # error, so the rise must pass the floor within the baseline's own cycles.
      def discernible?(known, holder)
        return true unless @cycles && @baseline_cycles < @cycles

        !regression(RATES.flat_map { |rate| [known, holder].map { _1[rate] * @baseline_cycles } }, 0.0).nil?
      end

      def describe(holder)
        known = earlier(holder)
        return "#{holder}: this leak is not in the baseline." if RATES.all? { |rate| holder[rate].zero? }

        "#{holder} #{known ? "grows faster" : "is not in the baseline"}: #{rate(holder)}" \
          "#{" a cycle" if @current.cycles}#{", up from #{rate(known)}" if known}."
      end

      def rate(holder)
        objects = " and #{Format.plural(holder.objects_per_cycle, "object")}" unless holder.objects_per_cycle.zero?
        "#{Format.bytes(holder.bytes_per_cycle)}#{objects}"
      end
    end
  end
end
