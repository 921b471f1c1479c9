# frozen_string_literal: true

RSpec.describe "a peak's holders", :glibc, :hook do
  # `setup` is the program's first line, and the work begins on its second.
  def peak_of(work, setup = "")
    ruby_json(<<~RUBY, env: Allocators::GLIBC)
      #{setup}; peak = HeapScope.peak do
      #{work}
      end
      puts JSON.generate({ **peak.to_h, text: peak.to_text })
    RUBY
  end

  def about(bytes) = be_within(12).percent_of(bytes)
  def holder(path, class_name, bytes) = match(path:, class_name:, bytes: about(bytes))

  local = "Thread.main.<stack>.rows"
  fill = "3000.times { rows << 'r' * 10_000 }"
  {
    "a local that the block sets last of all" => ["rows = Array.new(3000) { 'r' * 10_000 }; nil", local],
    "the local of a method that has returned" => ["build", local],
    "a local that is dropped and collected" => ["rows = []; #{fill}; rows = nil; GC.start", local],
    "a local that outlives a GC" => ["rows = []; #{fill}; GC.start; nil", local],
    "a local whose Strings are cleared" => ["rows = []; #{fill}; rows.each(&:clear)", local],
    "a fiber's local" => ["Enumerator.new { |out| rows = []; #{fill}; out << 1 }.next", local],
    "the local of a thread that has ended" => ["Thread.new { rows = []; #{fill} }.join", "Thread.list[*].<stack>.rows"],
    "an old constant that grows" => ["3000.times { ROWS << 'r' * 10_000 }", "ROWS"]
  }.each do |name, (work, path)|
    it "name #{name}" do
      result = peak_of(work, "ROWS = []; def build = (rows = (1..3000).map { 'r' * 10_000 }; rows.size)")

      expect(result).to include(holders: start_with(holder(path, "Array", 30_000_000)), garbage_bytes: be < 2_000_000)
    end
  end

  it "are told from garbage, in the figures, the lines and the advice" do
    result = peak_of("Export.new.run", <<~'RUBY'.tr("\n", ";"))
      GC.disable
      class Export
      def run = (@rows = Array.new(2000) { "r" * 10_000 }; eval("3000.times { 'g' * 10_000 }", nil, "temp.rb"))
      end
    RUBY

    expect(result).to include(holders: start_with(holder("Thread.main.<stack>.<Export>.@rows", "Array", 20_000_000)),
                              garbage_bytes: about(30_000_000),
                              advice: [/was garbage.*temp.rb:1/, /@rows held .* no GC can free/])
    expect(result[:holders].sum { _1[:bytes] } + result[:garbage_bytes]).to eq(result[:bytes])
    expect(result[:text]).to match(/Lines of what was held.*program.rb:1 .*Lines of the garbage.*temp.rb:1 /m)
  end

  it "have a Hash's tables, and what a C object wraps" do
    result = peak_of("index = {}; 500_000.times { index[_1] = 1 }\nboxes = Array.new(40) { Leaky::Box.new(1_000_000) }",
                     LeakyExtension.loading)

    expect(result[:holders].first(2).map { _1[:path][/\w+\z/] }).to eq(%w[boxes index])
  end

  it "come with each line's classes and its line inside a library" do
    result = peak_of("words = line.shellsplit", "require 'shellwords'; line = \"\#{'x' * 900} \" * 9000")

    expect(result[:sites].first).to include(site: end_with("program.rb:2"), within: /shellwords.rb:\d+\z/,
                                            classes: include(String: be > 8_000_000))
  end

  it "come with the library's line where its own fiber has no line of the app's" do
    setup = "require 'shellwords'; line = \"\#{'x' * 900} \" * 9000"
    result = peak_of("words = Fiber.new(&:shellsplit).resume(line)", setup)

    expect(result[:sites].first).to include(site: /shellwords.rb:\d+\z/, within: nil)
  end

  it "and the peak are the same after compactions", if: GC.respond_to?(:compact) do
    work = "kept = nil; 8.times { holes = Array.new(20_000) { Object.new }; 50_000.times { kept = [kept] }; " \
           "holes.clear; GC.compact }"

    expect(peak_of(work)).to include(bytes: about(17_000_000),
                                     holders: start_with(holder("Thread.main.<stack>.kept", "Array", 16_000_000)))
  end

  it "are read with no call that a TracePoint sees, and leave the block its interrupts" do
    result = ruby_json(<<~RUBY)
      calls = []
      trace = TracePoint.new(:call, :c_call) { calls |= [_1.method_id] }
      HeapScope.peak { rows = []; trace.enable; 3000.times { rows << "r" * 10_000 }; trace.disable }
      caught = 0
      HeapScope.peak do
        rows = []
        40.times do
          Thread.handle_interrupt(IOError => :never) { Thread.current.raise(IOError); rows << "r" * 1_000_000 }
        rescue IOError
          caught += 1
        end
      end
      puts JSON.generate([calls - %i[enable disable times << * < succ], caught])
    RUBY

    expect(result).to eq([[], 40])
  end
end
