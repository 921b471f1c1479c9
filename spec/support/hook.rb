# frozen_string_literal: true

# An example tagged :hook needs allocation counts or sites. It is skipped on a Ruby that the hook would crash.
RSpec.configure do |config|
  refused = !HeapScope::AllocationTracer.available?
  config.before(:example, :hook) { skip "Ruby #{RUBY_VERSION} is refused the allocation hook" if refused }
end
