# frozen_string_literal: true

module HeapScope
  module Tasks
    class Boot
      # Which library asked for which, by the calls of `require`.
      class Needs
        def initialize
          @at_start = $LOADED_FEATURES.dup
          # Whether each pair of a feature and a caller loaded a file, in the order in which they began.
          @calls = {}
        end

        # The block is the `require`. One that raises leaves no need.
        def note(feature, from)
          @calls[call = [feature, from]] ||= nil
          yield.tap { |loaded| @calls[call] ||= loaded ? true : false }
        end

        # Pairs of a library and one that it needs. The first pair for each library is the one that loaded it.
        def pairs(names)
          found = (names.of_files(@at_start).values & names.standard).to_h { [_1, [Names::RUBY]] }
          between(names).each do |feature, from, to|
            found[to] = found.fetch(to, []) | [from] unless found.key?(to) && errand?(feature, from, to)
          end
          found.flat_map { |to, froms| froms.product([to]) }
        end

        # Pairs of a feature and its library, for each that took the boot into or out of one of these libraries.
        def crossings(names, libraries)
          between(names).filter_map do |feature, from, to, loaded|
            [feature, (to if libraries.include?(to))] if loaded && libraries.intersect?([from, to])
          end
        end

        private

        def between(names)
          features = names.of_features(@calls.keys.map(&:first))
          callers = names.of_callers(@calls.keys.map(&:last))
          @calls.compact.filter_map do |(feature, file), loaded|
            from = callers[file] || Names::APP
            to = features[feature]
            [feature, from, to, loaded] unless to.nil? || to == from
          end
        end

        # Whether it loads the file for that gem, and not for itself. Zeitwerk does so by whole paths, and Active
        # Support for the gems that depend on it.
        def errand?(feature, from, to)
          return false if from == Names::APP

          File.absolute_path?(feature) || Gem.loaded_specs[to]&.runtime_dependencies&.any? { _1.name == from }
        end
      end
    end
  end
end
