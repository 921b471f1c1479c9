# frozen_string_literal: true

# What a trial runs with the installed gem. It prints what heapscope names for a Ruby leak and, with the argument
# "native", for a leak in zlib.

require "heapscope"
require "json"

ORDERS = [] # rubocop:disable Style/MutableConstant
leaks = HeapScope.retention_test(cycles: 8) { 50.times { ORDERS << ("order" * 20) } }.holders.map(&:path)

if ARGV == ["native"]
  require "fiddle"
  require "zlib"
  stream_size = 112
  start = Fiddle::Function.new(Fiddle::Handle::DEFAULT["deflateInit_"],
                               [Fiddle::TYPE_VOIDP, Fiddle::TYPE_INT] * 2, Fiddle::TYPE_INT)
  report = HeapScope.retention_test(cycles: 8) { start.call("\0" * stream_size, 6, Zlib.zlib_version, stream_size) }
  leaks += report.native_leaks.map { |leak| "#{leak.library} at #{File.basename(leak.site.to_s)[/[^:]*/]}" }
end

puts JSON.generate(leaks:, ruby: RUBY_VERSION, binary: $LOADED_FEATURES.grep(%r{heapscope/native/}).first,
                   precompiled: Gem.loaded_specs.fetch("heapscope").extensions.empty?)
