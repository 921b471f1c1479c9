# frozen_string_literal: true

# `heapscope run` names this file in RUBYOPT, so every Ruby that the command starts loads it first. That may be a Ruby
# that heapscope does not support, so this file has only old syntax, and never stops the program.

folder = ENV.fetch("HEAPSCOPE_RUN", "")
if File.directory?(folder)
  begin
    raise LoadError, "heapscope needs Ruby 3.1 or later" if (RUBY_VERSION.split(".").map(&:to_i) <=> [3, 1]).negative?

    # A program that requires heapscope itself must get this copy, and not a second one.
    $LOAD_PATH.unshift(*(ENV.fetch("HEAPSCOPE_RUN_LIB", "").split(File::PATH_SEPARATOR) - $LOAD_PATH))
    require_relative "base"
    # The name is private to the gem.
    module HeapScope
      Run.watch(ENV.fetch("HEAPSCOPE_RUN"), Float(ENV.fetch("HEAPSCOPE_RUN_EVERY")))
    end
  rescue ScriptError, StandardError => e
    begin
      File.write(File.join(folder, "unwatched"), "#{RUBY_ENGINE} #{RUBY_VERSION} was not watched: #{e.message}")
    rescue SystemCallError
      nil # It runs as another user, who cannot write there.
    end
  end
end
