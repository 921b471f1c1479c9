# frozen_string_literal: true

require "json"
require "open3"
require_relative "gem_folder"

module Matrix
  # One minor version of Ruby: Debian 12's own, or a build from conda-forge that borrows the system's pure-Ruby gems.
  class Interpreter
    CONDA = { "3.2" => "3.2.2", "3.3" => "3.3.6", "3.4" => "3.4.8", "4.0" => "4.0.6" }.freeze
    MINORS = ["3.1", *CONDA.keys].freeze

    # The system's native gems load only in the system's Ruby.
    SYSTEM_TAGS = %w[native_gems browser].freeze
    SOAK = "spec/soak/soak_spec.rb"
    SLOW = ["spec/install_spec.rb", "spec/grape/**/*_spec.rb", "spec/redmine/**/*_spec.rb", SOAK].freeze
    # The short form has the specs of what differs between Rubies: the walk, the hooks, the fork and the threads.
    SHORT = ["spec/vm", "spec/stress/stress_spec.rb",
             *%w[capture inventory classic leaks/names_spec.rb traces/trace_spec.rb production/deadlock_spec.rb
                 production/fork_spec.rb production/lines_spec.rb
                 production/attach_manners_spec.rb].map { "spec/heapscope/#{_1}" }].freeze

    NO_MICROMAMBA = "micromamba was not found. Install it (https://mamba.readthedocs.io) and put it on PATH, or set " \
                    "HEAPSCOPE_RUBIES to a folder that has"

    def initialize(minor, short: false)
      @minor = minor
      @short = short
    end

    def name = "Ruby #{@minor}"

    def run
      install
      # Minitest 5 would load the plugin of the borrowed Rails, which lacks its native gems.
      env = environment.merge(version ? { "MT_NO_PLUGINS" => "1" } : {})
      Matrix.step("starting Ruby", env, ruby, "-v")
      Matrix.step("the build", env, ruby, "-S", "rake", "compile")
      print_left_out(env) unless @short
      Matrix.step("the specs", env, *rspec, *tags.flat_map { ["--tag", "~#{_1}"] }, *(SHORT if @short))
    end

    private

    def version = CONDA[@minor]
    def prefix = File.expand_path(version, ENV.fetch("HEAPSCOPE_RUBIES") { Matrix.cache("rubies") })
    def ruby = version ? File.join(prefix, "bin/ruby") : "/usr/bin/ruby#{@minor}"
    def rspec = [ruby, "-S", "rspec", "--exclude-pattern", left_out.join(",")]
    def left_out = SLOW
    def tags = version ? [*SYSTEM_TAGS, *("frameworks" if @short)] : []

    def install
      raise Failure, "the matrix has only #{MINORS.join(", ")}" unless MINORS.include?(@minor)
      return if File.executable?(ruby)
      raise Failure, "#{ruby} was not found. It is Debian 12's Ruby." unless version
      raise Failure, "#{NO_MICROMAMBA} #{version}/bin/ruby." unless system("micromamba", "--version", out: File::NULL)

      Matrix.step("micromamba", *%w[micromamba create --quiet --yes --override-channels --channel conda-forge],
                  "--prefix", prefix, "ruby=#{version}")
    end

    # Variables rather than flags, so that they reach the processes that the specs start.
    def environment
      env = { "RUBY_YJIT_ENABLE" => ("1" if yjit?) }
      return env unless version

      # GEM_PATH's trailing separator keeps the Ruby's own gems. `bin/setup` lists what the folder must lend.
      env.merge("PATH" => [File.dirname(ruby), ENV.fetch("PATH")].join(File::PATH_SEPARATOR), "GEM_HOME" => nil,
                "GEM_PATH" => Gem::Specification.find_by_name("rspec-core").base_dir + File::PATH_SEPARATOR)
    end

    # Installs Debian 13's gems for a Ruby from conda-forge, and adds the variables that a process needs for them.
    def environment_with_gems
      gems = gem_folder.tap(&:install)
      environment.then { _1.merge(gems.environment(_1.fetch("PATH"))) }
    end

    def gem_folder = GemFolder.new(ruby, Matrix.cache("debian13-gems/#{version}"))

    def yjit? = system(ruby, "--yjit", "-e", "exit RubyVM::YJIT.enabled?", err: File::NULL)

    def print_left_out(env)
      puts "Left out as slow: #{left_out.join(", ")}"
      return if tags.empty?

      puts "Left out for their tags (#{tags.join(", ")}):"
      tagged_files(env).tally.sort.each { |file, count| puts "  #{count.to_s.rjust(3)} in #{file}" }
    end

    def tagged_files(env)
      output, status = Open3.capture2(env.merge("SPEC_OPTS" => nil), *rspec, "--dry-run", "--format", "json",
                                      *tags.flat_map { ["--tag", _1] })
      raise Failure, "the specs do not load:\n#{output}" unless status.success?

      JSON.parse(output).fetch("examples").map { |example| example.fetch("file_path").delete_prefix("./") }
    end
  end
end
