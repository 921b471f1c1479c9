# frozen_string_literal: true

require "pty"

RSpec.describe "A leak hunt with cycles: :auto" do
  let(:kept) { "KEPT = []" }
  let(:leak) { "KEPT << Object.new" }

  it "ends after 8 cycles when nothing is suspect, and says what it could have seen" do
    expect(hunted("", "Array.new(500) { 'x' * 100 }")).to include(
      verdict: "healthy", cycles: 8, text: /the heap changed by .*, to [\d.]+ MB\n +Would see +a leak of 1 object in 2/
    )
  end

  it "goes on until a cache has rested for as long as it filled" do
    expect(hunted(kept, "50.times { KEPT << Object.new } if cycle < 20")).to include(verdict: "healthy", cycles: 64)
  end

  it "confirms a leak, with its rate for one cycle and the number of cycles that ran" do
    expect(hunted(kept, "3.times { #{leak} }", after: "[report.holders.first.objects_per_cycle, KEPT.size]"))
      .to include(verdict: "leaking", holders: ["KEPT"], cycles: 256, after: [3, 768], limits: be_a(String))
  end

  it "finds a slow leak inside a collection that swings by far more" do
    work = "KEPT.replace(Array.new((cycle * 10) + RANDOM.rand(1000)) { Object.new })"
    expect(hunted("#{kept}; RANDOM = Random.new(3)", work, "cycles: :auto, within: 300")).to include(holders: ["KEPT"])
  end

  it "confirms by counts where it may not look for holders" do
    expect(hunted("#{kept}; Item = Class.new", "50.times { KEPT << Item.new } if cycle < 12",
                  "cycles: :auto, holders: false"))
      .to include(verdict: "healthy", cycles: be >= 32)
  end

  it "does not go on for what is ignored" do
    expect(hunted("#{kept}; HeapScope.config.ignore_patterns << /KEPT/",
                  leak)).to include(verdict: "healthy", cycles: 8)
  end

  it "runs its first 8 cycles however short the time, and a number of cycles exactly" do
    expect([":auto", 11].map { |cycles| hunted(kept, leak, "cycles: #{cycles}, within: 0") })
      .to match([include(verdict: "leaking", cycles: 8, limits: /confirming KEPT: its 0 seconds had passed/),
                 include(verdict: "leaking", cycles: 11)])
  end

  it "reports on the completed cycles when a later one raises, and shows no message" do
    result = hunted(kept, "cycle == 21 ? raise(Exception, 'secret') : #{leak}")
    expect(result).to include(verdict: "leaking", cycles: 21,
                              limits: /raised Exception at .*program.rb:\d+ in cycle 22/)
    expect(result[:text]).not_to include("secret")
  end

  { "an error in the first 8 cycles" => [7, "KeyError"], "a later interrupt" => [12, "Interrupt"] }.each do |what, row|
    it "passes on #{what}" do
      expect { hunted(kept, "cycle == #{row[0]} ? raise(#{row[1]}) : #{leak}") }
        .to raise_error(Subprocess::Failure, /#{row[1]}/)
    end
  end

  {
    "512 MB of memory" => ["KEPT << ('x' * 20_000_000)", 34], "open files" => ["20.times { KEPT << IO.pipe }", 34],
    "64 child processes" => ["4.times { KEPT << [spawn('true')] }", 24],
    "256 threads" => ["16.times { Thread.new { sleep } }", 24]
  }.each do |bound, (work, cycles)|
    it "ends before it adds more than its bound on #{bound[/\D+\z/].strip}" do
      expect(hunted(kept, work, "cycles: :auto, within: 300"))
        .to include(verdict: "leaking", cycles: be_between(9, cycles), limits: /added more than .*#{bound}/)
    end
  end

  it "shows on a terminal which suspect it confirms, and erases the line" do
    program = "KEPT = []; HeapScope.retention_test(cycles: :auto) { |cycle| KEPT << +'' if cycle < 9 }"
    shown = +""
    PTY.spawn({ "TERM" => "xterm" }, *Subprocess::RUBY, "-rheapscope", "-e", program) do |output, _, pid|
      loop { shown << output.readpartial(4096) }
    rescue Errno::EIO, EOFError
      Process.wait(pid)
    end
    expect(shown).to include("cycle 9, confirming KEPT").and end_with("\e[K")
  end
end
