# frozen_string_literal: true

RSpec.describe "A trace under Ruby 3.1's YJIT", :yjit, if: RUBY_VERSION < "3.2" do
  it "leaves the compiled code in place beside a TracePoint, and counts again once that is off" do
    found = ruby_json(<<~RUBY, env: { "RUBY_YJIT_ENABLE" => "1" })
      HeapScope.config.trace_rate = 1.0
      def sum(count) = count + 1
      def compiled = RubyVM::YJIT.blocks_for(RubyVM::InstructionSequence.of(method(:sum))).size
      def counted?(name) = HeapScope.trace(name) { true } && !HeapScope.traces[name].allocations.nil?
      loader = TracePoint.new(:class) { nil }.tap(&:enable)
      100.times { sum(_1) }
      before = compiled
      beside = counted?("beside")
      kept = compiled
      loader.disable
      puts JSON.generate(before:, kept:, beside:, alone: counted?("alone"), notes: HeapScope.traces.to_h[:notes])
    RUBY

    expect(found).to match(before: be_positive, kept: found[:before], beside: false, alone: true,
                           notes: [/a TracePoint is on/])
  end
end
