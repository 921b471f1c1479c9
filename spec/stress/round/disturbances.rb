# frozen_string_literal: true

module Stress
  # What the rest of the program does meanwhile. Each is called again and again, on a thread of its own.
  class Disturbances
    # The range of the rest between calls, in seconds.
    RESTS = { threads: 0.02, fibers: 0.02, compaction: 0.3, signals: 0.05, reloading: 0.05, ractors: 0.1,
              mallocs: 0.02, libraries: 0.01, profiler: 0.05 }.freeze

    RELOADED = <<~RUBY
      class Stress::Reloaded
        include Module.new { def mixed_in = @mixed_in ||= [self] }
        TABLE = { row: Struct.new(:cell).new(+"text") }
        @@instances = []
        define_method(:keep) { @@instances << mixed_in }
        new.tap { |object| object.define_singleton_method(:own) { keep } }.own
      end
    RUBY

    # The block runs the operation that it is given, inside a signal handler.
    def initialize(random, &on_signal)
      @on_signal = on_signal
      @random = random
      @suspended = []
    end

    # It rests for longer after a slow call, or on a busy machine the lanes would get no time.
    def rest(name, took) = sleep((3 * took) + @random.rand(RESTS.fetch(name)))

    def threads
      workers = Array.new(3) do
        Thread.new do
          Thread.current[:rows] = Array.new(200) { |index| { index => index.to_s } }
          Thread.pass
        end
      end
      workers.first.kill
      workers.each(&:join)
    end

    # A few stay suspended, with locals on their stacks.
    def fibers
      fiber = Fiber.new do
        rows = Thread.current[:rows] = Array.new(50) { Object.new }
        Fiber.yield(rows.each.tap(&:next))
      end
      fiber.resume
      @suspended[@random.rand(8)] = fiber
    end

    def compaction = GC.compact

    # The handler lands in the middle of the main lane's operation. A stream that did not wait would starve the lane.
    def signals
      handled = false
      Signal.trap(:USR1) do
        @on_signal.call(@random.rand(8).zero? ? :snapshot : :trace)
      ensure
        handled = true
      end
      Process.kill(:USR1, Process.pid)
      200.times { sleep 0.005 unless handled } # The lane's Timeout can end a handler before its first line.
    end

    def reloading
      Stress.send(:remove_const, :Reloaded) if Stress.const_defined?(:Reloaded, false)
      File.write("reloaded.rb", RELOADED) unless File.exist?("reloaded.rb")
      load File.expand_path("reloaded.rb")
    end

    def mallocs = Leaky.churn(500, @random.rand(1..20_000))

    def libraries
      FileUtils.cp(RIVAL, "visitor.so") unless File.exist?("visitor.so")
      Rival.visit(File.expand_path("visitor.so"))
    end

    def profiler
      Rival.profile(500)
      Rival.intercept { sleep 0.02 }
    ensure
      Rival.profile(0)
    end

    def ractors
      ractor = Ractor.new { Array.new(20_000, &:to_s).size }
      ractor.respond_to?(:value) ? ractor.value : ractor.take
    end
  end
end
