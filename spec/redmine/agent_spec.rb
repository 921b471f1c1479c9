# frozen_string_literal: true

# Run by `rake redmine`. Requests are in flight during every capture.
RSpec.describe "leaks --pid on Redmine under Puma" do
  include_context "with an agent"
  include_context "with traffic for Redmine"

  # The leak is about 10 KB a request, so seven gaps of this many requests are twice the floor.
  let(:gap) { 30 }
  let(:warm_up) { 40 }

  def watch_redmine(seed:, threads:, leak:, workers: 0, lookups: nil, samples: 8)
    env = { "SEED" => seed.to_s, "REQUESTS" => "5000", "LEAK" => leak ? "1" : nil, "LOOKUPS" => lookups&.to_s }
    with_puma("spec/redmine/fixtures/production.ru", threads:, workers:, env:) do |puma|
      under_traffic(puma, threads) do
        goal = warm_up
        watch(puma.pid, "--json", "--samples", samples.to_s) do
          1.upto(goal) { |count| puma.await("request #{count}") { statuses.size >= count } }
          goal = statuses.size + gap
        end
      end
    end
  end

  def report_of(result) = HeapScope::Report.from_h(JSON.parse(result.stdout))

  def expect_audit(report)
    expect(report.holders.map(&:path)).to eq(["Ops::RequestAudit.@by_request"])
    expect(report.holders.first.allocation_sites).to include(include(site: %r{\Aconfig/initializers/request_audit.rb:}))
    expect(report.holders.first.sources).to include(include(name: "IssuesController#show"))
    expect(report.native_leaks).to be_empty
  end

  it "names the library and the line of a native leak" do
    report = report_of(watch_redmine(seed: 6, threads: 3, leak: false, lookups: 0.3, samples: 6))
    line = File.foreach(File.join(Subprocess::ROOT, "bench/redmine/faults.rb")).find_index do
      _1.end_with?("# native\n")
    end

    expect(report.native_leaks).to match([have_attributes(library: "libsqlite3",
                                                          site: end_with("faults.rb:#{line + 1}"))])
    expect(failures).to be_empty
  end

  it "reports once on a cluster, given its master" do
    report = report_of(watch_redmine(seed: 6, threads: 3, leak: true, workers: 2))

    expect_audit(report)
    expect(report.to_text).to include("1 leak found in 24 captures of 3 processes", "seen in 2 of 3 processes")
    expect(failures).to be_empty
  end

  [3, 8].product([*1..5]).each do |threads, seed|
    context "with #{threads} threads and seed #{seed}" do
      it "names the planted leak alone" do
        result = watch_redmine(seed:, threads:, leak: true)

        expect(result).to have_attributes(status: 1, stderr: "")
        expect_audit(report_of(result))
        expect(JSON.parse(result.stdout)).to include("metadata" => include("captures" => 8))
        expect(failures).to be_empty
      end

      it "is healthy without it" do
        result = watch_redmine(seed:, threads:, leak: false)

        expect(result.stderr).to eq("")
        expect(holders(result)).to be_empty
        expect(JSON.parse(result.stdout)).to include("summary" => include("verdict" => "healthy", "samples" => 8))
        expect(failures).to be_empty
      end
    end
  end
end
