# frozen_string_literal: true

require_relative "mappings"
require_relative "names"

module HeapScope
  module Tasks
    class Boot
      # Works out what leaving each gem out would save, from what the two boots found.
      class Costs
        def initialize(survey, native)
          @survey = survey
          @heap = survey[:heap].to_h { [_1[:name], _1] }
          @slack = survey[:slack_bytes].fdiv(survey[:heap].sum { _1[:objects] })
          @native = native.to_h
          @needs = grouped(survey[:needs])
          @requirers = grouped(survey[:needs].map(&:reverse))
          @gems = @requirers.keys - Names::FIXED
        end

        def to_h
          @to_h ||= { rss_bytes: @survey[:rss_bytes], gems_bytes: bytes(@gems), app_bytes: bytes([Names::APP]),
                      requests: @survey[:requests], gems: largest_first(@gems.map { row(_1) }) }
        end

        private

        def grouped(pairs) = pairs.group_by(&:first).transform_values { _1.map(&:last) }
        def largest_first(rows) = rows.sort_by { [-_1[:bytes], _1[:name]] }
        def bytes(names) = parts(names).values.sum

        def row(name)
          others = goes_with(name)
          all = [name, *others]
          { name:, bytes: bytes(all), **parts(all), required_by: @requirers[name],
            goes_with: largest_first(others.map { { name: _1, bytes: bytes([_1]) } }),
            files: largest_first(files(all).map { _1.slice(:name, :bytes) }),
            standard: @survey[:standard].include?(name), ran: @survey[:ran]&.intersect?(all) }
        end

        # The gems that the app reaches only through this one.
        def goes_with(name) = ((@all ||= reached) - reached(name) - [name]) & @gems

        def reached(without = nil)
          found = @needs.keys - @gems
          newest = found
          until newest.empty?
            newest = newest.flat_map { @needs.fetch(_1, []) }.uniq - found - [without]
            found += newest
          end
          found
        end

        # Live objects keep the free slots and the gaps between them resident, so each has an equal share of those.
        def parts(names)
          { ruby_bytes: @heap.slice(*names).sum { |_, row| row[:bytes] + (row[:objects] * @slack).round },
            native_bytes: names.sum { @native.fetch(_1, 0) }, file_bytes: files(names).sum { _1[:bytes] } }
        end

        # The mapped files that only these libraries use.
        def files(names) = @survey[:files].select { (_1[:users] - names).empty? }
      end
    end
  end
end
