# frozen_string_literal: true

require_relative "test/plan"

desc "Run every linter and the quick specs"
task(check: %w[lint compile]) { sh(*TestRun::Plan.quick) }
