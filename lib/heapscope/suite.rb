# frozen_string_literal: true

require_relative "base"
require_relative "integrations/suite/frameworks"
require_relative "integrations/suite/run"

# Requiring this file watches the process's RSpec or Minitest suite, and reports at its end. See docs/testing.md.
module HeapScope
  private_constant :Suite

  Suite::Frameworks.new(Suite::Run.new(Suite::Outcome.from_env)).attach
end
