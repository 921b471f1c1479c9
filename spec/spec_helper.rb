# frozen_string_literal: true

require "heapscope"

# Under GitHub Actions, every leak that a spec plants would be marked in its output.
ENV.delete("GITHUB_ACTIONS")

Dir[File.join(__dir__, "support/*.rb")].each { |file| require file }

RSpec.configure do |config|
  config.disable_monkey_patching!
  config.example_status_persistence_file_path = File.expand_path("../tmp/examples-#{RUBY_VERSION}.txt", __dir__)
  config.filter_run_excluding :release unless ENV["WITH_RELEASE"] # `rake release:check` asks for these by their tag.
  config.fail_if_no_examples = true
  config.mock_with(:rspec) { |mocks| mocks.verify_partial_doubles = true }
  config.order = :random
  Kernel.srand(config.seed)

  config.after { HeapScope.reset_config! if HeapScope.respond_to?(:reset_config!) }
end
