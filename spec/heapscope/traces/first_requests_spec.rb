# frozen_string_literal: true

RSpec.describe "an endpoint's first requests", :hook do
  def after(requests, work)
    ruby_json(<<~RUBY)
      HeapScope.config.trace_rate = 1.0
      def make(count) = count.times { [] }
      #{requests}.times { |turn| HeapScope.trace("page") { #{work} } }
      puts JSON.generate(text: HeapScope.traces.to_text, **HeapScope.traces.to_h[:endpoints].first)
    RUBY
  end

  let(:cold) { "$table ||= make(50_000)\neval('make(9000)') if turn == 2\nmake(1000)" }

  it "are left out, with any early one that compiles code" do
    expect(after(10, cold)).to include(
      requests: 10, traced_requests: 10, allocations: include(max: be < 1010), unsure: false,
      total_allocations: be_within(100).of(10_000), first_requests: include(requests: 2),
      text: /Left out: 2 first requests.*a mean of 30,5\d\d objects/
    )
  end

  it "are left out after one later request if they loaded code" do
    expect(after(2, "eval('make(9000)') if turn.zero?; make(1000)"))
      .to include(allocations: include(max: be < 1010), unsure: true)
  end

  it "stay in while there is little else, and the figure is then marked" do
    expect(after(2, cold)).to include(allocations: include(max: be > 50_000), unsure: true, first_requests: nil,
                                      text: /The advice on page is unsure.* 26,\d+\? .*^A mean with \? is unsure/m)
  end

  it "stay in if they are no heavier" do
    expect(after(6, "make(turn * 1000)")).to include(allocations: include(mean: be_within(10).of(2500)), unsure: true)
  end
end
