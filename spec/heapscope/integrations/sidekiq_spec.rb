# frozen_string_literal: true

RSpec.describe "HeapScope::SidekiqMiddleware under Sidekiq", :native_gems do
  it "runs each job once, names what a job keeps, and fails only the job that raised" do
    with_redis do |redis|
      with_sidekiq("spec/heapscope/integrations/fixtures/jobs.rb", redis:, concurrency: 1) do |sidekiq|
        leak = sidekiq.await("the last job") { sidekiq.json_lines("reports.jsonl").find { _1[:worker] == "LeakyJob" } }
        runs = sidekiq.json_lines("runs.jsonl")

        expect(runs.map { |run| run[:job] }).to eq(%w[BadCallbackJob FailingJob Job LeakyJob])
        expect(leak).to include(kind: "sidekiq_job", queue: "default", jid: runs.last[:jid], pid: sidekiq.pid,
                                kept: 3000, holders: include("KEPT"), limitations: include(/whole process's/))
        expect(leak[:json]).not_to include("s3cret")
        expect(sidekiq.json_lines("deaths.jsonl")).to eq([{ job: "FailingJob", error: "the job broke" }])
        expect(sidekiq.output).to include("[heapscope] on_report failed: RuntimeError at ")
      end
    end
  end
end
