# frozen_string_literal: true

# Run by `rake redmine`. Every check has a process of its own, in which Redmine has booted and served nothing.
RSpec.describe "Redmine" do
  drive = File.join(Subprocess::ROOT, "bench/redmine/drive.rb")
  paths = File.read(drive)[/PATHS = %w\[(.+?)\]/m, 1].split

  define_method(:on_redmine) do |source, *arguments, leak: false|
    ruby_json("require #{drive.inspect}\n#{source}", *arguments, env: { "LEAK" => leak ? "1" : nil }, timeout: 600)
  end

  # Redmine's Gemfile has no RSpec, so Bundler hides it.
  let(:rspec_paths) { $LOAD_PATH.map(&:to_s).grep(/rspec|diff-lcs/) }

  def retention_test(call, *arguments, **options)
    on_redmine(<<~RUBY, *arguments, **options)
      report = HeapScope.#{call}
      holders = report.holders.map { |holder| { path: holder.path, sites: holder.allocation_sites.map { _1[:site] } } }
      puts JSON.generate(verdict: report.verdict, holders:, text: report.to_s)
    RUBY
  end

  # The first boot seeds the database, which would warm that process.
  before(:context) { on_redmine("puts 0") }

  { "8 cycles" => "retention_test(cycles: 8, warmup: 1) { Drive.run(8) }",
    "cycles: :auto, cold" => "retention_test(cycles: :auto) { Drive.run(8) }",
    "cycles: :auto, warm" => "retention_test(cycles: :auto, warmup: 10) { Drive.run(8) }" }.each do |run, call|
    context "with requests to every page, and #{run}" do
      it "is healthy when clean" do
        result = retention_test(call)

        expect(result).to include(verdict: "healthy", holders: []), result[:text]
      end

      it "has the planted leak as its only holder, with the line that allocates" do
        result = retention_test(call, leak: true)
        holder = { path: "Ops::RequestAudit.@by_request", sites: include(/request_audit\.rb:\d+/) }

        expect(result).to include(verdict: "leaking", holders: [match(holder)]), result[:text]
      end
    end
  end

  paths.each do |path|
    context "with one request to #{path} after a cold boot" do
      it "is healthy under retention_test's defaults" do
        result = retention_test("retention_test { Drive.get(ARGV.first) }", path)

        expect(result).to include(verdict: "healthy", holders: []), result[:text]
      end

      it "passes not_to leak_memory" do
        result = on_redmine(<<~RUBY, path)
          $LOAD_PATH.concat(#{rspec_paths.inspect})
          require "rspec/core"
          require "heapscope/rspec"
          group = RSpec.describe("Redmine") { it { expect { Drive.get(ARGV.first) }.not_to leak_memory } }
          group.run
          outcome = group.examples.first.execution_result
          puts JSON.generate(status: outcome.status, text: outcome.exception&.message)
        RUBY

        expect(result[:status]).to eq("passed"), result[:text]
      end
    end
  end
end
