# frozen_string_literal: true

require "json"

RSpec.describe HeapScope.const_get(:NativeJson) do
  let(:text) { '{"z":[1,-2,1.5,null,true,"é"],"a b":{"":[18446744073709551615,[],{"q":"x"}]}}' }

  it "reads what Ruby's JSON reads, in the same order" do
    expect(described_class.parse(text).inspect).to eq(JSON.parse(text, symbolize_names: true).inspect)
    expect(described_class.parse(text, symbolize: false).inspect).to eq(JSON.parse(text).inspect)
  end

  it "loses no part of a value to a GC that runs while it is built" do
    native = HeapScope.const_get(:Native)
    build = -> { [described_class.parse(text), native.shapes([[1, 2, 3.5]])] }
    calm = build.call
    was = GC.stress
    begin
      GC.stress = 0x01 # A minor GC for each object.
      stressed = build.call
    ensure
      GC.stress = was
    end
    expect(stressed).to eq(calm)
  end
end
