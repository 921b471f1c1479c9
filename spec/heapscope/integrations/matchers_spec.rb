# frozen_string_literal: true

require "heapscope/rspec"

RSpec.describe "the RSpec matchers" do
  let(:failure) { RSpec::Expectations::ExpectationNotMetError }
  let(:site) { /matchers_spec.rb:#{method(:keep).source_location.last}|No allocation sites/ }

  before do
    stub_const("Parcel", Class.new)
    @kept = []
  end

  def keep(count) = count.times { @kept << Parcel.new }
  def churn(count) = count.times { Parcel.new }

  describe "retain_less_than" do
    it "is exact at its limit, and counts no garbage" do
      expect { keep(100) && churn(5000) }.to retain_less_than(101).of(Parcel)
      expect { keep(100) }.not_to retain_less_than(100).objects.of("Parcel")
      expect { churn(5000) }.to retain_less_than(10).objects
    end

    it "counts bytes" do
      expect { @kept << ("x" * 50_000) }.to retain_less_than(60_000).bytes
      expect { @kept << ("x" * 50_000) }.not_to retain_less_than(50_000).bytes.of(String)
    end

    it "says the amount, the limit, the holder and the line" do
      expect { expect { keep(3) }.to retain_less_than(2).of(Parcel) }.to raise_error(failure) do |error|
        expect(error.message).to include("less than 2 objects of Parcel, but it retained 3 objects", "self.@kept")
        expect(error.message).to match(site)
      end
    end

    it "words a negated failure" do
      expect { expect { nil }.not_to retain_less_than(5).of(Parcel) }
        .to raise_error(failure, /not to retain less than 5 objects of Parcel, but it retained 0 objects/)
    end

    it "refuses a limit that is no number" do
      expect { retain_less_than("5") }.to raise_error(ArgumentError, /limit must be a number/)
    end
  end

  describe "grow_heap_by_more_than" do
    it "sees kept bytes and not garbage" do
      expect { "x" * 500_000 }.not_to grow_heap_by_more_than(100_000)
      expect { expect { @kept << ("x" * 500_000) }.not_to grow_heap_by_more_than(100_000) }
        .to raise_error(failure, /more than 100,000 bytes, but it grew by 50\d,\d+ bytes.*self\.@kept/m)
    end
  end

  describe "allocate_less_than" do
    it "counts garbage, exactly" do
      work = proc { 200.times { "x" * 2 } } # No constant, whose cache Ruby 3.1 remakes after any autoload.
      work.call

      expect(&work).to allocate_less_than(201).objects
      expect { expect(&work).to allocate_less_than(200).objects }
        .to raise_error(failure, /less than 200 objects, but it allocated 200 objects/)
    end
  end

  describe "heapscope_remain_healthy" do
    it "passes on garbage, and fails with the holder on what is kept" do
      expect { churn(5000) }.to heapscope_remain_healthy
      expect { expect { keep(5000) }.to heapscope_remain_healthy }.to raise_error(failure, /raised HS.*self\.@kept/m)
    end
  end

  it "fails either way round when a cap stops the count" do
    HeapScope.config.max_objects = 10

    [retain_less_than(5), grow_heap_by_more_than(5), heapscope_remain_healthy].product(%i[to not_to]) do |matcher, way|
      expect { expect { nil }.public_send(way, matcher) }.to raise_error(failure, /could not tell.*only in part/m)
    end
  end

  %w[rspec/autorun heapscope/rspec].permutation do |order|
    it "is included when the order is #{order.join(", ")}" do
      result = run_ruby(<<~RUBY)
        #{order}.each { |name| require name }
        RSpec.describe("a") { it { expect { nil }.to retain_less_than(50) } }
      RUBY

      expect(result.check!.stdout).to include("1 example, 0 failures")
    end
  end
end
