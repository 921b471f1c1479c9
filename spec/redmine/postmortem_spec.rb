# frozen_string_literal: true

# Run by `rake redmine`. Nothing is run against the cluster while it lives, and SIGKILL ends all of it.
RSpec.describe "postmortem on Redmine under Puma with two workers" do
  include_context "with a recorder"
  include_context "with traffic for Redmine"

  def run_and_kill(seed:, requests: 2500, **env)
    env = { "SEED" => seed.to_s, "REQUESTS" => "5000", "RECORD_DIR" => File.expand_path("records"),
            **env.transform_keys(&:to_s) }
    with_puma("spec/redmine/fixtures/production.ru", workers: 2, threads: 3, env:) do |puma|
      under_traffic(puma, 4) { 1.upto(requests) { |count| puma.await("request #{count}") { statuses.size >= count } } }
      yield puma if block_given?
      Process.kill(:KILL, -puma.pid)
    end
    morning_after
  end

  def morning_after
    expect(failures).to be_empty
    expect(contents).not_to match(%r{/(issues|nope)/\d|Lorem|set_filter=})
    cli("postmortem", "records", "--json").tap { |result| expect(result.stderr).to eq("") }
  end

  def answer_of(result) = JSON.parse(result.stdout, symbolize_names: true)
  def workers(answer) = answer[:processes].select { |process| process[:requests].positive? }
  def most_rss = Dir["records/*"].map { File.read("/proc/#{_1[/-(\d+)-\w+\z/, 1]}/statm").split[1].to_i * 4096 }.max

  [1, 2].each do |seed|
    context "with seed #{seed}" do
      it "names the planted leak once, with its file and its endpoints" do
        result = run_and_kill(seed:, LEAK: "1")
        answer = answer_of(result)

        expect(result.status).to eq(1)
        expect(answer).to include(native_leaks: [], holders: [include(
          path: "Ops::RequestAudit.@by_request", sources: include(include(name: /\AIssuesController#/)),
          allocation_sites: include(include(site: %r{\Aconfig/initializers/request_audit.rb:}))
        )])
        expect(workers(answer)).to match([include(state: "killed", causes: include(include(kind: "ruby_leak")))] * 2)
      end

      it "names libsqlite3 and its line" do
        faults = File.join(Subprocess::ROOT, "bench/redmine/faults.rb")
        line = File.foreach(faults).find_index { _1.end_with?("# native\n") } + 1

        expect(answer_of(run_and_kill(seed:, LOOKUPS: "0.2")))
          .to include(holders: [], native_leaks: [include(library: "libsqlite3", site: end_with("faults.rb:#{line}"))])
      end

      it "finds no leak without one" do
        result = run_and_kill(seed:)

        expect(answer_of(result)).to include(holders: [], native_leaks: [], summary: include(verdict: "healthy"))
        expect(result.status).to eq(0)
      end
    end
  end

  it "calls a kill during /export a peak" do
    result = run_and_kill(seed: 1, requests: 100, LOOKUPS: "0") do |puma|
      limit = most_rss + (150 << 20)
      Thread.new { puma.get("/export") }.report_on_exception = false
      Timeout.timeout(Servers::WAIT_LIMIT) { sleep 0.001 until most_rss > limit }
    end

    expect(answer_of(result)[:processes]).to include(
      include(causes: start_with(include(kind: "peak", name: "FaultsController#export", in_flight: true)),
              in_flight: [include(name: "FaultsController#export")])
    )
  end
end
