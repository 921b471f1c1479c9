# frozen_string_literal: true

RSpec.describe "heapscope's children" do
  include_context "with a recorder"

  # A thread makes children of both kinds all the while, and `made` waits for two more of each.
  let(:program) { <<~RUBY }
    require "json"
    signals = trials = 0
    trap(:CHLD) { signals += 1 }
    Thread.new { loop { Audit.record; HeapScope.memory; trials += 1; sleep 0.01 } }
    made = -> { [captures + 2, trials + 2].then { |a, b| sleep 0.01 until captures >= a && trials >= b } }

    job = spawn("read line; exit 9", in: IO.pipe.tap { |_, input| Thread.new { made.call; input.puts } }.first)
    seen = { is_own_job: Process.wait == job, status: $?.exitstatus, none_left: [] }
    waiter = Thread.new do
      loop { seen[:none_left] |= [Process.waitall, (Process.wait(-1, Process::WNOHANG) rescue $!.class.name)] }
    end
    made.call
    waiter.kill
    puts JSON.generate(signals:, pid: $$, **seen)
  RUBY
  let(:unseen) { { is_own_job: true, status: 9, signals: 1, none_left: [[], "Errno::ECHILD"] } }

  def seen_by_app(**options)
    JSON.parse(record(program, settings: "every: 0.05", **options).check!.stdout, symbolize_names: true)
  end

  it "are seen by none of the app's waits, nor by its CHLD trap" do
    expect(seen_by_app).to include(unseen)
  end

  it "are not seen by an app that is PID 1" do
    expect(seen_by_app(within: first_process)).to eq(pid: 1, **unseen)
  end

  it "leave nothing half done for a child that the app forks as the first is being made", :glibc do
    result = record(<<~RUBY, env: Allocators.stand_in("slow_lookup")).check!
      (Audit.record; sleep 0.005) until File.exist?("asked")
      child = fork { HeapScope.memory; exit!(0) }
      Thread.new { sleep 10; Process.kill(:KILL, child) }
      p Process.wait2(child).last.exitstatus
    RUBY

    expect(result.stdout).to eq("0\n")
  end

  it "work in an app that ignores SIGCHLD, and leave no zombie" do
    result = record(<<~RUBY).check!
      trap(:CHLD, "IGNORE")
      work_for(2) { Audit.record }
      HeapScope::Recorder.stop
      p Dir["/proc/self/task/*/children"].map { File.read(_1) }.join
    RUBY

    expect(result.stdout).to eq(%(""\n))
  end
end
