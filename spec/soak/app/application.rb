# frozen_string_literal: true

# The example shop with an action and a job that do the soak's work. Puma and Sidekiq both load this file.

ENV["DATABASE_URL"] = "sqlite3:#{File.expand_path("shop.sqlite3")}?pool=10&timeout=60000"

require_relative "../../../examples/shop/config/application"
require "sidekiq"
require "sidekiq/rails"
require_relative "host"
require_relative "work"

Soak::Host.check
require_relative "watching" if ENV.key?("SOAK_WATCHED")

Rails.application.configure do
  config.logger = Logger.new($stderr)
  config.log_level = :error
  config.active_job.queue_adapter = :sidekiq
  routes.append { %w[work enqueue].each { get "/#{_1}", to: "soak##{_1}" } }
end

# The database outlives a restart.
File.exist?("shop.sqlite3") ? Rails.application.initialize! : require(Rails.root.join("config/environment").to_s)
ActiveRecord::Base.connection_pool.disconnect!

# Does a task at once, or leaves it to Sidekiq.
class SoakController < ActionController::Base
  def work = render(plain: Soak::Work.call(task))

  def enqueue
    SoakJob.perform_later(task, params[:result])
    head :accepted
  end

  private

  def task = JSON.parse(params[:task], symbolize_names: true)
end

# Leaves a task's result in a file.
class SoakJob < ActiveJob::Base
  def perform(task, path)
    result = Soak::Work.call(task)
  rescue StandardError => e
    result = "error: #{e.full_message(highlight: false)}"
  ensure
    File.write("#{path}.partial", result)
    File.rename("#{path}.partial", path)
  end
end

Sidekiq.configure_server do |sidekiq|
  sidekiq.logger.level = :warn
  sidekiq.on(:startup) do
    Soak::Host.serve
    warn "Sidekiq (PID: #{Process.pid}) booted"
  end
end
