# frozen_string_literal: true

module HeapScope
  # Finds the collections that keep growing across snapshots.
  module GrowingCollections
    # What a Snapshot says of a class, with the units. A class's row is the first of them that grows.
    MEASURES = { class_count: "instances", class_bytes: "bytes" }.freeze
    CLASSES = %w[Array Hash Set String].freeze

    class << self
      def across(samples, config)
        snapshots = Arguments.instance!(:samples, samples, Array).map.with_index do |sample, index|
          Arguments.instance!("samples[#{index}]", sample.respond_to?(:snapshot) ? sample.snapshot : sample, Snapshot)
        end
        return [] if snapshots.size < 2

        rows = snapshots.all?(&:profile) ? by_path(snapshots, config) : by_class(snapshots, config)
        rows.select { |row| row[:kind] == :unbounded_candidate }
      end

      private

      def by_path(snapshots, config)
        Diagnosis.of(snapshots, config:).holders.reject { |holder| holder.unit == "objects" }.map do |holder|
          candidate(holder.path, holder.series, holder.unit, owner: holder.path).merge(class: holder.class_name)
        end
      end

      # Without paths, one growing Array shows as the bytes of all Arrays.
      def by_class(snapshots, config)
        CLASSES.reject { |name| config.ignore_class?(name) }.filter_map do |name|
          rows = MEASURES.map { |reader, unit| candidate(name, snapshots.map { _1.public_send(reader, name) }, unit) }
          rows.find { |row| grows?(row, snapshots) }&.merge(class: name)
        end
      end

      def grows?(row, snapshots)
        own = snapshots.all?(&:census) ? Native.own_garbage(row[:name]).at(MEASURES.values.index(row[:unit])) : 0
        row[:kind] == :unbounded_candidate && row[:sizes].last - row[:sizes].first > own * (snapshots.size - 1)
      end

      def candidate(name, sizes, unit, owner: nil)
        Trends.collection(name:, sizes:, owner:).merge(unit:)
      end
    end
  end
end
