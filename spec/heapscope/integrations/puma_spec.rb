# frozen_string_literal: true

RSpec.describe "HeapScope::Middleware under Puma", :native_gems do
  let(:rackup) { "spec/heapscope/integrations/fixtures/app.ru" }

  def reports(puma, path) = puma.json_lines("reports.jsonl").select { |report| report[:path] == path }

  it "names what a request keeps, but not its env or response, and says that the counts are the process's" do
    with_puma(rackup) do |puma|
      expect(puma.get("/big").body.lines.size).to eq(5000)
      expect(puma.get("/leak?token=s3cret").body).to eq("kept")

      leak = reports(puma, "/leak").fetch(0)
      expect(leak).to include(kind: "rack_request", method: "GET", pid: puma.pid, kept: 3000, verdict: "leaking",
                              holders: include("KEPT"), limitations: include(/whole process's/))
      expect(leak[:json]).not_to include("s3cret")
      expect(reports(puma, "/big")).to match([include(verdict: "healthy")])
    end
  end

  it "passes errors and hijacks through, and survives on_report" do
    with_puma(rackup) do |puma|
      expect(puma.get("/raise").code).to eq("500")
      expect(puma.get("/hijack").body).to eq("raw")
      puma.await("the hijack's report") { reports(puma, "/hijack").any? }
      puma.await("a sampled request") { puma.get("/bad-callback").value || puma.output.include?("on_report failed") }

      expect(puma.output).to include("the app broke", "[heapscope] on_report failed: RuntimeError at ")
    end
  end

  it "leaves a streaming body to the server, and samples one request at a time" do
    with_puma(rackup) do |puma|
      stream = Thread.new { puma.get("/stream").body }
      puma.await("a report while the body is unfinished") { reports(puma, "/stream").any? }
      puma.get("/open")
      expect(stream.value).to eq("first,opened")

      waiting = Thread.new { puma.get("/wait").body }
      puma.await_output("waiting")
      expect { puma.get("/open") && waiting.join }.not_to(change { reports(puma, "/open").size })
      expect(reports(puma, "/wait").size).to eq(1)
    end
  end

  it "reports from each worker of a cluster" do
    with_puma(rackup, workers: 2, threads: 1) do |puma|
      served = []
      puma.await("both workers to answer") do
        served.concat(Array.new(4) { Thread.new { Integer(puma.get("/").body) } }.map(&:value)).uniq.size == 2
      end

      expect(reports(puma, "/").map { |report| report[:pid] }.tally).to eq(served.tally)
      expect(served).not_to include(puma.pid)
    end
  end
end
