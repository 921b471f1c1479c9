# frozen_string_literal: true

require "logger"
require "stringio"
require "heapscope/middleware"

RSpec.describe "What may be the app's data" do
  let(:log) { StringIO.new }
  let(:env) { { "REQUEST_METHOD" => "GET", "PATH_INFO" => "/password_resets/hunter2/edit", "SCRIPT_NAME" => "" } }

  before { HeapScope.config.logger = Logger.new(log) }

  def endpoint(env, &app)
    HeapScope::Traces::Middleware.new(->(given) { app.call(given).then { [200, {}, []] } }).call(env)
    env["heapscope.route"].name(env, [200])
  end

  it "is in neither the middleware's warning nor its report" do
    result = run_ruby(<<~RUBY).check!
      require "heapscope/middleware"
      $0 = "worker: #{env["PATH_INFO"]}"
      app = ->(_) { [200, {}, []].tap { ($kept ||= []).concat(Array.new(5000) { Object.new }) } }
      [nil, ->(report) { puts report.metadata.values_at(:endpoint, :path), report.to_json }].each do |on_report|
        HeapScope::Middleware.new(app, sample_rate: 1, force_gc: true, on_report:).call(#{env})
      end
    RUBY

    expect(result.stderr).to include("GET /password_resets/*/*: HS0").and(satisfy { !_1.include?("hunter2") })
    expect(result.stdout).to start_with("GET /password_resets/*/*\n/password_resets/*/*\n{")
    expect(result.stdout).not_to include("hunter2")
  end

  it "is in no path that Rails has routed, which keeps the route's own words", :native_gems do
    paths = ruby_json(<<~RUBY)
      %w[logger rails action_controller/railtie heapscope/middleware].each { require _1 }
      paths = []
      app = Class.new(Rails::Application) do
        config.eager_load = false
        config.logger = Logger.new(nil)
        config.secret_key_base = "x"
        config.hosts.clear
        config.middleware.insert 0, HeapScope::Middleware, sample_rate: 1, on_report: -> { paths << _1.metadata[:path] }
      end.tap(&:initialize!)
      class PagesController < ActionController::Base; def show = head(:ok); end
      app.routes.draw { ["/resets/:token/edit", "/files/*rest", "/:user/feed"].each { get _1 => "pages#show" } }
      %w[/resets/bob/edit /files/bob/notes /bob/feed.json /bob].each { app.call(Rack::MockRequest.env_for(_1)) }
      puts JSON.generate(paths)
    RUBY

    expect(paths).to match(["/resets/*/edit", "/files/*/*", "/*/feed.json", "/*"])
  end

  [RuntimeError, ArgumentError, Errno::ENOENT].each do |type|
    it "is not logged from a #{type} in name: or on_report" do
      failing = ->(_) { raise type, "hunter2" }
      app = ->(_) { [200, {}, []] }
      HeapScope::Traces::Middleware.new(app, name: failing).call(env)
      HeapScope::Middleware.new(app, sample_rate: 1, on_report: failing).call(env)

      expect(log.string.lines).to match([/The name: of Traces::Middleware failed/, /on_report failed/])
      expect(log.string).not_to include("hunter2")
    end
  end

  it "is in no endpoint when middleware has moved it to SCRIPT_NAME" do
    env["PATH_INFO"] = "/acme/posts"

    expect(endpoint(env) { _1.merge!("SCRIPT_NAME" => "/acme", "PATH_INFO" => "/posts") }).to eq("GET /*/*")
  end

  it "is in no label when Rails has mounted an app at a parameter", :native_gems do
    labels = ruby_json(<<~RUBY)
      %w[logger rails action_controller/railtie heapscope/railtie].each { require _1 }
      app = Class.new(Rails::Application) do
        config.eager_load = false
        config.logger = Logger.new(nil)
        config.secret_key_base = "x"
        config.hosts.clear
        config.heapscope.traces = true
      end.tap(&:initialize!)
      inner = ->(_) { [200, {}, []] }
      app.routes.draw { ["/status", "/shop-:tenant", "/api/:tenant", "/:tenant"].each { mount inner, at: _1 } }
      %w[/status/1 /shop-acme/1 /api/acme/1 /acme/1 /acme].each { Rack::MockRequest.new(app).get(_1) }
      puts JSON.generate(HeapScope.traces.export(:prometheus).scan(/endpoint="(.*?)"/).flatten.uniq)
    RUBY

    expect(labels).to include(start_with("GET /status")).and all(satisfy { !_1.include?("acme") })
  end

  it "is in no report, path or saved heap as a thread's key, and stays in the inventory" do
    result = ruby_json(<<~'RUBY')
      require "stringio"
      require "tempfile"
      require "zlib"
      %w[bob eve].each { Thread.current[:"user #{_1}@example.com"] = ["x" * 10_000] }
      Thread.current.thread_variable_set(:"cart:bob@example.com", [])
      Fiber[:"to bob@example.com"] = [] if Fiber.respond_to?(:[]=)
      $fiber = Fiber.new { Thread.current[:"of bob@example.com"] = []; Fiber.yield }.tap(&:resume)
      Thread.current[:"Shop::Cart.current"] = []
      healthy = HeapScope.retention_test(cycles: 5) { nil }
      leaking = HeapScope.retention_test(cycles: 5) do
        200.times { Thread.current[:"user bob@example.com"] << Object.new }
      end
      saved = Tempfile.create { |file| Zlib::GzipReader.zcat(StringIO.new(File.binread(HeapScope::Heap.capture.save(file.path), nil, 14))) }
      puts JSON.generate(
        shown: [healthy.to_json, leaking.to_json, saved, HeapScope.why(Thread.current[:"user eve@example.com"]).to_s]
          .map { _1.b.include?("example.com") },
        keys: healthy.thread_locals.first[:keys], holders: leaking.holders.map(&:path),
        blocks: healthy.closures.map { _1[:allocation] } + HeapScope::Closures.inventory.map { _1[:allocation] },
        inventory: HeapScope::Graph.new.thread_local_inventory.first[:keys].keys
      )
    RUBY

    expect(result).to include(shown: [false] * 4, holders: ["Thread.main[:user *]"])
    expect(result[:keys]).to include(":Shop::Cart.current": anything, ":*": include(retained_bytes: be > 20_000))
    expect(result[:inventory]).to include(":user bob@example.com", ":user eve@example.com")
    expect(result[:blocks].compact).to be_any.and all(satisfy { !_1.include?("lib/heapscope/") })
  end

  it "can be marshalled in a traced request, with the locals and the env", :vm do
    HeapScope.config.trace_rate = 1.0
    copies = Thread.new do
      app = lambda do |given|
        thread = Thread.current
        locals = thread.keys.to_h { [_1, thread[_1]] }
        [locals, thread.thread_variables.map { thread.thread_variable_get(_1) }, given].map { Marshal.dump(_1) }
        Marshal.load(Marshal.dump(locals)).each { |key, value| thread[key] = value }
        HeapScope.trace("marshalled span") { [200, {}, [locals.values]] }
      end
      HeapScope::Traces::Middleware.new(app).call(env).last.first
    end.value

    expect(copies).to match([Integer])
    expect(HeapScope.traces["marshalled span"]).to be_nil
  end
end
