# frozen_string_literal: true

require "logger"
require "stringio"

RSpec.describe HeapScope::Config do
  subject(:config) { described_class.new }

  it "starts uncapped, with every detector on and no values recorded" do
    expect(config).to have_attributes(
      mode: :standard, max_objects: nil, max_edges: nil, max_graph_depth: nil, max_pause_ms: nil,
      ignore_patterns: [/^HeapScope::/], ignored_classes: [], min_retention_cycles: 3,
      detect_globals: true, detect_fibers: true, detect_thread_locals: true, detect_closures: true,
      apply_noise_defaults: true, inspect_values: false, track_allocations: false, force_gc_default: true
    )
  end

  {
    mode: [:fast, nil, 3], max_objects: [0, 1.5, "9"], max_pause_ms: [-1, Float::NAN, Complex(1, 1)],
    trace_overhead: [1.1, nil], min_retention_cycles: [0, nil], ignore_patterns: [["("], [3]],
    ignored_classes: [[3]], redactor: ["x"], logger: [3], inspect_values: ["false"]
  }.each do |name, values|
    it "refuses a wrong #{name} by name and keeps the old value" do
      old = config.public_send(name)
      values.each do |value|
        expect { config.public_send(:"#{name}=", value) }.to raise_error(HeapScope::ConfigurationError, /#{name}/)
      end
      expect(config.public_send(name)).to eq(old)
    end
  end

  it "takes values as a config file spells them" do
    config.mode = "production_safe"
    config.ignore_patterns = ["^Cache"]
    config.verbose = 1
    expect(config).to have_attributes(production_safe?: true, development?: false, ignore_patterns: [/^Cache/],
                                      verbose: true)
  end

  it "shares no list with a copy or with another config" do
    copy = config.dup
    config.ignore_patterns << /x/
    expect([copy, described_class.new].map(&:ignore_patterns)).to all(eq([/^HeapScope::/]))
  end

  it "ignores by pattern, by class, and by the noise defaults while they are on" do
    config.ignore_patterns << /Audit\.@log/
    config.ignored_classes << Comparable
    names = ["Audit.@log", "Comparable", "Zeitwerk::Loader", "ZeitwerkFan", "Order\xFF", nil]
    expect(names.select { config.ignore_class?(_1) }).to eq(names.first(3))
    config.apply_noise_defaults = false
    expect(names.select { config.ignore_class?(_1) }).to eq(names.first(2))
  end

  it "shows a value only when inspect_values is on, and then through the redactor" do
    expect(config.redact(BasicObject.new)).to eq("[REDACTED]")
    config.inspect_values = true
    expect(config.redact("secret")).to eq('"secret"')
    config.redactor = ->(value) { value[0] }
    expect(config.redact("secret")).to eq("s")
  end

  it "logs progress only when verbose, and only errors when quiet" do
    levels = -> { %i[debug info warn error].each { config.log(_1, _1) } }
    expect(&levels).to output("[heapscope] warn\n[heapscope] error\n").to_stderr
    config.verbose = true
    expect(&levels).to output(/\A\[heapscope\] info/).to_stderr
    config.quiet = true
    expect(&levels).to output("[heapscope] error\n").to_stderr
  end

  it "logs to the logger when there is one" do
    config.logger = Logger.new(io = StringIO.new)
    expect { config.log(:warn, "a\nb") }.not_to output.to_stderr
    expect(io.string).to include("WARN", 'a\nb')
  end

  describe "the process's config" do
    it "is changed by configure and restored by reset_config!" do
      HeapScope.configure { |c| c.mode = :deep }
      expect { HeapScope.reset_config! }.to change { HeapScope.config.mode }.from(:deep).to(:standard)
      expect { HeapScope.configure }.to raise_error(ArgumentError, "configure needs a block")
    end

    it "ignores a class once, without calling its own name method" do
      stub_const("Shy", Class.new { def self.name = raise("touched") })
      2.times { HeapScope.ignore_class(Shy) }
      expect(HeapScope.config.ignored_classes).to eq(["Shy"])
    end

    it "gains the noise defaults once" do
      2.times { HeapScope::Noise.apply_defaults! }
      expect(HeapScope.config.ignore_patterns).to match_array(HeapScope::Noise.default_patterns)
    end
  end
end
