# frozen_string_literal: true

# Gives Redmine two pages that misuse memory. The specs find their lines by the comments.

require_relative "drive"

# The two pages.
class FaultsController < ActionController::Base
  CATALOG = SQLite3::Database.new(":memory:").tap { |database| database.execute("create table parts (name text)") }

  # The line of this file that has a comment.
  def self.line(comment) = "#{__FILE__}:#{File.foreach(__FILE__).find_index { _1.end_with?("# #{comment}\n") } + 1}"

  # Holds 300,000,000 bytes at once. Most of its objects are elsewhere, and small.
  def export
    120_000.times { |number| [number] } # garbage
    pages = Array.new(6000) { |number| number.to_s.rjust(50_000) } # peak
    render plain: pages.size.to_s
  end

  # SQLite keeps each statement until it is closed.
  def lookup
    120.times { CATALOG.prepare("select count(*) from parts").execute.next } # native
    head :ok
  end
end

Rails.application.routes.prepend { %w[export lookup].each { |action| get action, to: "faults##{action}" } }
Rails.application.reload_routes!
