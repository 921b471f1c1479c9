# frozen_string_literal: true

# The environments in which a program runs with each allocator.
module Allocators
  GLIBC = { "LD_PRELOAD" => nil, "MALLOC_ARENA_MAX" => nil, "MALLOC_CONF" => nil }.freeze
  # Without decay, what it keeps does not depend on the time that a program takes.
  JEMALLOC = GLIBC.merge("LD_PRELOAD" => "libjemalloc.so.2", "MALLOC_CONF" => "dirty_decay_ms:-1").freeze
  ALL = { glibc: GLIBC, jemalloc: JEMALLOC }.freeze
end

# An example tagged :glibc or :jemalloc is skipped where a program cannot be run with that allocator.
RSpec.configure do |config|
  { glibc: "libc.so.6", jemalloc: "libjemalloc" }.each do |name, library|
    available = nil
    config.before(:example, name) do
      check = "exit File.binread('/proc/self/maps').include?(#{library.dump})"
      available = run_command(RbConfig.ruby, "-e", check, env: Allocators::ALL[name]).success? if available.nil?
      skip "a program cannot run with #{name} here" unless available
    end
  end
end
