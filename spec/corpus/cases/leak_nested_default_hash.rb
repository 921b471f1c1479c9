# frozen_string_literal: true

# Timings are grouped by route and status. The groups are few, and each list grows.
module Stats
  BY_ROUTE = Hash.new { |routes, route| routes[route] = Hash.new { |lists, status| lists[status] = [] } }
end

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\AStats::BY_ROUTE\[\*\]\[\*\]\z/,
  work: -> {
    100.times { |i| Stats::BY_ROUTE[i % 4][i % 3] << (i * 0.5) }
    nil
  }
}.freeze
