# frozen_string_literal: true

RSpec.describe "A leak hunt on descriptors and children", if: RUBY_PLATFORM.include?("linux") do
  include ValueBuilders

  # A child ends when its program does, and closes the pipe.
  let(:setup) { <<~RUBY }
    require "socket"
    KEPT = []
    LIFELINE = IO.pipe
    def secret = #{scratch_file("s3cret", "").dump}
    def abandon(*ios) = ios.each { _1.autoclose = false }
    def await_end(pid) = (sleep 0.001 until File.read("/proc/\#{pid}/stat").include?(") Z "))
  RUBY

  def hunt(work, more_setup = "")
    after = <<~RUBY
      { found: report.findings.select { _1.code == "HS012" }.map { [_1.subject, _1.holder&.path, *_1.facts] },
        all: report.to_json + File.read(report.save_html(secret), encoding: "UTF-8") }
    RUBY
    hunted(setup + more_setup, work, "cycles: 6, warmup: 1", after:).then { _1.merge(_1.delete(:after)) }
  end

  def gaining(count) = satisfy("gain #{count}") { |fact| fact.scan(/\d+/).map(&:to_i).then { _2 - _1 } == count }

  {
    "Open files" => ["IO.sysopen(secret)", 1],
    "Open sockets" => ["abandon(TCPServer.new('127.0.0.1', 0), UNIXServer.new(secret + cycle.to_s))", 2],
    "Open pipes" => ["abandon(*IO.pipe)", 2],
    "Child processes" => ["spawn('grep', secret, in: LIFELINE[0])", 1],
    "Zombie processes" => ["await_end(spawn('cat', secret))", 1]
  }.each do |kind, (work, each_cycle)|
    it "counts #{kind.downcase}, and gives no path or address" do
      result = hunt(work)

      expect(result).to include(verdict: "leaking", codes: ["HS012"], found: [[kind, nil, gaining(6 * each_cycle)]],
                                text: /\A1 leak found.*^#{kind} +MEDIUM  HS012/m)
      expect(result[:text] + result[:all]).not_to include("s3cret", "127.0.0.1")
    end
  end

  it "finds nothing in files that are closed or collected, and children that are waited for" do
    expect(hunt("File.read(secret); File.open(secret); IO.pipe.each(&:close); system('cat', secret)"))
      .to include(verdict: "healthy", found: [])
  end

  it "gives the files to the constant that keeps them, in one entry" do
    expect(hunt("KEPT << File.open(secret)"))
      .to include(holders: ["KEPT"], found: [["Open files", "KEPT", gaining(6)]],
                  text: /\A1 leak found.*^KEPT .*\d+ → \d+ open files/m)
  end

  it "is healthy with the pattern that it suggests" do
    pattern = hunt("IO.sysopen(secret)")[:text][/ignore it: (.*)/, 1]

    expect(hunt("IO.sysopen(secret)", "HeapScope.config.ignore_patterns << #{pattern}")).to include(verdict: "healthy")
  end
end
