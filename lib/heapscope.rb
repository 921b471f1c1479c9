# frozen_string_literal: true

require_relative "heapscope/base"
# Another entry point, such as heapscope/rspec, may have loaded the rest before Rails was there.
require_relative "heapscope/railtie" if defined?(Rails::Railtie)
