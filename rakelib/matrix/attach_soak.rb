# frozen_string_literal: true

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
      env = version ? environment_with_gems : environment
      Matrix.step("the build", env, ruby, "-S", "rake", "compile")
      Matrix.step("the soak", env.merge(@settings), *rspec, "--tag", "release", "spec/soak/attach_spec.rb")
    end
  end
end
