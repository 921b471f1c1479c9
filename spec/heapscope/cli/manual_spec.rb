# frozen_string_literal: true

RSpec.describe "The commands that describe" do
  include_context "with the command line"

  let(:commands) { cli_json("help") }
  let(:words) { commands.flat_map { [_1[:name], *_1[:aliases]] } }

  def installed?(program) = ENV.fetch("PATH").split(":").any? { File.executable?(File.join(_1, program)) }

  it "has every command of 0.7, each with help" do
    expect(words).to include(*%w[
                               measure probe retention snapshot inspect diff monitor watch report open html pack export
                               findings scorecard table trends validate suggest ignore-suggest flamegraph baseline
                               compare sessions history codes explain doctor overhead config completion capabilities
                               env about man self-test version
                             ])
    words.each { |word| expect(cli(word, "--help").stdout).to eq(cli("help", word).stdout).and start_with("Usage:") }
    expect(cli("help", "--all").stdout).to include(*words)
  end

  it "starts with ten commands, on one screen" do
    help = cli.stdout
    expect([cli("--help"), cli("help")].map(&:stdout)).to all(eq(help))
    expect(help.lines(chomp: true)).to have_attributes(size: be <= 35).and all(match(/\A[ -~]{0,80}\z/))
    expect(help.scan(/^\S.*\n  heapscope (\S+)/).flatten)
      .to match_array(%w[run leaks memory heap traces tune postmortem capture report doctor])
  end

  it "has examples for each of those, which all parse" do
    commands.select { _1[:problem] }.each do |command|
      lines = command[:examples].map { _1[:line] }
      parsed = lines.map { HeapScope::CLI.const_get(:Invocation).new(_1.split.drop(1)).command.word }
      expect(parsed).to all(eq(command[:name])).and have_attributes(size: be > 1)
      expect(cli("help", command[:name]).stdout).to include(*lines)
    end
  end

  it "prints JSON alone from those that take no file" do
    argvs = %w[about capabilities codes doctor env man version].map { [_1] } + [%w[explain 4], %w[completion zsh]]
    expect(argvs.map { cli_json(*_1) }).to all(satisfy { _1.size.positive? })
  end

  it "explains codes, and describes the set-up" do
    ENV["HEAPSCOPE_MODE"] = "deep"
    expect(cli("codes").stdout.scan(/^HS\d+/)).to eq(("HS001".."HS013").to_a)
    expect(cli("explain", "4").stdout).to include("HS004", "unbounded_collection")
    expect(cli("env").stdout).to match(/HEAPSCOPE_MODE +deep/)
    expect(cli("doctor").stdout).to include(RUBY_VERSION).and match(/mode +deep/)
    expect(cli("capabilities").stdout).to include(RUBY_VERSION)
    expect(cli("about").stdout).to include(HeapScope::VERSION)
  end

  it "writes a starter config, replaces one only by force, and checks one" do
    File.write("own.yml", "mode: deep\n")
    expect(cli("config", "own.yml").stdout).to match(/^mode +deep/)
    expect(cli("doctor", "--fix", "--config-out", "own.yml")).to be_refused(/own\.yml exists; add --force/)
    cli("doctor", "--fix", "--config-out", "own.yml", "--force")
    expect(cli_json("config", "own.yml")).to include(mode: "standard")
    File.write("own.yml", "mdoe: deep\n")
    expect(cli("config", "own.yml")).to be_refused(/own\.yml.*mdoe.*mode/)
  end

  it "prints a manual page that groff sets without a warning" do
    skip "groff is not installed" unless installed?("groff")
    File.write("heapscope.1", cli("man").stdout)
    page = run_command("groff", "-man", "-ww", "-Tascii", "-P-cbou", "heapscope.1", chdir: Dir.pwd)
    expect(page).to have_attributes(stderr: "", stdout: include(*commands.map { _1[:usage] }, "--recovery-wait"))
  end

  {
    "bash" => 'source ./script; COMP_WORDS=(heapscope "$@"); COMP_CWORD=$#; _heapscope; echo "${COMPREPLY[@]}"',
    "zsh" => 'compdef() { :; }; _files() { :; }; compadd() { shift; print -r -- ${(M)@:#$words[CURRENT]*}; }; ' \
             'source ./script; words=(heapscope "$@"); CURRENT=$#words; _heapscope'
  }.each do |shell, driver|
    it "completes in #{shell}" do
      skip "#{shell} is not installed" unless installed?(shell)
      File.write("script", cli("completion", shell).stdout)
      {
        %w[re] => %w[report retention], %w[--config x.yml sel] => %w[self-test], %w[--j] => %w[--json],
        %w[--json retention --cy] => %w[--cycles], %w[measure --no-] => %w[--no-force-gc --no-color],
        %w[measure --mode d] => %w[deep development], %w[flamegraph f --format s] => %w[speedscope],
        %w[export --la] => %w[--label], %w[completion z] => %w[zsh], %w[help wat] => %w[watch],
        %w[report re] => [], %w[--config re] => []
      }.each do |typed, offers|
        expect(run_command(shell, "-c", driver, shell, *typed, chdir: Dir.pwd).check!.stdout.split).to eq(offers)
      end
    end
  end

  it "gives PowerShell each command's flags" do
    expect(cli("completion", "powershell").stdout).to match(/'retention:\*:-\*' \{ '[^']*--cycles/)
  end

  it "is in step with docs/command-line.md" do
    page = File.read(File.join(Subprocess::ROOT, "docs/command-line.md"), encoding: "UTF-8")
    sections = page[/^## Commands\n(.*)^## Other/m, 1].split(/^### /).drop(1).to_h { _1.split("\n", 2) }
    main, others = commands.partition { _1[:problem] }
    expect(sections.keys).to match_array(main.map { _1[:name] })
    main.each do |command|
      section = sections.fetch(command[:name])
      expect(section).to include("`#{command[:usage]}`", command[:summary])
      expect(section.scan(/^- `(.+?)`: (.+)$/)).to eq(command[:options].map(&:values))
    end
    expect(page).to include(*others.map { "`#{[_1[:name], *_1[:aliases]].join("`, `")}`: #{_1[:summary]}\n" })
    expect(page).to include(*cli("help", "--all").stdout.scan(/--[a-z\[\]-]+|\b[A-Z]+_[A-Z]+\b/))
  end
end
