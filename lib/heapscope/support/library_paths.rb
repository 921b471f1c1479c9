# frozen_string_literal: true

require "rbconfig"

module HeapScope
  # Tells the app's own files from those of gems and of Ruby, and gives each a name that is the same on every machine.
  module LibraryPaths
    OWN_LIB = File.expand_path("../..", __dir__)

    OWN_FILES = "#{OWN_LIB}/heapscope/".b.freeze
    # Most specific first: one of these may lie inside a later one.
    RUBY_DIRS = %w[sitearchdir sitelibdir sitedir vendorarchdir vendorlibdir vendordir rubyarchdir rubylibdir].freeze
    # The folder of an installed gem, of a gem from Git, or of Ruby, in a short name.
    SHORT_LIBRARY = %r{\A(?:[^/]+-(?:\d[^/]*|\h{12})|ruby)(?=/)}

    private_constant :OWN_LIB, :OWN_FILES, :RUBY_DIRS, :SHORT_LIBRARY

    class << self
      # The folders that hold library code, each with a closing slash, and the Launchers that are running. None of the
      # folders holds the app itself.
      def prefixes
        root = app_root
        around_app, apart = folders([*gem_homes, *ruby_dirs, *bin_dirs]).partition { |dir| root&.start_with?(dir) }
        neighbours = folders(loaded_gems.map(&:full_gem_path)).select { |dir| dir.start_with?(*around_app) }
        apart | (neighbours | folders([OWN_LIB])).reject { |dir| root&.start_with?(dir) } | launchers(root)
      end

      # "app/models/user.rb" for a file of the app, "rack-2.2.6/lib/rack.rb" for a gem's, "ruby/set.rb" for Ruby's.
      # Any other path stays as it is. It may end in ":line".
      def shorten(path) = shortener[path]

      # "rack-2.2.6" or "ruby" for a name that `shorten` gave, and nil for one of the app's.
      def library_in(name) = name[SHORT_LIBRARY]

      # "rack/lib/rack.rb" for such a name of a gem's file, which an upgrade leaves as it is.
      def without_version(name) = name.sub(%r{\A([^/]+?)-(?:\d+(?:\.[^/]*)?|\h{12})(?=/)}, '\1')

      # The whole path of a file that `shorten` has named, if it is one of the app's.
      def in_app(name)
        path = text(FilePath.absolute(name, app_root))
        path if File.file?(path) && !path.start_with?(*prefixes)
      end

      # The gem, or the part of Ruby's library, that most of these files are in. It is "" if one of them is the app's.
      def library_of(files, library_prefixes = prefixes)
        files = files.map { text(_1) }
        return "" if files.empty? || !files.all? { _1.start_with?(*library_prefixes) }

        file = files.tally.max_by(&:last).first
        gem_of(file) || shorten(file).delete_prefix("ruby/")[%r{[^/]+?(?=-\d+\.|-\h{12}/|[/.]|\z)}]
      end

      # Whether a path, which may be nil, is one of heapscope's own files.
      def own?(path) = path.to_s.b.start_with?(OWN_FILES)

      # A Hash that gives what `shorten` does. It looks the folders up once, which is most of the work.
      def shortener
        pairs = abbreviations
        Hash.new do |known, given|
          path = text(given)
          folder, short = pairs.select { |dir, _| path.start_with?(dir) }.max_by { |dir, _| dir.length }
          known[given] = folder ? "#{short}#{path.delete_prefix(folder)}" : path
        end
      end

      # Pairs of a folder and what `shorten` writes for it. The longest folder that matches applies.
      def abbreviations
        gem_dirs = gem_homes.product(["", "/gems", "/bundler/gems"]).map(&:join)
        short = { [app_root, *gem_dirs] => "", ruby_dirs => "ruby/", [OWN_LIB] => "heapscope-#{VERSION}/lib/" }
        short.flat_map { |dirs, name| folders(dirs).product([name]) }.uniq(&:first)
      end

      # What a capture needs to find a file's library: pairs of a folder and its library, which is nil where many share
      # it, and the names of the gems that have no folder. The core knows an installed gem by its path alone.
      #
      # It does not ask Rails for its root, which could run the app's code.
      def libraries
        placed, unplaced = loaded_gems.reject(&:default_gem?).partition { |spec| File.directory?(spec.full_gem_path) }
        named = own_libraries + placed.filter_map { |spec| [[spec.full_gem_path], spec.name] unless installed?(spec) }
        [named.flat_map { |dirs, name| folders(dirs).product([name]) }, unplaced.map(&:name)]
      end

      private

      def own_libraries
        common, standard = RUBY_DIRS.partition { |key| key.start_with?("site", "vendor") }
                                    .map { |keys| RbConfig::CONFIG.values_at(*keys).compact }
        [[[OWN_LIB], "heapscope"], [standard + common.map { |dir| "#{dir}/rubygems" }, "ruby"], [common, nil],
         [[working_dir, (Process.argv0 unless Process.argv0.start_with?("/"))], "app"]]
      end

      def gem_of(file) = loaded_gems.find { file.start_with?(*folders([_1.full_gem_path])) }&.name

      def installed?(spec) = spec.full_gem_path.end_with?("/gems/#{spec.name}-#{spec.version}")

      def app_root
        rails_root = ::Rails.root if loaded?(:Rails) && ::Rails.respond_to?(:root)
        rails_root ? folder(rails_root) : working_dir
      end

      def working_dir
        folder(Dir.pwd)
      rescue SystemCallError # The working directory may be deleted, as an old release's is.
        nil
      end

      def gem_homes
        homes = loaded?(:Gem) ? [*Gem.path, Gem.default_dir] : []
        loaded?(:Bundler) && ENV.key?("BUNDLE_GEMFILE") ? homes + bundle_path : homes
      end

      def bundle_path
        Bundler.respond_to?(:bundle_path) ? [Bundler.bundle_path] : []
      rescue Bundler::GemfileNotFound
        []
      end

      def ruby_dirs = RbConfig::CONFIG.values_at(*RUBY_DIRS)

      # The stubs of commands such as rspec, which lie at the bottom of the stack.
      def bin_dirs = [RbConfig::CONFIG["bindir"], (Gem.bindir if loaded?(:Gem))]

      # The commands of a gem that is itself the app are the app's.
      def launchers(root)
        Launchers.paths { loaded_gems.reject { root&.start_with?(folder(_1.full_gem_path)) }.flat_map(&:executables) }
                 .map { |path| text(path) }.uniq
      end

      def loaded_gems = loaded?(:Gem) ? Gem.loaded_specs.values : []

      def loaded?(name) = Object.const_defined?(name) && !Object.autoload?(name)

      # Ruby names a required file by its real path or by the one that it was given, so both count.
      def folders(dirs)
        dirs = dirs.map(&:to_s).reject(&:empty?)
        real = dirs.select { |dir| File.directory?(dir) }.map { |dir| File.realpath(dir) }
        (dirs | real).map { |dir| folder(dir) }.uniq
      end

      def folder(dir) = "#{text(dir).chomp("/")}/"

      def text(path) = path.to_s.dup.force_encoding(Encoding::UTF_8).scrub
    end
  end

  private_constant :LibraryPaths
end
