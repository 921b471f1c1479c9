# frozen_string_literal: true

RSpec.describe "HeapScope::Rails", :native_gems do
  def in_shop(before_boot, source)
    ruby_json(<<~RUBY, env: { "RAILS_ENV" => "production" })
      require "./examples/shop/config/application"
      require "heapscope/rails"
      #{before_boot}
      require "./examples/shop/config/environment"
      def get(path) = Rack::MockRequest.new(Rails.application).get(path).status
      puts JSON.generate(begin; #{source}; end)
    RUBY
  end

  it "installs the middleware before boot, and refuses afterwards" do
    result = in_shop("$seen = []; HeapScope::Rails.install_middleware!(sample_rate: 1, on_report: $seen.method(:push))",
                     <<~RUBY)
                       late = (HeapScope::Rails.install_middleware! rescue $!)
                       { status: get("/posts?page=2"), paths: $seen.map { _1.metadata[:path] }, late: late.inspect }
                     RUBY
    expect(result).to include(status: 200, paths: ["/posts"], late: /ConfigurationError.*in an initializer/)
  end

  it "refuses in after_initialize, when the middleware is built and the app is not yet initialized" do
    late = "Rails.configuration.after_initialize { $late = (HeapScope::Rails.install_middleware! rescue $!) }"

    expect(in_shop(late, "$late.inspect")).to match(/ConfigurationError.*in an initializer/)
  end

  it "finds no leak in what Rails keeps until a request's body is closed" do
    result = in_shop(<<~SETUP, <<~RUBY)
      HeapScope::Rails.install_middleware!(sample_rate: 1, force_gc: true, on_report: ->(report) { $report = report })
    SETUP
      Current = Class.new(ActiveSupport::CurrentAttributes) { attribute :rows }
      PostsController.before_action { Current.rows = Array.new(5000) { Object.new } }
      series = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 5000) SELECT i FROM n"
      PostsController.before_action { Post.connection.select_all(series) }
      2.times { get("/posts") }
      { verdict: $report.verdict, gained: $report.diff.heap_live_delta }
    RUBY
    expect(result).to include(verdict: "healthy", gained: be >= 10_000)
  end

  it "measures requests and actions, and counts the records that are still held" do
    result = in_shop("", <<~RUBY)
      $posts = []
      before = HeapScope::Rails.activerecord_population.fetch("Post", 0)
      hunt = HeapScope::Rails.request_retention(label: "list", cycles: 5) { $posts << Post.first }
      action = HeapScope::Rails.measure_action(controller: PostsController, action: :show) { $posts << Post.first }
      50.times { Post.first }
      { holders: hunt.holders.map(&:path), hunt: hunt.metadata, action: action.metadata,
        kept: action.retained_count_for(Post), held: HeapScope::Rails.activerecord_population["Post"] - before,
        warned: HeapScope::Rails.warn_if_autoloading! }
    RUBY
    expect(result).to include(holders: include("$posts"), hunt: include(label: "list", cycles: 5), kept: 1, held: 6,
                              action: include(controller: "PostsController", action: "show"), warned: false)
  end

  it "warns when code loads on first use" do
    result = in_shop("Shop::Application.config.eager_load = false", <<~RUBY)
      HeapScope.config.logger = Logger.new(log = StringIO.new)
      { warned: HeapScope::Rails.warn_if_autoloading!, log: log.string }
    RUBY
    expect(result).to include(warned: true, log: /eager_load is off/)
  end

  it "does nothing without Rails" do
    result = run_ruby(<<~RUBY).check!
      require "heapscope/rails"
      p %i[install_middleware! activerecord_population warn_if_autoloading!].map { HeapScope::Rails.public_send(_1) }
    RUBY
    expect(result).to have_attributes(stdout: "[false, {}, false]\n", stderr: /no Rails application/)
  end
end
