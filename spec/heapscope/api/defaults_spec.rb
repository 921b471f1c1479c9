# frozen_string_literal: true

RSpec.describe "The defaults of a measurement" do
  it "tell what one run kept, and do not call it a leak" do
    runs = ruby_json(<<~RUBY)
      KEPT = []
      reports = [HeapScope.measure { 1000.times { KEPT << "x" * 1000 } }, HeapScope.measure { "x" * 1000 },
                 HeapScope.measure(force_gc: false) { nil }]
      puts JSON.generate(reports.map { [_1.healthy?, _1.summary[:healthy], _1.scorecard.healthy, _1.to_s.lines.first] })
    RUBY

    expect(runs).to match([[false, false, false, /\AOne run kept 1,?\d* [KM]B, with 1 finding$/],
                           [true, true, true, /\AOne run kept .*no finding/],
                           [false, false, false, /\AInconclusive: could not tell what one run kept/]])
  end

  it "force no GC in production_safe mode, in a server's request, or when the config says so" do
    forced = ruby_json(<<~RUBY)
      require "heapscope/middleware"
      reports = [HeapScope.measure {}, HeapScope.measure(mode: "production_safe") {}]
      HeapScope::Middleware.new(->(_) { [200, {}, []] }, sample_rate: 1, on_report: reports.method(:<<)).call({})
      HeapScope.config.mode = :production_safe
      reports << HeapScope.measure(mode: :standard) {} << HeapScope.measure(force_gc: true) {}
      HeapScope.reset_config!
      HeapScope.config.force_gc_default = false
      puts JSON.generate([*reports, HeapScope.measure {}].map { _1.metadata[:force_gc] })
    RUBY

    expect(forced).to eq([true, false, false, false, true, false])
  end

  it "run a retention test until its answer is clear" do
    expect(hunted("MEMO = {}", "MEMO[cycle % 20] ||= 'x' * 100", "")).to include(verdict: "healthy", cycles: be > 20)
  end
end
