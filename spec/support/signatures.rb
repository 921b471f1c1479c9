# frozen_string_literal: true

# With CHECK_TYPES=1, each call to a method that has a signature in sig/ is checked against it, and a mismatch fails the
# example that made the call. signatures/left_out.rb says which examples do not run.
if ENV["CHECK_TYPES"] == "1"
  # A capture does not enter instances of the gem's own classes, so this name keeps the checker out of every graph.
  Signatures = HeapScope.const_set(:Signatures, Module.new)
  HeapScope.private_constant :Signatures

  %w[checker left_out].each { |name| require_relative "signatures/#{name}" }
  %w[servers subprocess].each { |name| require_relative name }
  checker = Signatures::Checker.install

  RSpec.configure do |config|
    # An example's result under the checker must not stand in for its own in `--only-failures`.
    config.before(:suite) { config.example_status_persistence_file_path = nil }
    config.after { checker.verify! }
    config.after(:suite) do
      config.reporter.message("\n#{checker.coverage(listed: ENV["UNCALLED"] == "1")}")
      checker.verify!
    end
    Signatures::LeftOut.apply(config)
  end
end
