# frozen_string_literal: true

RSpec.describe "what doctor says of the process" do
  def doctor(env, before = "nil") = ruby_json("#{before}; puts JSON.generate(HeapScope.doctor)", env:)

  # With -w, Ruby prints each GC variable that it takes, and its default.
  def taken_by_ruby(env)
    lines = run_command(RbConfig.ruby, "-w", "-e", "", env:).check!.stderr
    lines.scan(/^(RUBY_GC_\w+)=(\S+) \(default value: (\S+)\)$/)
         .to_h { |name, value, default| [name.to_sym, { value: Float(value), default: Float(default) }] }
  end

  def gc(names) = names.transform_keys { "RUBY_GC_#{_1}" }

  it "has every GC setting with the value and the default that Ruby reports" do
    values = { /SLOTS|LIMIT$|MAX$/ => "0x40k", /RATIO/ => ".3", /GOAL/ => "0", /MAX_RATIO/ => "9e-1",
               /FACTOR/ => "1.5" }
    names = (HeapScope.doctor[:gc_settings].keys + %w[RUBY_GC_HEAP_INIT_SLOTS RUBY_GC_HEAP_4_INIT_SLOTS]).uniq
    env = names.to_h { |name| [name, values.select { |pattern, _| pattern.match?(name) }.values.last] }

    expect(doctor(env)[:gc_settings]).to eq(taken_by_ruby(env)).and have_attributes(size: be >= 14)
  end

  it "warns of exactly the variables that Ruby ignores" do
    env = gc(HEAP_INIT_SLOTS: "90000", HEAP_0_INIT_SLOTS: "90000", HEAP_5_INIT_SLOTS: "9", MALOC_LIMIT: "1",
             MALLOC_LIMIT: "64MB", MALLOC_LIMIT_MAX: "64m", OLDMALLOC_LIMIT: "1_000", OLDMALLOC_LIMIT_MAX: "0",
             HEAP_GROWTH_FACTOR: "1.0", HEAP_FREE_SLOTS_MIN_RATIO: "0.5", HEAP_FREE_SLOTS_MAX_RATIO: "0.45",
             HEAP_FREE_SLOTS_GOAL_RATIO: "0.7", HEAP_FREE_SLOTS: "\xFF")
    ignored = env.keys.map(&:to_sym) - taken_by_ruby(env.except("RUBY_GC_HEAP_FREE_SLOTS")).keys

    expect(doctor(env)[:ignored].keys).to match_array(ignored).and have_attributes(size: 10)
    expect(run_command(*Subprocess::RUBY, "exe/heapscope", "doctor", env:).stdout)
      .to match(/^Warning: Ruby \S+ does not read RUBY_GC_HEAP_(0_)?INIT_SLOTS\. It reads RUBY_GC_HEAP_/)
      .and match(/RUBY_GC_MALLOC_LIMIT_MAX +67108864 \(the default is 33554432\)/)
  end

  it "knows that a variable which the program sets comes too late, and is not misled by a long title" do
    late = doctor({}, 'ENV["RUBY_GC_MALLOC_LIMIT"] = "64m"')
    titled = doctor(gc(MALLOC_LIMIT: "64m"), '$0 = "x=" * 400')

    expect(late).to include(ignored: { RUBY_GC_MALLOC_LIMIT: /too late/ },
                            gc_settings: include(RUBY_GC_MALLOC_LIMIT: include(value: 16 << 20)))
    expect(titled).to include(ignored: {}, gc_settings: include(RUBY_GC_MALLOC_LIMIT: include(value: 64 << 20)))
  end

  it "has the allocator with its own settings, and warns of another's" do
    env = { "MALLOC_ARENA_MAX" => "2", "MALLOC_CONF" => "narenas:2" }
    expect(doctor(env)).to include(allocator: "glibc", allocator_settings: { MALLOC_ARENA_MAX: "2" },
                                   ignored: { MALLOC_CONF: /jemalloc/ })

    jemalloc = Dir["/usr/lib/*/libjemalloc.so.2"].first or skip "jemalloc is not installed"
    expect(doctor(env.merge("LD_PRELOAD" => jemalloc)))
      .to include(allocator: "jemalloc", allocator_settings: { MALLOC_CONF: "narenas:2" },
                  ignored: { MALLOC_ARENA_MAX: /glibc/ })
  end

  it "has the container's limit" do
    Dir.mktmpdir do |dir|
      limit = Dir.chdir(dir) { ruby_json("p HeapScope.doctor[:container_limit_bytes]", within: container(2, 100)) }
      expect(limit).to eq(1 << 30)
    end
  end

  it "has the JIT that Ruby's description has" do
    [nil, "1"].each do |switch|
      jit, description = ruby_json("puts JSON.generate([HeapScope.doctor[:jit], RUBY_DESCRIPTION])",
                                   env: { "RUBY_YJIT_ENABLE" => switch })
      expect(jit).to eq(description[/\+(YJIT)/, 1])
    end
  end
end
