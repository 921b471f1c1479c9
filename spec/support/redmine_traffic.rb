# frozen_string_literal: true

# Sends a Puma the requests that spec/redmine/fixtures/production.ru has written out.
RSpec.shared_context "with traffic for Redmine" do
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

  # Traffic asks for missing things by numbers from 1000.
  def failures = statuses.reject { |path, code| code == (path.match?(%r{[/p]\d{4,}\z}) ? "404" : "200") }
end
