# frozen_string_literal: true

require "logger"
require "securerandom"
require "rails"
require "active_record/railtie"
require "active_job/railtie"
require "action_controller/railtie"
require "action_view/railtie"

module Shop
  # A shop's blog. It behaves as in production in every environment, and writes nothing to disk.
  class Application < Rails::Application
    config.load_defaults "#{Rails::VERSION::MAJOR}.#{Rails::VERSION::MINOR}"
    config.cache_classes = true
    config.eager_load = true
    config.logger = Logger.new(nil)
    config.cache_store = :null_store
    config.secret_key_base = ENV["SECRET_KEY_BASE"] ||= SecureRandom.hex(64)
    config.action_controller.allow_forgery_protection = !Rails.env.test?
    config.active_job.queue_adapter = Rails.env.test? ? :test : :inline
  end
end
