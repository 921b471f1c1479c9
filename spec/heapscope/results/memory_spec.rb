# frozen_string_literal: true

RSpec.describe "HeapScope.memory", if: RUBY_PLATFORM.include?("linux") do
  let(:helpers) { <<~'RUBY' }
    def status(name) = File.binread("/proc/self/status")[/^#{name}:\s+(\d+)/, 1].to_i * 1024

    # By how much the block changed each part, and the kernel's own figure.
    def change(kernel_figure = "VmRSS")
      read = -> { GC.start || { **HeapScope.memory.parts, kernel: status(kernel_figure) } }
      before = read.call && read.call
      yield
      read.call.to_h { |part, bytes| [part, bytes - before[part]] }
    end
  RUBY

  def measured(source, *arguments, env: Allocators::GLIBC)
    program = "#{LeakyExtension.loading}\n#{helpers}\nputs JSON.generate(begin\n#{source}\nend)"
    ruby_json(program, *arguments, env:)
  end

  # The part gained these bytes, and no other part moved by much.
  def gain_only(part, bytes)
    still = %i[ruby_objects native allocator_free stacks files other].to_h { [_1, be_within(bytes / 4).of(0)] }
    include(still.merge(part => be_within(10).percent_of(bytes)))
  end

  Allocators::ALL.each do |allocator, env|
    context "with #{allocator}", allocator do
      it "splits the kernel's RSS into parts that add up" do
        memory, rss, files = measured(<<~RUBY, env:)
          [HeapScope.memory.to_h && HeapScope.memory.to_h, status("VmRSS"), status("RssFile") + status("RssShmem")]
        RUBY

        expect(memory).to include(allocator: allocator.name, rss_bytes: be_within(1 << 20).of(rss), unmeasured: [])
        expect(memory[:parts].keys).to eq(%i[ruby_objects ruby_free_slots native allocator_free jit stacks files other])
        expect(memory[:parts].values).to all(be >= 0).and have_attributes(sum: memory[:rss_bytes])
        expect(memory[:parts][:files]).to be_within(1 << 20).of(files)
      end

      it "tells Ruby's Strings from C's blocks, from a library's own mapping and from stacks" do
        strings, counted, small, large, mapped, stacks = measured(<<~RUBY, env:)
          require "objspace"
          def dive(depth) = depth.zero? ? sleep : [1].each_entry { dive(depth - 1) }
          def park(count) = Array.new(count) { Thread.new { dive(300) } }.then { Thread.pass until _1.all?(&:stop?) }
          # The allocator's untouched pages take their room from `other`, so only a second mapping shows there whole.
          [change { $texts = Array.new(20_000) { "x" * 1000 } }, $texts.sum { ObjectSpace.memsize_of(_1) },
           change { 2000.times { Leaky.lose(10_000) } }, change { Leaky.lose(20_000_000) },
           Array.new(2) { change { Leaky.map(20_000_000) } }.last, change("RssAnon") { park(20) }]
        RUBY

        expect(strings).to gain_only(:ruby_objects, counted)
        expect([small, large]).to all(gain_only(:native, 20_000_000))
        expect(mapped).to gain_only(:other, 20_000_000)
        # The rest is what each thread takes from the allocator.
        expect(stacks[:stacks]).to be_between(0.5 * stacks[:kernel], stacks[:kernel]).and be > 2_000_000
      end
    end
  end

  it "counts the free slots that a peak left as GC.stat does", :glibc do
    part, counted = measured(<<~RUBY)
      $kept = Array.new(500_000) { Object.new }.select.with_index { |_, index| (index % 100).zero? }
      GC.start
      pools = GC.respond_to?(:stat_heap) ? GC.stat_heap.values.map { _1[:slot_size] } : [40]
      [HeapScope.memory.parts[:ruby_free_slots], GC.stat(:heap_free_slots) * pools.min]
    RUBY

    expect(part).to be_within(15).percent_of(counted).and be > 15_000_000
  end

  it "counts the pages of a mapped file that were read", :glibc do
    Dir.mktmpdir do |dir|
      File.binwrite("#{dir}/data", "d" * 20_000_000)
      expect(measured(<<~RUBY, "#{dir}/data")).to gain_only(:files, 10_000_000)
        Warning[:experimental] = false
        $buffer = IO::Buffer.map(File.open(ARGV[0]), nil, 0, IO::Buffer::READONLY)
        change { 0.step(10_000_000, 4096) { |offset| $buffer.get_value(:U8, offset) } }
      RUBY
    end
  end

  it "counts the JIT's code as the kernel does, and its records as YJIT does", :glibc, :yjit do
    part, executable, written = measured(<<~'RUBY', env: { "RUBYOPT" => "--yjit --yjit-exec-mem-size=16" })
      1000.times { |index| eval("def m#{index}(a) = a + (a * 2); 40.times { m#{index}(1) }") }
      part = HeapScope.memory.parts[:jit]
      code = File.binread("/proc/self/smaps").scan(/^\S+ r.xp \S+ \S+ 0 *(?:\[anon:.*)?\n(?:.*\n)*?Rss: +(\d+)/)
      stats = RubyVM::YJIT.runtime_stats
      records = RUBY_VERSION < "3.3" ? 0 : stats.fetch(:yjit_alloc_size)
      [part, (code.flatten.sum(&:to_i) * 1024) + records, stats.fetch(:inline_code_size)]
    RUBY

    expect(part).to be_within(15).percent_of(executable).and be > written
  end

  describe "after threads have churned 200 MB of Strings" do
    let(:churn) { <<~RUBY }
      lists = Array.new(4) { Thread.new { Array.new(25_000) { "x" * 2000 } } }.map(&:value)
      KEPT = lists.map { |texts| texts.values_at(*499.step(24_999, 500)).tap { texts.clear } }
      GC.start
    RUBY

    it "says what malloc_trim then gives back, and has given nothing back itself", :glibc do
      before, asked, trimmed, free, text = measured(<<~RUBY)
        #{churn}
        before = status("VmRSS")
        memory = HeapScope.memory
        [before, status("VmRSS"), Leaky.trim && status("VmRSS"), memory.parts[:allocator_free], memory.to_text]
      RUBY

      expect(asked).to be > before - (1 << 20)
      expect(free).to be_within(15).percent_of(asked - trimmed).and be > 100_000_000
      expect(text).to include("The largest part is memory that was freed", "no leak", "malloc_trim")
    end

    it "says that jemalloc keeps them, and has given nothing back itself", :jemalloc do
      start, before, asked, free = measured(<<~RUBY, env: Allocators::JEMALLOC)
        start = status("VmRSS")
        #{churn}
        [start, status("VmRSS"), (memory = HeapScope.memory) && status("VmRSS"), memory.parts[:allocator_free]]
      RUBY

      expect(asked).to be > before - (1 << 20)
      expect(free).to be_within(15).percent_of(before - start).and be > 100_000_000
    end
  end

  it "runs no GC, and shows the app no child, no SIGCHLD and no fork", :glibc do
    expect(measured(<<~RUBY)).to eq(collections: 0, seen: [], children: "none", after_a_real_child: ["CHLD"])
      SEEN = []
      trap(:CHLD) { SEEN << "CHLD" }
      Process.singleton_class.prepend(Module.new { def _fork = super.tap { SEEN << "fork" } })
      HeapScope.memory
      GC.start
      collections = GC.count
      3.times { HeapScope.memory }
      found = { collections: GC.count - collections, seen: sleep(0.05) && SEEN.dup }
      # 0x40000000 also waits for a child that is made to send no signal.
      children = begin Process.wait(-1, Process::WNOHANG | 0x40000000); rescue Errno::ECHILD then "none"; end
      system("true")
      Thread.pass until SEEN.any?
      { **found, children:, after_a_real_child: SEEN }
    RUBY
  end

  it "says that Ruby's parts are not measured beside a Ractor, and still adds up", :glibc do
    memory, text = measured(<<~RUBY)
      Warning[:experimental] = false
      Ractor.new { Ractor.receive }
      HeapScope.memory.then { [_1.to_h, _1.to_text] }
    RUBY

    expect(memory).to include(unmeasured: %w[ruby_objects ruby_free_slots native],
                              parts: include(ruby_objects: 0, ruby_free_slots: 0, native: 0, files: be_positive))
    expect(memory[:parts].values.sum).to eq(memory[:rss_bytes])
    expect(text).to match(/^  Ruby objects +- +not measured$/).and include("the parts that could not be measured")
  end

  it "has a row for each part, with a bar as long as its share, and a sentence on the largest", :glibc do
    memory = HeapScope.memory
    heading, *rows = memory.to_text.lines(chomp: true).first(9)
    shares = memory.parts.values.map { |bytes| bytes.fdiv(memory.rss_bytes) }

    expect(memory).to be_frozen.and have_attributes(to_s: memory.to_text, inspect: /RSS \d/)
    expect(heading).to match(/\ARSS is [\d.]+ [MG]B, with /)
    expect(rows.map { _1[/(\d+)%/, 1].to_i }).to match(shares.map { be_within(1).of(_1 * 100) })
    expect(rows.map { _1.count("█") }).to eq(shares.map { (_1 * 30).round })
    expect(JSON.parse(memory.to_json, symbolize_names: true)).to include(memory.to_h.slice(:rss_bytes, :parts))
    expect(measured("Leaky.lose(300_000_000) || HeapScope.memory.to_text")).to match(/largest part is .* C code/)
  end

  describe "in a snapshot, for Fragmentation.assess", :glibc do
    def assessed(work) = measured("#{work}\nGC.start\nHeapScope::Fragmentation.assess(HeapScope.snapshot)")

    it "tells memory that is free from as much that C code holds" do
      freed = assessed("Array.new(50_000) { 'x' * 2000 }.tap { Leaky.lose(100_000) }.clear")
      held = assessed("$kept = Array.new(100_000) { Object.new }; Leaky.lose(100_000_000)")

      expect(freed).to include(status: "potential_fragmentation", note: /\A(9\d|10\d) MB is free in the allocator/)
      expect(held).to include(status: "elevated_rss_vs_heap", note: /native code holds (9\d|1[01]\d) MB/)
      expect(held.keys)
        .to eq(%i[status rss_bytes heap_bytes_estimate rss_to_heap_ratio free_slot_ratio heap_allocated_pages note])
    end
  end
end
