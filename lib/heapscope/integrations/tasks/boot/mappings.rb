# frozen_string_literal: true

module HeapScope
  module Tasks
    class Boot
      # The files that this process maps, such as shared libraries, and what was being loaded as each appeared.
      class Mappings
        FILE = %r{^\h+-\h+ (?:\S+ +){4}(/.*)$}
        SIZES = /#{FILE}\n(?:.*\n)*?Rss: +(\d+).*\n(?:.*\n)*?Anonymous: +(\d+)/

        def self.known? = File.readable?("/proc/self/smaps")

        def initialize
          @file_pages = nil
          @loaders = {}
          note(nil)
          @first = @loaders.keys
        end

        # Says that what was mapped since the last call is the doing of `feature`, which is nil for the app's own code.
        def note(feature)
          pages = File.binread("/proc/self/statm", 100).split[2]
          return if pages == @file_pages

          @file_pages = pages
          File.binread("/proc/self/maps").scan(FILE) { |(path)| @loaders[path] = feature unless @loaders.key?(path) }
        end

        # `{path:, bytes:, loader:}` for each file that Ruby did not start with. The bytes are resident, and leave out
        # the pages that the process has written to, which are native memory.
        def resident
          bytes = Hash.new(0)
          File.binread("/proc/self/smaps").scan(SIZES) { |path, all, own| bytes[path] += (all.to_i - own.to_i) << 10 }
          bytes.except(*@first).map { |path, size| { path: FilePath.of(path), bytes: size, loader: @loaders[path] } }
        end

        # The shared libraries that an extension needs, of which only the first to ask had to load any.
        def linked(extension)
          listing = IO.popen(["ldd", extension], "rb", err: File::NULL, &:read)
          listing.scan(%r{=> (/.*) \(0x}).map { |(path)| FilePath.of(File.realpath(path)) }
        rescue SystemCallError
          [] # Without ldd, each is its loader's.
        end
      end
    end
  end
end
