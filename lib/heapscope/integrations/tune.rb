# frozen_string_literal: true

require_relative "tasks"
%w[loopback path_list visits traffic server facts trial answers remedy allocators warming remedies recipe survey lab
   scores confirmation search outcome].each { |name| require_relative "tune/#{name}" }

module HeapScope
  # `heapscope tune`. A Lab starts the user's server under a Recipe of remedies and measures one Trial, Scores tell a
  # difference from noise, and the Search chooses what to try next.
  module Tune
    # The code for requests is the rake tasks', and its errors name their settings.
    SETTINGS = /\b(?:PATHS\b|HOST\b|HEADERS\b|HAR(?==))=?/

    # `requests` are those settings, and `console` gets the progress. Gives an Outcome.
    def self.call(words, requests, console, within:, connections:)
      Library.load("net/http", "tmpdir", "time", "cgi/escape")
      work = (requests.key?("HAR") ? Visits : PathList).new(Tasks::Settings.new(requests))
      work.warnings.each { console.notice(_1) }
      Dir.mktmpdir("heapscope-tune-") do |folder|
        lab = Lab.new(words, work, folder, console, within).tap { _1.prepare(connections) }
        Outcome.new(lab, Search.new(lab, lab.survey.remedies.tried).tap(&:call))
      end
    rescue Tasks::BadInput => e
      raise Error, in_flags(e.message)
    end

    def self.in_flags(text) = text.gsub(SETTINGS) { "--#{_1.chomp("=").downcase}" }
  end
end
