# frozen_string_literal: true

module HeapScope
  # The core's rows of allocation sites, as reports show them.
  module SiteRows
    def self.for_people(rows)
      short = Hash.new { |files, file| files[file] = LibraryPaths.shorten(file) }
      shorten = ->(site) { site&.sub(/\A.*(?=:\d+\z)/m) { |file| short[file] } }
      rows.map do |row|
        row.merge(row.slice(:site, :allocated_in).transform_values(&shorten),
                  row.slice(:classes, :class_bytes).transform_values { |table| table.transform_keys(&:name) })
      end
    end
  end
  private_constant :SiteRows
end
