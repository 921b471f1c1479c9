# frozen_string_literal: true

require "fileutils"

RSpec.describe "traces from real servers", :native_gems do
  include TraceFiles

  let(:dir) { Dir.mktmpdir("heapscope-traces") }
  let(:large) { %(a "large"; \\one\nhere) }

  after { FileUtils.rm_rf(dir) }

  def with_app(folder = dir, window:, workers: 2, &block)
    env = { "TRACE_DIR" => folder, "HEAPSCOPE_TRACE_WINDOW" => window.to_s }
    with_puma("spec/heapscope/traces/fixtures/app.ru", workers:, threads: 4, env:, &block)
  end

  # The pid of the worker that answered each request.
  def send_load(puma, path, count)
    Array.new(8) { Thread.new { Array.new(count / 8) { Integer(puma.get(path).body) } } }.flat_map(&:value)
  end

  def counted(puma, path = "/metrics") = samples(puma.get(path).body, :requests).fetch("small", 0)

  it "has every request after a clean stop, and counters that never fell" do
    scrapes = []
    with_app(window: 0.05) do |puma|
      load = Thread.new { send_load(puma, "/small?100", 800) }
      scrapes << counted(puma) while load.alive?
      puma.await("the counters") { counted(puma, "/instance") == load.value.size }
      send_load(puma, "/small?100", 80)
    end
    expect(scrapes).to eq(scrapes.sort)
    expect(requests_in(dir)).to eq("small" => 880, "boot" => 1)
  end

  it "loses only the unwritten window of a worker that is killed" do
    with_app(window: 0.05) do |puma|
      send_load(puma, "/small?1", 80)
      puma.await("the windows") { counted(puma) == 80 }
      Process.kill(:KILL, Integer(puma.get("/large?1").body))
      puma.await_output(/Worker \d+ .* booted/, times: 3)
      expect(counted(puma)).to eq(80)
      send_load(puma, "/small?1", 40)
    end
    expect(requests_in(dir)["small"]).to eq(120)
  end

  it "has exactly the other workers' requests when a killed one wrote no window" do
    survived = with_app(window: 3600) do |puma|
      pids = []
      puma.await("both workers") { pids.concat(send_load(puma, "/small?1", 40)).uniq.size == 2 }
      Process.kill(:KILL, pids.first)
      puma.await_output(/Worker \d+ .* booted/, times: 3)
      pids.size - pids.count(pids.first)
    end
    expect(requests_in(dir)).to eq("small" => survived, "boot" => 1)
  end

  it "has the memory gauges of both workers in every scrape, until one is killed" do
    with_app(window: 0.05) do |puma|
      gauged = -> { puma.get("/metrics").body.scan(/^heapscope_rss_bytes.*pid="(\d+)"/).flatten.map(&:to_i) }
      pids = []
      puma.await("both workers") { pids.concat(send_load(puma, "/small?1", 40)).uniq!&.size == 2 }
      puma.await("their gauges") { (pids - gauged.call).empty? }
      expect(Array.new(10) { gauged.call }).to all(include(*pids))
      Process.kill(:KILL, pids.first)
      puma.await_output(/Worker \d+ .* booted/, times: 3)
      expect(gauged.call & pids).to eq([pids.last])
    end
  end

  describe "in Prometheus" do
    let(:queries) { File.read("#{Subprocess::ROOT}/docs/traces.md").scan(/```promql\n(.*?)```/m).flatten }

    def with_prometheus(servers)
      targets = servers.map { |server| "#{Servers::HOST}:#{server.port}" }
      File.write(config = "#{dir}/prometheus.yml",
                 JSON.generate(global: { scrape_interval: "250ms" },
                               scrape_configs: [{ job_name: "app", static_configs: [{ targets: }] }]))
      port = free_port
      with_server(["prometheus", "--config.file=#{config}", "--storage.tsdb.path=data",
                   "--web.listen-address=#{Servers::HOST}:#{port}"], port:) do |prometheus|
        prometheus.await_output("Server is ready")
        prometheus.await("both scrapes") { ask(prometheus, "sum(up)")[nil] == 2 }
        yield prometheus
      end
    end

    def ask(prometheus, query)
      answer = JSON.parse(prometheus.get("/api/v1/query?#{URI.encode_www_form(query:)}").body)
      answer.fetch("data")["result"].to_h { |row| [row["metric"]["endpoint"], Float(row["value"].last)] }
    end

    { "each has a folder" => %w[one two], "they share a folder" => %w[one one] }.each do |layout, (first, second)|
      it "gives two servers' combined allocations by the manual's query when #{layout}" do
        with_app("#{dir}/#{first}", window: 0.05) do |one|
          with_app("#{dir}/#{second}", window: 0.05) do |two|
            { one => [16, 8], two => [24, 16] }.each do |puma, (small, big)|
              send_load(puma, "/small?100", small)
              send_load(puma, "/large?5000", big)
            end
            with_prometheus([one, two]) do |prometheus|
              requests = queries.first.sub("allocations", "requests")
              prometheus.await("every request") { ask(prometheus, requests).values.sum >= 66 }
              expect(ask(prometheus, queries.first)).to include("small" => 40 * 100, large => 24 * 5000)
              send_load(one, "/large?5000", 80)
              prometheus.await("a rate") { ask(prometheus, queries.last)[large]&.positive? }
            end
            File.write(text = "#{dir}/scrape.txt", one.get("/metrics").body)
            run_command("sh", "-c", 'promtool check metrics <"$0"', text).check!
          end
        end
      end
    end
  end
end
