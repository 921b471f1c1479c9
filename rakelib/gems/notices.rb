# frozen_string_literal: true

require "fileutils"
require "json"

module Gems
  # Copies the licences of the code that is linked into a binary. They ask to be passed on with it.
  class Notices
    def initialize(compiler)
      @compiler = compiler
    end

    def write(folder)
      FileUtils.mkdir_p(folder)
      FileUtils.cp(@compiler.standard_library_notice, File.join(folder, "rust-standard-library.html"))
      crates.each do |name, source|
        files = Dir.children(source).grep(/\A((UN)?LICEN[CS]E|COPYING|COPYRIGHT|NOTICE)/i).sort
        raise Failure, "the crate #{name} has no licence file" if files.empty?

        texts = files.map { |file| "== #{file}\n\n#{File.binread(File.join(source, file))}" }
        File.binwrite(File.join(folder, "#{name}.txt"), texts.join("\n"))
      end
    end

    private

    # The folder of each linked crate but our own. Macros and build scripts run only in the compiler.
    def crates
      linked = @compiler.cargo(*%w[tree --package heapscope --edges normal,no-proc-macro --prefix none])
                        .scan(/^(\S+) v(\S+)/).map { _1.join("-") }
      packages = JSON.parse(@compiler.cargo(*%w[metadata --format-version 1 --filter-platform], @compiler.triple))
      packages.fetch("packages").select { _1["source"] }
              .to_h { ["#{_1["name"]}-#{_1["version"]}", File.dirname(_1["manifest_path"])] }.slice(*linked)
    end
  end
end
