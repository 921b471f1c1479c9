# frozen_string_literal: true

RSpec.describe "leaks --pid on a parent" do
  include_context "with an agent"

  def report_of(result) = HeapScope::Report.from_h(JSON.parse(result.stdout))
  def descendants_of(pid) = HeapScope.const_get(:AgentLink)::Target.new(pid).descendants

  # `child` starts a process with this title, which runs the block and lives for as long as its parent.
  def with_family(source)
    require "heapscope/production/agent/target"
    with_app(<<~RUBY, main: "#{source}; warn 'started'; sleep") { |app| app.await_output("started") && yield(app) }
      def child(name, title = nil, parent = Process.pid) = fork do
        $0 = title if title
        yield if block_given?
        warn "\#{name} \#{Process.pid}."
        sleep 0.05 while Process.ppid == parent
      end
    RUBY
  end

  def pids(app, *names) = names.map { |name| app.await(name) { app.output[/^#{name} (\d+)\./, 1] }.to_i }

  it "reports once on a Puma cluster, and follows a restart", :native_gems do
    with_puma("spec/heapscope/production/fixtures/app.ru", workers: 2, threads: 1) do |puma|
      steady, doomed = children_of(puma.pid).sort
      result = watch(puma.pid, "--json", "--samples", "9") do |index|
        Process.kill(:KILL, doomed) && puma.await_output(/Worker \d+ .* booted/, times: 3) if index == 8
        waiting = children_of(puma.pid)
        puma.await("every worker") { waiting.delete(Integer(puma.get("/?#{index}").body)) && waiting.empty? }
      end
      report = report_of(result)

      expect(result).to have_attributes(status: 1, stderr: "")
      expect(report.holders).to match([have_attributes(path: /:audit/, series: have_attributes(size: be >= 6))])
      expect(report.to_text).to include("in 26 captures of 4 processes", "seen in 2 of ", "leaky.rb:")
      expect(report.limitations).to include(/Worker #{doomed} has 2 of 9 captures/, /too few .* worker #{doomed}/)
      expect(report.limitations.join).not_to include(steady.to_s)
    end
  end

  it "finds each descendant that has the agent, whatever its title and its depth" do
    with_family(<<~RUBY) do |app|
      child("one", "anything") { child("helper") }
      child("shell") { HeapScope::Agent.stop; child("two") { HeapScope::Agent.start } }
    RUBY
      one, helper, two, = pids(app, "one", "helper", "two", "shell")

      expect(descendants_of(app.pid)).to contain_exactly(one, helper, two)
      expect(descendants_of(one)).to eq([helper])
    end
  end

  { "a supervisor's worker" => "child('one') { Thread.new(&work) }",
    "a parent that has a helper" => "child('one'); Thread.new(&work)",
    "the worker of a parent with no agent" =>
      "HeapScope::Agent.stop; child('one') { HeapScope::Agent.start; Thread.new(&work) }" }.each do |leaker, source|
    it "names the leak of #{leaker}" do
      with_family(<<~RUBY) do |app|
        LEAK = []
        work = proc { loop { File.exist?("go") ? 2000.times { LEAK << "x" * 200 } && File.unlink("go") : sleep(0.01) } }
        Dir.chdir(#{Dir.pwd.dump})
        #{source}
      RUBY
        pids(app, "one")
        result = watch(app.pid, "--json") { File.write("go", "") && app.await("the work") { !File.exist?("go") } }

        expect([result.status, holders(result)]).to eq([1, ["LEAK"]])
      end
    end
  end
end
