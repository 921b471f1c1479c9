# frozen_string_literal: true

RSpec.describe "The name of a leak's holder" do
  # The holders that a hunt finds, and those that the heaps it saved show. `work` runs ten times a cycle, and
  # keeps enough to pass the floor that saved heaps have.
  def holders(setup, work)
    ruby_json(<<~RUBY)
      require "tmpdir"
      class Job
        def initialize = @rows = Array.new(8) { "x" * 1_000 }
        def block = proc { @rows }
      end
      #{setup}
      def cycle = 10.times { #{work} }
      live = HeapScope.retention_test(cycles: 6, warmup: 1) { cycle }
      saved = Dir.mktmpdir do |dir|
        HeapScope.leaks(Array.new(5) do |index|
          5.times { cycle }
          GC.start
          HeapScope::Heap.capture.save("\#{dir}/\#{index}.heap")
        end)
      end
      puts JSON.generate([live, saved].map { |report| report.holders.map(&:path) })
    RUBY
  end

  def be_only(path) = match([[path], [path]])

  describe "a class_attribute" do
    let(:work) { "Note.scopes += [Job.new]; Note.labels = [*Note.labels.last(2), Job.new]" }

    it "is named in the installed Rails", :frameworks do
      setup = <<~RUBY
        require "active_support/core_ext/class/attribute"
        class Model; class_attribute :scopes, :labels, default: []; end
        class Note < Model; end
      RUBY
      expect(holders(setup, work)).to be_only("Note.scopes")
    end

    # Each stands in for the way that a version of Rails stores the value.
    {
      "6.1 to 7.2" => <<~RUBY,
        def Note.declare(name) = class_eval("def self.\#{name}=(value); define_singleton_method(:\#{name}) { value }; end")
      RUBY
      "8.0 and 8.1" => <<~RUBY,
        module ActiveSupport
          module ClassAttribute
            def self.redefine(owner, name, namespaced_name, value)
              owner.define_singleton_method(namespaced_name) { value }
              owner.define_singleton_method("\#{namespaced_name}=") { |other| value = other }
            end
          end
        end
        def Note.declare(name)
          ActiveSupport::ClassAttribute.redefine(self, name, :"__class_attr_\#{name}", nil)
          class_eval "def self.\#{name} = __class_attr_\#{name}; def self.\#{name}=(it); self.__class_attr_\#{name} = it; end"
        end
      RUBY
      "after 8.1" => <<~RUBY
        def Note.declare(name)
          class_eval "def self.\#{name} = @__class_attr_\#{name}; def self.\#{name}=(it); @__class_attr_\#{name} = it; end"
        end
      RUBY
    }.each do |rails, declare|
      it "is named as Rails #{rails} keeps it" do
        setup = "class Note; end; #{declare}; %i[scopes labels].each { Note.declare(_1); Note.send(:\"\#{_1}=\", []) }"
        expect(holders(setup, work)).to be_only("Note.scopes")
      end
    end
  end

  {
    "Importer.include" => "Importer.ancestors",
    "Importer.prepend" => "Importer.ancestors",
    "Importer.extend" => "Importer.singleton_class.ancestors",
    "IMPORTER.extend" => "IMPORTER.singleton_class.ancestors"
  }.each do |call, path|
    it "is #{path} for #{call}" do
      setup = "class Importer; def run = 1; end; IMPORTER = Importer.new"
      work = "#{call}(Module.new { define_method(:job, &Job.new.block) }); IMPORTER.run"
      expect(holders(setup, work)).to be_only(path)
    end
  end

  it "is an enabled TracePoint" do
    expect(holders("", "TracePoint.new(:class, &Job.new.block).enable")).to be_only("<enabled TracePoint>")
  end

  it "is a TracePoint that targets a method" do
    work = "TracePoint.new(:call, &Job.new.block).enable(target: Job.instance_method(:idle))"
    expect(holders("class Job; def idle = 1; end", work)).to be_only(end_with("<enabled TracePoint>"))
  end

  it "is a signal handler that calls the one before it" do
    setup = "def chain(job) = (earlier = trap('USR1') { earlier.call(job) })"
    expect(holders(setup, "chain(Job.new)")).to be_only(start_with("Signal.trap"))
  end

  describe "an object that C code pinned" do
    def pinning(function)
      <<~RUBY
        require "fiddle"
        PIN = Fiddle::Function.new(Fiddle::Handle::DEFAULT["#{function}"], [Fiddle::TYPE_UINTPTR_T],
                                   Fiddle::TYPE_VOID, need_gvl: true)
      RUBY
    end

    it "is named however many chunks the VM's list has" do
      work = "15.times { job = Job.new; PIN.call(Fiddle.dlwrap(job)) }"
      expect(holders(pinning("rb_gc_register_mark_object"), work)).to be_only("<pinned by C code>")
    end

    it "is named when a C variable holds it" do
      work = "job = Job.new; address = Fiddle.malloc(8); " \
             "Fiddle::Pointer.new(address)[0, 8] = [Fiddle.dlwrap(job)].pack('J'); PIN.call(address)"
      expect(holders(pinning("rb_gc_register_address"), work)).to be_only("<pinned by a C variable>")
    end
  end
end
