# frozen_string_literal: true

RSpec.describe "loading the gem" do
  # The VM lists every event hook, C ones included, in TracePoint.stat, but for allocation hooks from Ruby 4.0 on.
  def state_after(source)
    result = run_command(*Subprocess::RUBY, "-rjson", "-e", <<~RUBY).check!
      def state
        { hooks: TracePoint.stat.values.sum(&:first), threads: Thread.list.size,
          native_threads: Dir["/proc/self/task/*"].size, fork: Process.method(:_fork).owner.to_s }
      end
      before = state
      #{source}
      puts JSON.generate(state.reject { |key, value| before[key] == value }.keys)
    RUBY
    JSON.parse(result.stdout)
  end

  %w[heapscope heapscope/middleware heapscope/sidekiq_middleware heapscope/rails].each do |feature|
    it "installs no hook and starts no thread for #{feature}" do
      expect(state_after("require #{feature.dump}")).to be_empty
    end
  end

  %w[rspec minitest rake middleware].each do |feature|
    it "gives Rails config.heapscope after heapscope/#{feature} was loaded first", :native_gems do
      program = "%w[heapscope/#{feature} logger rails heapscope].each { require _1 }; " \
                "p Class.new(Rails::Application).config.heapscope.to_h"

      expect(run_command(*Subprocess::RUBY, "-e", program).check!.stdout).to eq("{}\n")
    end
  end

  it "waits for JSON while another thread is half way through loading it" do
    program = <<~RUBY
      require "heapscope"
      traces, half = HeapScope.traces, Queue.new
      pause = TracePoint.new(:script_compiled) do |event|
        next unless event.instruction_sequence.path.end_with?("json/ext.rb")

        half << true
        sleep 0.5
      end
      pause.enable
      Thread.new { require "json" }
      half.pop
      p traces.endpoints
    RUBY

    expect(run_command(*Subprocess::RUBY, "-e", program).check!.stdout).to eq("[]\n")
  end

  it "would notice the gem's own hook and thread" do
    hook_shows = HeapScope::AllocationTracer.available? && RUBY_VERSION < "4"

    expect(state_after(<<~RUBY)).to include("threads", *("hooks" if hook_shows))
      require "heapscope"
      HeapScope::Monitor.start
      HeapScope::AllocationTracer.start! if HeapScope::AllocationTracer.available?
    RUBY
  end
end
