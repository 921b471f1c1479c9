# frozen_string_literal: true

require_relative "gem_folder"
require_relative "interpreter"

module Matrix
  # One Ruby's share of the soak's attaches. A Ruby from conda-forge has Debian 13's Puma.
  class AttachSoak < Interpreter
    # `settings` are the variables that the spec reads.
    def initialize(minor, settings)
      super(minor)
      @settings = settings
    end

    def name = "Attaching on #{super}"

    def run
      install
      env = environment
      env = env.merge(gems.tap(&:install).environment(env.fetch("PATH"))) if version
      Matrix.step("the build", env, ruby, "-S", "rake", "compile")
      Matrix.step("the soak", env.merge(@settings), *rspec, "--tag", "release", "spec/soak/attach_spec.rb")
    end

    private

    def gems = GemFolder.new(ruby, Matrix.cache("debian13-gems/#{version}"))
  end
end
