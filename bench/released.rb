# frozen_string_literal: true

require "fileutils"
require "tmpdir"

module Bench
  # heapscope 1.1, built from this repository's history for the running Ruby.
  module Released
    COMMIT = "e9c2674"
    ROOT = File.expand_path("..", __dir__)

    # The folder of its checkout. The first call takes a few minutes.
    def self.folder
      File.join(Dir.tmpdir, "heapscope-#{COMMIT}-ruby-#{RUBY_VERSION}").tap { build(_1) unless File.directory?(_1) }
    end

    # Renamed when whole, so that an interrupted one is never taken for ready.
    def self.build(folder)
      Dir.mktmpdir do |work|
        FileUtils.mkdir(checkout = File.join(work, "checkout"))
        [["git", "-C", ROOT, "archive", "-o", "#{work}/source.tar", COMMIT], %w[tar xf ../source.tar],
         [RbConfig.ruby, "-S", "rake", "compile"]].each { system(*_1, chdir: checkout, out: :err, exception: true) }
        FileUtils.rm_rf(File.join(checkout, "target"))
        File.rename(checkout, folder)
      end
    end
  end
end
