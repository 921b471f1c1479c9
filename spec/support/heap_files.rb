# frozen_string_literal: true

# Heaps of small programs, made once for a group of examples.
RSpec.shared_context "with heap files" do
  before(:context) do
    @heaps = Dir.mktmpdir("heapscope-heaps")
    %w[leaking healthy].each { |name| run_ruby(<<~'RUBY', File.join(@heaps, name), name).check! }
      require "objspace"
      module Audit
        Entry = Struct.new(:text)
        LOG = []
      end
      4.times do |index|
        Audit::LOG.clear if ARGV[1] == "healthy"
        1_000.times { Audit::LOG << Audit::Entry.new("private".ljust(1_000)) }
        GC.start
        HeapScope::Heap.capture.save("#{ARGV[0]}-#{index}.heap")
        File.open("#{ARGV[0]}-#{index}.json", "w") { |output| ObjectSpace.dump_all(output:) }
        sleep 0.4
      end
    RUBY
  end

  after(:context) { FileUtils.remove_entry(@heaps) }

  # Four files, oldest first. In "leaking", Audit::LOG gains 1,000 entries from each to the next.
  def heaps(name = "leaking") = Dir[File.join(@heaps, "#{name}-*.heap")]
  def dumps(name = "leaking") = Dir[File.join(@heaps, "#{name}-*.json")]
end
