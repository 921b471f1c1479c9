# frozen_string_literal: true

require_relative "jobs"

module TestRun
  # Divides all that `rake test` does into jobs.
  module Plan
    RAKE = [RbConfig.ruby, "-S", "rake"].freeze
    RSPEC = [RbConfig.ruby, "-S", "rspec"].freeze
    # These have tasks of their own.
    ELSEWHERE = %w[spec/grape spec/redmine spec/soak].freeze
    # The longest start first, so that no core waits for one at the end.
    LONGEST = ["newest Ruby", "spec/heapscope/production", "spec/heapscope/integrations", "spec/heapscope/leaks",
               "Rust", "spec", "spec/heapscope/cli", "spec/vm", "spec/heapscope/traces", "spec/corpus", "GC.stress",
               "other linters", "spec/heapscope/render", "spec/heapscope/capture", "spec/stress",
               "spec/heapscope/gates", "spec/heapscope/api"].freeze
    # These rooms start servers, Rails apps or long runs.
    SLOW_ROOMS = %w[api cli integrations leaks production traces].map { "spec/heapscope/#{_1}" }.freeze

    class << self
      def jobs(newest:)
        all = { "GC.stress" => gc_stress("minor"), "Rust" => [*RAKE, "lint:rustfmt", "lint:clippy", "test:rust"],
                "other linters" => [*RAKE, "lint:rubocop", "lint:rbs", "lint:eslint"],
                "specs that the types would disturb" => [*RSPEC, "--tag", "unchecked", "spec/heapscope"], **specs }
        # These need micromamba.
        all.update("newest Ruby" => [*RAKE, "matrix:newest"], "workflows" => [*RAKE, "lint:workflows"]) if newest
        all.slice(*LONGEST).merge(all)
      end

      def quick
        rooms = Dir["spec/heapscope/*"] - SLOW_ROOMS
        [*RSPEC, "--tag", "~browser", "spec/layout_spec.rb", "spec/heapscope/api/released_spec.rb", *rooms]
      end

      # Each allocation costs a collection, so no other file is loaded.
      def gc_stress(kind)
        [{ "GC_STRESS" => kind }, *RSPEC, "--tag", "vm", *spec_files.select { File.binread(_1).match?(/, :vm\b/) }]
      end

      private

      def spec_files = Dir["spec/**/*_spec.rb"].reject { _1.start_with?(*ELSEWHERE) }

      # A job for each folder. The gem's rooms check their calls against sig/.
      def specs
        spec_files.group_by { File.dirname(_1) }.to_h do |folder, files|
          [folder, [{ "CHECK_TYPES" => ("1" if folder.start_with?("spec/heapscope")) }, *RSPEC, *files]]
        end
      end
    end
  end
end
