# frozen_string_literal: true

# The matchers and assertions. Each must fail, so that its message is timed too.

{ "leak_memory" => [:holders, "not_to leak_memory.cycles(4)"],
  "retain_less_than" => [:classes, "to retain_less_than(1).objects"],
  "allocate_less_than" => [:files, "to allocate_less_than(1).objects"],
  "grow_heap_by_more_than" => [:globals, "not_to grow_heap_by_more_than(1)"],
  "peak_below" => [:blocks, "to peak_below(1)"],
  "heapscope_remain_healthy" => [:threads, "to heapscope_remain_healthy"] }.each do |name, (shape, claim)|
  row(name, shape) { ruby(<<~RUBY) }
    require "heapscope/rspec"; #{loading(shape)}; extend RSpec::Matchers
    begin; expect { Work.call }.#{claim}; abort "It passed."; rescue RSpec::Expectations::ExpectationNotMetError; end
  RUBY
end

{ no_leak: [:blocks, "cycles: 4"], retained_under: [:holders, 1], bytes_under: [:depth, 1], peak_under: [:classes, 1],
  budget: [:classes, "HeapScope::Budget.new(max_retained_objects: 1)"], healthy: [:names, nil],
  no_code: [:keys, "'HS001'"] }.each do |ending, (shape, arguments)|
  row("assert_heapscope_#{ending}", shape) { ruby(<<~RUBY) }
    require "heapscope/minitest"; #{loading(shape)}; test = Minitest::Test.new("row")
    begin; test.assert_heapscope_#{ending}(#{arguments}) { Work.call }; abort "It passed."; rescue Minitest::Assertion; end
  RUBY
end

%i[holders chain].each do |shape|
  row "HeapScope.peak", shape, page: "peak_page" do
    ruby("#{loading(shape)}; HeapScope.peak { 8.times { Work.call } }.save_html('out.html')")
  end
end
