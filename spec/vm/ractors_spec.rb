# frozen_string_literal: true

RSpec.describe "A Ractor that starts at the worst time" do
  # Ruby may switch threads as any method returns. This starts a Ractor at the last such moment before the heap is read,
  # when every check in Ruby code has passed. A run with no Ractor shows that the refusal is due to it.
  { "capture" => %w[HeapScope::Heap.capture capture], "census" => %w[HeapScope.snapshot count] }
    .each do |name, (call, reader)|
    it "is never running during a #{name}" do
      outcomes = ruby_json(<<~RUBY)
        Warning[:experimental] = false
        outcomes = [false, true].map do |is_wanted|
          ractor = nil
          start = TracePoint.new(:c_call) do |point|
            is_reader = point.method_id == :#{reader} && point.defined_class.to_s.include?("HeapScope::Native")
            ractor ||= Ractor.new { Ractor.receive } if is_wanted && is_reader
          end
          result = start.enable { #{call} }
          { started: !ractor.nil?, refused: result.respond_to?(:limitations) && result.limitations.any?(/Ractors/) }
        rescue HeapScope::CapabilityError => e
          { started: !ractor.nil?, refused: e.message.include?("Ractors") }
        ensure
          ractor&.send(:stop)
          Thread.pass until Ractor.count == 1
        end
        puts JSON.generate(outcomes)
      RUBY

      expect(outcomes).to eq([{ started: false, refused: false }, { started: true, refused: true }])
    end
  end

  # Ractor.new runs Ruby code after it has allocated the Ractor, and before Ractor.count includes it.
  it "gets no allocation hook while another thread is inside Ractor.new" do
    skip "this Ruby has no allocation hook" unless HeapScope::AllocationTracer.available?

    found = ruby_json(<<~RUBY)
      Warning[:experimental] = false
      GATE = Queue.new
      class Argument
        def initialize_copy(_) = GATE.pop
      end
      starter = Thread.new { Ractor.new(Argument.new) { 10_000.times { Object.new } } }
      Thread.pass until GATE.num_waiting == 1
      during = HeapScope::AllocationTracer.available?
      HeapScope.measure(track_allocations: true) do
        GATE.close
        starter.join
        Thread.pass until Ractor.count == 1
      end
      puts JSON.generate(during:, after: HeapScope::AllocationTracer.available?)
    RUBY

    expect(found).to eq(during: false, after: true)
  end
end
