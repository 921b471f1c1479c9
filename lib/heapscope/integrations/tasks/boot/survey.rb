# frozen_string_literal: true

require_relative "calls"
require_relative "names"
require_relative "needs"
require_relative "requires"

module HeapScope
  module Tasks
    class Boot
      # Notes who requires what during a boot. It then reads the memory of each library, and sends the requests.
      class Survey
        def initialize
          @needs = Needs.new
          @calls = Calls.new
          @mappings = Mappings.new
        end

        def around(feature, from)
          @mappings.note(Requires.loading)
          @needs.note(feature, from) { yield.tap { @mappings.note(feature) } }
        end

        def added(mod, name) = @calls.note_method(mod, name, Requires.loading)

        def finish
          GraphWalk.permit!("heapscope:boot")
          GC.start
          mapped = @mappings.resident
          names = Names.new
          figures = figures(names)
          files = users(mapped, names)
          { **figures, files:, needs: @needs.pairs(names), crossings: @needs.crossings(names, native(files)),
                       standard: names.standard, lazy: App.rails&.config&.eager_load == false, **visit }
        end

        private

        # The figures of RSS come first, because the rest takes memory.
        def figures(names)
          memory = Native::Memory.read
          { rss_bytes: memory[:rss_bytes], slack_bytes: memory[:parts][:ruby_free_slots] + memory[:gaps],
            strings: ObjectSpace.count_objects[:T_STRING],
            heap: Native::Heap.capture(names.places, []).libraries.map { _1.slice(:name, :bytes, :objects) } }
        end

        # Gives each mapped file the libraries that it is there for.
        def users(mapped, names)
          links = links(names).group_by(&:first)
          loaders = names.of_features(mapped.map { _1[:loader] })
          mapped.map do |file|
            users = links[file[:path]]&.map(&:last) || [loaders[file[:loader]] || Names::APP]
            { name: File.basename(file[:path]), bytes: file[:bytes], users: users.uniq }
          end
        end

        # Pairs of a file and a library whose extension is that file, or needs it.
        def links(names)
          extensions = $LOADED_FEATURES.select { _1.end_with?(".so") && File.file?(_1) }
          names.of_files(extensions).flat_map do |file, name|
            [FilePath.of(File.realpath(file)), *@mappings.linked(file)].product([name])
          end
        end

        def native(files) = files.flat_map { _1[:users] }.uniq - Names::FIXED

        def visit
          requests = Boot.requests(Settings.new(ENV)) or return { missed: [] }
          Visit.load_libraries
          requests.connect(App.rack)
          ran = @calls.libraries_in { requests.call }
          { requests: requests.to_s, ran:, missed: requests.notes }
        end
      end
    end
  end
end
