# frozen_string_literal: true

require_relative "inputs"

module Bench
  module Interfaces
    # What the files of rows/ declare.
    class Rows
      # `job` is evaluated in an Inputs, and gives its seconds. It covers its interface, and a page if it writes one.
      Row = Struct.new(:interface, :input, :page, :job) do
        def name = "#{interface}: #{input}"
        def covers = [interface, *page]
      end

      # `unscaled` has the reason for each interface that has no row.
      attr_reader :all, :unscaled

      def initialize
        @all = []
        @unscaled = {}
        Dir["#{__dir__}/rows/*.rb"].each { instance_eval(File.read(_1), _1) }
      end

      def covered = all.flat_map(&:covers) | unscaled.keys

      private

      def row(interface, input, page: nil, &job) = all << Row.new(interface, input, page, job)
      def without_input(*interfaces, because:) = interfaces.each { unscaled[_1] = because }
    end
  end
end
