# frozen_string_literal: true

RSpec.describe "an interrupted measurement" do
  it "saves a heap and a snapshot from a signal handler, also as the first use" do
    found = ruby_json(<<~RUBY)
      Dir.chdir(__dir__)
      Order = Class.new
      ORDERS = Array.new(7) { Order.new }
      saved = false
      trap(:USR2) { saved = HeapScope::Heap.capture.save("app.heap") && HeapScope.snapshot.save("snapshot.json") }
      Process.kill(:USR2, Process.pid)
      sleep 0.01 until saved
      puts JSON.generate([HeapScope::Heap.load("app.heap").paths_to(Order).first.count,
                          HeapScope::Snapshot.load("snapshot.json").class_count(Order)])
    RUBY

    expect(found).to eq([7, 7])
  end

  describe "a block that does not return" do
    hooks_installed = %w[3.2.0 3.2.1 3.2.2].include?(RUBY_VERSION) ? 0 : 1

    before { skip "TracePoint.stat does not count allocation hooks from Ruby 4.0 on" if RUBY_VERSION >= "4" }

    { "raises" => ['raise "stop"', "stop"], "throws" => ['throw :out, "thrown"', "thrown"],
      "is killed" => ["Thread.current.kill", nil] }.each do |way, (code, outcome)|
      [false, true].each do |disabled|
        it "leaves no hook, and the GC #{disabled ? "off" : "on"}, when it #{way}" do
          found = ruby_json(<<~RUBY)
            def hooks = TracePoint.stat.values.sum(&:first)
            GC.disable if #{disabled}
            cycle, before, during = 0, hooks, nil
            outcome = Thread.new do
              catch(:out) { HeapScope.retention_test(cycles: 6) { (during = hooks; #{code}) if (cycle += 1) == 6 } }
            rescue RuntimeError => e
              e.message
            end.value
            puts JSON.generate(outcome:, during: during - before, after: hooks - before, disabled: GC.enable)
          RUBY

          expect(found).to eq(outcome:, during: hooks_installed, after: 0, disabled:)
        end
      end
    end
  end

  # Ruby delivers interrupts in an exception's `initialize`. This one stands for an interrupt that arrives just then.
  describe "an error of the extension that is being raised" do
    { "Thread#kill" => ["Thread.current.kill", nil], "throw" => ['throw :out, "thrown"', "thrown"],
      "another exception" => ['raise "stop"', "stop"] }.each do |way, (code, outcome)|
      it "gives way to #{way}, and leaves the GC on" do
        found = ruby_json(<<~RUBY)
          HeapScope.config.max_objects = 100
          HeapScope::AnalysisLimitError.define_method(:initialize) { |*| #{code} }
          outcome = Thread.new do
            catch(:out) { HeapScope.snapshot(mode: :deep) && "finished" }
          rescue RuntimeError => e
            e.message
          end.value
          puts JSON.generate(outcome:, disabled: GC.enable)
        RUBY

        expect(found).to eq(outcome:, disabled: false)
      end
    end
  end

  describe "the analysis" do
    # Runs `interrupt` on another thread whenever the analysing one has released the GVL, which it does for nothing
    # else. `outcome` is the largest retainer's path, or the class of what was raised.
    def analyse(interrupt, times: 1, on: :thread)
      ruby_json(<<~RUBY)
        CHAIN = 1_000_000.times.reduce(nil) { |rest, _| [rest] }
        handled = 0
        trap(:INT, "DEFAULT")
        trap(:USR1) { handled += 1 }
        heap = HeapScope::Heap.capture
        heap.paths_to("Symbol") # Loads files, which releases the GVL too.
        outcome = nil
        analyse = lambda do
          analyst = Thread.current
          Thread.new do
            #{times}.times do
              sleep 0.001 until analyst.status == "sleep"
              #{interrupt}
              sleep 0.001
            end
          end
          outcome = heap.top_retainers(limit: 1).first.path
        rescue Interrupt, RuntimeError => e
          outcome = e.class.name
        end
        #{on == :main ? "analyse.call" : "Thread.new { analyse.call }.join"}
        puts JSON.generate(outcome:, handled:, again: heap.top_retainers(limit: 1).first.path)
      RUBY
    end

    it "stops on Ctrl-C, and can be run again" do
      expect(analyse("Process.kill(:INT, Process.pid)", on: :main)).to include(outcome: "Interrupt", again: "CHAIN")
    end

    it "stops on Thread#raise" do
      expect(analyse("analyst.raise('stop')")).to include(outcome: "RuntimeError", again: "CHAIN")
    end

    it "stops on Thread#kill" do
      expect(analyse("analyst.kill")).to include(outcome: nil, again: "CHAIN")
    end

    it "finishes under a stream of signals whose handler returns" do
      found = analyse("Process.kill(:USR1, Process.pid)", times: 1_000_000, on: :main)

      expect(found).to include(outcome: "CHAIN", handled: be > 1)
    end

    it "stops on Ctrl-C that follows a harmless signal" do
      found = analyse("Process.kill(handled.zero? ? :USR1 : :INT, Process.pid); sleep 0.001 until handled == 1",
                      times: 2, on: :main)

      expect(found).to include(outcome: "Interrupt", handled: 1)
    end
  end
end
