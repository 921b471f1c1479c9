# frozen_string_literal: true

require "digest"
require "fileutils"
require "rbconfig"
require "tmpdir"

# Builds spec/fixtures/leaky, a C extension that leaks, once for each Ruby and each version of its source.
#
#   require LeakyExtension.path
#   Leaky.lose(10_000)
module LeakyExtension
  SOURCE = File.expand_path("../fixtures/leaky/leaky.c", __dir__)
  BUILDS = File.expand_path("../../tmp/leaky", __dir__)
  # Not RbConfig's compiler, which a Ruby that was built elsewhere may not have here.
  COMPILER = %w[cc -shared -fPIC -O1 -fno-optimize-sibling-calls -pthread].freeze

  class << self
    def path = @path ||= build(SOURCE)

    # Gives the path of the extension that one C file makes.
    def build(source)
      File.join(folder(source), "#{File.basename(source, ".c")}.so").tap { compile(source, _1) unless File.exist?(_1) }
    end

    # The same for C code that has no file.
    def build_text(name, text)
      Dir.mktmpdir { |dir| build(File.join(dir, "#{name}.c").tap { File.write(_1, text) }) }
    end

    # A line of Ruby that loads it.
    def loading = "require #{path.dump}"

    private

    def headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { |folder| "-I#{folder}" }

    def folder(source)
      digest = Digest::SHA256.hexdigest([File.binread(source), *COMPILER, *headers].join)
      File.join(BUILDS, "#{RUBY_VERSION}-#{digest[0, 12]}")
    end

    # Another process may be building it too, so the library gets its name only when it is whole.
    def compile(source, library)
      FileUtils.mkdir_p(File.dirname(library))
      partial = "#{library}.#{Process.pid}"
      system(*COMPILER, *headers, source, "-o", partial, "-ldl", exception: true)
      File.rename(partial, library)
    end
  end
end
