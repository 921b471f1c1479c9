# frozen_string_literal: true

module HeapScope
  # A snapshot's allocation sites as stacks of site, method and class, for flame graph viewers.
  class Flamegraph
    include JsonOutput

    Frame = Struct.new(:site, :method_id, :klass, :allocations, :bytes, keyword_init: true)

    UNKNOWN = "(unknown)"
    WEIGHTS = { count: :allocations, bytes: :bytes }.freeze
    private_constant :UNKNOWN, :WEIGHTS

    # The frames are heaviest first.
    attr_reader :frames, :unit

    def self.from_snapshot(snapshot_or_path, unit: :count)
      unit = Arguments.choice!(:unit, unit, WEIGHTS.keys)
      new(snapshot_or_path.is_a?(Snapshot) ? snapshot_or_path : Snapshot.load(snapshot_or_path), unit)
    end
    private_class_method :new

    def initialize(snapshot, unit)
      @unit = unit
      @frames = snapshot.allocation_sites.values.flat_map { |row| split(row) }.select { weight(_1).positive? }
                        .sort_by { |frame| [-weight(frame), stack(frame)] }
    end

    def total = frames.sum { |frame| weight(frame) }
    def empty? = frames.empty?

    # A semicolon in a name would start another frame, so it is written as \x3B.
    def to_folded = Native.folded(stacks)

    # A Hash in speedscope's file format.
    def to_speedscope = NativeJson.parse(Native.speedscope(stacks, unit == :bytes))

    def render(format: :folded)
      return to_folded if Arguments.choice!(:format, format, %i[folded speedscope]) == :folded

      "#{JsonOutput.generate(to_speedscope)}\n"
    end

    def to_h = { unit:, total:, frames: frames.map(&:to_h) }

    private

    def weight(frame) = frame[WEIGHTS.fetch(unit)]

    def stacks = frames.map { |frame| [stack(frame), weight(frame)] }

    def stack(frame)
      [frame.site, frame.method_id, frame.klass].map { |name| name.to_s.empty? ? UNKNOWN : Format.utf8(name.to_s) }
    end

    # One frame for each class. A site from HeapScope 0.7 has its bytes as one sum, which they share by their counts.
    def split(row)
      counts = class_counts(row)
      objects = counts.values.sum
      bytes = row[:shallow_bytes]
      counts.map do |klass, allocations|
        share = row.dig(:class_bytes, klass) || (bytes * allocations / objects)
        bytes -= share
        objects -= allocations
        Frame.new(site: row[:site], method_id: row[:method_id], klass:, allocations:, bytes: share)
      end
    end

    def class_counts(row)
      counts = row[:classes].to_h.transform_keys(&:to_s).select { |_, count| count.positive? }
      counts.merge(UNKNOWN => row[:count] - counts.values.sum).select { |_, count| count.positive? }
    end
  end
end
