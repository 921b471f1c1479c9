# frozen_string_literal: true

RSpec.describe HeapScope::ConfigLoader do
  include ValueBuilders

  def load_text(text, name = "heapscope.yml") = HeapScope.load_config!(scratch_file(name, text))
  def names = HeapScope::Config.instance_methods(false).grep(/\w=\z/).map { _1.name.chomp("=") }
  def settings(config = HeapScope.config) = names.to_h { [_1, config.public_send(_1)] }

  {
    "flat" => "mode: deep\nmin_retention_cycles: 4\nverbose: true",
    "nested" => "heapscope:\n  mode: :deep\n  verbose: yes\n  retention:\n    min_cycles: 4\nother_tool:\n  a: 1\n",
    "with a BOM and CRLF" => "\uFEFFmode: deep\r\nmin_retention_cycles: 4\r\nverbose: true\r\n",
    "in UTF-16" => "\uFEFFmode: deep\nmin_retention_cycles: 4\nverbose: true".encode("UTF-16LE"),
    "quoted" => "mode: ':Deep'\nmin_retention_cycles: '4'\nverbose: 'true'\nquiet: 'false'",
    "with Symbol keys" => "---\n:mode: :deep\n:min_retention_cycles: 4.0\n:verbose: true\n",
    "with anchors" => "base: &base\n  mode: deep\n  verbose: on\nheapscope:\n  <<: *base\n  min_retention_cycles: 4",
    "from a web page" => "mode:\u00A0deep\nmin_retention_cycles: 4\nverbose: true\nignore_patterns:\n",
    "as JSON" => %({\n\t"heapscope": {"mode":"deep", "min_retention_cycles":4, "verbose":true}\n})
  }.each do |form, text|
    it "reads settings #{form}" do
      expected = settings.merge("mode" => :deep, "min_retention_cycles" => 4, "verbose" => true)
      expect(settings(load_text(text))).to eq(expected)
    end
  end

  it "takes an empty file as no settings" do
    ["", "# nothing\n", "---\n", "heapscope:\n"].each do |text|
      expect(settings(load_text(text))).to eq(settings(HeapScope::Config.new))
    end
  end

  it "adds patterns and classes, in each form that people write" do
    HeapScope.ignore_class("Earlier")
    config = load_text("ignore_patterns: ['^A', '/B\\.@c/i', !ruby/regexp /D/]\nignored_classes:\n  - ::Order")
    expect(%w[A b.@c D Order Earlier BA bx@c].select { config.ignore_class?(_1) }).to eq(%w[A b.@c D Order Earlier])
  end

  { "heapscope.yml" => "%s: %s", "heapscope.rb" => "HeapScope.config.%s = %s" }.each do |file, line|
    it "warns about each retired setting in #{file}, and obeys the rest" do
      retired = { object_sample_rate: 1.0, include_runtime_objects: false, warmup_done: true }
      warnings = retired.keys.map { "[^\n]*#{file}: ignored #{_1}, which is no longer a setting. Remove it.\n" }
      Dir.mktmpdir do |folder|
        File.write(path = File.join(folder, file), { **retired, max_edges: 9 }.map { format(line, *_1) }.join("\n"))
        expect { HeapScope.load_config!(path) }.to output(/\A#{warnings.join}\z/).to_stderr
      end
      expect(HeapScope.config.max_edges).to eq(9)
      expect(HeapScope.config).not_to respond_to(:warmup_done, :warmup_done=)
    end
  end

  it "ignores 0.7's default caps with a warning, and obeys others" do
    expect { load_text("max_objects: 100000\nmax_edges: 500_000\nmax_graph_depth: 7") }
      .to output(/heapscope.yml: ignored max_objects: 100000, max_edges: 500000\./).to_stderr
    expect(HeapScope.config).to have_attributes(max_objects: nil, max_edges: nil, max_graph_depth: 7)
  end

  {
    "max_object: 5" => 'unknown setting "max_object"; did you mean max_objects?',
    "retention: {min_cycle: 5}" => "did you mean retention.min_cycles?",
    "heapscop: {mode: deep}" => "did you mean heapscope?",
    "thread_locals: no" => "did you mean detect_thread_locals?",
    "remarks: mine" => 'unknown setting "remarks"; `heapscope doctor` lists the settings',
    "```yaml\nmode: deep\n```" => "line 2: not valid YAML (remove the ``` lines",
    "// mine\nmode: deep" => "line 2: not valid YAML (start a comment with #, not //)",
    "max_objects: <%= ENV['MAX'] %>" => "line 2: ERB is not run; use a Ruby config file",
    "trace_dir: <%= Rails.root %>/traces" => "line 2: ERB is not run",
    "trace_dir: /srv/caf\xE9" => "line 2: not UTF-8; save the file as UTF-8",
    "mode: fast" => "mode must be one of",
    "quiet: maybe" => "quiet must be true or false",
    "max_objects: -1" => "max_objects must be an Integer of at least 1",
    "ignore_patterns: ['(']" => "broken pattern",
    "mode: deep\nmode: standard" => "line 3: mode is set twice",
    "heapscope: [a]" => "heapscope must hold settings",
    "heapscope:\n\tmode: deep" => "indent with spaces",
    "mode: [deep" => "not valid YAML",
    "---\nmode: deep" => "2 YAML documents",
    "logger: !ruby/object:Object {}" => "only plain values",
    "mode: *absent" => "only plain values",
    "? [a]\n: b" => "a key must be a name",
    "mode: #{"[" * 100_000}" => "limit of 20 levels",
    "#" * (1 << 20) => "limit of 1 MB"
  }.each do |text, cause|
    it "changes nothing and says #{cause.inspect} for #{text[0, 30].inspect}" do
      expect { load_text("verbose: true\n#{text}") }
        .to raise_error(HeapScope::ConfigurationError, /\A.*heapscope\.yml: .*#{Regexp.escape(cause)}.*\z/)
      expect(settings).to eq(settings(HeapScope::Config.new))
    end
  end

  it "names a missing file" do
    %w[none.yml none.rb].each do |name|
      expect do
        described_class.load!(scratch(name))
      end.to raise_error(HeapScope::ConfigurationError, /#{name}: cannot be/)
    end
  end

  it "runs a Ruby file, and undoes one that fails" do
    expect(load_text("HeapScope.configure { |c| c.mode = :deep }", "a.rb").mode).to eq(:deep)
    { "HeapScope.config.verbos = true" => /line 2: .*did you mean verbose/, "raise 'no'" => /line 2: no/,
      "{ key: 'secret' }.nope" => /line 2: undefined method `nope' for an instance of Hash\z/,
      "end" => /syntax error/ }.each do |line, cause|
      expect { load_text("HeapScope.config.ignored_classes << 'A'\n#{line}", "b.rb") }
        .to raise_error(HeapScope::ConfigurationError, cause)
      expect(HeapScope.config).to have_attributes(mode: :deep, ignored_classes: [])
    end
  end

  it "names a // comment in JSON, wherever the parser stops" do
    expect { load_text(%({\n  // mine\n  "heapscope": {"mode": "deep"}\n}), "a.json") }
      .to raise_error(HeapScope::ConfigurationError, %r{line 2: .*not //})
  end

  it "lets a comment hold anything" do
    expect(load_text("# caf\xE9 <%= 1 %>\nmode: deep # \xE9").mode).to eq(:deep)
  end

  {
    "# Ours\rHeapScope.config.mode = :deep\r" => "its lines end in CR alone",
    "\uFEFFHeapScope.config.mode = :deep".encode("UTF-16LE") => "Ruby cannot run UTF-16",
    "HeapScope.configure do |c|\n\u00A0\u00A0c.mode = :deep\nend" => "line 2: it has a no-break space"
  }.each do |text, cause|
    it "refuses a Ruby file, saying #{cause.inspect}" do
      expect { load_text(text, "a.rb") }.to raise_error(HeapScope::ConfigurationError, /a\.rb: #{cause}/)
    end
  end

  %w[yml rb json].each do |extension|
    it "writes a starter .#{extension} whose lines, uncommented, are the defaults" do
      text = File.read(HeapScope.write_config!(scratch("starter.#{extension}")))
      [text, text.gsub(/# (?=\w+: |config\.)/, "")].each do |version|
        expect(settings(load_text(version, "a.#{extension}"))).to eq(settings(HeapScope::Config.new))
      end
    end
  end

  it "overwrites only when forced" do
    path = scratch_file("heapscope.yml", "mine")
    expect { HeapScope.write_config!(path) }.to raise_error(HeapScope::ConfigurationError, /already exists/)
    expect { described_class.write_starter!(path, force: true) }.to change { File.read(path) }.from("mine").to(/mode/)
  end

  it "has every setting and its default in the manual" do
    manual = File.read(File.expand_path("../../../docs/configuration.md", __dir__), encoding: "UTF-8")
    expect(manual.scan(/^\| `(\w+)` \| `(.+?)` \|/).to_h).to eq(settings.transform_values(&:inspect))
  end
end
