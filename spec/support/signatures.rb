# frozen_string_literal: true

require_relative "signatures/unchecked"

# With CHECK_TYPES=1, each call to a method that has a signature in sig/ is checked against it, and a mismatch fails the
# example that made the call.
if ENV.delete("CHECK_TYPES") == "1"
  # A capture does not enter instances of the gem's own classes, so this name keeps the checker out of every graph.
  Signatures = HeapScope.const_set(:Signatures, Module.new)
  HeapScope.private_constant :Signatures

  require_relative "signatures/checker"
  checker = Signatures::Checker.install

  RSpec.configure do |config|
    config.filter_run_excluding :unchecked
    config.after { checker.verify! }
    config.after(:suite) do
      config.reporter.message("\n#{checker.coverage}") if ENV["UNCALLED"] == "1"
      checker.verify!
    end
  end
end
