# frozen_string_literal: true

require "tempfile"

RSpec.describe "heapscope/suite" do
  include Suites

  app = <<~RUBY
    module Shop
      AUDIT = []
      RECENT = {}
      PRICES = {}
      def self.audit(size = 5000) = AUDIT << "secret".ljust(size)
      def self.catalog = @catalog ||= Array.new(20_000) { |index| "item \#{index}" }
      def self.price(key) = PRICES[key] ||= "p" * 20_000
      def self.visit = (RECENT[Object.new] = "v" * 5000) && RECENT.size > 30 && RECENT.shift
    end
  RUBY

  define_method(:specs) do |bodies|
    files = bodies.to_h do |name, (count, body)|
      ["spec/#{name}_spec.rb", <<~RUBY]
        require "./app"
        RSpec.describe("#{name}") { #{count}.times { |index| it("works \#{index}") { #{body} } } }
      RUBY
    end
    files.merge("app.rb" => app)
  end

  define_method(:tests) do |bodies, parent: "Minitest::Test", helper: ""|
    files = bodies.to_h do |name, (count, body)|
      ["test/#{name}_test.rb", <<~RUBY]
        require "./helper"
        class #{name.capitalize}Test < #{parent}
          #{count}.times { |index| define_method("test_\#{index}") { #{body}; pass } }
        end
      RUBY
    end
    files.merge("helper.rb" => %(require "minitest/autorun"\nrequire "./app"\n#{helper}), "app.rb" => app)
  end

  let(:healthy) do
    { memo: [20, "Shop.catalog"], cache: [20, "Shop.price(index % 3)"], lazy: [6, 'require "erb"; require "optparse"'],
      own: [10, "@rows = Array.new(500) { +'row' }"] }
  end
  let(:leaky) { healthy.merge(orders: [8, "Shop.audit"]) }

  def expect_audit(report, file)
    expect(report.holders.map(&:path)).to eq(["Shop::AUDIT"])
    expect(report.holders.first.allocation_sites.first[:site]).to eq("app.rb:5")
    expect(report.holders.first.sources.map { _1[:name] }).to eq([file])
  end

  context "with RSpec", :hook do
    it "names a leak in one file, with that file and its line, and changes no result" do
      arguments = %w[--order rand:7 --format json]
      run = run_rspec(specs(leaky), *arguments)
      plain = with_project(specs(leaky)) { |dir| run_suite(dir, *Suites::RSPEC, *arguments) }
      expect_audit(run.report, "spec/orders_spec.rb")
      expect(run.report.holders.first.sources.first[:bytes]).to be_within(2000).of(8 * 5000)
      results = [run, plain].map { JSON.parse(_1.result.stdout)["examples"].map { |one| one.slice("id", "status") } }
      expect(results.first).to eq(results.last).and have_attributes(size: 64)
      expect(run.result).to be_success
      expect(run.result.stderr).to include("1 leak found in 64 examples", "8 of the 8 examples in 1 file")
      expect(run.result.stderr + run.report.to_json).not_to include("secret")
    end

    it "takes no loading, memoising or bounded cache for a leak, and agrees with GC.stat" do
      files = specs(healthy.merge(first: [40, "Shop.visit"], second: [40, "Shop.visit"])).merge("count.rb" => <<~RUBY)
        live = -> { GC.start || GC.stat(:heap_live_slots) }
        RSpec.configuration.before(:suite) { $before = live.call }
        RSpec.configuration.after(:context) { File.write(ENV["GROWTH"], live.call - $before) }
      RUBY
      Tempfile.create do |growth|
        run = run_rspec(files, "-r./count", env: { "HEAPSCOPE_SUITE_FAIL" => "1", "GROWTH" => growth.path })
        expect(run.result).to be_success
        expect(run.report).to have_attributes(verdict: :healthy, holders: [])
        objects, kept = run.report.summary[:suite].values_at(:objects, :files)
        expect(objects[:after] - objects[:before]).to be_within(10).percent_of(Integer(growth.read))
        expect(kept.first).to include(name: "spec/memo_spec.rb", examples: 20)
      end
    end

    it "counts what failed examples keep as RSpec's own, and keeps their exit status" do
      run = run_rspec(specs(broken: [10, "raise 'x' * 9000"]), "--failure-exit-code", "7",
                      env: { "HEAPSCOPE_SUITE_FAIL" => "1" })
      expect(run.report.holders).to be_empty
      expect(run.report.summary.dig(:suite, :framework, :bytes)).to be > 10 * 9000
      expect(run.result.status.exitstatus).to eq(7)
      expect(run.result.stdout).not_to include("heapscope/")
    end

    it "takes the classes that calls last saw for compiled code's, and no leak" do
      examples = Array.new(12) { "it('calls') { Class.new { @rows = 'x' * 50_000; def run = 1 }.new.run }" }
      report = run_rspec({ "spec/calls_spec.rb" => "RSpec.describe('calls') do\n#{examples.join("\n")}\nend" }).report
      expect(report).to have_attributes(verdict: :healthy, holders: [])
      expect(report.summary.dig(:suite, :framework, :bytes)).to be < 100_000
    end

    it "finds a leak in a variable that a spec's blocks share" do
      run = run_rspec({ "spec/seen_spec.rb" => <<~RUBY })
        RSpec.describe "seen" do
          seen = []
          6.times { it("adds") { seen << "x" * 9000 } }
        end
      RUBY
      expect(run.report.holders.map(&:path)).to match([end_with(".seen")])
    end

    it "gives the app's line for objects that a library makes" do
      files = specs(tokens: [6, "Shop::AUDIT << SecureRandom.hex(4000)"]).merge(".rspec" => "-r securerandom")
      expect(run_rspec(files).report.holders.first.allocation_sites.first[:site]).to eq("spec/tokens_spec.rb:2")
    end

    it "fails a suite that leaks only when it is asked to, and tells CI" do
      Dir.mktmpdir do |dir|
        env = { "HEAPSCOPE_SUITE_FAIL" => "1", "HEAPSCOPE_SUITE_OUTPUT" => "#{dir}/new/junit.xml",
                "GITHUB_ACTIONS" => "true", "GITHUB_WORKSPACE" => nil }
        result = run_rspec(specs(orders: [8, "Shop.audit"]), env:).result
        expect(result.status.exitstatus).to eq(1)
        expect(result.stderr).to include("::error file=app.rb,line=5,")
        expect(File.read("#{dir}/new/junit.xml")).to include('name="Shop::AUDIT" file="app.rb" line="5"')
      end
    end

    it "keeps each object's example and line while the GC frees and moves objects" do
      keep = "Shop::AUDIT << Array.new(20_000) { Object.new }.each_slice(10).map(&:first)"
      files = specs(bulk: [20, "#{keep}; GC.compact if index % 5 == 4"],
                    churn: [4, "50_000.times { +'row' }; GC.compact"])
      holder, *others = run_rspec(files).report.holders
      expect([holder.path, *others]).to eq(["Shop::AUDIT"])
      expect(holder.sources).to match([{ name: "spec/bulk_spec.rb", bytes: be_between(40_000 * 48, 40_000 * 56) }])
      expect(holder.allocation_sites.map { _1[:site] }).to eq(["spec/bulk_spec.rb:2"])
    end

    it "saves the report in the format that the file's ending names" do
      with_project(specs(orders: [8, "Shop.audit"])) do |dir|
        { html: /\A<!doctype html>/i, md: /\A# /, txt: /\A1 leak found in 8 examples/ }.each do |ending, start|
          run_suite(dir, *Suites::RSPEC, "-rheapscope/suite", env: { "HEAPSCOPE_SUITE_OUTPUT" => "out.#{ending}" })
          expect(File.read("#{dir}/out.#{ending}", encoding: "UTF-8"))
            .to match(start).and include("Shop::AUDIT", "app.rb:5", "spec/orders", "Kept most")
        end
      end
    end

    it "says that it cannot tell from a buffer that grows, or from too few examples" do
      files = specs(log: [8, "LOG << 'x' * 200_000"]).tap { _1["app.rb"] += "LOG = +''" }
      expect(run_rspec(files).report).to have_attributes(verdict: :inconclusive, limitations: [/\ALOG grew by/])
      run = run_rspec(specs(orders: [2, "Shop.audit"]), env: { "HEAPSCOPE_SUITE_FAIL" => "1" })
      expect([run.report.verdict, run.result.status.exitstatus]).to eq([:inconclusive, 3])
    end
  end

  it "lets the suite pass when heapscope itself fails" do
    files = specs(orders: [8, "Shop.audit"]).merge("break.rb" => "def (HeapScope.config).dup = raise('broken')")
    run = run_rspec(files, "-r./break", env: { "HEAPSCOPE_SUITE_FAIL" => "1" })
    expect(run.result).to be_success
    expect(run.result.stderr.lines).to match([include("Watching the suite failed: RuntimeError at ")])
  end

  { "HEAPSCOPE_SUITE_OUTPUT" => ["report.pdf", "app.rb/report.json"], "HEAPSCOPE_SUITE_FAIL" => ["maybe"] }
    .each do |name, values|
    it "refuses a wrong #{name} before any example runs" do
      values.each do |value|
        result = run_rspec(specs(orders: [1, ""]), env: { name => value }).result
        expect([result.status.exitstatus, result.stdout]).to eq([2, ""])
        expect(result.stderr.lines).to match([start_with("heapscope: #{name} must be")])
      end
    end
  end

  context "with Minitest", :hook do
    it "names a leak when it is required before Minitest, and fails only if asked to" do
      run = run_minitest(tests(leaky))
      expect_audit(run.report, "test/orders_test.rb")
      expect(run.result).to be_success
      expect(run_minitest(tests(leaky), env: { "HEAPSCOPE_SUITE_FAIL" => "1" }).result.status.exitstatus).to eq(1)
    end

    it "reports once on a healthy suite whose tests fork and fail" do
      run = run_minitest(tests(healthy.merge(forks: [2, "Process.wait(fork { exit! })"], bad: [9, "flunk 'x' * 9000"])))
      expect(run.report.verdict).to eq(:healthy)
      expect(run.report.summary.dig(:suite, :framework, :bytes)).to be > 9 * 9000
      expect(run.result.stderr.scan("No leak found in 67 examples").size).to eq(1)
    end

    # The newest Rubies bring Minitest 6, with which the workers of Rails 6.1 cannot run.
    it "joins the workers that Rails forks into one report", :native_gems do
      helper = 'require "active_support"; require "active_support/test_case"; ' \
               "ActiveSupport::TestCase.parallelize(workers: 3)"
      run = run_minitest(tests(leaky, parent: "ActiveSupport::TestCase", helper:), env: { "PARALLEL_WORKERS" => "3" })
      expect_audit(run.report, "test/orders_test.rb")
      expect(run.report.metadata).to include(examples: 64, processes: be > 1)
      expect(run.result.stderr.scan("leak found").size).to eq(1)
    end
  end
end
