# frozen_string_literal: true

RSpec.describe HeapScope.const_get(:Format) do
  it "writes bytes in the largest unit that fits" do
    sizes = { 0 => "0 B", 1023 => "1,023 B", 1024 => "1 KB", 8602 => "8.4 KB", 756_736 => "739 KB",
              1_048_575 => "1 MB", -1536 => "-1.5 KB", 5 << 30 => "5 GB", 12_800 => "13 KB", 3 << 40 => "3 TB" }
    expect(sizes.keys.map { described_class.bytes(_1) }).to eq(sizes.values)
  end

  it "groups thousands and keeps small fractions" do
    expect([1_234_567, 0.5, 472.4, -1000, 0].map { described_class.count(_1, signed: true) })
      .to eq(%w[+1,234,567 +0.5 +472 -1,000 0])
  end

  it "draws a series from its lowest to its highest value" do
    expect([[*1..8], [5, 5], []].map { described_class.sparkline(_1) }).to eq(["▁▂▃▄▅▆▇█", "▁▁", ""])
    expect(described_class.sparkline([*1..500])).to match(/\A▁.{22}█\z/)
  end

  it "makes control characters and stray bytes visible, and leaves other text alone" do
    texts = { "a\e[2Jb" => 'a\e[2Jb', "a\r\nb" => 'a\r\nb', "\u009B1m" => '\u009B1m', "\u202Ex" => '\u202Ex',
              "K\xFF" => 'K\xFF', "Café".b => "Café", "Café".encode("UTF-16LE") => "Café", "注文" => "注文" }
    expect(texts.keys.map { described_class.plain(_1) }).to eq(texts.values)
  end
end
