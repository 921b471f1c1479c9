# frozen_string_literal: true

require "fileutils"
require "json"

module Gems
  # Installs heapscope on one Ruby, by `gem install` and through Bundler, and has each copy find a leak. A precompiled
  # gem gets an empty environment, so there is no compiler on PATH.
  class Trial
    PROGRAM = File.join(__dir__, "leaks.rb")
    # A gemrc may name another home than GEM_HOME, as conda-forge's does.
    INSTALL = %w[install heapscope --norc --clear-sources --source].freeze

    # `platform` is that of the gem that the Ruby must pick from `source`, or "ruby" for the source gem.
    def initialize(ruby, platform, source)
      @ruby = ruby
      @platform = platform
      @source = source
    end

    # Gives a line that says what was seen, or raises Failure.
    def run
      puts "== #{@ruby.name}"
      Dir.mktmpdir("heapscope-trial") do |folder|
        @folder = File.realpath(folder)
        @launcher = @ruby.launcher(@folder)
        FileUtils.cp(PROGRAM, @folder)
        "#{by_gem}; #{by_bundler}"
      end
    end

    private

    def path(name) = File.join(@folder, name)
    def precompiled? = @platform != "ruby"
    def tool(name) = File.join(File.dirname(@ruby.ruby), name)

    def by_gem
      env = { "GEM_HOME" => path("gems") }
      time = seconds { ruby(env, tool("gem"), *INSTALL, @source) }
      ruby(env, path("gems/bin/heapscope"), "--version")
      found = hunt(env, "gems", path("leaks.rb"), *("native" if precompiled?))
      "#{found["ruby"]}: gem install #{time} s, found #{found["leaks"].join(" and ")}"
    end

    # The second install has only the lock file, as a deploy does.
    def by_bundler
      File.write(path("Gemfile"), %(source "#{@source}"\ngem "heapscope"\n))
      env = { "BUNDLE_GEMFILE" => path("Gemfile"), "BUNDLE_PATH" => path("bundle") }
      time = seconds { ruby(env, tool("bundle"), "install") }
      if precompiled?
        FileUtils.rm_rf([path("bundle"), path(".bundle")])
        ruby(env.merge("BUNDLE_FROZEN" => "true"), tool("bundle"), "install")
      end
      found = hunt(env, "bundle", "-rbundler/setup", path("leaks.rb"))
      "bundle install #{time} s, found #{found["leaks"].join(" and ")}"
    end

    def hunt(env, home, *arguments)
      found = JSON.parse(ruby(env, *arguments))
      expected = ["ORDERS", *("libz at leaks.rb" if arguments.include?("native"))]
      raise Failure, "it found #{found["leaks"]}, and not #{expected}" unless found["leaks"] == expected
      raise Failure, "it loaded #{found["binary"]}" unless found["binary"].start_with?(path(home))
      raise Failure, "it did not install the gem for #{@platform}" unless found["precompiled"] == precompiled?

      found
    end

    def ruby(env, *arguments)
      bare = precompiled? ? { "PATH" => path("nothing"), "HOME" => @folder } : {}
      Gems.output(bare.merge(env), *@launcher, @ruby.ruby, *arguments, chdir: @folder, unsetenv_others: precompiled?)
    end

    def seconds
      start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      yield
      (Process.clock_gettime(Process::CLOCK_MONOTONIC) - start).round(1)
    end
  end
end
