# frozen_string_literal: true

RSpec.describe "A holder's bound" do
  # The limit of each holder in the report that `run` gives.
  def limits(run)
    ruby_json(<<~RUBY).transform_keys(&:name)
      load "spec/fixtures/bounded_places.rb"
      report = begin; #{run}; end
      holders = report.to_h.values_at(:holders, :set_aside, :filling).flatten.compact
      puts JSON.generate(holders.flat_map { |it| [it[:path], *it[:other_paths]].product([it.dig(:bound, :limit)]) }.to_h)
    RUBY
  end

  let(:everywhere) do
    { "Shop.@events" => 1003, "PRICES.@data" => 1006, "SHARDS[*].@data" => 1007, "RECENT" => 1001,
      "Thread.main[:cache].@data" => 1008, "OUTBOX" => 1009, "BUFFER.@text" => 1 << 20, "BROKEN.@data" => 20,
      "SHIPPER.@lines" => 600, "ENDLESS.@data" => nil, "HUGE.@data" => nil, "STOPPED.@lines" => nil }
  end

  it "is read in this process, wherever the collection is" do
    expect(limits("HeapScope.retention_test(cycles: 8, &WORK)"))
      .to include(everywhere).and include("$seen" => 1002, "RECORD.binding.kept" => 1010, "Shop::Audit.@@lines" => 1004)
  end

  it "counts only for the work that stores through it" do
    expect(limits("HeapScope.retention_test(cycles: 8, &WORK)")).to include("FRONT.@all" => 1011, "BACK.@all" => nil)
  end

  it "is saved with a heap" do
    Dir.mktmpdir do |dir|
      run = "HeapScope.leaks(Array.new(6) { WORK.call; GC.start; HeapScope::Heap.capture.save(\"#{dir}/\#{_1}\") })"

      expect(limits(run)).to include(everywhere)
    end
  end

  it "is saved with a forked capture" do
    Dir.mktmpdir do |dir|
      expect(limits(<<~RUBY)).to include(everywhere)
        files = Array.new(6) do |index|
          WORK.call
          GC.start
          File.open("#{dir}/\#{index}", "wb") { |file| HeapScope.const_get(:Lines).send_to(file) && file.path }
        end
        HeapScope.leaks(files)
      RUBY
    end
  end

  describe "in a run that chooses its length" do
    def hunt(eviction)
      ruby_json(<<~RUBY)
        SEEN = {}
        def see(size) = (SEEN[+"x" * size + SEEN.size.to_s + rand.to_s] = true; #{eviction})
        report = HeapScope.retention_test { see(1000) }
        puts JSON.generate(verdict: report.verdict, filling: report.filling.map(&:bound), text: report.to_text)
      RUBY
    end

    it "leaves a cache that is too large to fill healthy, and says what it will hold" do
      expect(hunt("SEEN.shift if SEEN.size > 900_000"))
        .to include(verdict: "healthy", filling: [include(limit: 900_000, full_bytes: be_between(9e8, 2e9))])
    end

    it "is a leak once it is passed" do
      expect(hunt("SEEN.delete(size) if SEEN.size > 600"))
        .to include(verdict: "leaking", filling: [], text: include("eviction does not work"))
    end
  end

  describe "of an expiry" do
    def hunt(stamp, pause)
      ruby_json(<<~RUBY)
        USED = {}
        def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        def stamp = #{stamp}
        def admit(token)
          time = Process.clock_gettime(Process::CLOCK_MONOTONIC)
          USED.shift while USED.any? && time - USED.first.last > 1
          USED[token] = stamp
        end
        start = now
        report = HeapScope.retention_test(within: 3) { |cycle| admit(cycle.to_s); sleep #{pause} }
        puts JSON.generate(verdict: report.verdict, text: report.to_text)
      RUBY
    end

    it "is not called broken while faster cycles make the holder grow" do
      result = hunt("now", "0.03 / (1 + now - start)**1.5")
      expect(result[:verdict]).not_to eq("leaking"), result[:text]
    end

    it "is called broken once it is overdue" do
      expect(hunt("now * 1000", "0.005")).to include(verdict: "leaking", text: include("eviction does not work"))
    end
  end

  it "is read with no object that counts as the program's work" do
    made = ruby_json(<<~RUBY)
      load "spec/fixtures/bounded_places.rb"
      require "tempfile"
      files = Array.new(3) { Tempfile.new }
      files.each { WORK.call; HeapScope.const_get(:Lines).send_to(_1.to_io) }
      counts = files.map { HeapScope::Heap.load(_1.path).send(:native).origin.dig(:usage, :allocated) }
      before = GC.stat(:total_allocated_objects)
      WORK.call
      puts JSON.generate(counted: counts[2] - counts[1], work: GC.stat(:total_allocated_objects) - before)
    RUBY
    expect(made[:counted]).to be_between(made[:work], made[:work] + 5000)
  end

  it "leaves nothing that a later sample counts" do
    paths = ruby_json(<<~RUBY)
      bounds = HeapScope.const_get(:Bounds)
      CACHES = Array.new(8) do
        Class.new { 50.times { class_eval "def add_\#{_1}(entry) = (@items ||= []) << entry" } }.new.tap { _1.add_0(1) }
      end
      chains = CACHES.map { bounds::Chain.new([_1, _1.instance_variable_get(:@items)], [:@items]) }
      turn = -1
      report = HeapScope.retention_test(cycles: 8) { bounds::Reader.new(chains[turn += 1], bounds::Library.new).to_h }
      puts JSON.generate(report.holders.map(&:path) + report.findings.map(&:code))
    RUBY
    expect(paths).to be_empty
  end
end
