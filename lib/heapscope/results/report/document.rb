# frozen_string_literal: true

module HeapScope
  class Report
    # A report as a Hash, in both directions.
    module Document
      class << self
        def dump(report)
          fields = ATTRIBUTES.keys.to_h { |name| [name, report.public_send(name)] }
          %i[before after diff].each { |name| fields[name] &&= fields[name].to_h }
          %i[findings holders set_aside].each { |name| fields[name] = fields[name].map(&:to_h) }
          fields.transform_keys(runtime_info: :runtime).compact
        end

        # The keywords for Report.new. The diff is worked out again from the two snapshots.
        def load(hash)
          Schema.validate!(hash)
          check_kind(hash)
          fields = Shape.read(hash, Shapes::REPORT).compact.except(:diff, :runtime_info)
          fields = { runtime: {}, **fields }.transform_keys(runtime: :runtime_info).slice(*ATTRIBUTES.keys)
          fields.merge(objects(fields))
        end

        private

        def check_kind(hash)
          other = "snapshot" if Shape.fetch(hash, :class_stats)
          other = "baseline" if Shape.fetch(hash, :kind) == "baseline"
          raise InvalidReportError, "this is a #{other}, not a report" if other
          return if Shape.fetch(hash, :findings) || Shape.fetch(hash, :summary)

          raise InvalidReportError, "this is not a report: it has no summary and no findings"
        end

        def objects(fields)
          snapshots = fields.slice(:before, :after).transform_values { |hash| Snapshot.from_h(hash) }
          holders = fields.slice(:holders, :set_aside).transform_values { |list| list.map { Holder.from_h(_1) } }
          known = holders.values.flatten
          { **snapshots, **holders, findings: fields.fetch(:findings, []).map { |hash| finding(hash, known) } }
        end

        def finding(hash, holders)
          fingerprint = hash[:holder]
          holder = holders.find { |candidate| candidate.fingerprint == fingerprint }
          if fingerprint && !holder
            raise InvalidReportError, "a finding refers to the holder #{fingerprint.dump}, which is not in the report"
          end

          Finding.new(**hash.slice(*Shapes::FINDING.keys), holder:)
        end
      end
    end
    private_constant :Document
  end
end
