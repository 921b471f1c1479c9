# frozen_string_literal: true

RSpec.describe "A leak hunt with cycles: :auto" do
  let(:kept) { "KEPT = []" }
  let(:leak) { "KEPT << Object.new" }
  let(:megabyte) { "KEPT << ('x' * (1 << 20))" }

  it "spends a healthy run on cycles, and says how rare and how small a leak it would have seen" do
    expect(hunted("", "Array.new(5) { 'x' * 100 }")).to include(
      verdict: "healthy", cycles: 1024,
      text: /found a leak as small as 1 object every 341 cycles, or [\d.]+ K?B a cycle in a native library/
    )
  end

  it "ends a healthy run of slow work after two seconds of it" do
    expect(hunted("", "sleep 0.1")).to include(verdict: "healthy", cycles: be_between(8, 40), limits: "")
  end

  it "goes on until a cache has rested for as long as it filled" do
    expect(hunted(kept, "#{leak} if cycle < 3000"))
      .to include(verdict: "healthy", cycles: be >= 6000, set_aside: ["KEPT"])
  end

  it "confirms a leak once it is past any real cap, with its rate for one cycle and the number of cycles that ran" do
    result = hunted(kept, "30.times { #{leak} }", after: "[report.holders.first.objects_per_cycle, KEPT.size]")
    expect(result).to include(verdict: "leaking", holders: ["KEPT"], after: [30, result[:cycles] * 30], limits: "")
    expect(result[:after].last).to be_between(100_000, 250_000)
  end

  it "confirms a leak that each cycle goes through, before the work crawls or fails" do
    work = "10.times { #{leak}; KEPT.map(&:to_s) }; raise 'too deep' if KEPT.size >= 1000"
    expect(hunted(kept, work)).to include(verdict: "leaking", holders: ["KEPT"], limits: "")
  end

  it "loads no library when it reads a suspect's code, which later samples would see as growth" do
    result = run_ruby(<<~RUBY).check!
      #{kept}
      loaded = {}
      HeapScope.retention_test(cycles: :auto) { 100.times { #{leak} }; loaded[$LOADED_FEATURES.size] = true }
      p loaded.size
    RUBY
    expect(result.stdout).to eq("1\n")
  end

  it "waits for the cap of a cache whose work steps up once" do
    work = "#{leak} if cycle < 3000; Array.new(cycle < 12 ? 1 : 200) { +'' }"
    expect(hunted(kept, work)).to include(verdict: "healthy", set_aside: ["KEPT"])
  end

  { "one call in 10" => "(cycle % 10).zero?", "one call in 200" => "cycle % 200 == 199",
    "every call from the 400th" => "cycle >= 400" }.each do |calls, condition|
    it "finds a megabyte that is lost on #{calls}" do
      expect(hunted(kept, "#{megabyte} if #{condition}")).to include(verdict: "leaking", holders: ["KEPT"])
    end
  end

  it "does not pass a heap that rose twice and never fell" do
    expect(hunted(kept, "#{megabyte} if cycle % 4 == 2", "cycles: 8")).to include(verdict: "inconclusive")
  end

  it "names a leak although its samples took nearly all of its time" do
    slow = "HeapScope.const_get(:Sampler).prepend(Module.new { def sample(...) = sleep(0.3) && super })"
    expect(hunted("#{kept}; #{slow}", "sleep 0.02; #{leak}", "within: 1")).to include(holders: ["KEPT"])
  end

  it "names a leak under a holder that has reached its cap" do
    work = "KEPT << { rows: [] } if KEPT.size < 500; KEPT.first[:rows] << Object.new"
    expect(hunted(kept, work)).to include(verdict: "leaking", holders: ["KEPT[*][*]"])
  end

  it "finds a slow leak inside a collection that swings by far more" do
    work = "KEPT.replace(Array.new((cycle * 50) + RANDOM.rand(3000), 0))"
    expect(hunted("#{kept}; RANDOM = Random.new(3)", work)).to include(holders: ["KEPT"])
  end

  it "confirms by counts where it may not look for holders" do
    expect(hunted("#{kept}; Item = Class.new", "50.times { KEPT << Item.new } if cycle < 800",
                  "cycles: :auto, holders: false"))
      .to include(verdict: "healthy", cycles: be >= 1600)
  end

  it "does not go on for what is ignored, and lists it" do
    expect(hunted("#{kept}; HeapScope.config.ignore_patterns << /KEPT/", leak))
      .to include(verdict: "healthy", cycles: 1024, set_aside: ["KEPT"])
  end

  it "runs its first 8 cycles however short the time, and a number of cycles exactly" do
    expect([":auto", 11].map { |cycles| hunted(kept, leak, "cycles: #{cycles}, within: 0") })
      .to match([include(verdict: "leaking", cycles: 8, limits: /confirming KEPT: its 0 seconds had passed/),
                 include(verdict: "leaking", cycles: 11)])
  end

  { "an error in an early cycle" => [7, "KeyError"], "one in a late cycle" => [900, "Exception"],
    "an interrupt" => [12, "Interrupt"] }.each do |what, row|
    it "passes on #{what}" do
      expect { hunted(kept, "cycle == #{row[0]} ? raise(#{row[1]}) : #{leak}") }
        .to raise_error(Subprocess::Failure, /#{row[1]}/)
    end
  end

  {
    "open files" => ["20.times { KEPT << IO.pipe }", 34],
    "64 child processes" => ["4.times { KEPT << [spawn('true')] }", 24],
    "256 threads" => ["16.times { Thread.new { sleep } }", 24]
  }.each do |bound, (work, cycles)|
    it "ends before it adds more than its bound on #{bound[/\D+\z/].strip}" do
      expect(hunted(kept, work, "cycles: :auto, within: 300"))
        .to include(verdict: "leaking", cycles: be_between(9, cycles), limits: /added more than .*#{bound}/)
    end
  end

  it "ends before even an ignored holder adds more than its bound on memory, and is then not healthy" do
    expect(hunted("#{kept}; HeapScope.config.ignore_patterns << /KEPT/", "KEPT << ('x' * 20_000_000)", "within: 300"))
      .to include(verdict: "inconclusive", cycles: be_between(9, 35), limits: /added more than 512 MB of memory/)
  end

  it "shows on a terminal which suspect it confirms, and erases the line" do
    program = "KEPT = []; HeapScope.retention_test(cycles: :auto) { |cycle| KEPT << +'' if cycle < 900 }"
    shown = Terminal.screen(*Subprocess::RUBY, "-rheapscope", "-e", program)
    expect(shown).to match(/cycle \d+, confirming KEPT/).and end_with("\e[K")
  end
end
