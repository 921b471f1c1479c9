# frozen_string_literal: true

require "json"
require_relative "operator"
require_relative "plan"

module Soak
  # Counts what has done its work on the watched side, because a soak in which a feature never ran says nothing of it.
  class Features
    IN_EACH_SERVER = ["traced", "untraced", "endpoints with bytes", "recorder's captures", "spot checks", "monitors",
                      "peaks", *Operator::COMMANDS.map { "heapscope #{_1}" }, *Plan::KINDS.keys].freeze
    ALL = [*%w[puma sidekiq].product(IN_EACH_SERVER).map { _1.join(": ") }, "puma: master's captures",
           *Plan::RESTARTS.map { "restarts: #{_1}" }].freeze

    def initialize(side)
      @side = side
      @counted = Hash.new(0)
      @lock = Mutex.new
    end

    def count(feature) = @lock.synchronize { @counted[feature] += 1 }
    def idle = counts.select { |_, count| count.zero? }.keys

    def to_s
      counts.group_by { |feature, _| feature[/\w+/] }.map do |group, pairs|
        "  #{group}: #{pairs.map { |feature, count| "#{count} #{feature.delete_prefix("#{group}: ")}" }.join(", ")}"
      end.join("\n")
    end

    private

    def counts
      found = [@side.puma, @side.sidekiq].map do |service|
        { **noted(service), **traces(service), **captures(service) }.transform_keys { "#{service.name}: #{_1}" }
      end
      all = @lock.synchronize { @counted.merge(*found) }
      ALL.to_h { [_1, all[_1]] }
    end

    def noted(service) = Dir["#{service.dir}/features"].flat_map { File.readlines(_1, chomp: true) }.tally

    # A request that was chosen for a trace has its bytes counted.
    def traces(service)
      return {} if Dir["#{service.dir}/traces/*.json"].empty?

      HeapScope::Traces.load("#{service.dir}/traces").save(sum = "#{service.dir}/traces.json")
      endpoints = JSON.load_file(sum).fetch("endpoints").values.flat_map { [_1, *[_1["first"]].compact] }
      requests, traced = %w[duration_micros bytes].map { |key| endpoints.sum { _1.dig(key, "count").to_i } }
      { "traced" => traced, "untraced" => requests - traced,
        "endpoints with bytes" => endpoints.count { _1.dig("bytes", "max").to_i.positive? } }
    end

    # These are the captures that the recorder has kept. A record's folder has its process's pid.
    def captures(service)
      master, others = Dir.glob("records/*/capture-*.heap", base: service.dir)
                          .partition { service == @side.puma && _1.include?("-#{service.pid}-") }
      { "recorder's captures" => others.size, "master's captures" => master.size }
    end
  end
end
