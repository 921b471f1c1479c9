# frozen_string_literal: true

module HeapScope
  class Monitor
    # A Snapshot that keeps its class rows as a few bytes each, until they are read. As Hashes, a thousand samples of
    # a Rails app would be millions of objects for its GC to mark.
    class PackedSnapshot < Snapshot
      COPIED = %i[id timestamp mode gc_stat rss_bytes metadata limitations sampled process duration_ms census].freeze

      # `names` numbers the class names, in order of first sight. Many snapshots share it, and add to it.
      def initialize(snapshot, names)
        super(**COPIED.to_h { |name| [name, snapshot.public_send(name)] }, class_stats: {})
        @class_stats = nil
        @names = names
        numbers = []
        snapshot.class_stats.each_pair do |name, row|
          numbers.push(names[name] ||= names.size, row[:count], row[:shallow_bytes])
        end
        @packed = numbers.pack("w*")
      end

      def class_stats
        @class_stats ||= begin
          names = @names.keys
          @packed.unpack("w*").each_slice(3).to_h { |index, count, bytes| [names[index], row(names[index], count, bytes)] }
        end
      end

      # The name of the class with the most objects, or nil.
      def top_class
        numbers = @packed.unpack("w*")
        top = (1...numbers.size).step(3).max_by { |index| numbers[index] }
        top && @names.key(numbers[top - 1])
      end

      private

      def row(name, count, bytes)
        { name:, count:, shallow_bytes: bytes, average_bytes: bytes.fdiv([count, 1].max).round(2) }
      end
    end
    private_constant :PackedSnapshot
  end
end
