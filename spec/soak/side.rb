# frozen_string_literal: true

require_relative "plan"
require_relative "service"

module Soak
  # A Puma cluster and a Sidekiq with their Redis: either those that heapscope watches, or the control.
  class Side
    APP = File.join(__dir__, "app")
    WORKERS = 2
    CLIENTS = 4
    PUMA = [RbConfig.ruby, "-S", "puma", "-w", WORKERS.to_s, "-C", File.join(APP, "puma.rb")].freeze
    SIDEKIQ = [RbConfig.ruby, "-S", "sidekiq", "-c", "3", "-r", File.join(APP, "application.rb")].freeze

    attr_reader :puma, :sidekiq

    # The block is given a server's name, and gives the words that go before its command.
    def initialize(dir, plan, env = {}, &wrapper)
      @wrapper = wrapper
      @dir = dir
      @services = []
      # A short time slice makes threads switch in more places.
      @env = Allocators::GLIBC.merge("LD_PRELOAD" => Plan::ALLOCATORS.fetch(plan.allocator), "REDIS_PROVIDER" => nil,
                                     "REDIS_URL" => "unix://#{dir}/redis/socket", "RAILS_ENV" => "production",
                                     "RACK_ENV" => "production", "RUBY_THREAD_TIMESLICE" => "10", **env)
    end

    def start
      redis = launch("redis", ["redis-server", "--port", "0", "--unixsocket", "#{@dir}/redis/socket", "--save", ""],
                     env: {})
      redis.await_output(/ready to accept connections/i)
      @puma = launch("puma", [*@wrapper&.call("puma"), *PUMA], processes: WORKERS)
      start_sidekiq
      puma.await_boot
    end

    # Gives the tasks' results. A few are in flight at once.
    def perform(tasks)
      clients = tasks.each_slice(tasks.size / CLIENTS).map do |share|
        Soak.thread { share.to_h { [_1, result_of(_1)] } }
      end
      # Each task has its own limit, which names it.
      puma.await("a round of tasks", limit: tasks.size * STALL_LIMIT) { clients.map { _1.join(0) }.all? }
      clients.map(&:value).reduce(:merge)
    ensure
      clients&.each(&:kill)
    end

    def workers = puma.booted.last(WORKERS)

    # The older one, so that `workers` stays true.
    def kill_worker = puma.restart(:KILL, workers.first, processes: 1)
    def hot_restart = puma.restart(:USR2, puma.pid, processes: WORKERS)

    def restart_sidekiq
      status = sidekiq.finish
      sidekiq.kill
      start_sidekiq
      { "Sidekiq's exit" => status }
    end

    def finish = [puma, sidekiq].to_h { ["#{_1.name.capitalize}'s exit", _1.finish] }
    def log_threads = [puma, sidekiq].compact.each(&:log_threads)
    def kill = @services.reverse_each(&:kill)

    private

    # No interrupt comes between starting a process and noting it.
    def launch(name, command, env: @env, **options)
      Thread.handle_interrupt(Object => :never) do
        Service.new(command, env:, dir: File.join(@dir, name), **options).tap { @services << _1 }
      end
    end

    def start_sidekiq
      @sidekiq = launch("sidekiq", [*@wrapper&.call("sidekiq"), *SIDEKIQ], processes: 1).tap(&:await_boot)
    end

    def result_of(task)
      return get("/work", task: JSON.generate(task)) if task[:server] == :puma

      path = File.join(sidekiq.dir, "result-#{task[:seed]}")
      get("/enqueue", task: JSON.generate(task), result: path)
      sidekiq.await("the job #{task}") { File.exist?(path) }
      result = File.read(path).tap { File.delete(path) }
      result.start_with?("error") ? raise(Trouble, "the job #{task} ended with an #{result}") : result
    end

    def get(path, **query)
      limits = { open_timeout: STALL_LIMIT, read_timeout: STALL_LIMIT, max_retries: 0 }
      response = Net::HTTP.start(Servers::HOST, puma.port, nil, **limits) do |http|
        http.get("#{path}?#{URI.encode_www_form(query)}")
      end
      raise Trouble, "puma answered #{query[:task]} with #{response.code}" unless response.is_a?(Net::HTTPSuccess)

      [response.code, response["content-type"], response.body].join(" ")
    rescue IOError, SystemCallError, Timeout::Error, Net::HTTPBadResponse => e
      raise Trouble, "puma did not answer #{query[:task]}: #{e.message}"
    end
  end
end
