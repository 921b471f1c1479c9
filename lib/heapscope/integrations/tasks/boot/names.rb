# frozen_string_literal: true

module HeapScope
  module Tasks
    class Boot
      # Names the library of a file as a heap does, but gives each part of Ruby's standard library its own name.
      class Names
        APP = "app"
        RUBY = "ruby"
        # Whatever `Bundler.require` loads, the Gemfile asked for.
        GEMFILE = "Gemfile"
        BUNDLER_REQUIRE = "/bundler/runtime.rb"
        # No app can do without these, or else they are here to measure it.
        FIXED = [APP, RUBY, GEMFILE, "bundler", "heapscope"].freeze
        # "net/http/header.rb" is net-http's, and "openssl.so" is openssl's.
        STANDARD = %r{\A(?!enc/|rubygems|rbconfig)(?:(?:net|io)/)?[^/.]+}

        # What a capture takes to name them so.
        attr_reader :places

        def initialize
          folders, unplaced = LibraryPaths.libraries
          @standard = standard_files
          @places = [@standard + folders, unplaced]
        end

        def standard = @standard.map(&:last).uniq

        # A Hash of each file's library, which is nil for evaluated code.
        def of_files(files)
          files = files.grep(String).uniq
          files.zip(Native::Heap.library_of_each(places, files.map { Format.utf8(_1) })).to_h
        end

        # The same for what was passed to `require`, and nil if that found nothing.
        def of_features(features)
          files = features.compact.uniq.to_h { [_1, $LOAD_PATH.resolve_feature_path(_1)&.last] }
          of_files(files.values).then { |names| files.transform_values(&names) }
        end

        # The same for the files that called `require`.
        def of_callers(files) = of_files(files).to_h { [_1, _1.end_with?(BUNDLER_REQUIRE) ? GEMFILE : _2] }

        private

        def standard_files
          folders = RbConfig::CONFIG.values_at("rubyarchdir", "rubylibdir").map { "#{FilePath.of(_1)}/" }
          $LOADED_FEATURES.map { Format.utf8(_1) }.filter_map do |file|
            folder = folders.find { file.start_with?(_1) }
            name = folder && file.delete_prefix(folder)[STANDARD]
            [file, name.tr("/", "-")] if name
          end
        end
      end
    end
  end
end
