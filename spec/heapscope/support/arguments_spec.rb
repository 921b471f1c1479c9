# frozen_string_literal: true

RSpec.describe HeapScope.const_get(:Arguments) do
  {
    "cycles must be an Integer of at least 1, got 0" => -> { _1.integer!(:cycles, 0, min: 1) },
    "cycles must be an Integer, got 2.0" => -> { _1.integer!(:cycles, 2.0) },
    "rate must be a number from 0 to 1, got NaN" => -> { _1.number!(:rate, Float::NAN, min: 0, max: 1) },
    'force_gc must be true or false, got "false"' => -> { _1.boolean!(:force_gc, "false") },
    "metadata must be a Hash, got #<BasicObject>" => -> { _1.hash!(:metadata, BasicObject.new) },
    "path must be a file's path, got nil" => -> { _1.path!(:path, nil) },
    "measure needs a block" => -> { _1.block!(nil, "measure") },
    /\Amode must be one of :lightweight, .* got :fast\z/ => -> { _1.mode!(:fast) }
  }.each do |message, check|
    it "says #{message.inspect}" do
      expect { check.call(described_class) }.to raise_error(ArgumentError, message)
    end
  end

  it "returns the value to use" do
    expect(described_class.integer!(:cycles, 1, min: 1)).to eq(1)
    expect(described_class.mode!("deep")).to eq(:deep)
    expect([1, "yes", nil].map { described_class.boolean!(:flag, _1) }).to eq([true, true, false])
  end
end
