# frozen_string_literal: true

require "tmpdir"

module Bench
  # The heaps that probes run on.
  module Workloads
    SIZES = { empty: 0, objects_2m: 2_000_000, objects_20m: 20_000_000 }.freeze

    Customer = Struct.new(:name, :email)
    Line = Struct.new(:sku, :quantity)

    # With its Hash, Array, lines and Strings, an order is ten objects. It shares its customer with other orders.
    class Order
      def initialize(id, customer)
        @number = "order-#{id}"
        @customer = customer
        @lines = Array.new(2) { |index| Line.new("sku-#{id}-#{index}", index) }
        @details = { note: "Leave parcel #{id} with the neighbour on the second floor", coupon: "c#{id}" }
      end
    end

    class << self
      def build(name)
        name == :redmine ? redmine : shop(SIZES.fetch(name))
        GC.start
      end

      # What to do before the workload can run, or nil.
      def missing(name)
        home = ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }
        "run bench/redmine/setup first" if name == :redmine && !File.directory?(File.join(home, "redmine"))
      end

      # A hundred orders and ten customers make 1,030 objects. One order in ten is also in an index, in random order.
      def shop(objects)
        random = Random.new(1)
        @customers = Array.new(objects / 103) { |id| Customer.new("name #{id}", "#{id}@example.com") }
        @orders = Array.new(@customers.size * 10) { |id| Order.new(id, @customers.sample(random:)) }
        @open_orders = @orders.sample(@customers.size, random:).each_with_index.to_h { |order, id| [id, order] }
      end

      private

      def redmine
        require_relative "redmine/drive"
        Drive.warm
      end
    end
  end
end
