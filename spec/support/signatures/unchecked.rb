# frozen_string_literal: true

# Tags the examples that the checker of signatures would disturb as :unchecked. `rake test` runs them without it.
module Unchecked
  # For each reason, the files and a part of each example's full description.
  NAMED = {
    "the checker allocates, and their findings rest on a count of allocations" => {
      "contract_spec.rb" => ["and ranks its findings"]
    },
    "the checker holds each argument, and they ask what holds one" => {
      "why_spec.rb" => ["does not answer with its own argument"]
    },
    "they damage each field of a file, and a report keeps the fields that it does not compute with as they are" => {
      "report_spec.rb" => ["in any field"]
    },
    "they run a hundred searches, and the checker would take a minute over them" => {
      "tune_search_spec.rb" => ["combines the best", "hardly ever", "a longer form only", "standard errors",
                                "takes no trade"]
    },
    "they build a report, a snapshot or a path from parts that lack what the gem's own always have" => {
      "baseline_spec.rb" => ["by steady growth", "the new and the faster holders", "a slow new or faster holder",
                             "the baselines that 0.7 and 1.0 saved", "and not its samples", "the rough rate",
                             "no holders by their rates"],
      "formats_spec.rb" => ["keeps names as text in"],
      "graph_spec.rb" => ["lacks its way or its class"],
      "outside_heap_spec.rb" => ["against a baseline that 1.0 saved"],
      "report_spec.rb" => ["passes its budget unless one failed"],
      "snapshot_spec.rb" => ["saves a profile as a plain Hash"]
    }
  }.freeze

  def self.reason_for(metadata)
    file = File.basename(metadata[:file_path])
    NAMED.keys.find { |reason| NAMED[reason][file]&.any? { metadata[:full_description].include?(_1) } }
  end
end

RSpec.configure do |config|
  config.define_derived_metadata { |metadata| metadata[:unchecked] = true if Unchecked.reason_for(metadata) }
end
