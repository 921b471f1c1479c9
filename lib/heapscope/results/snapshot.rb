# frozen_string_literal: true

module HeapScope
  # The heap at one moment: objects and bytes for each class, the GC's counters and RSS. It holds no heap object.
  class Snapshot
    include JsonOutput

    SLIM_CLASS_LIMIT = 40
    SLIM_ALLOC_LIMIT = 20

    ORDERS = { count: :count, bytes: :shallow_bytes, shallow_bytes: :shallow_bytes }.freeze
    private_constant :ORDERS

    # A snapshot as a Hash, in both directions.
    module Document
      FIELDS = %i[id timestamp mode gc_stat rss_bytes class_stats allocation_sites metadata limitations sampled
                  process duration_ms object_sample census].freeze
      SLIM_NOTE = "This snapshot was saved slim, with only its largest classes and allocation sites."

      class << self
        def dump(snapshot, slim:)
          fields = FIELDS.to_h { |field| [field, snapshot.public_send(field)] }
          fields.delete(:census) unless snapshot.census
          fields[:profile] = snapshot.profile.to_h if snapshot.profile && !slim
          fields = slimmed(fields) if slim
          { schema_version: SCHEMA_VERSION, heapscope_version: VERSION, **fields, **encoded(fields) }
        end

        # The keywords for Snapshot.new.
        def load(hash)
          Shape.mismatch!("the document", Hash, hash) unless hash.is_a?(Hash)
          Schema.validate!(hash) if Shape.fetch(hash, :schema_version)
          raise InvalidReportError, "this is not a snapshot: it has no class_stats" unless snapshot?(hash)

          { gc_stat: {}, rss_bytes: nil, **Shape.read(hash, Shapes::SNAPSHOT).slice(*FIELDS, :profile).compact }
        end

        private

        def snapshot?(hash) = hash.key?(:class_stats) || hash.key?("class_stats")

        def encoded(fields)
          {
            timestamp: Timestamp.dump(fields[:timestamp]), mode: fields[:mode].name,
            gc_stat: fields[:gc_stat].transform_keys(&:to_s), class_stats: string_keyed(fields[:class_stats]),
            allocation_sites: string_keyed(fields[:allocation_sites])
          }
        end

        def string_keyed(rows) = rows.transform_values { |row| row.transform_keys(&:to_s) }

        def slimmed(fields)
          kept = { class_stats: largest(fields[:class_stats], SLIM_CLASS_LIMIT),
                   allocation_sites: largest(fields[:allocation_sites], SLIM_ALLOC_LIMIT) }
          cut = kept.any? { |field, rows| rows.size < fields[field].size }
          fields.merge(kept, metadata: fields[:metadata].merge(slim: true), object_sample: [],
                             limitations: fields[:limitations] | (cut ? [SLIM_NOTE] : []))
        end

        def largest(rows, limit) = rows.min_by(limit) { |name, row| [-row[:count], name] }.to_h
      end
    end
    private_constant :Document

    attr_reader :id, :timestamp, :mode, :gc_stat, :rss_bytes, :class_stats, :allocation_sites, :metadata,
                :limitations, :sampled, :process, :duration_ms, :object_sample

    # Exact totals, without this gem's objects or inline caches: `{objects:, bytes:, collected:, reachable:}`, or nil.
    # `collected` is true straight after a major GC, and `reachable` when the count came from the graph.
    # @api private
    attr_reader :census

    # The path profile of a :deep snapshot: a plain Hash once it has been saved and loaded.
    # @api private
    attr_reader :profile

    def self.load(path) = JsonFile.read(path) { |hash| from_h(hash) }
    def self.from_h(hash) = new(**Document.load(hash))

    def initialize(id:, timestamp:, mode:, gc_stat:, rss_bytes:, class_stats:, allocation_sites: {}, metadata: {},
                   limitations: [], sampled: false, process: {}, duration_ms: 0, object_sample: [], census: nil,
                   profile: nil)
      @id = id.to_s
      @timestamp = time(timestamp)
      @mode = Arguments.mode!(mode)
      @gc_stat = Arguments.hash!(:gc_stat, gc_stat).transform_keys { |key| symbol(key) }
      @rss_bytes = rss_bytes && Arguments.integer!(:rss_bytes, rss_bytes)
      @class_stats = rows(:class_stats, class_stats, :name)
      @allocation_sites = rows(:allocation_sites, allocation_sites, :site)
      @metadata = Arguments.hash!(:metadata, metadata)
      @limitations = Arguments.instance!(:limitations, limitations, Array).map(&:to_s)
      @sampled = Arguments.boolean!(:sampled, sampled)
      @process = Arguments.hash!(:process, process).transform_keys(&:to_sym)
      @duration_ms = duration_ms
      @object_sample = object_sample
      @census = census
      @profile = profile
    end

    def gc_generation = gc_stat[:count]
    def heap_live_slots = gc_stat[:heap_live_slots]
    def heap_free_slots = gc_stat[:heap_free_slots]
    def total_allocated_objects = gc_stat[:total_allocated_objects]
    def total_freed_objects = gc_stat[:total_freed_objects]

    def class_count(name) = class_stats.dig(Arguments.class_name!(:name, name), :count) || 0
    def class_bytes(name) = class_stats.dig(Arguments.class_name!(:name, name), :shallow_bytes) || 0

    # Rows of `class_stats`, largest first by :count or :bytes.
    def top_classes(limit = 20, by: :count)
      key = ORDERS.fetch(Arguments.choice!(:by, by, ORDERS.keys))
      count = [Arguments.integer!(:limit, limit, min: 0), class_stats.size].min
      class_stats.values.min_by(count) { |row| [-row[key], row[:name]] }
    end

    def same_process?(other)
      pid = process[:pid]
      !pid.nil? && pid == Arguments.instance!(:other, other, Snapshot).process[:pid]
    end

    # What the core compares: its `Snapshot`.
    # @api private
    def figures
      { classes: table(class_stats, SLIM_CLASS_LIMIT), sites: table(allocation_sites, SLIM_ALLOC_LIMIT), census:,
        live_slots: heap_live_slots&.to_i, allocated: total_allocated_objects&.to_i, rss: rss_bytes,
        memory: census&.[](:memory) }
    end

    def to_h(slim: false) = Document.dump(self, slim:)
    def save(path, slim: false) = JsonOutput.save(path, to_h(slim:))
    def inspect = "#<#{self.class} #{Format.plain(id)} #{mode}, #{Format.plural(class_stats.size, "class", "classes")}>"

    private

    def table(stats, slim_limit)
      { rows: stats.map { |name, row| [Format.utf8(name.to_s), row[:count], row[:shallow_bytes]] },
        is_cut: metadata[:slim] ? stats.size >= slim_limit : false }
    end

    def symbol(key) = key.is_a?(Symbol) ? key : key.to_s.scrub.to_sym

    def time(value)
      (value.is_a?(String) && Timestamp.parse(value)) || Arguments.instance!(:timestamp, value, Time)
    end

    # Complete rows, such as the collector's, are kept as they are: copying them would lengthen every snapshot.
    def rows(argument, table, label)
      Arguments.hash!(argument, table)
      return table unless table.any? { |_, row| !complete?(row, label) } # Hash#any? makes no pairs; all? does.

      table.to_h do |name, row|
        given = Arguments.hash!("each row of #{argument}", row).transform_keys(&:to_sym).compact
        [name.to_s, { label => name.to_s, count: 0, shallow_bytes: 0 }.merge(given)]
      end
    end

    def complete?(row, label) = row.is_a?(Hash) && row[label] && row[:count] && row[:shallow_bytes]
  end
end
