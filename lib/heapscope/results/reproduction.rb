# frozen_string_literal: true

require "shellwords"

module HeapScope
  # The command that runs a measurement again.
  module Reproduction
    class << self
      # `metadata` may give the whole `command`, or its `script` and `mode`. The script defaults to this process's.
      # The process's arguments are left out, since they may hold secrets.
      def command(metadata = {})
        given = Arguments.hash!(:metadata, metadata).transform_keys { |key| key.to_s.to_sym }
        return given[:command].to_s if given[:command]

        mode, script = [given[:mode] || HeapScope.config.mode, given[:script] || $PROGRAM_NAME].map do |word|
          Shellwords.escape(Format.plain(word))
        end
        "HEAPSCOPE_MODE=#{mode} bundle exec ruby #{"-- " if script.start_with?("-")}#{script}"
      end

      # Sets the report's `reproduction`, and returns the report.
      def attach!(report, metadata = {})
        Arguments.instance!(:report, report, Report)
        report.reproduction = { command: command(metadata), captured_at: Timestamp.dump(Time.now) }
        report
      end
    end
  end
end
