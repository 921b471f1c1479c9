# frozen_string_literal: true

module HeapScope
  # The command that runs a measurement again.
  module Reproduction
    # What a shell may read as more than a letter of a word.
    SPECIAL = %r{[^\w+,./:@-]}
    private_constant :SPECIAL

    class << self
      # `metadata` may give the whole `command`, or its `script` and `mode`. The script defaults to this process's.
      # The process's arguments are left out, since they may hold secrets.
      def command(metadata = {})
        given = Arguments.hash!(:metadata, metadata).transform_keys { |key| Format.utf8(key.to_s).to_sym }
        return given[:command].to_s if given[:command]

        mode, script = [given[:mode] || HeapScope.config.mode, given[:script] || own_script].map { quote(_1) }
        "HEAPSCOPE_MODE=#{mode} bundle exec ruby #{"-- " if script.start_with?("-")}#{script}"
      end

      # Sets the report's `reproduction`, and returns the report.
      def attach!(report, metadata = {})
        Arguments.instance!(:report, report, Report)
        report.reproduction = { command: command(metadata), captured_at: Timestamp.dump(Time.now) }
        report
      end

      private

      # A server or a job runner may have put a request or a job's arguments in the process's title.
      def own_script = File.file?($PROGRAM_NAME) ? $PROGRAM_NAME : Process.argv0

      def quote(word) = word.to_s.empty? ? "''" : Format.plain(word).gsub(SPECIAL) { |character| "\\#{character}" }
    end
  end
end
