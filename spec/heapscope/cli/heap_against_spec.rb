# frozen_string_literal: true

RSpec.describe "heapscope heap --against" do
  include_context "with the command line"
  include_context "with heaps around an upgrade"

  def about(bytes) = be_within((bytes * 0.15).abs).of(bytes)

  it "gives each library's change across its versions, with the table or the namespace that has it" do
    result = cli_json(*against("new.heap", "old.heap"))
    rows = result[:libraries].to_h { [_1[:name], _1] }

    expect(rows["palette"]).to include(before_bytes: about(4_000_000), change_objects: 2000,
                                       holders: [{ path: "Palette.@table", change_bytes: about(2_000_000) }])
    expect(rows["brush"]).to include(before_bytes: 0, holders: [{ path: "Brush", change_bytes: about(2_200_000) }])
    expect(rows["chalk"]).to include(after_bytes: 0, holders: [{ path: "CHALK", change_bytes: about(-500_000) }])
    expect(rows.values.sum { _1[:change_bytes] }).to eq(result[:change_bytes])
  end

  it "puts the answer first, and marks what is new and what is gone" do
    expect(cli(*against("new.heap", "old.heap")))
      .to have_attributes(status: 0, stdout: /\AThe heap grew by [\d.]+ MB.*brush \(new\).*chalk \(gone\)/m)
  end

  it "exits 1 only when the heap grew past the threshold" do
    runs = [%w[new old 10%], %w[new old 100%], %w[old new 10%], %w[old old 0]].map do |later, earlier, threshold|
      cli(*against("#{later}.heap", "#{earlier}.heap"), "--threshold", threshold)
    end

    expect(runs.map { [_1.status, _1.stdout[/grew|shrank|same/]] })
      .to eq([[1, "grew"], [0, "grew"], [0, "shrank"], [0, "same"]])
  end

  it "compares two dumps by holder" do
    expect(cli_json(*against("new.json", "old.json"))[:libraries])
      .to match([include(holders: include({ path: "Palette.<Array>", change_bytes: about(2_000_000) }))])
  end

  it "refuses a dump against a saved heap, a threshold with nothing to compare, and to write over the earlier file" do
    words = against("new.heap", "old.heap")

    expect([cli(*against("new.json", "old.heap")), cli(*words.first(2), "--threshold", "10%"),
            cli(*words, "--html", words.last)])
      .to match([be_refused(/two of one kind/), be_refused(/needs --against/), be_refused(/--against/)])
  end
end
