# frozen_string_literal: true

# Run by `rake redmine`. Requests are in flight during every capture.
RSpec.describe "leaks --pid on Redmine under Puma" do
  include_context "with an agent"

  # The leak is about 10 KB a request, so seven gaps of this many requests are twice the floor.
  let(:gap) { 30 }
  let(:warm_up) { 40 }
  let(:statuses) { [] }

  def send_requests(puma, requests)
    while (request = requests.pop)
      Net::HTTP.start(Servers::HOST, puma.port, nil, read_timeout: 300) do |http|
        http.max_retries = 0
        statuses << [request[:path], http.get(request[:path], "Accept-Language" => request[:locale]).code]
      end
    end
  end

  def under_traffic(puma, threads)
    requests = Queue.new(puma.json_lines("requests.jsonl")).close
    clients = Array.new(threads) { Thread.new { send_requests(puma, requests) } }
    yield.tap { expect(requests).not_to be_empty }
  ensure
    requests&.clear
    clients&.each(&:join)
  end

  def watch_redmine(seed:, threads:, leak:)
    env = { "SEED" => seed.to_s, "REQUESTS" => "5000", "LEAK" => leak ? "1" : nil }
    with_puma("spec/redmine/fixtures/agent.ru", threads:, env:) do |puma|
      under_traffic(puma, threads) do
        goal = warm_up
        watch(puma.pid, "--json") do
          1.upto(goal) { |count| puma.await("request #{count}") { statuses.size >= count } }
          goal = statuses.size + gap
        end
      end
    end
  end

  # Traffic asks for missing things by numbers from 1000.
  def failures = statuses.reject { |path, code| code == (path.match?(%r{[/p]\d{4,}\z}) ? "404" : "200") }

  [3, 8].product([*1..5]).each do |threads, seed|
    context "with #{threads} threads and seed #{seed}" do
      it "names the planted leak alone" do
        result = watch_redmine(seed:, threads:, leak: true)

        expect(result).to have_attributes(status: 1, stderr: "")
        expect(holders(result)).to eq(["Ops::RequestAudit.@by_request"])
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
