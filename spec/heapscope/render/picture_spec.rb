# frozen_string_literal: true

RSpec.describe "A picture and its list in a browser", :browser do
  include_context "with a browser"
  include TraceBuilders

  # Sixty files, of 6,000 objects down to 100. The largest has a long name, and calls a library. 17,000 more objects
  # are in a span that no sample fell on.
  let(:long) { "app/#{"very_long_folder/" * 9}f60.rb" }
  let(:lines) do
    [*(1..59).map { |number| ["app/f#{number}.rb:1", nil, "String", number * 100] },
     ["gem/lib.rb:7", "#{long}:2", "(iseq)", 4000], ["#{long}:3", nil, "Hash", 2000]]
  end

  before do
    root = span_of("page", 200_000, time: 900, lines:, children: [
                     span_of("quiet", 17_000, children: [span_of("tiny", 50)])
                   ])
    visit { |path| traces_of(endpoint_of(root)).save_html(path) }
  end

  def top = texts(".box").first
  def entry(text) = browser.find_elements(xpath: "//ol//button[.='#{text}']").first
  def rows(selector) = texts("#{selector} > :not(.swatch)").each_slice(2).to_a

  it "lists every box of the row below the top, and the request's total" do
    expect(texts(".legend button")).to eq(texts(".boxes > .column > .row > .column > .box"))
    expect(rows(".legend li")).to start_with([["not sampled", "17,000 objects"]]).and end_with([["other", /\A78,000/]])
    expect(texts(".sum .number")).to eq(["200,000 objects"])
  end

  it "ends the table of lines with the smaller ones, what was not sampled, and the total" do
    expect(texts("table:has(small) tfoot td").reject(&:empty?))
      .to eq(["53 smaller lines", "138,600", "69%", "not sampled", "17,000", "9%", "Total", "200,000", "100%"])
  end

  it "gives the top box's size under the picture, wherever the pointer rests after a click" do
    sizes = [-> { entry("other") }, -> { box("f39.rb") }].map do |target|
      browser.action(duration: 0).click(target.call).move_by(1, 0).perform
      texts(".status strong").first
    end

    expect(sizes).to eq(["78,000 objects (39.0%) ", "3,900 objects (1.9%) "])
  end

  it "describes a box under the pointer or the focus, and moves nothing for it on a phone" do
    narrow do
      place = -> { browser.execute_script("return document.querySelector('.legend').offsetTop") }
      hover = ->(target) { browser.action(duration: 0).move_to(target).perform }
      expect { [entry("f60.rb"), box("f60.rb")].each(&hover) }.not_to change(&place)
      expect(texts(".tip")).to eq(["6,000 objects (3.0%) #{long}"])
      expect(overflow).to be <= 0

      find(".box").send_keys(:arrow_down)
      expect(texts(".tip")).to match([/\A17,000 objects/])
    end
  end

  it "goes back one box for each Escape, from the list and from inside other" do
    tops = %w[other other f17.rb].map { |text| entry(text).click.then { texts(".status strong") } }
    back = Array.new(3) { find(".legend button").send_keys(:escape).then { texts(".status strong") } }

    expect(back).to eq([tops[1], tops[0], ["200,000 objects (100.0%) "]]).and have_attributes(uniq: back)
  end

  it "keeps its zoom through a reload and a link, and goes back and forward through its zooms" do
    trail = -> { texts(".trail button, .status strong") }
    zooms = %w[other other f17.rb].map { |text| entry(text).click.then { trail.call } }
    find("a").click
    seen = %i[refresh back back back forward].map { browser.navigate.public_send(_1).then { trail.call } }

    expect(seen).to eq(zooms.values_at(2, 2, 1, 0, 1))
  end

  it "ends a search on Escape before it zooms out" do
    entry("f60.rb").click
    find(".icicle input").send_keys("string", :escape)

    expect([top, *texts(".legend button")]).to eq(%w[f60.rb f60.rb:2 f60.rb:3])
  end

  it "zooms once for a double click, in the list and in the picture, and keeps the keyboard" do
    [-> { entry("not sampled") }, -> { entry("f60.rb") }, -> { box("f60.rb") }].each do |target|
      label = target.call.attribute("textContent")
      browser.action(duration: 0).double_click(target.call).perform
      expect(top).to eq(label)
      expect { press(:escape) }.to change { top }.to("page")
    end
  end

  it "finds a class with its lines, and sums what it does not list" do
    find(".icicle input").send_keys("compiled")
    expect(rows(".legend li")).to eq([["compiled code at gem/lib.rb:7, from #{long}:2", "4,000 objects"]])

    find(".icicle input").send_keys(:escape).then { find(".icicle input").send_keys("String") }
    expect(texts(".legend li")).to start_with("String at app/f59.rb:15,900 objects").and end_with(/\A44 more/)
  end

  it "is checked by sums that notice a missing row" do
    browser.execute_script("document.querySelectorAll('.legend li:last-child, tfoot tr:first-child')" \
                           ".forEach((it) => it.remove())")

    expect(wrong_sums.map(&:first).uniq).to eq(["Line: Objects", "Line: Share", "Allocating lines of page"])
    browser.navigate.refresh
  end
end
