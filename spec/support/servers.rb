# frozen_string_literal: true

require "net/http"
require "socket"
require_relative "subprocess"

# Runs real servers on loopback for the length of a block, and stops them however it ends.
#
#   with_puma("spec/heapscope/integrations/fixtures/app.ru", workers: 2) { |puma| puma.get("/").body }
#   with_redis { |redis| with_sidekiq("jobs.rb", redis:) { |sidekiq| sidekiq.await_output("done") } }
module Servers
  HOST = "127.0.0.1"
  # Seconds. The limits are there to end a hang, not to check speed.
  WAIT_LIMIT = 60
  STOP_LIMIT = 20

  # A running server. `dir` is its working directory, which is removed when it stops.
  class Server
    attr_reader :port, :dir

    def initialize(command, env:, dir:, port:)
      @dir = dir
      @port = port
      @log = File.join(dir, "server.log")
      @waiter = Process.detach(spawn(env, *command, chdir: dir, %i[out err] => @log, in: File::NULL, pgroup: true))
    end

    def pid = @waiter.pid
    def output = File.read(@log, encoding: Encoding::UTF_8)
    def get(path) = Net::HTTP.start(HOST, port, nil, read_timeout: WAIT_LIMIT) { |http| http.get(path) }

    # The objects in a file of JSON lines that the server writes in its directory.
    def json_lines(name)
      path = File.join(dir, name)
      lines = File.exist?(path) ? File.readlines(path).select { |line| line.end_with?("\n") } : []
      lines.map { |line| JSON.parse(line, symbolize_names: true) }
    end

    # Polls until the block is truthy, and gives its value.
    def await(what)
      deadline = now + WAIT_LIMIT
      until (value = yield)
        raise Subprocess::Failure, "gave up waiting for #{what}\n#{output}" if now > deadline || !@waiter.alive?

        sleep 0.02
      end
      value
    end

    def await_output(text, times: 1) = await(text.inspect) { output.scan(text).size >= times }

    def stop
      signal(:TERM, pid) if @waiter.alive?
      signal(:KILL, -pid) unless @waiter.join(STOP_LIMIT)
      @waiter.join
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def signal(name, target)
      Process.kill(name, target)
    rescue Errno::ESRCH
      nil # It has just ended by itself.
    end
  end

  # With `workers`, the app is preloaded in the master and the block runs once all of them are up.
  def with_puma(rackup, threads: 4, workers: 0, env: {})
    port = free_port
    command = [*Subprocess::RUBY, "-S", "puma", "-C", "-", "-e", "production", "-b", "tcp://#{HOST}:#{port}",
               "-t", "#{threads}:#{threads}", "-w", workers.to_s, *("--preload" if workers.positive?),
               File.expand_path(rackup, Subprocess::ROOT)]
    with_server(command, env:, port:) do |puma|
      puma.await_output("Ctrl-C")
      puma.await_output(/Worker \d+ .* booted/, times: workers)
      yield puma
    end
  end

  def with_redis
    port = free_port
    with_server(["redis-server", "--bind", HOST, "--port", port.to_s, "--save", ""], port:) do |redis|
      redis.await_output(/ready to accept connections/i)
      yield redis
    end
  end

  # The block runs at once; await what the jobs write.
  def with_sidekiq(file, redis:, concurrency: 2, env: {}, &block)
    command = [*Subprocess::RUBY, "-S", "sidekiq", "-e", "production", "-c", concurrency.to_s, "-t", "1",
               "-r", File.expand_path(file, Subprocess::ROOT)]
    with_server(command, env: { "REDIS_URL" => "redis://#{HOST}:#{redis.port}", "REDIS_PROVIDER" => nil, **env },
                &block)
  end

  private

  def free_port = TCPServer.open(HOST, 0) { |socket| socket.addr[1] }

  def with_server(command, env: {}, port: nil)
    Dir.mktmpdir("heapscope-server") do |dir|
      server = Server.new(command, env:, dir:, port:)
      yield server
    ensure
      server&.stop
    end
  end
end

RSpec.configure { |config| config.include Servers }
