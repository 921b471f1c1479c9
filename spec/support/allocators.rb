# frozen_string_literal: true

# The environments in which a program runs with each allocator.
module Allocators
  GLIBC = { "LD_PRELOAD" => nil, "MALLOC_ARENA_MAX" => nil, "MALLOC_CONF" => nil }.freeze
  # Without decay, what it keeps does not depend on the time that a program takes.
  JEMALLOC = GLIBC.merge("LD_PRELOAD" => "libjemalloc.so.2", "MALLOC_CONF" => "dirty_decay_ms:-1").freeze
  # Those whose counts heapscope reads, and all that its hooks are tried under.
  ALL = { glibc: GLIBC, jemalloc: JEMALLOC }.freeze
  HOOKED = ALL.merge(mimalloc: GLIBC.merge("LD_PRELOAD" => "libmimalloc.so.2").freeze,
                     tcmalloc: GLIBC.merge("LD_PRELOAD" => "libtcmalloc_minimal.so.4").freeze).freeze

  # For the allocator that a C file in spec/vm/fixtures makes.
  def self.stand_in(name)
    GLIBC.merge("LD_PRELOAD" => LeakyExtension.build(File.expand_path("../vm/fixtures/#{name}.c", __dir__)))
  end
end

# An example tagged with an allocator's name is skipped where a program cannot be run with that allocator.
RSpec.configure do |config|
  Allocators::HOOKED.each do |name, env|
    library = name == :glibc ? "libc.so.6" : "lib#{name}"
    available = nil
    config.before(:example, name) do
      check = "exit File.binread('/proc/self/maps').include?(#{library.dump})"
      available = run_command(RbConfig.ruby, "-e", check, env:).success? if available.nil?
      skip "a program cannot run with #{name} here" unless available
    end
  end
end
