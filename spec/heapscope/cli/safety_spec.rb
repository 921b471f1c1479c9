# frozen_string_literal: true

RSpec.describe "What a command or a task never does" do
  include_context "with the command line"

  def contents = Dir["**/*"].select { File.file?(_1) }.to_h { [_1, File.binread(_1)] }

  describe "overwriting an input" do
    before do
      released = File.join(Subprocess::ROOT, "spec/fixtures/released-1.0")
      FileUtils.cp(Dir["#{released}/*.heap"].first, "d.heap")
      FileUtils.mkdir(%w[t rec rec/one])
      { "report.json" => %w[r.json page.json], "snapshot.json" => %w[s.json], "traces.json" => %w[t/1.json] }
        .each { |file, copies| copies.each { FileUtils.cp("#{released}/#{file}", _1) } }
      FileUtils.touch(%w[work.rb c.yml rec/one/timeline])
      { "link" => "d.heap", "here" => ".", "dangling" => "new.json", "page.html" => "page.json" }
        .each { |link, target| File.symlink(target, link) }
      File.link("d.heap", "hard")
    end

    ["heap d.heap --html d.heap", "heap d.heap --html ./t/../d.heap", "heap d.heap --html link",
     "heap link --html d.heap", "heap d.heap --html hard", "heap d.heap --html here/d.heap",
     "leaks hard link -o d.heap", "report r.json -o r.json", "open page.json", "pack r.json -o . --label r",
     "baseline create r.json -o r.json", "diff s.json s.json --markdown-out s.json", "flamegraph s.json -o s.json",
     "measure --file work.rb -o work.rb", "snapshot --config c.yml -o c.yml", "traces t -o t/1.json",
     "traces r.json --against t --html t/1.json", "postmortem rec -o rec/one/timeline",
     "doctor --config c.yml --fix --force --config-out c.yml"].each do |line|
      it "refuses #{line}" do
        expect { expect(cli(*line.split)).to be_refused(/would overwrite the input/) }.not_to(change { contents })
      end
    end

    ["report r.json -o new.json --html new.json", "report r.json -o a/b/new --html here/a/b/new",
     "report r.json -o dangling --html new.json", "report r.json -o d.heap --html hard"].each do |line|
      it "refuses to write one file twice in #{line}" do
        expect { expect(cli(*line.split)).to be_refused(/is the same file as --output/) }.not_to(change { contents })
      end
    end

    ["traces t --html t/page.html", "report r.json -o /dev/null --html /dev/null", "open r.json -o a --html a",
     "baseline create r.json -o create", "doctor --config c.yml --config-out c.yml"].each do |line|
      it("allows #{line}, twice") { expect(Array.new(2) { cli(*line.split).status }).to eq([0, 0]) }
    end

    ["leaks HAR=r.json OUTPUT=here/r.json", "leaks FILE=r.json OUTPUT=r.json", "baseline FILE=work.rb BASELINE=work.rb",
     "baseline FILE=work.rb BASELINE=Rakefile", "check BASELINE=r.json OUTPUT=r.json",
     "baseline FILE=work.rb BASELINE=new.json OUTPUT=./new.json"].each do |line|
      it "refuses the task #{line}" do
        File.write("Rakefile", 'require "heapscope/rake"')
        File.write("r.json", JSON.generate(log: { entries: [{ request: { method: "GET", url: "http://a.test/" },
                                                              response: { status: 200 } }] }))

        expect do
          expect(rake(*"heapscope:#{line}".split, chdir: Dir.pwd))
            .to exit_with(2).and have_attributes(stderr: /would overwrite the input|is the same file as/)
        end.not_to(change { contents })
      end
    end
  end

  describe "exiting with 1 for an error" do
    { RuntimeError => 2, NotImplementedError => 2, SystemStackError => 2, Exception => 2, NoMemoryError => 3 }
      .each do |type, status|
      it "gives #{status} for an unexpected #{type}, and its message only when asked" do
        allow(HeapScope).to receive(:about).and_raise(type, "hunter2")

        expect(cli("about")).to have_attributes(status:, stderr: /\Aheapscope: unexpected #{type} at \S+; [^\n2]+\n\z/)
        expect(cli("about", "--verbose").stderr).to include("hunter2")
      end
    end

    it "keeps its status whatever the measured code does at exit" do
      expect(["exit 1", "raise"].map { heapscope("snapshot", "-e", "at_exit { #{_1} }").status }).to eq([0, 0])
    end

    it "keeps its status when standard error is closed" do
      expect(heapscope("snapshot", "-e", "$stderr.close; raise").status).to eq(2)
    end

    it "gives 3 when the extension is not built" do
      FileUtils.mkdir("gem")
      FileUtils.cp_r(%w[exe lib].map { File.join(Subprocess::ROOT, _1) }, "gem")
      FileUtils.rm_r("gem/lib/heapscope/native")

      expect(run_command(RbConfig.ruby, "gem/exe/heapscope", "version", chdir: Dir.pwd, env: { "RUBYLIB" => nil }))
        .to exit_with(3).and have_attributes(stderr: /\Aheapscope: .*not built.*\n\z/)
    end

    { "raise Exception" => /unexpected Exception/, "exit 1" => /exited with status 1/,
      "exit" => /exited with status 0/ }.each do |action, said|
      it "gives 2 for a task whose app does #{action}", :frameworks do
        File.write("Rakefile", 'require "heapscope/rake"')
        File.write("config.ru", "run ->(_) { #{action} }")

        expect(rake("heapscope:leaks", "PATHS=/", chdir: Dir.pwd)).to exit_with(2).and have_attributes(stderr: said)
      end
    end
  end

  it "names an errno that has no class" do
    allow(File).to receive(:open).and_raise(SystemCallError.new("secret", 4000))
    cause = SystemCallError.new(nil, 4000).message

    expect([cli("heap", "a"), cli("report", "a")]).to all(be_refused("a: cannot be read \\(#{cause}\\)"))
    expect { HeapScope.traces.save("a") }.to raise_error(SystemCallError) { expect(_1.errno).to eq(4000) }
  end
end
