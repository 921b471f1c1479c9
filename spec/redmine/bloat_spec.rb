# frozen_string_literal: true

# Run by `rake redmine`.
RSpec.describe "bloat and cold requests on Redmine" do
  def on_redmine(source)
    ruby_json(<<~RUBY, timeout: 900)
      %w[faults traffic].each { require "./bench/redmine/\#{_1}" }
      HeapScope.const_get(:Tracing)::RailsSpans.install
      APP = HeapScope::Traces::Middleware.new(Rails.application)
      def get(path) = Rack::MockRequest.new(APP).get(path, "HTTP_HOST" => "localhost")
      def window = yield.then { HeapScope::Traces.new(HeapScope.const_get(:Native)::Totals.take_window) }
      puts JSON.generate(begin; #{source}; end)
    RUBY
  end

  def send_all(puma)
    requests = Queue.new(puma.json_lines("requests.jsonl")).close
    clients = Array.new(6) do
      Thread.new do
        while (request = requests.pop)
          Net::HTTP.start(Servers::HOST, puma.port, nil, read_timeout: 300) do |http|
            http.get(request[:path], "Accept-Language" => request[:locale])
          end
        end
      end
    end
    clients.each(&:join)
  end

  let(:peak_line) { "faults.rb:#{File.foreach("bench/redmine/faults.rb").find_index { _1.end_with?("# peak\n") } + 1}" }

  { glibc: Allocators::GLIBC, jemalloc: Allocators::JEMALLOC.except("MALLOC_CONF") }.each do |allocator, env|
    it "puts five exports among 2,000 requests first, with their line, with #{allocator}", allocator do
      traces = Dir.mktmpdir do |dir|
        with_puma("spec/redmine/fixtures/traces.ru", workers: 2, env: { "TRACE_DIR" => dir, **env }) { send_all(_1) }
        HeapScope::Traces.load(dir)
      end
      export, *others = traces.endpoints

      expect(traces.to_text).to match(/\AFaultsController#export bloats.*?#{peak_line}\sheld/m)
      expect(others).not_to be_empty
      expect(others.map { _1.rss_growth[:total] }).to all(be < export.rss_growth[:total] / 10), traces.to_text
    end
  end

  it "gives the export's peak and its line" do
    expect(on_redmine('Drive.warm; HeapScope.peak { Drive.get("/export") }.to_h'))
      .to include(bytes: be_within(10).percent_of(300_000_000), sites: start_with(include(site: end_with(peak_line))))
  end

  it "is within 10% of the warm cost after 150 requests, or says that it is unsure" do
    rows = on_redmine(<<~RUBY)
      run = -> { window { Drive::PATHS.cycle.first(150).each { get(_1) } } }
      cold = run.call
      HeapScope.config.trace_rate = 1.0
      warm = run.call
      cold.endpoints.map { [_1.name, _1.unsure, _1.allocations[:mean] / warm[_1.name].allocations[:mean]] }
    RUBY
    # That action has two pages of different sizes, so its mean depends on which of them were traced.
    plain = rows.reject { |name, *| name == "IssuesController#index" }

    expect(rows).to all(satisfy { |_, unsure, share| unsure || (share - 1).abs <= 0.1 })
    # Even an unsure mean leaves out the first request, which costs many times the rest.
    expect(plain.map(&:last)).to all(be_within(0.25).of(1)).and(have_attributes(size: 6)), rows.inspect
  end

  it "compares two runs of the same code as unchanged, and shows an added N+1 query" do
    same, worse = on_redmine(<<~RUBY)
      HeapScope.config.trace_rate = 1.0
      random = Random.new(1)
      run = -> { window { 250.times { get(Traffic.path(random)) } } }
      first, second = Array.new(2) { run.call }
      ProjectsController.before_action(only: :show) { 1.upto(25) { Issue.find(_1) } }
      [second.compare(first), run.call.compare(first)].map(&:to_h)
    RUBY

    expect(same).to include(changed: [], unchanged: include("IssuesController#show"))
    expect(worse[:changed])
      .to match([include(name: "ProjectsController#show", spans: include(include(name: "SQL Issue Load")))])
  end
end
