# frozen_string_literal: true

RSpec.describe "The words for Ruby's own objects" do
  include ReportBuilders

  it "are in a report's text, Markdown and page, while its JSON keeps their names" do
    classes = { "(iseq)" => 300, "(internal Array)" => 100 }.map { |name, shallow_bytes| { name:, shallow_bytes: } }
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
    Dir.mktmpdir do |dir|
      run_ruby("HeapScope::Heap.capture.save(ARGV[0])", path = "#{dir}/a.heap").check!
      listing, *answers = [["heap", path], ["why", path, "(iseq)"], ["why", path, "compiled code"]].map do |arguments|
        run_command(*Subprocess::RUBY, "exe/heapscope", *arguments).check!.stdout
      end

      expect(listing).to include("  compiled code\n", "  (compiled code)\n")
      expect(listing).not_to include("((")
      expect(answers.uniq).to match([/\A[\d,]+ instances of compiled code/])
    end
  end
end
