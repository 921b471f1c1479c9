# frozen_string_literal: true

RSpec.describe "HeapScope::Traces::SidekiqMiddleware under Sidekiq", :native_gems do
  it "is added by the Rails setting, and counts each job once under its own class" do
    with_redis do |redis|
      with_sidekiq("spec/heapscope/integrations/fixtures/traced_jobs.rb", redis:, concurrency: 1) do |sidekiq|
        traces = sidekiq.await("the last job") { sidekiq.json_lines("traces.jsonl").first }

        expect(traces).to match(PlainJob: { requests: 2, spans: { work: be_within(2).of(3000) } },
                                FailingJob: include(requests: 1), WrappedJob: include(requests: 1))
        expect(sidekiq.output).to include("the job broke")
      end
    end
  end

  it "reaches a capsule that has middleware of its own" do
    skip "needs Sidekiq 7" if Gem::Specification.find_by_name("sidekiq").version < Gem::Version.new("7")

    expect(ruby_json(<<~RUBY)).to eq(%w[Own Late].map { |name| ["HeapScope::Traces::SidekiqMiddleware", name] })
      require "sidekiq/cli"
      require "./examples/shop/config/application"
      require "heapscope/railtie"
      Own, Late = Class.new, Class.new
      config = Sidekiq.default_configuration
      capsules = [config.capsule("own") { _1.server_middleware.add(Own) }, config.capsule("plain") {}]
      Rails.configuration.heapscope.traces = true
      require "./examples/shop/config/environment"
      config.server_middleware.add(Late)
      puts JSON.generate(capsules.map { |capsule| capsule.server_middleware.map { _1.klass.name }.grep_v(/\\ASidekiq/) })
    RUBY
  end
end
