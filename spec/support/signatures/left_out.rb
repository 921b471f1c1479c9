# frozen_string_literal: true

require "rspec/core/formatters/progress_formatter"

module Signatures
  # Skips the examples that the checker cannot see or would disturb.
  module LeftOut
    ELSEWHERE = "they run the gem in another process, which has no checker"
    # The agent's client runs in this process, and these examples are the quickest that call it.
    CLIENT_SPEC = "agent_commands_spec.rb"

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
      "they build a report, a snapshot or a path from parts that lack what the gem's own always have" => {
        "baseline_spec.rb" => ["by steady growth", "the new and the faster holders", "a slow new or faster holder",
                               "the baselines that 0.7 and 1.0 saved"],
        "formats_spec.rb" => ["keeps names as text in"],
        "graph_spec.rb" => ["lacks its way or its class"],
        "report_spec.rb" => ["passes its budget unless one failed"],
        "snapshot_spec.rb" => ["saves a profile as a plain Hash"]
      }
    }.freeze

    # An example ends where it would start a process. A `before(:context)` may still make files in one.
    module Processes
      def run_command(...) = RSpec.current_example ? skip(ELSEWHERE) : super
      def with_server(...) = RSpec.current_example.id.include?(CLIENT_SPEC) ? super : skip(ELSEWHERE)
    end

    # Lists the skipped examples by reason. Those that run elsewhere are many, so it counts them by folder.
    class Formatter < RSpec::Core::Formatters::ProgressFormatter
      RSpec::Core::Formatters.register self, :dump_pending

      def dump_pending(notification)
        notification.pending_examples.group_by { _1.execution_result.pending_message }.sort.each do |reason, examples|
          output.puts "\nLeft out (#{examples.size}): #{reason}", lines(reason, examples).map { "  #{_1}" }
        end
      end

      private

      def lines(reason, examples)
        return examples.map { "#{_1.location} #{_1.description}" }.sort unless reason == ELSEWHERE

        [examples.map { File.basename(File.dirname(_1.id)) }.tally.sort.map { _1.join(" ") }.join(", ")]
      end
    end

    def self.apply(config)
      config.default_formatter = Formatter
      [Subprocess, Servers].each { |helpers| helpers.prepend(Processes) }
      config.define_derived_metadata do |metadata|
        reason = reason_for(metadata)
        metadata[:skip] ||= reason if reason
      end
    end

    def self.reason_for(metadata)
      return ELSEWHERE if metadata[:native_gems]
      return "they check pages in a browser, and not the gem's calls" if metadata[:browser]

      file = File.basename(metadata[:file_path])
      NAMED.keys.find { |reason| NAMED[reason][file]&.any? { metadata[:full_description].include?(_1) } }
    end
  end
end
