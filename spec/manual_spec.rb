# frozen_string_literal: true

RSpec.describe "The manual" do
  def files(pattern) = Dir.glob(pattern, base: Subprocess::ROOT)
  def read(path) = File.read(File.join(Subprocess::ROOT, path), encoding: "UTF-8")
  def prose(path) = read(path).gsub(/^```.*?^```/m, "")
  def links(path) = prose(path).gsub(/`[^`]*`/, "").scan(/\]\(([^):]+)\)/).flatten

  # As GitHub makes them.
  def anchors(path) = prose(path).scan(/^#+ (.+)/).flatten.map { _1.downcase.gsub(/[^\w -]/, "").tr(" ", "-") }

  def resolves?(link, from:)
    file, anchor = link.split("#")
    path = file.empty? ? from : File.join(File.dirname(from), file)
    File.exist?(File.join(Subprocess::ROOT, path)) && (anchor.nil? || anchors(path).include?(anchor))
  end

  let(:pages) { files("docs/*.md") - %w[docs/architecture.md docs/development.md docs/vm.md] }

  it "has at most 16 pages and 24,000 words for users" do
    expect(pages.size).to be_between(1, 16)
    expect(pages.sum { read(_1).split.size }).to be <= 24_000
  end

  it "links to every other page from its first" do
    linked = links("docs/README.md").map { "docs/#{_1[/[^#]*/]}" }
    expect(files("docs/*.md") - linked).to eq(["docs/README.md"])
  end

  it "has no link to a missing file or heading" do
    broken = files("{.,docs}/*.md").flat_map { |from| [from].product(links(from).reject { resolves?(_1, from:) }) }
    expect(broken).to be_empty
  end

  it "has every page that the code names" do
    code = files("{lib,src,ext/heapscope/src,spec,bench,rakelib,.github}/**/*.{rb,rs,rake,yml}") + files("fuzz/*.rs")
    named = code.flat_map { read(_1).b.scan(%r{\bdocs/[\w.-]+\.md}) }.uniq
    expect(named).to include("docs/vm.md")
    expect(named - files("docs/*.md")).to be_empty
  end
end
