# frozen_string_literal: true

require_relative "app/sums"

# `rake soak` runs it on each Ruby.
RSpec.describe "attaching to a loaded Puma cluster", :native_gems, :release do
  # Only a process's first attach loads code, so the cluster is replaced often.
  per_process = 67
  workers = 2
  clusters = Integer(ENV.fetch("SOAK_ATTACHES", 200)).fdiv(per_process * (workers + 1)).ceil

  # Gives the number of requests.
  def send_requests(puma, random)
    (1..).find do
      seed = random.rand(2**32)
      response = puma.get("/?#{seed}")
      expect([seed, response.code, response.body]).to eq([seed, "200", Soak::Sums.of(seed)])
      yield
    end
  end

  def processes(puma) = [puma.pid, *puma.output.scan(/\(PID: (\d+)\) booted/).flatten.map(&:to_i)]

  def attach(pid,
             count) = run_command(*Subprocess::RUBY, File.join(__dir__, "attacher.rb"), pid.to_s, count.to_s,
                                  timeout: 600)

  it "never crashes, stalls or changes a response, in #{clusters * per_process * (workers + 1)} attaches" do
    random = Random.new(Integer(ENV.fetch("SOAK_SEED", 1)))
    requests = Array.new(clusters) do
      with_puma("spec/soak/app/attached.ru", threads: 3, workers:) do |puma|
        pids = processes(puma)
        attachers = pids.map { |pid| Thread.new { attach(pid, per_process) } }
        clients = Array.new(4) do
          Thread.new(Random.new(random.rand(2**32))) do
            send_requests(puma, _1) do
              attachers.none?(&:alive?)
            end
          end
        end
        attachers.each { _1.value.check! }
        clients.sum(&:value).tap do
          expect(processes(puma)).to eq(pids)
          expect(puma.output).not_to match(/heapscope\]|\[BUG\]|panicked|reaped unknown|terminated with exception/)
        end
      end
    end
    puts "\n#{RUBY_DESCRIPTION}: #{requests.sum} requests"
  end
end
