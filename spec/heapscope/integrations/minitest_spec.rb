# frozen_string_literal: true

RSpec.describe "the Minitest assertions" do
  # Each assertion, and what its failure says beside the holder.
  assertions = {
    "no_leak(cycles: 8)" => "not to leak memory",
    "retained_under(50)" => "less than 50 objects, but it retained 5,0",
    "retained_under(50, force_gc: false, klass: Parcel)" => "50 objects of Parcel, but it retained 5,000 objects",
    "bytes_under(20_000)" => "less than 20,000 bytes, but it retained",
    "budget(HeapScope::Budget.new(max_retained_objects: 50))" => "within its budget, but",
    "healthy" => "no medium or high finding, but it raised HS",
    'no_code("1")' => "no HS001 finding, but it raised HS001"
  }

  def outcomes(calls, setup: "")
    ruby_json(<<~RUBY)
      require "heapscope/minitest"
      Parcel = Class.new
      KEPT = []
      #{setup}
      outcomes = [#{calls.map { |call| "proc { assert_heapscope_#{call} }" }.join(", ")}].map do |call|
        Minitest::Test.new("test").instance_exec(&call).class.name
      rescue Minitest::Assertion, ArgumentError => e
        "\#{e.class}: \#{e.message}"
      end
      puts JSON.generate(outcomes)
    RUBY
  end

  it "pass on garbage, and return the report" do
    expect(outcomes(assertions.keys.map { |call| "#{call} { 5000.times { Parcel.new } }" }))
      .to eq(["HeapScope::Report"] * assertions.size)
  end

  it "fail on what is kept, with the amount, the limit and the holder" do
    expect(outcomes(assertions.keys.map { |call| "#{call} { 5000.times { KEPT << Parcel.new } }" }))
      .to match(assertions.values.map { |words| include("Minitest::Assertion", words, "KEPT") })
  end

  it "fail `healthy` on native memory that is kept, as RSpec's matcher does" do
    lose = "{ 300.times { Leaky.lose(100_000) } }"
    setup = "#{LeakyExtension.loading}; require 'heapscope/rspec'"
    matcher = "Object.new.extend(RSpec::Matchers).heapscope_remain_healthy"

    expect(outcomes(["healthy #{lose}"], setup:)).to match([include("Minitest::Assertion", "it raised HS010")])
    expect(ruby_json("#{setup}; p [#{matcher}.does_not_match?(proc #{lose})]")).to eq([true])
  end

  it "fail on a failed assertion in a late cycle" do
    expect(outcomes(["no_leak { |cycle| KEPT << Parcel.new; flunk 'late' if cycle == 30 }"]))
      .to eq(["Minitest::Assertion: late"])
  end

  it "fail when a cap stops the count" do
    expect(outcomes(assertions.keys.map { |call| "#{call} { nil }" }, setup: "HeapScope.config.max_objects = 10"))
      .to all(include("Minitest::Assertion", "could not tell"))
  end

  it "refuse a missing block and an unknown code" do
    expect(outcomes([*assertions.keys, 'no_code("HS999") { nil }'])).to all(start_with("ArgumentError"))
  end

  %w[minitest/autorun heapscope/minitest].permutation do |order|
    it "are included when the order is #{order.join(", ")}" do
      result = run_ruby(<<~RUBY, "--no-plugins")
        #{order}.each { |name| require name }
        describe("a") { it("is") { assert_heapscope_no_leak(cycles: 4) { nil } } }
      RUBY

      expect(result.check!.stdout).to include("1 runs, 1 assertions, 0 failures")
    end
  end
end
