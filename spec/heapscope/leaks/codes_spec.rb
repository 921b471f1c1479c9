# frozen_string_literal: true

# Each code has a program that raises it, and a near miss that does not.
RSpec.describe "Finding codes" do
  malloc = <<~RUBY
    require "fiddle"
    def native(megabytes) = Fiddle::Pointer.new(Fiddle.malloc(megabytes << 20)).tap { fill(_1, megabytes << 20) }
    def fill(pointer, size) = (0...size).step(4096) { pointer[_1] = 1 }
  RUBY
  baseline = <<~RUBY
    require "tmpdir"
    def against_nothing(&) = Dir.mktmpdir do |dir|
      HeapScope::Baseline.create(once { nil }, "\#{dir}/baseline.json")
      Struct.new(:findings).new(HeapScope::Baseline.compare("\#{dir}/baseline.json", once(&))[:findings])
    end
  RUBY

  {
    "HS001" => ["once { keep(100) }", "once { keep(99) }"],
    "HS002" => ["once { keep(500) + drop(1500) }", "once { keep(300) + drop(1700) }"],
    "HS003" => ["hunt { (Thread.current[:seen] ||= []) << Object.new }",
                "hunt { Thread.current[:seen] = [Object.new] }"],
    "HS004" => ["hunt { keep(10) }", "hunt { keep(10) && KEPT.shift(KEPT.size - 10) }"],
    "HS005" => ["hunt { KEPT << -> { 1 } }", "hunt { KEPT << Object.new }"],
    "HS006" => ["hunt { body = 'b' * 9000; KEPT << -> { 1 } }", "hunt { KEPT << ['b' * 9000, -> { 1 }] }"],
    "HS007" => ["hunt { keep(1000) }", "hunt { keep(10) }"],
    "HS008" => ["against_nothing { keep(5000) }", "against_nothing { keep(3) }", baseline],
    "HS009" => ["once { drop(60_000) }", "once { drop(40_000) }"],
    "HS010" => ["hunt { native(4) }", "hunt { KEPT << ('r' * (4 << 20)) }", malloc]
  }.each do |code, (program, near_miss, helpers)|
    it "raises #{code} for #{program}, and not for #{near_miss}" do
      raised, missed = [program, near_miss].map do |source|
        ruby_json(<<~RUBY)
          KEPT = []
          def keep(count) = count.times { KEPT << Object.new }
          def drop(count) = count.times { Object.new }
          def once(&) = HeapScope.measure(force_gc: true, &)
          def hunt(&) = HeapScope.retention_test(cycles: 5, &)
          #{helpers}
          puts JSON.generate((#{source}).findings.map { _1.to_h[:code] })
        RUBY
      end

      expect(raised).to include(code)
      expect(missed).not_to include(code)
    end
  end
end
