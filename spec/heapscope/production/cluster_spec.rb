# frozen_string_literal: true

RSpec.describe "leaks --pid on a master" do
  include_context "with an agent"

  def report_of(result) = HeapScope::Report.from_h(JSON.parse(result.stdout))
  def workers_of(pid) = HeapScope.const_get(:AgentLink)::Target.new(pid).workers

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
        Process.kill(:KILL, doomed) && puma.await_output(/Worker \d+ .* booted/, times: 3) if index == 5
        waiting = children_of(puma.pid)
        puma.await("every worker") { waiting.delete(Integer(puma.get("/?#{index}").body)) && waiting.empty? }
      end
      report = report_of(result)

      expect(result).to have_attributes(status: 1, stderr: "")
      expect(report.holders).to match([have_attributes(path: /:audit/, series: have_attributes(size: be >= 6))])
      expect(report.to_text).to include("in 17 captures of 3 processes", "seen in 2 of 3 processes", "leaky.rb:")
      expect(report.limitations).to include(/Worker #{doomed} has 2 of 9 captures/, /too few .* worker #{doomed}/)
      expect(report.limitations.join).not_to include(steady.to_s)
    end
  end

  it "finds the workers of a master by their titles, and not their helpers or a mold" do
    with_family(<<~RUBY) do |app|
      $0 = "pitchfork monitor"
      child("mold", "pitchfork (gen:0) mold")
      child("one", "pitchfork (gen:0) worker[0]") { child("helper") }
      child("two", "unicorn worker[1]")
    RUBY
      one, two, = pids(app, "one", "two", "mold", "helper")

      expect(workers_of(app.pid)).to contain_exactly(one, two)
      expect(workers_of(one)).to be_empty
    end
  end

  it "does not take a process with helpers for a master" do
    with_family("$0 = 'puma 6.6.0'; child('helper'); child('other', 'resizer')") do |app|
      pids(app, "helper", "other")
      expect(workers_of(app.pid)).to be_empty
    end
  end

  it "watches the nearest agents under a process that has none" do
    worker = "{ HeapScope::Agent.start; child('helper') }"
    with_family("HeapScope::Agent.stop; child('one') #{worker}; child('shell') { child('two') #{worker} }") do |app|
      expected = pids(app, "one", "two")
      app.await_output("helper", times: 2)

      expect(workers_of(app.pid)).to match_array(expected)
      expect(cli("leaks", "--pid", app.pid.to_s, "--every", "0.05", "--samples", "4"))
        .to have_attributes(status: 0, stdout: /No leak found in 8 captures of 2 processes/)
    end
  end
end
