# frozen_string_literal: true

module HeapScope
  class Monitor
    # A Snapshot that keeps its class rows as a few bytes each, until they are read. As Hashes, a thousand samples of
    # a Rails app would be millions of objects for its GC to mark.
    class PackedSnapshot < Snapshot
      COPIED = %i[id timestamp mode gc_stat metadata limitations sampled process duration_ms census].freeze
      # The number of the class's name, its objects and its bytes.
      ROW = "LLQ"
      ROW_BYTES = 16
      # Roughly what the rest of a snapshot takes: GC.stat, the process's details and the totals.
      BASE_BYTES = 3072

      # `names` numbers the class names, in order of first sight. Many snapshots share it, and add to it.
      # `own_bytes` is what earlier samples take, which is left out of RSS.
      def initialize(snapshot, names, own_bytes)
        rss_bytes = snapshot.rss_bytes && [snapshot.rss_bytes - own_bytes, 0].max
        super(**COPIED.to_h { |name| [name, snapshot.public_send(name)] }, class_stats: {}, rss_bytes:)
        @class_stats = nil
        @names = names
        numbers = []
        snapshot.class_stats.each_pair do |name, row|
          numbers.push(names[name] ||= names.size, row[:count], row[:shallow_bytes])
        end
        @packed = numbers.pack(ROW * snapshot.class_stats.size)
      end

      def footprint = @packed.bytesize + BASE_BYTES

      def class_stats
        @class_stats ||= begin
          names = @names.keys
          unpack.each_slice(3).to_h { |index, count, bytes| [names[index], row(names[index], count, bytes)] }
        end
      end

      # The name of the class with the most objects, or nil.
      def top_class
        numbers = unpack
        top = (1...numbers.size).step(3).max_by { |index| numbers[index] }
        top && @names.key(numbers[top - 1])
      end

      private

      def unpack = @packed.unpack(ROW * (@packed.bytesize / ROW_BYTES))

      def row(name, count, bytes)
        { name:, count:, shallow_bytes: bytes, average_bytes: bytes.fdiv([count, 1].max).round(2) }
      end
    end
    private_constant :PackedSnapshot
  end
end
