# frozen_string_literal: true

RSpec.describe "HeapScope::Traces::Middleware" do
  def with_rack(source)
    ruby_json(<<~RUBY)
      HeapScope.config.trace_rate = 1.0
      def wrap(**options, &app) = HeapScope::Traces::Middleware.new(app, **options)
      def env(path, method = "GET") = { "PATH_INFO" => path, "REQUEST_METHOD" => method }
      def counts = HeapScope.traces.endpoints.map { [_1.name, _1.requests] }.sort
      OK = [200, {}, ["ok"].freeze].freeze
      puts JSON.generate(begin; #{source}; end)
    RUBY
  end

  it "keeps ids, names and unknown methods out of an endpoint" do
    expected = { "GET /" => 1, "GET /*" => 2, "GET /api/v2/users/*/*" => 1, "GET /users/*" => 3, "OTHER /users" => 1 }
    expect(with_rack(<<~RUBY).to_h).to eq(expected)
      app = wrap { OK }
      ["/", "/users/1", "/users/alice", "/users/a@b.example", "/api/v2/users/7/bob", "/9f8e7d", "/\\xFF"].each { app.call(env(_1)) }
      app.call(env("/users", "S3CRET"))
      counts
    RUBY
  end

  it "prefers the framework's route, and makes unrouted 404s one endpoint" do
    expect(with_rack(<<~RUBY)).to eq([["(no route)", 2], ["GET /posts/:id", 1], ["PUT /carts/:id", 1]])
      %w[/one /two].each { |path| wrap { [404, {}, []] }.call(env(path)) }
      wrap { _1["sinatra.route"] = "GET /posts/:id"; [404, {}, []] }.call(env("/posts/1"))
      wrap { _1["grape.routing_args"] = { route_info: Struct.new(:origin).new("/carts/:id") }; OK }.call(env("/carts/1", "PUT"))
      counts
    RUBY
  end

  it "names a request for its Rails route, whether the env has the pattern or the route" do
    expect(with_rack(<<~RUBY)).to eq([["GET /files/:name", 2]])
      pattern = "/files/:name(.:format)"
      route = Struct.new(:path).new(Struct.new(:spec).new(pattern))
      wrap { _1["action_dispatch.route_uri_pattern"] = pattern; OK }.call(env("/files/a"))
      wrap { _1["action_dispatch.route"] = route; OK }.call(env("/files/b"))
      counts
    RUBY
  end

  it "takes a name from the app, and survives a callable that raises" do
    result = with_rack(<<~RUBY)
      require "logger"; require "stringio"
      HeapScope.config.logger = Logger.new(log = StringIO.new)
      app = wrap(name: ->(env) { { "/a" => :chosen, "/b" => nil }.fetch(env["PATH_INFO"]) }) { OK }
      { same: %w[/a /b /c].all? { app.call(env(_1)).equal?(OK) }, counts:, log: log.string }
    RUBY
    expect(result).to match(same: true, counts: [["GET /b", 1], ["GET /c", 1], ["chosen", 1]], log: /name:.*KeyError/)
  end

  it "passes an exception on, and still ends the trace" do
    expect(with_rack(<<~RUBY)).to eq(same: true, counts: [["GET /boom", 2]])
      error = IOError.new
      app = wrap { raise error }
      { same: Array.new(2) { (app.call(env("/boom")) rescue $!).equal?(error) }.all?, counts: }
    RUBY
  end

  it "counts a request once when it is installed twice, and none of its own objects", :hook do
    expect(with_rack(<<~RUBY)).to eq([["inner", 1, 1000]])
      inner = wrap(name: ->(env) { env["PATH_INFO"].delete("/") }) { 1000.times { Object.new }; OK }
      outer = HeapScope::Traces::Middleware.new(inner)
      %w[/warm /inner].each { outer.call(env(_1)) }
      [HeapScope.traces["inner"]].map { [_1.name, _1.requests, _1.allocations[:max]] }
    RUBY
  end

  it "counts the work under the measuring middleware, and not the measuring", :hook do
    expect(with_rack(<<~RUBY)).to all(be_within(2).of(1000)).and have_attributes(size: 2)
      require "heapscope/middleware"
      require "heapscope/sidekiq_middleware"
      options = { sample_rate: 1.0, on_report: ->(report) { report.to_text } }
      work = proc { 1000.times { Object.new }; OK }
      rack, sidekiq = HeapScope::Middleware.new(work, **options), HeapScope::SidekiqMiddleware.new(options)
      request, job = env("/"), {}
      { "rack" => -> { rack.call(request) }, "job" => -> { sidekiq.call(self, job, nil, &work) } }.map do |name, call|
        HeapScope.trace(name, &call)
        HeapScope.traces[name].allocations[:max]
      end
    RUBY
  end

  it "does not count the making of the dashboard and the metrics", :hook do
    expect(with_rack(<<~RUBY)).to eq([0, 0])
      [HeapScope::Traces::Dashboard, HeapScope::Traces::Metrics].map do |app|
        HeapScope::Traces::Middleware.new(app, name: ->(_) { app.name }).call(env("/"))
        HeapScope.traces[app.name].allocations[:max]
      end
    RUBY
  end

  it "refuses a name that cannot be called" do
    expect { HeapScope::Traces::Middleware.new(nil, name: "posts") }.to raise_error(ArgumentError, /name.*callable/)
  end
end
