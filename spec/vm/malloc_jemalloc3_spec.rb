# frozen_string_literal: true

RSpec.describe "A process with jemalloc 3.6", :glibc do
  let(:env) { Allocators.stand_in("jemalloc_3") }

  it "has its native memory measured, and what it could give back" do
    result = ruby_json(<<~RUBY, env:)
      #{LeakyExtension.loading}
      200.times { Leaky.lose(100_000) }
      Array.new(20_000) { "x" * 2000 }.tap { Leaky.lose(100_000) }.each(&:clear)
      memory = HeapScope.memory
      puts JSON.generate(**memory.to_h, text: memory.to_text)
    RUBY

    expect(result).to include(allocator: "jemalloc", unmeasured: [], text: include("lg_dirty_mult"))
    expect(result[:parts]).to include(native: be_between(2e7, 3e7), allocator_free: be_between(3e7, 5e7))
  end

  it "has a small native leak found" do
    result = hunted(LeakyExtension.loading, "Leaky.lose(10_000)", "cycles: 8, warmup: 2",
                    after: "report.native_leaks.map(&:library)", env:)

    expect(result).to include(verdict: "leaking", after: ["leaky"])
  end
end
