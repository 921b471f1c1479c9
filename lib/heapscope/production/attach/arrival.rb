# frozen_string_literal: true

# The first Ruby code to run in a process that is attached to. No file requires it: the extension evaluates its text,
# and calls the result with the other files' paths and texts, and with a Proc that defines the native classes.
#
# The app is left with no new constant and no new feature. The module takes its name from Object, and then moves into a
# singleton class, where the files find it as they are evaluated.
lambda do |sources, start_extension|
  if Object.const_defined?(:HeapScope)
    next HeapScope.module_eval("Guest", __FILE__, __LINE__) if HeapScope.const_defined?(:Guest, false)

    next "it has loaded an older heapscope, which cannot be attached to. Turn on the agent instead"
  end

  home = Object.new
  begin
    start_extension.call
  ensure
    home.singleton_class.const_set(:HeapScope, Object.module_eval { remove_const(:HeapScope) }) if defined?(HeapScope)
  end
  home.define_singleton_method(:require_relative) { |_| false }
  now = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }
  turn_ends = 0
  sources.each_slice(2) do |path, text|
    # The app gets the GVL every 2 ms, unless it keeps that for longer itself. A busy one would never let this finish.
    if (passed = now.call) > turn_ends
      Thread.pass
      turn_ends = now.call.then { |resumed| resumed + [resumed - passed, 0.002].max }
    end
    home.instance_eval(text, path)
  end
  home.instance_eval("module HeapScope; Guest; end", __FILE__, __LINE__)
end
