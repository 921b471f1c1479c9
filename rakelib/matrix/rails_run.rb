# frozen_string_literal: true

require_relative "interpreter"

module Matrix
  # The specs that need Rails, Rack, Puma or Sidekiq, with Debian 13's gems on a Ruby from conda-forge, under YJIT.
  class RailsRun < Interpreter
    MINORS = %w[3.4 4.0].freeze

    # The short form leaves out the corpus, tune's trials, the specs that wait for Prometheus, and all tagged :release.
    LONG = %w[spec/corpus/**/*_spec.rb spec/heapscope/integrations/tune_lab_spec.rb
              spec/heapscope/traces/servers_spec.rb].freeze

    VERSIONS = 'require "rails"; puts "Rails #{Rails.version}, #{RUBY_DESCRIPTION}"; exit RubyVM::YJIT.enabled?' # rubocop:disable Lint/InterpolationCheck

    def name = "#{super}, Rails 7.2"

    def run
      env = prepare.merge("WITH_RELEASE" => ("1" unless @short))
      puts "Left out: #{left_out.join(", ")}, and every example that uses none of Rails, Rack, Puma and Sidekiq"
      Matrix.step("the specs", env, *rspec, *%w[--tag native_gems --tag frameworks])
    end

    private

    def left_out = super - [SOAK] + (@short ? LONG : [])

    # Installs the Ruby and the gems, builds the extension, and gives the variables that a process needs for them.
    def prepare
      raise Failure, "the matrix runs Rails 7.2 only on #{MINORS.join(" and ")}" unless MINORS.include?(@minor)

      install
      env = environment_with_gems
      Matrix.step("starting Rails under YJIT", env, ruby, "-e", VERSIONS)
      Matrix.step("the build", env, ruby, "-S", "rake", "compile")
      env
    end
  end
end
