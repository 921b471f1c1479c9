# frozen_string_literal: true

# Run by `rake redmine`.
RSpec.describe "three dumps of Redmine, 120 requests apart" do
  def report(leak:)
    Dir.mktmpdir("heapscope-dumps") do |dir|
      files = Array.new(3) { File.join(dir, "#{_1}.json") }
      run_ruby(<<~RUBY, *files, env: { "LEAK" => leak }, timeout: 900).check!
        require "objspace"
        require #{File.join(Subprocess::ROOT, "bench/redmine/drive.rb").inspect}
        ARGV.each_with_index do |file, index|
          index.zero? ? Drive.warm : Drive.run(120)
          GC.start
          File.open(file, "w") { |output| ObjectSpace.dump_all(output:) }
        end
      RUBY
      HeapScope.leaks(files)
    end
  end

  it "lead to the planted leak alone" do
    expect(report(leak: "1").holders.map(&:path)).to eq(["Ops::RequestAudit.<Hash>"])
  end

  it "lead to no holder without it" do
    expect(report(leak: nil)).to have_attributes(verdict: :healthy, holders: [])
  end
end
