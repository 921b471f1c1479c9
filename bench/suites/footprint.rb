# frozen_string_literal: true

require "net/http"
require "socket"
require "tmpdir"

root = File.expand_path("../..", __dir__)
ruby = [RbConfig.ruby, "-I", "#{root}/lib"]
workers = 3
requests = 450

redmine = { rackup: "spec/redmine/fixtures/production.ru", env: { "SEED" => "3", "REQUESTS" => requests.to_s } }
plain = { **redmine, env: { **redmine[:env], "PLAIN" => "1" }, attach: true }
shop = { rackup: "examples/shop/config.ru", attach: true,
         env: { "DATABASE_URL" => "sqlite3:%<dir>s/shop.db?pool=5&timeout=9000", "RUBY_YJIT_ENABLE" => "1" } }
jemalloc = ->(app) { { **app, env: { **app[:env], "LD_PRELOAD" => "libjemalloc.so.2" } } }
redmines = { "Redmine" => redmine, "Redmine, attached, jemalloc" => jemalloc[plain],
             "Redmine, not preloaded" => { **redmine, preload: false } }
shops = { "shop, attached" => shop, "shop, attached, jemalloc" => jemalloc[shop] }

# Redmine writes its own requests out as it boots.
traffic = lambda do |port, list|
  listed = File.exist?(list) && File.readlines(list).map { JSON.parse(_1).values_at("path", "locale") }
  queue = Queue.new(listed || (%w[/posts /posts/1].product(["en"]) * requests)).close
  clients = Array.new(2 * workers) do
    Thread.new do
      while (path, locale = queue.pop)
        code = Net::HTTP.start("127.0.0.1", port, nil) { _1.get(path, "Accept-Language" => locale) }.code
        abort "#{path} answered #{code}" unless %w[200 404].include?(code)
      end
    end
  end
  clients.each(&:join)
end

# Yields the pid of a Puma master whose workers have served their requests.
cluster = lambda do |dir, rackup:, env:, preload: true, **, &block|
  port = TCPServer.open("127.0.0.1", 0) { _1.addr[1] }
  File.write(config = "#{dir}/puma.rb", "preload_app!(#{preload})\nworker_timeout 600\n")
  command = [*ruby, "-S", "puma", "-C", config, "-e", "production", "-b", "tcp://127.0.0.1:#{port}", "-t", "3:3",
             "-w", workers.to_s, "#{root}/#{rackup}"]
  IO.popen(env.transform_values { _1.sub("%<dir>s", dir) }, command, chdir: dir) do |puma|
    abort "Puma did not start" if puma.each_line.lazy.grep(/Worker \d+ .* booted/).first(workers).size < workers
    traffic.call(port, "#{dir}/requests.jsonl")
    block.call(puma.pid)
  ensure
    Process.kill(:TERM, puma.pid)
    puma.read
  end
end

private_bytes = lambda do |master|
  Dir["/proc/#{master}/task/*/children"].flat_map { File.read(_1).split.map(&:to_i) }.to_h do |pid|
    [pid, File.read("/proc/#{pid}/smaps_rollup").scan(/^Private_\w+: +(\d+)/).sum { _1.first.to_i << 10 }]
  end
end

# Each worker's parts, and the private bytes that the kernel gave just before.
split = lambda do |master, attach|
  sleep 3 # A worker still grows for a moment after its last response.
  kernel = private_bytes.call(master)
  answer = IO.popen([*ruby, "#{root}/exe/heapscope", "memory", master.to_s, "--json", *("--attach" if attach)], &:read)
  parts = JSON.parse(answer, symbolize_names: true)[:processes].to_h { _1.values_at(:pid, :parts) }
  kernel.map { |pid, bytes| [parts.fetch(pid), bytes] }
end

report do
  apps = shops
  each_workload([:redmine]) { apps = redmines.merge(shops) }
  apps.each do |name, app|
    found = Dir.mktmpdir { |dir| cluster.call(dir, **app) { |master| split.call(master, app[:attach]) } }
    detail = "the worst of #{workers} workers, of #{found.map { _2 >> 20 }.minmax.uniq.join(" to ")} MB"
    other = found.map { |parts, bytes| 100.0 * parts[:other] / bytes }.max
    error = found.map { |parts, bytes| 100.0 * (parts.values.sum - bytes).abs / bytes }.max
    check("#{name}: under no heading, %", other, target: 10, detail:)
    check "#{name}: off smaps_rollup, %", error, target: 2
  end
end
