# frozen_string_literal: true

# Each case is a program that defines CASE = { leak:, codes:, holder:, work: }, and may mark a line with "# leaks".
# Those in cases/ can be settled in 8 cycles. Those in field/ need a run that decides for itself, and may have
# `never_advises:`, which the report must not match. Such a run goes by a CountedClock, and `seconds:` is what a cycle
# takes on that, if it is a slow one.
RSpec.describe "the corpus" do
  def examine(file)
    ruby_json(<<~RUBY, file)
      require #{File.join(__dir__, "counted_clock").inspect}
      load ARGV.first
      report = HeapScope.retention_test(cycles: #{file.include?("/field/") ? ":auto" : 8}, warmup: 1) do
        CountedClock.pass(CASE.fetch(:seconds, CountedClock::CYCLE))
        CASE[:work].call
      end
      holders = report.holders.map do |holder|
        { paths: [holder.path, holder.heaviest_path],
          sites: holder.allocation_sites.first(3).map { |entry| File.basename(entry[:site]) } }
      end
      puts JSON.generate(
        verdict: report.verdict, holders:, text: report.to_s,
        codes: report.findings.reject { |finding| finding.severity == :low }.map(&:code),
        wanted: { codes: CASE[:codes], holder: CASE[:holder]&.to_s },
        unsafe: CASE[:never_advises]&.match?(report.to_s)
      )
    RUBY
  end

  # Where the allocation hook is refused, a report has no sites and says why.
  def marked_sites(file)
    return [] unless HeapScope::AllocationTracer.available?

    index = File.readlines(file).index { |text| text.match?(/# leaks$/) }
    index ? ["#{File.basename(file)}:#{index + 1}"] : []
  end

  Dir[File.join(__dir__, "{cases,field}/*.rb")].each do |file|
    name = File.basename(file, ".rb")
    source = File.read(file, encoding: Encoding::UTF_8)
    tags = { native_gems: source.match?(/sqlite3|nokogiri/), frameworks: source.include?("active_support") }

    if name.start_with?("healthy_")
      it "is silent about #{name}", tags do
        result = examine(file)

        expect(result).to include(verdict: "healthy", holders: []), result[:text]
      end
    else
      it "finds #{name}", tags do
        skip "Ruby #{RUBY_VERSION} frees these caches" if name.include?("_vm_") && RUBY_VERSION >= "3.3.1"
        skip "sqlite3 2.9.6 frees these handlers" if name.include?("aggregate") && gem?("sqlite3", ">= 2.9.6")
        skip "it needs allocation sites" if name.include?("draining") && !HeapScope::AllocationTracer.available?
        examine(file) => { verdict:, codes:, holders:, wanted:, text:, unsafe: }

        expect(verdict).to eq("leaking"), text
        expect(wanted[:codes]).to include(satisfy { |code| codes.include?(code) }), text
        expect(unsafe).to be_falsey, text
        next unless wanted[:holder]

        expect(text).to include("can crash Ruby") unless HeapScope::AllocationTracer.available?
        expect(holders).to match([{ paths: include(Regexp.new(wanted[:holder])),
                                    sites: satisfy { |sites| (marked_sites(file) - sites).empty? } }]), text
      end
    end
  end
end
