# frozen_string_literal: true

ENV["RAILS_ENV"] ||= "production"

require_relative "application"

Rails.application.initialize!

# The database is in memory, so each process makes its own.
load File.expand_path("../db/schema.rb", __dir__)
load File.expand_path("../db/seeds.rb", __dir__)
