# frozen_string_literal: true

module HeapScope
  module Tune
    # Remedies that go together. The lines that it gives to paste are those that its trials ran.
    class Recipe
      attr_reader :remedies, :name

      def initialize(remedies)
        @remedies = remedies.sort_by(&:group)
        @name = remedies.empty? ? "as it is" : @remedies.map(&:name).join(" + ")
      end

      def ==(other) = other.is_a?(Recipe) && name == other.name
      alias eql? ==
      def hash = name.hash

      # A longer form of a remedy includes the shorter ones.
      def parts = remedies.flat_map(&:forms)

      # It takes the place of any other of its group.
      def with(remedy) = Recipe.new(remedies.reject { _1.group == remedy.group }.push(remedy))

      def env = remedies.filter_map(&:env).reduce({}, :merge)

      # The same, where a variable that lists things keeps what else it had.
      def environment = env.to_h { |name, value| [name, [*kept(name), value].map(&:b).join(" ")] }

      def libraries = remedies.filter_map(&:library)

      # What the probe reads.
      def files
        { "start.rb" => start, "before_fork.rb" => before_fork, "preload" => ("" if preload?) }.compact
      end

      def dockerfile
        remedies.filter_map(&:install) + env.map { |name, value| %(ENV #{name}="#{[*pasted(name), value].join(" ")}") }
      end

      # For puma.rb, or nil.
      def code
        hook = "before_fork do\n#{before_fork.gsub(/^/, "  ")}\nend" if before_fork
        [("preload_app!" if preload?), hook].compact.then { _1.join("\n") if _1.any? }
      end

      # For before the app loads, or nil.
      def start = remedies.filter_map(&:start).first

      private

      def before_fork = remedies.filter_map(&:before_fork).first
      def preload? = remedies.any?(&:preload)

      def kept(name)
        present = ENV.fetch(name, "").b
        { "RUBYOPT" => present.split, "LD_PRELOAD" => present.split(/[\s:]+/).grep_v(Allocators::ANY) }.fetch(name, [])
      end

      def pasted(name) = name == "RUBYOPT" ? ["$RUBYOPT"] : kept(name).map { Format.plain(_1) }
    end

    AS_IT_IS = Recipe.new([]).freeze
  end
end
