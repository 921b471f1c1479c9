# frozen_string_literal: true

RSpec.describe "HeapScope.peak", :glibc, :hook do
  # The work begins on the program's second line.
  def peak_of(work, env: Allocators::GLIBC)
    ruby_json("#{LeakyExtension.loading}; peak = HeapScope.peak do\n#{work}\nend\nputs JSON.generate(peak.to_h)", env:)
  end

  def about(bytes) = be_within(10).percent_of(bytes)
  def line(number, bytes) = include(site: end_with("program.rb:#{number}"), bytes: about(bytes))

  Allocators::ALL.each do |allocator, env|
    it "gives the lines that were live at the top, and not the one that made most, with #{allocator}", allocator do
      result = peak_of(<<~RUBY, env:)
        400.times { ("g" * 1_000_000).clear }
        rows = Array.new(6000) { "r" * 10_000 }
        page = "p" * 20_000_000
        [*rows, page].each(&:clear)
        "after" * 1_000_000
      RUBY

      expect(result).to include(bytes: about(80_000_000), sites: start_with(line(3, 60_000_000), line(4, 20_000_000)))
      expect(result[:curve].max).to eq(result[:bytes])
      expect(result[:sites].sum { _1[:bytes] }).to eq(result[:bytes])
    end

    it "counts native memory from a library's first call, with or without the GVL, with #{allocator}", allocator do
      result = peak_of("Leaky.lose(30_000_000)\nLeaky.lose_without_gvl(20_000_000)\nLeaky.lose_in_thread(10_000_000)",
                       env:)

      expect(result[:sites])
        .to start_with(line(2, 30_000_000), line(3, 20_000_000),
                       include(site: "(no line)", bytes: about(10_000_000)))
    end
  end

  it "gives the line of memory that a call without the GVL frees before it returns" do
    expect(peak_of("Leaky.churn(3, 10_000_000)")).to include(sites: start_with(line(2, 20_000_000)))
  end

  it "counts slots, and forgets those that the GC frees" do
    expect(peak_of("list = nil; 500_000.times { list = [list] }")).to include(sites: start_with(line(2, 20_000_000)))
    expect(peak_of("3_000_000.times { [] }")[:bytes]).to be_between(1, 12_000_000)
  end

  it "is far below the total of what is made and dropped" do
    expect(peak_of("1000.times { 'x' * 1_000_000 }")[:bytes]).to be_between(1_000_000, 200_000_000)
  end

  it "blames a C method's own line under YJIT", :yjit do
    work = "def make(size)\ntext = 'x'.ljust(size)\ntext.itself\nend\nArray.new(3000) { make(10_000) }"

    expect(peak_of(work, env: { "RUBYOPT" => "--yjit" })[:sites]).to start_with(line(3, 30_000_000))
  end

  it "survives threads that start on a dead one's native thread" do
    expect(peak_of("20_000.times { Thread.new { nil }.join; GC.start(full_mark: false) if _1 % 100 == 0 }"))
      .to include(bytes: be_positive)
  end

  it "nests, and puts the imports back however the block ends" do
    result = ruby_json(<<~RUBY)
      #{LeakyExtension.loading}
      def patched? = Leaky.malloc_address != Leaky.real_malloc_address
      inner = nil
      outer = HeapScope.peak { Leaky.lose(9_000_000); inner = HeapScope.peak { Leaky.lose(5_000_000) } }
      inside = (HeapScope.peak { raise IOError, patched?.to_s } rescue $!.message)
      catch(:out) { HeapScope.peak { throw :out } }
      puts JSON.generate([outer.bytes, inner.bytes, inside, patched?])
    RUBY

    expect(result).to match([about(14_000_000), about(5_000_000), "true", false])
  end

  it "says that slots are missing beside a Ractor, and then passes no limit" do
    result = ruby_json(<<~RUBY)
      require "rspec/core"; require "heapscope/rspec"
      Warning[:experimental] = false
      Ractor.new { sleep }
      matcher = Object.new.extend(HeapScope::RSpecMatchers).peak_below(1e9)
      puts JSON.generate([matcher.matches?(-> { "x" * 1_000_000 }), matcher.failure_message])
    RUBY

    expect(result).to match([false, /could not tell.*slots of Ruby's objects are not all counted: another Ractor/m])
  end

  it "has a matcher and an assertion, which show the line" do
    result = ruby_json(<<~RUBY)
      require "rspec/core"; require "heapscope/rspec"; require "heapscope/minitest"
      work = -> { "x" * 8_000_000 }
      matchers = [9e6, 7_000_000].map { Object.new.extend(HeapScope::RSpecMatchers).peak_below(_1) }
      test = Minitest::Test.new("peak")
      failure = begin; test.assert_heapscope_peak_under(7e6, &work); rescue Minitest::Assertion; $!.message; end
      puts JSON.generate([matchers.map { _1.matches?(work) }, test.assert_heapscope_peak_under(9e6, &work).bytes,
                          matchers.last.failure_message, failure])
    RUBY
    message = /to peak below 7,000,000 bytes, but its peak was [78],\d+,\d+ bytes.*7\.6 MB +100% +\S+program.rb:2 /m

    expect(result).to match([[true, false], about(8_000_000), message, message])
  end

  it "needs a block" do
    expect { HeapScope.peak }.to raise_error(ArgumentError, /peak needs a block/)
  end
end
