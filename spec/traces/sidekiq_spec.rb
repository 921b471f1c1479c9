# frozen_string_literal: true

RSpec.describe "HeapScope::Traces::SidekiqMiddleware under Sidekiq", :native_gems do
  it "is added by the Rails setting, and counts each job once under its own class" do
    with_redis do |redis|
      with_sidekiq("spec/servers/fixtures/traced_jobs.rb", redis:, concurrency: 1) do |sidekiq|
        traces = sidekiq.await("the last job") { sidekiq.json_lines("traces.jsonl").first }

        expect(traces).to match(PlainJob: { requests: 2, spans: { work: be_within(2).of(3000) } },
                                FailingJob: include(requests: 1), WrappedJob: include(requests: 1))
        expect(sidekiq.output).to include("the job broke")
      end
    end
  end
end
