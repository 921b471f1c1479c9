# frozen_string_literal: true

RSpec.describe "allocation sites" do
  hook_crashes_ruby = %w[3.2.0 3.2.1 3.2.2].include?(RUBY_VERSION)

  # `source` leaks into KEPT, and ends with a report. Each line that should be a site ends in "# site".
  def observe(source)
    found = ruby_json(<<~RUBY)
      KEPT = []; Warning[:experimental] = false; report = begin; #{source}
      end
      puts JSON.generate(holders: report.holders.map(&:path), limitations: report.limitations,
                         sites: report.holders.flat_map(&:allocation_sites))
    RUBY
    marked = source.lines.each.with_index(1).filter_map { |text, n| "program.rb:#{n}" if text.end_with?("# site\n") }
    found.merge(marked:, lines: found[:sites].map { |row| File.basename(row[:site]) }.uniq)
  end

  def expect_marked_sites(source)
    observe(source).tap do |found|
      expect(found).to include(holders: ["KEPT"], lines: match_array(found[:marked]))
    end
  end

  context "where the hook is safe", unless: hook_crashes_ruby do
    it "gives the lines of what is kept, most bytes first, and none of the garbage" do
      found = expect_marked_sites(<<~RUBY)
        HeapScope.retention_test(cycles: 6) do
          50.times do
            KEPT << "x" * 5_000 # site
            Array.new(20) { Object.new }
            KEPT << Object.new # site
          end
        end
      RUBY

      expect(found[:lines]).to eq(found[:marked])
    end

    it "sees what other threads allocate" do
      expect_marked_sites(<<~RUBY)
        jobs, done = Queue.new, Queue.new
        Thread.new do
          while jobs.pop
            50.times { KEPT << Object.new } # site
            done << true
          end
        end
        HeapScope.retention_test(cycles: 6) { (jobs << true) && done.pop }
      RUBY
    end

    it "gives the app's line for what a library allocates, however deep, with the library's line beside it" do
      found = expect_marked_sites(<<~RUBY)
        file = File.join(Gem.default_dir, "gems/deep-1.2.3/lib/deep.rb")
        eval("def descend(depth) = depth.zero? ? Object.new : descend(depth - 1)", binding, file, 7)
        HeapScope.retention_test(cycles: 6) do
          [0, 900, 3, 40].each { |depth| 10.times { KEPT << descend(depth) } } # site
        end
      RUBY

      expect(found[:sites]).to be_any.and all(include(allocated_in: "deep-1.2.3/lib/deep.rb:7"))
    end

    it "keeps two tests apart when one runs inside the other" do
      expect_marked_sites(<<~RUBY)
        HeapScope.retention_test(cycles: 5) do
          HeapScope.retention_test(cycles: 4) { nil }
          50.times { KEPT << Object.new } # site
        end
      RUBY
    end

    context "with a collector that moves and frees objects" do
      def leak_among_garbage(before: "", after: "")
        expect_marked_sites(<<~RUBY)[:sites].map { |row| row.values_at(:count, :shallow_bytes) }.sort
          HeapScope.retention_test(cycles: 6) do
            #{before}
            gaps = Array.new(500) do
              KEPT << Object.new # site
              2.times { KEPT << [] } # site
              Array.new(9) { Object.new }
            end
            gaps.clear
            #{after}
          end
        RUBY
      end

      it "counts the same objects at each line after GC.compact" do
        expect(leak_among_garbage(after: "GC.compact")).to eq(leak_among_garbage)
      end

      it "counts the same objects at each line with GC.auto_compact" do
        expect(leak_among_garbage(before: "GC.auto_compact = true")).to eq(leak_among_garbage)
      end

      it "is right under GC.stress" do
        expect_marked_sites(<<~RUBY)
          HeapScope.retention_test(cycles: 5) do
            GC.stress = true
            10.times { KEPT << Object.new } # site
            10.times { Object.new }
            GC.stress = false
          end
        RUBY
      end
    end

    it "keeps no class alive whose code allocated" do
      classes = ruby_json(<<~RUBY)
        Base = Class.new
        alive = []
        HeapScope.retention_test(cycles: 6) do
          alive << Base.subclasses.size
          200.times { Class.new(Base) { class_eval("def make = Object.new") }.new.make }
        end
        puts JSON.generate(alive)
      RUBY

      expect(classes).to match([be < 20] * 6) # A few stay in call caches and on the machine stack.
    end

    it "records nothing beside a running Ractor, where the heap cannot be read, and says why" do
      found = observe(<<~RUBY)
        Ractor.new { Ractor.receive }
        HeapScope.retention_test(cycles: 6) { 50.times { KEPT << Object.new } }
      RUBY

      expect(found).to include(sites: [], limitations: include(/Ractors? (is|are) running/))
    end

    it "takes the hook out when a Ractor starts, and says so" do
      found = observe(<<~RUBY)
        cycle = 0
        HeapScope.retention_test(cycles: 6) do
          50.times { KEPT << Object.new }
          next unless (cycle += 1) == 6

          ractor = Ractor.new { 100_000.times { Object.new } }
          ractor.respond_to?(:value) ? ractor.value : ractor.take
          Thread.pass until Ractor.count == 1
        end
      RUBY

      expect(found).to include(holders: ["KEPT"], limitations: include(/a Ractor was started/))
    end
  end

  it "names the holder and says why there are no sites on a Ruby that the hook crashes", if: hook_crashes_ruby do
    found = observe("HeapScope.retention_test(cycles: 6) { 50.times { KEPT << Object.new } }")

    expect(found).to include(holders: ["KEPT"], sites: [], limitations: include(/can crash Ruby #{RUBY_VERSION}/))
  end
end
