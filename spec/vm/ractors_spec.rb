# frozen_string_literal: true

RSpec.describe "A Ractor that starts at the worst time" do
  # Ruby may switch threads as any method returns. This starts one as the nth does, for each n in turn.
  { "capture" => "HeapScope::Heap.capture", "census" => "HeapScope.snapshot" }.each do |name, call|
    it "is never running during a #{name}" do
      outcomes = ruby_json(<<~RUBY)
        Warning[:experimental] = false
        #{call}
        outcomes = (1..3).map do |nth|
          ractor = nil
          start = TracePoint.new(:return, :c_return) do |point|
            ractor = Ractor.new { Ractor.receive } if point.self.equal?(Ractor) && (nth -= 1).zero?
          end
          start.enable { #{call} }.then { _1.respond_to?(:limitations) && _1.limitations.any?(/Ractors/) }
            .then { |refused| refused ? :refused : ractor ? :read_beside_one : :read_alone }
        rescue HeapScope::CapabilityError
          :refused
        ensure
          ractor&.send(:stop)
          Thread.pass until Ractor.count == 1
        end
        puts JSON.generate(outcomes)
      RUBY

      expect(outcomes).to all(eq("read_alone").or(eq("refused")))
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
