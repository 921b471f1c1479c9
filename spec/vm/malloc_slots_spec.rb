# frozen_string_literal: true

RSpec.describe "The patching of malloc", :glibc, :hook do
  def fixture(name) = LeakyExtension.build(File.join(__dir__, "fixtures/#{name}.c"))
  def with_variables(source) = ruby_json("require #{fixture("allocator_variables").dump}; #{source}")

  {
    "a peak" => "def watched(&) = HeapScope.peak(&)",
    "traced bytes" => "HeapScope.configure { _1.trace_rate = 1.0; _1.trace_bytes = true }; " \
                      "def watched(&) = HeapScope.trace('a', &)",
    "the sampler of a hunt or a live process" =>
      "def watched = HeapScope.retention_test(cycles: 5) { Leaky.lose(100_000); yield if _1 == 4 }"
  }.each do |watch, definition|
    it "leaves a library the allocator that it chose, under #{watch}" do
      expect(with_variables(<<~RUBY)).to eq([true, false])
        #{LeakyExtension.loading}; #{definition}
        Variables.use_own
        Variables.take(100)
        patched = nil
        watched { patched = Leaky.malloc_address != Leaky.real_malloc_address; Variables.give_back; Variables.take(100) }
        Variables.give_back
        puts JSON.generate([patched, Variables.default?])
      RUBY
    end
  end

  it "sees calls through a library's variable, keeps that equal to its import, and keeps a choice made meanwhile" do
    expect(with_variables(<<~RUBY)).to match([be_within(5).percent_of(9_000_000), true, true, false])
      inside = nil
      peak = HeapScope.peak { 3.times { Variables.take(9_000_000); Variables.give_back }; inside = Variables.default? }
      after = Variables.default?
      HeapScope.peak { Variables.use_own; Variables.take(100) }
      Variables.give_back
      puts JSON.generate([peak.bytes, inside, after, Variables.default?])
    RUBY
  end

  it "leaves a page read-only that the library has made so" do
    expect(with_variables("puts JSON.generate([Variables.guard, HeapScope.peak { 'x' * 100_000 }.bytes])"))
      .to match([0, be >= 100_000])
  end

  it "leaves a page writable that another profiler has made so" do
    expect(with_variables("status = Variables.unseal; HeapScope.peak { nil }; Variables.write_constant; p status"))
      .to eq(0)
  end

  it "lets the loader choose the allocator of a library that has not called it yet", :jemalloc do
    sizes = %w[tap HeapScope.peak].map { |around| ruby_json(<<~RUBY, fixture("deep_bound"), env: Allocators::JEMALLOC) }
      require ARGV[0]
      File.binwrite(copy = File.join(__dir__, "copy.so"), File.binread(ARGV[0]))
      DeepBound.open_copy(copy)
      #{around} { p DeepBound.usable_size(5000) }
    RUBY

    expect(sizes).to all(be_between(5000, 5032))
  end
end
