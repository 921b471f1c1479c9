# frozen_string_literal: true

module HeapScope
  class Snapshot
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
  end
end
