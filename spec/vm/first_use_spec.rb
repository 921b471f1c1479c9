# frozen_string_literal: true

RSpec.describe "the first use of the extension's classes" do
  # A lookup that sleeps stands for a thread that is switched out in it.
  it "does not hang when several threads make it at once" do
    result = run_ruby(<<~RUBY, timeout: 20).check!
      Object.singleton_class.prepend(Module.new { def const_get(...) = sleep(0.2) && super })
      uses = [-> { HeapScope.trace("work") { Object.new } }, -> { HeapScope::Heap.capture }, -> { HeapScope.snapshot }]
      print(uses.sum { |use| Array.new(2) { Thread.new(&use) }.each(&:join).size })
    RUBY
    expect(result.stdout).to eq("6")
  end
end
