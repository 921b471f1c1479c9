# frozen_string_literal: true

RSpec.describe "A leak hunt beside a C extension", :glibc do
  let(:leaky) { LeakyExtension.loading }
  let(:certificate) do
    "require 'openssl'; key = OpenSSL::PKey::RSA.new(1024); made = OpenSSL::X509::Certificate.new; " \
      "made.public_key = key; made.not_before = made.not_after = Time.now; DER = made.sign(key, 'SHA256').to_der"
  end
  # `hunted` has the work on the line after the set-up.
  let(:work_line) { /program\.rb:2\z/ }

  # `after` has the native leaks, and each holder's two rates.
  def hunt(work, options = "cycles: 8, warmup: 2", setup: leaky, env: Allocators::GLIBC, more: "nil")
    after = "{ leaks: report.native_leaks.map(&:to_h), more: (#{more}), " \
            "rates: report.holders.map { [_1.bytes_per_cycle, _1.native_bytes_per_cycle] } }"
    hunted("#{setup}; KEPT = []", work, options, after:, env:).then { |result| result.merge(result.delete(:after)) }
  end

  def about(bytes) = be_within(20).percent_of(bytes)
  def entries(result) = result[:text].scan(/^(\S.*?) +(?:HIGH|MEDIUM) +HS/).flatten

  Allocators::ALL.each do |allocator, env|
    it "names the library, the line and the rate of 10 KB a cycle, with #{allocator}", allocator do
      result = hunt("Leaky.lose(10_000)", env:)

      expect(result).to include(verdict: "leaking", codes: ["HS010"], holders: [],
                                leaks: [include(library: "leaky", site: work_line, bytes_per_cycle: about(10_000))])
      expect(result[:leaks][0][:series]).to have_attributes(size: 9, first: 0, last: be_within(50).percent_of(80_000))
      expect(result[:text]).to match(/\A1 leak found.*^leaky  \(native memory\).*Allocated +\S+program.rb:2$/m)
    end

    it "finds nothing, and patches nothing, in work that frees what it takes, with #{allocator}", allocator do
      work = "Leaky.churn(200, 10_000); Leaky::Box.new(100_000); PATCHED[cycle] = patched?"
      setup = "#{leaky}; PATCHED = [nil] * 10; def patched? = Leaky.malloc_address != Leaky.real_malloc_address"

      expect(hunt(work, setup:, env:, more: "PATCHED")).to include(verdict: "healthy", leaks: [], more: [false] * 10)
    end
  end

  it "finds 200 bytes a cycle in a run that decides for itself" do
    expect(hunt("Leaky.lose(200)", "warmup: 1"))
      .to include(verdict: "leaking", leaks: [include(library: "leaky", site: work_line, bytes_per_cycle: about(200))])
  end

  it "does not take the blocks in glibc's thread cache for a leak" do
    work = "Array.new(4) { Thread.new { Array.new(10_000) { 'x' * 1000 }.clear } }.each(&:join)"

    expect(Array.new(5) { hunt(work).slice(:verdict, :leaks) }).to all(eq(verdict: "healthy", leaks: []))
  end

  # A Monitor's samples are of this kind too.
  it "does not take what garbage holds for a leak, when no GC is forced" do
    expect(hunt("Leaky::Box.new(100_000)", "cycles: 8, force_gc: false, holders: false, mode: :standard")[:leaks])
      .to be_empty
  end

  it "names the line of a leak without the GVL, amid churn" do
    expect(hunt("Leaky.churn(50, 10_000)\nLeaky.lose_without_gvl(10_000)")[:leaks])
      .to match([include(library: "leaky", site: /program\.rb:3\z/, bytes_per_cycle: about(10_000))])
  end

  it "names an extension that is loaded during the run" do
    expect(hunt("#{leaky}; Leaky.lose(10_000)", "cycles: 8", setup: "nil")[:leaks])
      .to match([include(library: "leaky", site: work_line, bytes_per_cycle: about(10_000))])
  end

  it "names only the library for a leak from its own thread" do
    result = hunt("Leaky.lose_in_thread(10_000)")

    expect(result[:leaks]).to match([include(library: "leaky", bytes_per_cycle: about(10_000))])
    expect(result[:leaks][0]).not_to include(:site)
    expect(result[:text]).to include("There is no line, because leaky allocated it outside any Ruby code.")
  end

  {
    ["Leaky.lose_through_pointer(100_000)", "cycles: 8"] => [100_000, "the calls bypass the sampling"],
    ["Leaky.map(1 << 20)", "cycles: 8"] => [1 << 20, "the memory does not come from malloc"],
    ["Leaky.lose(100_000)", "cycles: 8, track_allocations: false"] => [100_000, "malloc was not sampled"]
  }.each do |(work, options), (rate, reason)|
    it "gives the rate of #{work}, and says that #{reason}" do
      result = hunt(work, options)

      expect(result).to include(verdict: "leaking", leaks: [include(bytes_per_cycle: about(rate))],
                                text: include("There is no line, because #{reason}"))
      expect(result[:leaks][0]).not_to include(:site, :library)
    end
  end

  it "patches only once there is a suspect, and puts everything back, even when the block raises" do
    expect(ruby_json(<<~RUBY)).to all(match(first: false, last: true, after: false))
      #{leaky}
      def patched? = Leaky.malloc_address != Leaky.real_malloc_address
      puts JSON.generate([nil, 7].map do |failing|
        seen = [nil] * 8
        begin
          HeapScope.retention_test(cycles: 8) do |cycle|
            seen[cycle] = patched?
            cycle == failing ? raise(IOError) : Leaky.lose(100_000)
          end
        rescue IOError
          nil
        end
        { first: seen.first, last: seen.last, after: patched? }
      end)
    RUBY
  end

  it "gives a Ruby holder the native bytes of its objects, in one entry" do
    result = hunt("KEPT << Leaky::Box.new(100_000)")

    expect(result).to include(holders: ["KEPT"], leaks: [], rates: [[be < 1000, about(100_000)]],
                              text: match(/\A1 leak found.*\+\d+ KB of native memory/m))
  end

  it "does so when another method of those objects takes the memory" do
    result = hunt("KEPT << OpenSSL::X509::Store.new.tap { _1.add_cert(OpenSSL::X509::Certificate.new(DER)) }",
                  "cycles: 64, warmup: 2", setup: certificate)

    expect(result).to include(holders: ["KEPT"], leaks: [], rates: [[be < 1000, be > 1000]])
  end

  it "finds no leak in a bounded cache of such objects that is still filling" do
    expect(hunt("KEPT << Leaky::Box.new(100_000); KEPT.shift if KEPT.size > 20", "cycles: :auto"))
      .to include(verdict: "healthy", cycles: be > 20, leaks: [], holders: [])
  end

  { 10_000 => 50_000, 50_000 => 10_000 }.each do |ruby, native|
    it "keeps a Ruby leak of #{ruby} bytes apart from a native one of #{native}" do
      result = hunt("KEPT << 'x' * #{ruby}\nLeaky.lose(#{native})")

      expect(result).to include(rates: [[about(ruby), 0]],
                                leaks: [include(site: /program\.rb:3\z/, bytes_per_cycle: about(native))])
      expect(entries(result)).to eq(["KEPT  (Array)", "leaky  (native memory)"].rotate(ruby > native ? 0 : 1))
    end
  end

  it "is healthy with the pattern that it suggests" do
    pattern = hunt("Leaky.lose(100_000)")[:text][/ignore it: (.*)/, 1]

    expect(hunt("Leaky.lose(100_000)", setup: "#{leaky}; HeapScope.config.ignore_patterns << #{pattern}"))
      .to include(verdict: "healthy", leaks: [], text: /Note +HS010/)
  end

  it "fails the matcher with the library and the line, and is found by an experiment" do
    message, libraries = ruby_json(<<~RUBY)
      require "rspec/core"; require "rspec/expectations"; require "heapscope/rspec"; #{leaky}
      matcher = Object.new.extend(HeapScope::RSpecMatchers).leak_memory.cycles(8)
      matcher.does_not_match?(-> { Leaky.lose(100_000) })
      report = HeapScope.experiment(runs: 8) { Leaky.lose(100_000) }
      puts JSON.generate([matcher.failure_message_when_negated, report.native_leaks.map(&:library)])
    RUBY

    expect(message).to match(/not to leak memory, but it leaked.*^leaky .*program\.rb:3$/m)
    expect(libraries).to eq(["leaky"])
  end

  describe "across saved heaps" do
    def across(bytes) = ruby_json(<<~RUBY)
      require "tmpdir"; #{leaky}
      report = Dir.mktmpdir do |dir|
        paths = Array.new(6) do |index|
          Leaky.lose(#{bytes})
          GC.start
          HeapScope::Heap.capture.save(File.join(dir, index.to_s))
        end
        HeapScope.leaks(paths)
      end
      puts JSON.generate(verdict: report.verdict, leaks: report.native_leaks.map(&:to_h), text: report.to_text)
    RUBY

    it "finds 10 MB, without a line, and leaves 2 MB under the floor" do
      expect(across(2_000_000)).to include(verdict: "leaking", leaks: [include(bytes_per_cycle: about(2_000_000))],
                                           text: include("captures have no samples of malloc"))
      expect(across(400_000)).to include(verdict: "healthy", leaks: [])
    end

    it "cannot tell while garbage that no GC has freed holds that memory" do
      report = ruby_json(<<~RUBY)
        #{leaky}
        GC.disable
        report = HeapScope.leaks(Array.new(6) { 100.times { Leaky::Box.new(20_000) } && HeapScope::Heap.capture })
        puts JSON.generate(verdict: report.verdict, text: report.to_text)
      RUBY
      expect(report).to include(verdict: "inconclusive", text: include("garbage that no GC has freed"))
    end

    {
      "finds it beside a cache of Ruby's own C objects" => %w[Mutex.new leaking],
      "cannot tell beside a cache of an extension's objects" => %w[Leaky::Box.new(8) inconclusive]
    }.each do |outcome, (entry, verdict)|
      it outcome do
        expect(ruby_json(<<~RUBY)).to eq(verdict:)
          #{leaky}
          CACHE = []
          heaps = [3200, 1600, 800, 400, 200, 100].map do |count|
            count.times { CACHE << [#{entry}, "x" * 1000] }
            Leaky.lose(2_000_000)
            GC.start
            GC.disable
            (count * 2).times { Mutex.new } # Its garbage does not rise, so that explains nothing.
            HeapScope::Heap.capture.tap { GC.enable }
          end
          puts JSON.generate(verdict: HeapScope.leaks(heaps).verdict)
        RUBY
      end
    end

    it "says that it was not checked in the heaps of 1.0" do
      expect(HeapScope.leaks(Dir[File.join(Subprocess::ROOT, "spec/fixtures/released-1.0/*.heap")]))
        .to have_attributes(native_leaks: [], limitations: include(/Native memory was not checked/))
    end
  end

  describe "whose work has a peak that the allocator keeps" do
    # The block that is made last keeps the allocator from shrinking its heap.
    let(:peak) { "Array.new(20_000) { 'x' * 2000 }.tap { KEPT[0] ||= 'k' * 9000 }.clear" }
    let(:pool) { <<~RUBY.chomp }
      DONE = Queue.new
      POOL = Array.new(4) { Queue.new }.each { |jobs| Thread.new { loop { DONE << jobs.pop.call } } }
    RUBY

    def advice(work, setup: "nil", env: {})
      result = hunt(work, "cycles: 5", setup:, env: Allocators::GLIBC.merge(env))
      expect(result).to include(verdict: "healthy", codes: ["HS011"], text: /could give back \d\d+ MB/)
      result[:text]
    end

    it "is healthy, and advises fewer arenas only to a process with threads that has not set that" do
      in_pool = "POOL.each { |jobs| jobs << -> { #{peak}; nil } }; 4.times { DONE.pop }"

      expect(advice(in_pool, setup: pool)).to include("MALLOC_ARENA_MAX=2", "malloc_trim")
      expect([advice(peak), advice(in_pool, setup: pool, env: { "MALLOC_ARENA_MAX" => "2" })])
        .to all(include("malloc_trim").and(satisfy { !_1.include?("MALLOC_ARENA_MAX") }))
    end

    it "has jemalloc's own setting for jemalloc", :jemalloc do
      expect(advice(peak, env: Allocators::JEMALLOC))
        .to include("MALLOC_CONF").and(satisfy { !_1.include?("malloc_trim") })
    end
  end
end
