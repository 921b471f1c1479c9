# frozen_string_literal: true

require_relative "relay"

module HeapScope
  module Run
    # Runs a command so that each Ruby in it loads heapscope first, and in no other way differently.
    module Launch
      LIB = Extension::LIB
      PRELOAD = "heapscope/preload"

      class << self
        # Gives its Process::Status. No shell reads the words.
        def call(words, folder, every)
          Relay.new.around { Process.spawn(environment(folder, every), [words.first, words.first], *words.drop(1)) }
        end

        private

        def environment(folder, every)
          { "HEAPSCOPE_RUN" => folder.path, "HEAPSCOPE_RUN_EVERY" => every.to_s,
            "HEAPSCOPE_RUN_LIB" => Extension.load_path.join(File::PATH_SEPARATOR), **preload }
        end

        # RUBYOPT has no way to quote a space.
        def preload
          return { "RUBYOPT" => before("RUBYOPT", "-r#{LIB}/#{PRELOAD}", " ") } unless LIB.b.match?(/\s/)

          { "RUBYOPT" => before("RUBYOPT", "-r#{PRELOAD}", " "),
            "RUBYLIB" => before("RUBYLIB", LIB, File::PATH_SEPARATOR) }
        end

        def before(name, value, separator) = [value, *ENV.fetch(name, nil)].map(&:b).join(separator)
      end
    end
  end
end
