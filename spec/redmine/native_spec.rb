# frozen_string_literal: true

# Run by `rake redmine`.
RSpec.describe "native memory on Redmine" do
  def on_redmine(source)
    ruby_json(%(require "./bench/redmine/faults"\nDrive.warm\nputs JSON.generate(#{source})), timeout: 600)
  end

  def hunt(path)
    on_redmine(<<~RUBY)
      HeapScope.retention_test(cycles: :auto, warmup: 2) { Drive.get(#{path.inspect}) }.then do |report|
        { verdict: report.verdict, codes: report.findings.map(&:code), leaks: report.native_leaks.map(&:to_h),
          line: FaultsController.line("native"), text: report.to_s }
      end
    RUBY
  end

  it "gives the library and the line of statements that are never closed" do
    result = hunt("/lookup")
    leak = include(library: "libsqlite3", site: result[:line])

    expect(result).to include(verdict: "leaking", leaks: [leak]), result[:text]
  end

  it "calls a peak healthy" do
    result = hunt("/export")

    expect(result).to include(verdict: "healthy", leaks: [], codes: eq([]).or(eq(["HS011"]))), result[:text]
  end

  it "leaves under a tenth of RSS unexplained" do
    memory = on_redmine("HeapScope.memory.to_h")

    expect(memory.dig(:parts, :other)).to be_between(0, memory[:rss_bytes] / 10)
  end
end
