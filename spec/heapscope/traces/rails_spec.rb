# frozen_string_literal: true

RSpec.describe "config.heapscope.traces", :native_gems do
  def in_shop(source, config: "config.heapscope.traces = true")
    ruby_json(<<~RUBY, env: { "RAILS_ENV" => "production" })
      require "./examples/shop/config/application"
      require "heapscope/railtie"
      Rails.application.configure { config.heapscope.trace_rate = 1.0; #{config} }
      require "./examples/shop/config/environment"
      def get(path) = Rack::MockRequest.new(Rails.application).get(path).status
      def counts = HeapScope.traces.endpoints.to_h { [_1.name, _1.requests] }
      def tree(spans) = spans.flat_map { |span| [span.name, *tree(span.children).map { "\#{span.name} > \#{_1}" }] }
      def spans(name) = tree(HeapScope.traces[name].spans)
      puts JSON.generate(begin; #{source}; end)
    RUBY
  end

  it "changes nothing while it is off" do
    expect(in_shop('get("/posts"); [counts, Rails.application.middleware.map(&:name).grep(/HeapScope/)]', config: ""))
      .to eq([{}, []])
  end

  it "can be set in config/initializers" do
    Dir.mktmpdir do |dir|
      File.write(File.join(dir, "traces.rb"), "Rails.application.config.heapscope.traces = true")
      expect(in_shop('get("/posts"); counts', config: "config.paths['config/initializers'] << #{dir.inspect}"))
        .to eq("PostsController#index": 1)
    end
  end

  it "changes no subscriber once it has booted, whatever is traced or started" do
    result = in_shop(<<~RUBY)
      get("/posts")
      changes = []
      ActiveSupport::Notifications.notifier.singleton_class.prepend(Module.new do
        %i[subscribe unsubscribe].each { |name| define_method(name) { |*all, **keys| changes << name; super(*all, **keys) } }
      end)
      Dir.mktmpdir do |dir|
        HeapScope::Recorder.start(dir:)
        [0, 1, 0, 1].each { HeapScope.config.trace_rate = _1; get("/posts"); AnnouncePostJob.perform_now(1) }
        HeapScope::Recorder.stop
      end
      [changes, HeapScope.traces["PostsController#index"].traced_requests, spans("PostsController#index").size > 4]
    RUBY

    expect(result).to eq([[], 3, true])
  end

  it "wants no event of an untraced request, where Rails asks", if: RUBY_VERSION < "3.3" do
    result = in_shop(<<~RUBY)
      listening = -> { ActiveSupport::Notifications.notifier.listening?("cache_anything.active_support") }
      [Rails.gem_version < Gem::Version.new("7.1"), listening.call, HeapScope.trace("a", &listening)]
    RUBY

    expect(result.drop(1)).to eq([result.first, true])
  end

  it "nests the action, layout, view, queries and records" do
    view = "PostsController#index > layout app/views/layouts/application.html.erb > view app/views/posts/index.html.erb"
    inside = ["SQL Post Load", "instantiate Post", "collection app/views/posts/_post.html.erb"]

    expect(in_shop('get("/posts"); spans("PostsController#index")')).to include(*inside.map { "#{view} > #{_1}" })
  end

  it "folds an N+1, sets cached queries apart, and holds no value, key or file name" do
    result = in_shop(<<~RUBY)
      File.write(upload = File.join(Dir.mktmpdir, "s3cret.txt"), "")
      PostsController.before_action do
        [1, 2, 3, 3].each { |id| Post.where(id:).where("title != 's3cret'").to_a }
        Rails.cache.fetch("s3cret") { render_to_string(partial: "post", object: Post.new(id: 1)) }
        render file: upload
      end
      status = get("/posts?q=s3cret")
      FileUtils.rm_r(File.dirname(upload))
      { status:, calls: HeapScope.traces.endpoints[0].spans[0].children.to_h { [_1.name, _1.calls] },
        spans: spans("PostsController#index").join("\n") }
    RUBY
    expect(result).to include(status: 200, calls: include("SQL Post Load": 3, "SQL Post Load (cached)": 1))
    expect(result[:spans]).to include("cache read", "cache generate > partial app/views/posts/_post.html.erb", "(file)")
    expect(result[:spans]).not_to include("s3cret")
  end

  it "names a failed request for its action and not for the error page, traced or not" do
    result = in_shop(<<~RUBY, config: <<~CONFIG)
      class ErrorsController < ActionController::Base
        def show = head(request.path_info.delete("/").to_i)
      end
      statuses = [1.0, 0.0].flat_map { HeapScope.config.trace_rate = _1; [get("/posts/0"), get("/alice")] }
      { statuses:, counts: }
    RUBY
      config.heapscope.traces = true
      config.exceptions_app = ->(env) { ErrorsController.action(:show).call(env) }
    CONFIG
    expect(result).to eq(statuses: [404] * 4, counts: { "PostsController#show": 2, "(no route)": 2 })
  end

  it "makes a job an endpoint, or a span when a request runs it" do
    result = in_shop(<<~RUBY)
      AnnouncePostJob.perform_now(1)
      PostsController.before_action { AnnouncePostJob.perform_later(2) }
      get("/posts")
      { counts:, spans: spans("PostsController#index") }
    RUBY
    expect(result).to match(counts: { AnnouncePostJob: 1, "PostsController#index": 1 },
                            spans: include("PostsController#index > AnnouncePostJob > SQL Post Update"))
  end

  { "before" => "ActiveSupport.on_load(:active_job)", "after" => "config.after_initialize" }.each do |order, hook|
    it "traces a job whose perform_now another gem wraps by an alias, #{order} heapscope" do
      result = in_shop("AnnouncePostJob.perform_now(1); { wrapped: $wrapped, counts: }", config: <<~RUBY)
        config.heapscope.traces = true
        #{hook} do
          ActiveJob::Base.alias_method(:bare_perform_now, :perform_now)
          ActiveJob::Base.define_method(:perform_now) { $wrapped = $wrapped.to_i + 1; bare_perform_now }
        end
      RUBY
      expect(result).to eq(wrapped: 1, counts: { AnnouncePostJob: 1 })
    end
  end

  it "names a live action, and leaves live, streamed and sent bodies valid" do
    result = in_shop(<<~RUBY)
      class FeedsController < ActionController::Base
        include ActionController::Live
        def show = (%w[a b].each { response.stream.write(_1) }; response.stream.close)
      end
      class FilesController < ActionController::Base
        def show = send_file("Rakefile")
        def index = (self.response_body = %w[c d].each)
      end
      Rails.application.routes.draw { get "feed" => "feeds#show"; get "file" => "files#show"; get "files" => "files#index" }
      client = Rack::MockRequest.new(Rack::Lint.new(Rails.application))
      { bodies: %w[/feed /file /files].map { client.get(_1).body }, counts: }
    RUBY
    expect(result).to eq(bodies: ["ab", File.read(File.join(Subprocess::ROOT, "Rakefile")), "cd"],
                         counts: { "FeedsController#show": 1, "FilesController#show": 1, "FilesController#index": 1 })
  end

  it "charges a live action and a streamed body to their requests, also on a thread of a pool", :hook do
    result = in_shop(<<~RUBY)
      JOBS = Queue.new
      Thread.new { loop { JOBS.pop.call } }
      class FeedsController < ActionController::Base
        include ActionController::Live
        def show = (response.stream.write("a"); 50_000.times { Object.new }; response.stream.close)
      end
      class PoolsController < FeedsController
        private def new_controller_thread(&work) = JOBS << work
      end
      class RowsController < ActionController::Base
        def show
          headers["Last-Modified"] = "0"
          self.response_body = Enumerator.new { |out| 50_000.times { Object.new }; out << "a" }
        end
      end
      Rails.application.routes.draw { %w[feeds pools rows].each { |name| get name => "\#{name}#show" } }
      4.times { %w[/feeds /pools /rows].each { get(_1) } }
      HeapScope.traces.endpoints.map { [_1.requests, _1.allocations[:p50], _1.spans.map(&:name) == [_1.name]] }
    RUBY
    expect(result).to match([[4, be_between(49_000, 55_000), true]] * 3)
  end

  it "keeps the app's middleware from caching the dashboard, or blocking its script" do
    result = in_shop(<<~RUBY, config: "config.content_security_policy { _1.default_src :self }")
      Rails.application.routes.draw { mount HeapScope::Traces::Dashboard, at: "/heapscope" }
      status, headers, = Rails.application.call(Rack::MockRequest.env_for("/heapscope"))
      values = %w[cache-control content-security-policy].map { |name| headers.select { |key, _| key.casecmp?(name) }.values }
      [status, *values]
    RUBY
    expect(result).to eq([200, ["no-store"], ["frame-ancestors 'self'"]])
  end

  it "keeps tracing through code reloading, and holds no old class" do
    off, on = [false, true].map do |traces|
      in_shop(<<~RUBY, config: "config.heapscope.traces = #{traces}; config.cache_classes = false")
        classes = ObjectSpace::WeakMap.new
        6.times do |index|
          Rails.application.reloader.reload!
          load "./examples/shop/db/schema.rb" unless Post.table_exists?
          raise "the page failed" unless get("/posts") == 200
          AnnouncePostJob.perform_now(Post.create!(title: "a", body: "b").id)
          [PostsController, AnnouncePostJob, Post].each { classes[_1] = index }
          GC.start
        end
        { alive: classes.keys.size, counts:, calls: HeapScope.traces["PostsController#index"]&.spans&.map(&:calls) }
      RUBY
    end
    expect(off[:alive]).to be < 18
    expect(on).to match(alive: be <= off[:alive], calls: [1],
                        counts: { "PostsController#index": 6, AnnouncePostJob: 6 })
  end
end
