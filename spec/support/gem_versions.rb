# frozen_string_literal: true

# For an example that depends on the version of a gem that its own process has not loaded.
module GemVersions
  def gem?(name, requirement) = Gem::Specification.find_all_by_name(name, requirement).any?
end

RSpec.configure { |config| config.include GemVersions }
