# frozen_string_literal: true

RSpec.describe "A leak hunt under YJIT", :yjit do
  # Each report is a new singleton, so the calls to it are compiled afresh and the code keeps it, up to a limit.
  def holders(keep:)
    ruby_json(<<~RUBY, env: { "RUBYOPT" => "--yjit --yjit-call-threshold=1" })
      class Report
        def initialize = @rows = Array.new(200) { Object.new }
        def size = @rows.size
      end
      def show(report) = report.size + report.extra
      KEPT = []
      hunt = HeapScope.retention_test(cycles: 4) do
        report = Report.new
        def report.extra = 1
        show(report)
        KEPT << report if #{keep}
      end
      puts JSON.generate(hunt.holders.map(&:path))
    RUBY
  end

  it "is silent about the receivers that compiled code keeps" do
    expect(holders(keep: false)).to eq([])
  end

  it "finds the same objects when the program keeps them" do
    expect(holders(keep: true)).to eq(["KEPT"])
  end

  # From Ruby 3.4, Array#each is written in Ruby, and is compiled afresh for each block that it is given.
  def holders_of_blocks(work)
    ruby_json(<<~RUBY, env: { "RUBYOPT" => "--yjit --yjit-call-threshold=1" })
      def source(number) = "rows.each { |row| row.to_s + 'label \#{number}' }"
      def fresh(number) = Reports.module_eval("->(rows) { \#{source(number)} }")
      module Reports
        40.times { |number| module_eval "def self.total_\#{number}(rows) = \#{source(number)}" }
      end
      NAMES = Array.new(40) { |number| :"total_\#{number}" }
      RECENT = Array.new(3_000)
      KEPT = []
      count = 0
      hunt = HeapScope.retention_test(cycles: 8, warmup: 1) do
        3.times do
          #{work}
          70.times { |slot| RECENT[(count * 70) + slot] = "entry" + count.to_s }
          count += 1
        end
      end
      puts JSON.generate(hunt.holders.map(&:path))
    RUBY
  end

  it "is silent while blocks that were there all along are compiled" do
    expect(holders_of_blocks("Reports.public_send(NAMES[count], [1, 2])")).to eq([])
  end

  it "is silent about blocks that only compiled code keeps" do
    expect(holders_of_blocks("fresh(count).call([1, 2])")).to eq([])
  end

  it "finds the same blocks when the program keeps them" do
    expect(holders_of_blocks("KEPT.push(fresh(count)).last.call([1, 2])")).to eq(["KEPT"])
  end
end
