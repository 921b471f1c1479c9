# frozen_string_literal: true

# Lets Grape's unedited spec_helper.rb run on the system's gems. It asks for Bundler's test group, which has gems that
# Debian lacks, and for Coveralls, which uploads coverage.
require "bundler"
$LOADED_FEATURES << "coveralls.rb"

def Bundler.require(*)
  %w[base64 cookiejar grape-entity hashie mime/types rack/test].each { |name| Object.send(:require, name) }
end

# Stands in for the gem.
module Coveralls
  def self.wear! = nil
end
