# frozen_string_literal: true

RSpec.describe "A leak hunt under YJIT" do
  before do
    skip "this Ruby has no YJIT" unless run_command(RbConfig.ruby, "--yjit", "-e", "RubyVM::YJIT").success?
  end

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
end
