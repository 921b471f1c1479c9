# frozen_string_literal: true

RSpec.describe "The words for Ruby's own objects" do
  include_context "with the command line"
  include ReportBuilders

  it "are in a report's text, Markdown and page, while its JSON keeps their names" do
    classes = { "(iseq)" => 3, "(internal Array)" => 1 }.map { |name, count| { name:, count:, shallow_bytes: count } }
    holder = HeapScope::Holder.new(path: "LOG", class_name: "(scope)", top_classes: classes)
    finding = HeapScope::Finding.new(code: "HS001", severity: :high, subject: "(scope)", holder:)
    report = report_retaining(10, name: "(cref)", holders: [holder], findings: [finding])
    documents = [report.to_markdown, HeapScope::Report::HTML.render(report)]

    expect(report.to_text).to include("LOG  (captured variables)", "compiled code 75%, internal Array 25%")
    expect(documents).to all(include("compiled code", "lexical scope"))
    expect(documents.grep(/\((iseq|scope|cref)\)/)).to be_empty
    expect(report.to_json).to include("(iseq)", "(scope)", "(cref)")
  end

  it "are what the commands print for a heap, and `why` takes them as well as the names" do
    run_ruby("HeapScope::Heap.capture.save(ARGV[0])", File.expand_path("a.heap")).check!
    listing = cli("heap", "a.heap").stdout
    answers = ["(iseq)", "compiled code"].map { |name| cli("why", "a.heap", name).stdout }

    expect(listing).to include("  compiled code\n", "  (compiled code)\n")
    expect(listing).not_to include("((")
    expect(answers.uniq).to match([/\A[\d,]+ instances of compiled code/])
  end
end
