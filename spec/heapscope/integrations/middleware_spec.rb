# frozen_string_literal: true

require "logger"
require "stringio"
require "heapscope/middleware"
require "heapscope/sidekiq_middleware"

RSpec.describe "the middleware" do
  let(:reports) { [] }
  let(:options) { { sample_rate: 1, on_report: reports.method(:push) } }
  let(:log) { StringIO.new }
  let(:env) { { "REQUEST_METHOD" => "GET", "PATH_INFO" => "/posts" } }
  let(:measurement) { HeapScope.const_get(:Measurement) }

  before { HeapScope.config.logger = Logger.new(log) }

  shared_examples "a silent observer" do
    it "gives the work's own value" do
      value = Object.new
      expect(perform { value }).to be(value)
      expect(reports.size).to eq(1)
    end

    it "passes exceptions and throws through, with no report, and samples again afterwards" do
      error = IOError.new("the work's own")
      expect { perform { raise error } }.to raise_error(be(error))
      expect(catch(:halt) { perform { throw :halt, 7 } }).to eq(7)
      expect { perform { nil } }.to change(reports, :size).from(0).to(1)
      expect(log.string).to be_empty
    end

    %i[start finish release].each do |step|
      it "logs a failure to #{step}, and does the work once" do
        allow_any_instance_of(measurement).to receive(step).and_raise(HeapScope::SnapshotError, "out of memory")
        calls = 0
        expect(perform { calls += 1 }).to eq(1)
        expect(calls).to eq(1)
        expect(log.string).to include("ERROR", "out of memory")
      end
    end

    it "logs on_report's error without the values that Ruby quotes" do
      options[:on_report] = ->(_) { { token: 1 }.fetch("s3cret") }
      expect(perform { :done }).to eq(:done)
      expect(log.string).to include("on_report failed: KeyError at #{__FILE__}")
      expect(log.string).not_to include("s3cret")
    end

    it "survives a logger that raises" do
      options[:on_report] = ->(_) { raise NotImplementedError, "callback" }
      allow(HeapScope.config.logger).to receive(:error).and_raise(IOError)
      expect { perform { nil } }.to output(/on_report failed: NotImplementedError.*the logger raised IOError/).to_stderr
    end

    it "leaves the random number sequence alone" do
      options[:sample_rate] = 0.5
      expected = Random.new(RSpec.configuration.seed)
      srand(RSpec.configuration.seed)
      expect(Array.new(8) { perform { rand } }).to eq(Array.new(8) { expected.rand })
    end

    it "measures only the outer of nested runs" do
      expect(perform { perform { :inner } }).to eq(:inner)
      expect(reports.size).to eq(1)
    end

    # The bounds are six standard deviations wide.
    { 0 => 0..0, 0.1 => 119..281, 0.75 => 1383..1617, 1 => 2000..2000 }.each do |rate, expected|
      it "samples #{rate} of the work" do
        options[:sample_rate] = rate
        fake = Struct.new(:start, :finish, :release).new(true, :report)
        allow(measurement).to receive(:new).and_return(fake)
        2000.times { perform { nil } }
        expect(expected).to cover(reports.size)
      end
    end
  end

  describe HeapScope::Middleware do
    def perform(&work) = (@middleware ||= described_class.new(lambda { |env|
                                                                env[:work].call
                                                              }, **options)).call({ **env, work: })

    it_behaves_like "a silent observer"

    it "records the outline of the path as it arrived" do
      app = ->(given) { given["PATH_INFO"] = "/rewritten" }
      described_class.new(app, **options).call(env.merge("PATH_INFO" => "/menu/caf\xFF".b))
      expect(JSON.parse(reports.first.to_json)["metadata"]).to include("path" => "/menu/*", "pid" => Process.pid)
    end

    it "refuses a wrong option as the app boots" do
      [{ sample_rate: 2 }, { mode: :fast }, { on_report: "log" }, { force_gc: "false" }].each do |wrong|
        expect { described_class.new(nil, **wrong) }.to raise_error(ArgumentError, /#{wrong.keys.first} must be/)
      end
    end

    it "logs, with no on_report, a leak and a jump in RSS but no ordinary request" do
      result = run_ruby(<<~RUBY).check!
        require "heapscope/middleware"
        $kept = []
        def request(path, **options, &app)
          HeapScope::Middleware.new(app, sample_rate: 1, **options).call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => path })
        end
        [true, false].each { |force_gc| request("/plain", force_gc:) { Array.new(5000) { Object.new } } }
        request("/leak", force_gc: true) { $kept.concat(Array.new(5000) { Object.new }) }
        request("/bloat") { "x" * 40_000_000 }
      RUBY
      expect(result.stderr.lines).to match([%r{GET /leak: HS\d+ .* in \$kept}, %r{GET /bloat: RSS rose by \d+ MB}])
    end

    it "sets aside the query cache of a request in flight, wherever Rails keeps it" do
      held, set_aside = ruby_json(<<~RUBY)
        require "heapscope/middleware"
        names = %i[@query_cache @thread_query_caches @rows]
        POOL = Object.new
        names.each { |name| POOL.instance_variable_set(name, []) }
        app = ->(_) { names.each { |name| POOL.instance_variable_get(name).concat(Array.new(500) { Object.new }) } }
        report = nil
        HeapScope::Middleware.new(app, sample_rate: 1, force_gc: true, on_report: ->(r) { report = r }).call({})
        puts [report.holders, report.set_aside].map { |holders| holders.map(&:path).grep(/POOL/) }.to_json
      RUBY
      expect(held).to eq(["POOL.@rows"])
      expect(set_aside).to contain_exactly("POOL.@query_cache", "POOL.@thread_query_caches")
    end
  end

  describe HeapScope::SidekiqMiddleware do
    def perform(job = {}, &) = described_class.new(options).call(Object.new, job, "mail", &)

    it_behaves_like "a silent observer"

    it "names an Active Job by its own class" do
      perform({ "wrapped" => "WelcomeJob", "jid" => "abc" }) { nil }
      expect(reports.first.metadata).to include(kind: "sidekiq_job", worker: "WelcomeJob", queue: "mail", jid: "abc")
    end

    it "logs a wrong option, and runs the job" do
      options[:sample_rate] = "often"
      expect(perform { :done }).to eq(:done)
      expect(log.string).to include("sample_rate must be a number from 0 to 1")
    end
  end
end
