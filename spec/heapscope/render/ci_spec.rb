# frozen_string_literal: true

RSpec.describe "A report for a CI service" do
  include_context "with the command line"

  let(:hostile) { "Thread \"a,b::error ::<x>&]]>%0A\n\e\uFFFF\"[:rows]" }

  def leak(path, severity: :high, **attributes)
    holder = HeapScope::Holder.new(path:, bytes_per_cycle: 100, **attributes)
    HeapScope::Finding.new(code: "HS004", severity:, holder:, facts: ["1 → 9 entries"], suggestions: ["Clear it."])
  end

  def report(*findings, **attributes) = HeapScope::Report.new(findings:, **attributes)

  describe "as JUnit XML", :native_gems do
    def junit(saved)
      require "nokogiri"
      Nokogiri::XML(cli("report", saved.save("r.json"), "--format", "junit").stdout, &:strict)
    end

    def totals(xml) = %w[tests failures errors].map { |name| xml.at("testsuites/testsuite")[name].to_i }

    it "has a failed case for each holder, however many, with its line and its entry" do
      xml = junit(report(*Array.new(12) { leak("LOG#{_1}", entry_site: "app/log.rb:#{_1}") }))

      expect(totals(xml)).to eq([12, 12, 0])
      expect(xml.at("testcase[name=LOG3]").to_h).to include("file" => "app/log.rb", "line" => "3")
      expect(xml.at("testcase[name=LOG3] failure")).to have_attributes(text: include("Clear it."))
    end

    it "keeps a name as text" do
      expect(junit(report(leak(hostile))).css("testcase").map { _1["name"] })
        .to eq(["Thread \"a,b::error ::<x>&]]>%0A\\n\\e\\uFFFF\"[:rows]"])
    end

    it "passes a healthy run and what only grew once, and does not pass a run that could not tell" do
      reports = [report, report(leak("ONCE", severity: :low)), report(inconclusive: true, limitations: ["Too few."])]

      expect(reports.map { totals(junit(_1)) }).to eq([[1, 0, 0], [1, 0, 0], [1, 0, 1]])
      expect(junit(reports.last).at("error").text).to include("Too few.")
    end

    it "passes a holder that raised no finding" do
      xml = junit(report(holders: [HeapScope::Holder.new(path: "SMALL")]))

      expect([totals(xml), xml.at("testcase")["name"]]).to eq([[1, 0, 0], "SMALL"])
    end

    it "is what a name that ends in .xml gets" do
      cli("report", report(leak("LOG")).save("r.json"), "-o", "r.xml")

      expect(File.read("r.xml")).to include('<testcase classname="heapscope" name="LOG"')
    end
  end

  describe "as annotations for GitHub Actions" do
    def annotations(...) = HeapScope.const_get(:CI).annotations(...)

    before { ENV.update("GITHUB_ACTIONS" => "true", "GITHUB_WORKSPACE" => File.dirname(Dir.pwd)) }

    it "marks the first line that is in the repository, by its path from there" do
      File.write("a,b.rb", "")
      sites = %w[rack-2.2/lib/rack.rb:1 a,b.rb:7].map { |site| { site:, count: 1, shallow_bytes: 1 } }

      expect(annotations(report(leak("A::LOG", allocation_sites: sites)))).to match(
        [start_with("::error file=#{File.basename(Dir.pwd)}/a%2Cb.rb,line=7,title=heapscope%3A A%3A%3ALOG::HS004")]
      )
    end

    it "keeps a name inside its own command" do
      line, = annotations(report(leak(hostile)))

      expect(line).to match(/\A::error title=[^:,\n]*%250A[^:,\n]*::[^\n\e]*\z/)
    end

    it "gives a known leak a notice, and a run that could not tell a warning" do
      lines = annotations(report(leak("OLD")), accepted: ["OLD"]) + annotations(report(inconclusive: true))

      expect(lines.map { _1[/\w+/] } + annotations(report)).to eq(%w[notice warning])
    end

    it "comes from a command on standard error, and only under GitHub Actions" do
      File.write("work.rb", "($log ||= []) << 'x' * 100\n")
      arguments = %w[retention --file work.rb --cycles 6 --json]
      inside = heapscope(*arguments)
      ENV.delete("GITHUB_ACTIONS")

      expect(inside).to have_attributes(stderr: /^::error .*title=heapscope%3A \$log::/, stdout: start_with("{"))
      expect(heapscope(*arguments).stderr).to eq("")
    end
  end
end
