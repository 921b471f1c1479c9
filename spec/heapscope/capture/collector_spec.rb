# frozen_string_literal: true

require "objspace"

RSpec.describe "HeapScope.snapshot" do
  HeapScope::Config::MODES.each do |mode|
    it "has exact counts and real bytes in #{mode} mode" do
      crate_class = stub_const("Crate_#{mode}", Class.new(String))
      crates = stub_const("CRATES", Array.new(7) { |index| crate_class.new("c" * 1000 * index) })
      snapshot = HeapScope.snapshot(mode:)

      expect(snapshot).to have_attributes(mode:, rss_bytes: be > 1_000_000, limitations: [])
      expect(snapshot.class_count(crate_class)).to eq(7)
      expect(snapshot.class_bytes(crate_class)).to eq(crates.sum { |crate| ObjectSpace.memsize_of(crate) })
    end
  end

  it "runs no GC" do
    GC.disable
    expect { HeapScope.snapshot }.not_to change(GC, :count)
  ensure
    GC.enable
  end
end
