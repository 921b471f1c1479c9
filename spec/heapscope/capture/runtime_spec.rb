# frozen_string_literal: true

RSpec.describe HeapScope::Runtime do
  subject(:runtime) { HeapScope.runtime }

  it "is one object until it is reset" do
    expect(described_class.current).to be(runtime)
    described_class.reset!
    expect(described_class.current).not_to be(runtime)
  end

  it "describes the process" do
    expect(runtime).to have_attributes(engine: "ruby", gc_stat: include(:heap_live_slots),
                                       process_metadata: include(pid: Process.pid))
    growth = ruby_json('a = HeapScope.runtime.rss_bytes; s = "x" * 50_000_000; p HeapScope.runtime.rss_bytes - a')
    expect(growth).to be_within(10_000_000).of(50_000_000)
  end

  it "describes objects" do
    instance = Class.new.new
    expect(runtime.memsize_of("x" * 10_000)).to be_within(100).of(10_000)
    expect(runtime.reachable_objects_from([instance])).to include(instance)
    expect(runtime.reachable_objects_from(1)).to eq([])
    expect(runtime.each_object(instance.class).to_a).to eq([instance])
  end

  it "knows where an object was allocated while it traced", :hook do
    before, during = ruby_json(<<~RUBY)
      runtime, before = HeapScope.runtime, Object.new
      runtime.start_allocation_tracing
      during = Object.new
      puts [before, during].map { runtime.allocation_info(_1) }.to_json
      runtime.stop_allocation_tracing
    RUBY
    expect([before, during]).to match([nil, include(file: end_with("program.rb"), line: 3)])
  end

  it "lists its capabilities" do
    expect(HeapScope.capabilities.to_h)
      .to eq(engine: "ruby", ruby_version: RUBY_VERSION, allocation_tracing: HeapScope::AllocationTracer.available?,
             reachable_objects: true, memsize: true, rss_tracking: true, each_object: true, gc_stat: true,
             dump_all: true, object_id_stable_across_restart: false)
    expect(HeapScope.capabilities.to_s).to match(/^memsize +yes$/)
  end
end
