# frozen_string_literal: true

module HeapScope
  module Run
    # What one process has to tell of its peak, with the short names of files, which only it can work out.
    module Findings
      # Naming them loads them. A program may end in a signal handler, where nothing can be loaded.
      NEEDED = [ClassWords, Peak, PeakOutline].freeze

      class << self
        # `figures` are the core's.
        def of(figures)
          short = LibraryPaths.shortener
          memory, loads, growth = figures[:program].values_at(:memory, :loads, :growth)
          loads = loads.filter_map { |file, bytes| [short[file], bytes] unless file == Process.argv0 }
          peak = peak_of(figures, loads.sum(&:last))
          held = peak[:lines].reject { _1[:garbage] }.map { [_1[:within] || _1[:site], _1[:bytes]] }
          { pid: Process.pid, program: ProcessInfo.program, peak:, libraries: by_library(held), memory:,
            growth: growth.map { grown(_1, short) }, loading: by_library(loads) }
        end

        private

        def peak_of(figures, loaded_bytes)
          fields = { **Peak.new(figures.except(:program)).to_h, loaded_bytes: }
          fields.merge(advice: PeakOutline.new(fields).advice)
        end

        def grown(row, short)
          site = row[:site]
          row.merge(bytes: row[:series].last, site: site && "#{short[site[:file]]}:#{site[:line]}",
                    within: site&.fetch(:allocated_in)&.then(&short))
        end

        def by_library(pairs)
          groups = pairs.group_by { |at, _| LibraryPaths.library_in(at) || (at.start_with?("(") ? "(unknown)" : "app") }
          groups.map { |name, same| { name:, bytes: same.sum(&:last) } }.sort_by { [-_1[:bytes], _1[:name]] }
        end
      end
    end
  end
end
