# frozen_string_literal: true

require "net/http"
require "tmpdir"

module Bench
  # Redmine in three preloaded Puma workers of three threads, measured as a person would without heapscope.
  class Cluster
    PATHS = %w[/ /projects/demo /projects/demo/issues?page={1..4} /issues/{1..200} /issues/{1..200}.json
               /projects/demo/wiki /projects/demo/activity /issues.json?limit={1..100} /issues.csv
               /projects/demo/issues/gantt?months={1..3} /search?q={1..300} /news].freeze
    CONFIG = <<~'RUBY'
      bind "tcp://127.0.0.1:#{ENV.fetch("PORT")}"
      environment "production"
      workers 3
      threads 3, 3
      preload_app!
    RUBY

    attr_reader :home

    def initialize
      @home = ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }
      system(RbConfig.ruby, File.join(__dir__, "drive.rb"), exception: true) # It seeds the database.
    end

    def app = File.join(@home, "redmine")

    # `code` is added to its puma.rb.
    def command(code = "")
      config = File.join(@home, "puma.rb").tap { File.write(_1, CONFIG + code) }
      [RbConfig.ruby, "-rbundler/setup", "-S", "puma", "-C", config]
    end

    # The KB of PSS after that many requests, and the CPU seconds for the last two thirds of them.
    def measure(env, code, requests)
      port = TCPServer.open("127.0.0.1", 0) { _1.addr[1] }
      pid = spawn({ "PORT" => port.to_s, **env }, *command(code), chdir: app, %i[out err] => File::NULL)
      await(port)
      random = Random.new(7)
      serve(port, requests / 3, random)
      before = cpu_seconds(pid)
      serve(port, requests * 2 / 3, random)
      [family(pid).sum { File.read("/proc/#{_1}/smaps_rollup")[/^Pss: +(\d+)/, 1].to_i }, cpu_seconds(pid) - before]
    ensure
      Process.wait(pid) if pid && Process.kill(:TERM, pid)
    end

    private

    def family(pid) = [pid, *`pgrep -P #{pid}`.split]
    def ticks(pid) = File.read("/proc/#{pid}/stat").split(") ").last.split[11, 2].sum(&:to_i)
    def cpu_seconds(pid) = family(pid).sum { ticks(_1) } / 100.0

    def await(port, tries = 600)
      get(port, "/")
    rescue Errno::ECONNREFUSED
      (tries -= 1).positive? ? sleep(0.1) && retry : raise
    end

    def get(port, path)
      status = Net::HTTP.start("127.0.0.1", port, nil) { _1.get(path, "Host" => "localhost").code }
      raise "#{path} answered #{status}" if status.to_i >= 400
    end

    def serve(port, count, random)
      paths = PATHS.cycle.first(count).map { |path| path.sub(/\{1..\d+\}/) { random.rand(1.._1[4..].to_i) } }
      waiting = Queue.new(paths.shuffle(random:)).close
      Array.new(9) { Thread.new { while (path = waiting.pop) do get(port, path) end } }.each(&:join)
    end
  end
end
