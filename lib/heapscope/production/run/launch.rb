# frozen_string_literal: true

require_relative "relay"

module HeapScope
  module Run
    # Runs a command so that each Ruby in it loads heapscope first, and in no other way differently.
    module Launch
      PRELOAD = "heapscope/preload"

      class << self
        # Gives its Process::Status. No shell reads the words.
        def call(words, folder, every)
          Relay.new.around { Process.spawn(environment(folder, every), [words.first, words.first], *words.drop(1)) }
        end

        private

        def environment(folder, every)
          { "HEAPSCOPE_RUN" => folder.path, "HEAPSCOPE_RUN_EVERY" => every.to_s,
            "HEAPSCOPE_RUN_LIB" => Extension.load_path.join(File::PATH_SEPARATOR), **RubyOptions.requiring(PRELOAD) }
        end
      end
    end
  end
end
