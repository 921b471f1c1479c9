# frozen_string_literal: true

require_relative "type_check"
require_relative "checked_method"

module Signatures
  class Mismatch < StandardError; end

  # Checks the calls in this process. A mismatch is kept for later and not raised, because the gem rescues errors and
  # has threads of its own.
  class Checker
    # These load or watch a framework, which would change the specs' own process. The specs run them only in others.
    FRAMEWORK_FILES = %w[minitest.rb railtie.rb rake.rb rails_spans.rb suite.rb].freeze

    # Each sentence, with the place of the first call that gave it.
    attr_reader :mismatches
    # The objects whose `initialize` is running.
    attr_reader :unbuilt

    def self.install
      require "heapscope/cli"
      Signatures.library_files.each { |file| require file unless FRAMEWORK_FILES.include?(File.basename(file)) }
      new(Declarations.new.compact!)
    end

    def initialize(declarations)
      types = TypeCheck.new(declarations)
      @mismatches = {}
      @unbuilt = {}.compare_by_identity
      @declared = declarations.signatures
      @methods = @declared.select(&:implementation).map { CheckedMethod.new(_1, types, self) }.each(&:install)
    end

    # Raises for the mismatches since it was last called.
    def verify!
      lines = mismatches.map { |sentence, site| "#{sentence}\n  called from #{site}" }
      mismatches.clear
      @methods.each(&:restart)
      raise Mismatch, lines.join("\n"), [] if lines.any?
    end

    def coverage
      uncalled = @declared - @methods.select(&:called?).map(&:signature)
      "#{@declared.size - uncalled.size} of #{@declared.size} methods were called under the checker. " \
        "These were not:\n  #{uncalled.join("\n  ")}"
    end
  end
end
